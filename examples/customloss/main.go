// Customloss fits a decay curve under a loss of its own, which an outlier barely moves.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

func main() {
	t := graph.Vector([]float64{0, 1, 2, 3, 4, 5, 6, 7})
	y := graph.Vector([]float64{10.1, 6.0, 3.7, 2.2, 9.0, 0.8, 0.5, 0.3})
	amp, rate := graph.NewParam("amp", 8), graph.NewParam("rate", 1, graph.Positive)

	curve := amp.Mul(graph.Exp(rate.Mul(t).Neg()))
	robust := graph.Sum(graph.Log1p(graph.Square(y.Sub(curve))))

	fit, err := optim.Fit(context.Background(), robust, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: amp %.2f, rate %.2f\n", fit.Status, fit.Scalar(amp), fit.Scalar(rate))
}
