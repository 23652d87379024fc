// Nostarts fits a narrow spectral line without being told where it is, how wide or how tall.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

func main() {
	x, y := spectrum()
	height, centre, width := graph.Unknown("height"), graph.Unknown("centre"), graph.Unknown("width", graph.Positive)
	line := height.Mul(graph.Exp(graph.Square(x.Sub(centre).Div(width)).Neg()))

	fit, err := optim.Fit(context.Background(), loss.Squared(line, y), optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: centre %.0f, width %.0f\n", fit.Status, fit.Scalar(centre), fit.Scalar(width))
}

// spectrum simulates a line at 6563 ångströms.
func spectrum() (wavelength, flux graph.Expr) {
	x, y, random := make([]float64, 300), make([]float64, 300), rand.New(rand.NewPCG(1, 2))
	for i := range x {
		x[i] = 6400 + float64(i)
		z := (x[i] - 6563) / 3
		y[i] = 830*math.Exp(-z*z) + 12*random.NormFloat64()
	}
	return graph.Vector(x), graph.Vector(y)
}
