package gp_test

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

func Example() {
	ctx := context.Background()
	x, y := simulate(1, 100, 1, 0.1, func(x []float64) float64 { return 5*x[0] + math.Sin(2*math.Pi*x[0]/0.2) })

	model := gp.Model{Kernel: kernel.Periodic{}, Basis: gp.Linear}
	post, err := model.Fit(ctx, x, y, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	mean, variance, err := post.Predict(graph.Vector([]float64{1.25}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("slope %.0f; beyond the data %.0f ± %.1f\n", post.Beta[1], mean[0], math.Sqrt(variance[0]+post.Noise))
	// Output: slope 5; beyond the data 7 ± 0.1
}
