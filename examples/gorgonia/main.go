// Gorgonia gives a model that was built directly in gorgonia the L-BFGS of optim.Fit.
package main

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/optim"
)

func main() {
	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(4, 2), tensor.WithBacking([]float64{1, 0, 1, 1, 1, 2, 1, 3})), gorgonia.WithName("x"))
	y := gorgonia.NodeFromAny(g, tensor.New(tensor.WithBacking([]float64{1.1, 2.9, 5.2, 6.8})), gorgonia.WithName("y"))
	weights := make([]float64, 2)
	w := gorgonia.NodeFromAny(g, tensor.New(tensor.WithBacking(weights)), gorgonia.WithName("w"))
	residuals := gorgonia.Must(gorgonia.Sub(gorgonia.Must(gorgonia.Mul(x, w)), y))
	cost := gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.Square(residuals))))
	slopes, err := gorgonia.Grad(cost, w)
	if err != nil {
		log.Fatal(err)
	}
	var value, slope gorgonia.Value
	gorgonia.Read(cost, &value)
	gorgonia.Read(slopes[0], &slope)
	machine := gorgonia.NewTapeMachine(g)

	objective := func(at, gradient []float64) (float64, error) {
		copy(weights, at)
		machine.Reset()
		if err := machine.RunAll(); err != nil {
			return 0, err
		}
		copy(gradient, slope.Data().([]float64))
		return value.Data().(float64), nil
	}
	fit, err := optim.FitFunc(context.Background(), objective, []float64{0, 0}, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: intercept %.2f, slope %.2f\n", fit.Status, fit.X[0], fit.X[1])
}
