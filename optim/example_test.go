package optim_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/optimize"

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

func ExampleProblem_Subject() {
	ctx := context.Background()
	shares := graph.NewArrayParam("shares", graph.Vector([]float64{1, 1, 1}), graph.Bounds(0, 1))
	risk := graph.Dot(graph.Vector([]float64{1, 2, 4}), graph.Square(shares))

	problem := optim.NewProblem(risk).Subject(
		optim.Equal(graph.Sum(shares), graph.Const(1)),
		optim.AtMost(shares.At(0), shares.At(1).Plus(0.1)),
	)
	fit, err := problem.Fit(ctx, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s at %.3f, with %d active constraints\n", fit.Status, fit.X, len(fit.Active))
	// Output: converged at [0.474 0.374 0.153], with 2 active constraints
}

func ExampleGonum() {
	ctx := context.Background()
	x, y := graph.NewParam("x", -1.2), graph.NewParam("y", 1)
	valley := graph.Square(y.Sub(graph.Square(x))).Times(100).Add(graph.Square(x.Plus(-1)))

	simplex := optim.Gonum(func() optimize.Method { return &optimize.NelderMead{} })
	fit, err := optim.Fit(ctx, valley, optim.Options{Method: simplex})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s by %s at %.4f\n", fit.Status, fit.Method, fit.X)
	// Output: converged by gonum neldermead at [1.0000 1.0000]
}

// Every log dose above 0 works and none below does, so no finite slope fits best.
func ExampleResult_diverging() {
	ctx := context.Background()
	dose, works := graph.Vector([]float64{-2, -1, 1, 2}), graph.Vector([]float64{0, 0, 1, 1})
	slope := graph.NewParam("slope", 0)

	fit, err := optim.Fit(ctx, loss.Logistic(slope.Mul(dose), works), optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Status, fit.Diverging)
	// Output: stalled [slope]
}
