package optim_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

func ExampleFit() {
	ctx := context.Background()
	dose := graph.Vector([]float64{0.5, 1, 2, 4, 8, 16})
	speed := graph.Vector([]float64{1.9, 3.4, 5.1, 6.5, 8.1, 8.8})
	vmax := graph.NewParam("vmax", 1)
	km := graph.NewParam("km", 1, graph.Positive)
	curve := vmax.Mul(dose).Div(km.Add(dose))

	fit, err := optim.Fit(ctx, loss.Squared(curve, speed), optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	uncertainty, err := fit.Uncertainty(optim.LeastSquares)
	if err != nil {
		log.Fatal(err)
	}
	stdError, _ := uncertainty.StdError(km)
	fmt.Printf("%s by %s: km = %.2f ± %.2f\n", fit.Status, fit.Method, fit.Scalar(km), stdError.Scalar())
	// Output: converged by lm: km = 1.97 ± 0.10
}

func ExampleProblem() {
	ctx := context.Background()
	y, level := graph.Vector([]float64{0}), graph.NewParam("level", 0)
	problem := optim.NewProblem(loss.Absolute(level, y))
	for _, rows := range [][]float64{{1, 2, 90}, {4, 5, 6, 7, 800}} {
		fit, err := problem.Fit(ctx, optim.Options{}, y.To(graph.Vector(rows)))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.3f\n", fit.Scalar(level))
	}
	// Output:
	// 2.000
	// 6.000
}

// With a Rate, the steps are PyTorch's.
func ExampleAdam() {
	x := graph.NewParam("x", 1)
	fit, _ := optim.Fit(context.Background(), graph.Square(x), optim.Options{Method: optim.Adam{Rate: 0.1}, MaxIterations: 2})
	fmt.Printf("%s %.4f\n", fit.Status, fit.X)
	// Output: completed [0.8004]
}

func ExampleSGD() {
	x := graph.NewParam("x", 1)
	fit, _ := optim.Fit(context.Background(), graph.Square(x), optim.Options{Method: optim.SGD{Rate: 0.1, Momentum: 0.5}, MaxIterations: 2})
	fmt.Printf("%.2f\n", fit.X)
	// Output: [0.54]
}

// The minimum may lie on a bound.
func ExampleLBFGS() {
	x := graph.NewParam("x", 0, graph.Bounds(-1, 1))
	fit, _ := optim.Fit(context.Background(), graph.Cosh(x.Plus(-3)), optim.Options{Method: optim.LBFGS{}})
	fmt.Println(fit.Status, fit.X)
	// Output: converged [1]
}
