// Network trains a small classifier with minibatch Adam, and stops when held-out rows no longer gain.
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

var random = rand.New(rand.NewPCG(1, 0))

// spirals gives points on three arms, and the arm of each.
func spirals(count int) (x, labels graph.Expr) {
	rows, arms := make([][]float64, count), make([]float64, count)
	for i := range rows {
		arms[i] = float64(i % 3)
		radius := 0.2 + 2*random.Float64()
		angle := 2*math.Pi*arms[i]/3 + 2*radius + 0.2*random.NormFloat64()
		rows[i] = []float64{radius * math.Cos(angle), radius * math.Sin(angle)}
	}
	return graph.Rows(rows), graph.Vector(arms)
}

func layer(name string, in graph.Expr, width int) graph.Expr {
	inputs := in.Shape().Cols()
	start := graph.Array{Shape: graph.Shape{inputs, width}, Data: make([]float64, inputs*width)}
	for i := range start.Data {
		start.Data[i] = random.NormFloat64() / math.Sqrt(float64(inputs))
	}
	bias := graph.NewArrayParam(name+".bias", graph.Vector(make([]float64, width)))
	return in.MatMul(graph.NewArrayParam(name+".weights", start.Expr())).Add(bias)
}

func main() {
	x, labels := spirals(3000)
	logits := layer("out", graph.Tanh(layer("hidden", x, 32)), 3)

	fit, err := optim.Fit(context.Background(), loss.Softmax(logits, labels), optim.Options{
		Method: optim.Adam{Rate: 0.01}, Batch: 64, Holdout: 0.2,
	})
	if err != nil {
		log.Fatal(err)
	}

	fresh, truth := spirals(1000)
	scores, err := fit.Value(logits, x.To(fresh))
	if err != nil {
		log.Fatal(err)
	}
	chance := graph.Exp(loss.Softmax(scores.Expr(), truth).Times(-1.0 / 1000))
	fmt.Printf("%s: a new point's own arm gets a typical probability of %.1f\n", fit.Status, fit.Scalar(chance))
}
