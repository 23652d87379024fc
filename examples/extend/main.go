// Extend adds a function, a kernel, a loss and an optimiser, using only the public API.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

var asinh = graph.NewFunction("asinh", math.Asinh, func(_, y graph.Expr) graph.Expr {
	return graph.Const(1).Div(graph.Cosh(y))
})

func gentleLoss(predicted, observed graph.Expr) graph.Expr {
	return graph.Sum(graph.Square(asinh(observed.Sub(predicted))))
}

func cauchyKernel(variance, lengthscale graph.Expr) kernel.Kernel {
	return kernel.Func(func(a, b graph.Expr) graph.Expr {
		return variance.Div(graph.ScaledSquaredDistances(a, b, lengthscale).Plus(1))
	})
}

// halving steps down the gradient, and halves the step until the loss falls.
type halving struct{ objective *optim.Objective }

func (halving) Start(o *optim.Objective, _ *optim.Point) (optim.Stepper, error) {
	return halving{o}, nil
}

func (h halving) Step(at *optim.Point) (moved bool, err error) {
	trial := optim.Point{X: make([]float64, len(at.X))}
	for rate := 1.0; rate > 1e-12; rate /= 2 {
		for i, x := range at.X {
			trial.X[i] = min(max(x-rate*at.Gradient[i], h.objective.Lower[i]), h.objective.Upper[i])
		}
		if err := h.objective.Evaluate(&trial); err != nil || trial.Loss < at.Loss {
			*at = trial
			return err == nil, err
		}
	}
	return false, nil
}

func main() {
	ctx := context.Background()
	x, y := graph.Vector([]float64{0, 1, 2, 3, 4, 5, 6, 7}), graph.Vector([]float64{0.1, 0.9, 2.2, 2.8, 4.1, 5.2, 5.8, 7.1})

	slope := graph.NewParam("slope", 0)
	fit, err := optim.Fit(ctx, gentleLoss(slope.Mul(x), y), optim.Options{Method: halving{}})
	if err != nil {
		log.Fatal(err)
	}

	k := cauchyKernel(graph.NewParam("variance", 1, graph.Positive), graph.NewParam("lengthscale", 1, graph.Positive))
	post, err := gp.Model{Kernel: k}.Fit(ctx, x, y, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	mean, _, err := post.Predict(graph.Vector([]float64{3.5}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: slope %.2f; %s: mean %.1f\n", fit.Status, fit.Scalar(slope), post.Fit.Status, mean[0])
}
