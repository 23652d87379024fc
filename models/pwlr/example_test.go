package pwlr_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

func Example() {
	ctx := context.Background()
	x := graph.Vector([]float64{0, 1, 2, 3, 4, 5, 6})
	y := graph.Vector([]float64{12, 11, 10, 9, 6, 3, 0})

	curve, err := pwlr.Model{Segments: 2}.Fit(ctx, x, y, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f %.1f %.1f\n", curve.Knots, curve.Slopes(), curve.YToX([]float64{4.5}))
	// Output: [0.0 3.0 6.0] [-1.0 -3.0] [4.5]
}

func ExampleDistances() {
	earlier := &pwlr.Curve{Knots: []float64{0, 4}, Heights: []float64{8, 0}}
	later := &pwlr.Curve{Knots: []float64{3, 7}, Heights: []float64{8, 0}}
	fmt.Printf("%.1f\n", pwlr.Distances(earlier, later, nil).Mean)
	// Output: 3.0
}
