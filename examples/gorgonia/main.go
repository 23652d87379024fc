// Gorgonia trains a model that was written with gorgonia's own API.
package main

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/graph/fromgorgonia"
	"github.com/gradfit/gradfit/optim"
)

func main() {
	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(4, 2), tensor.WithBacking([]float64{1, 0, 1, 1, 1, 2, 1, 3})), gorgonia.WithName("x"))
	y := gorgonia.NodeFromAny(g, tensor.New(tensor.WithBacking([]float64{1.1, 2.9, 5.2, 6.8})), gorgonia.WithName("y"))
	w := gorgonia.NewVector(g, tensor.Float64, gorgonia.WithShape(2), gorgonia.WithInit(gorgonia.Zeroes()), gorgonia.WithName("w"))
	residuals := gorgonia.Must(gorgonia.Sub(gorgonia.Must(gorgonia.Mul(x, w)), y))
	cost := gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.Square(residuals))))

	model, err := fromgorgonia.Import(cost, w)
	if err != nil {
		log.Fatal(err)
	}
	fit, err := optim.Fit(context.Background(), model.Loss, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := model.Store(fit); err != nil {
		log.Fatal(err)
	}

	weights := w.Value().Data().([]float64)
	fmt.Printf("%s: intercept %.2f, slope %.2f\n", fit.Status, weights[0], weights[1])
}
