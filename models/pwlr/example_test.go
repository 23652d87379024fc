package pwlr_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/floats"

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

func ExampleCurve_Estimates() {
	ctx := context.Background()
	x := graph.Vector([]float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	y := graph.Vector([]float64{9, 11, 10, 8, 12, 10, 16, 19, 31, 38, 57, 77})

	curve, err := pwlr.Model{MaxSegments: 3, Loss: "poisson"}.Fit(ctx, x, y, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	estimates, err := curve.Estimates(0.95)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("p = %.3f\n", curve.PValue)
	for _, e := range estimates {
		fmt.Println(e)
	}
	// Output:
	// p = 0.002
	// breaks[0] = 5 ± 1.2 [2.025, 8.165]
	// slopes[0] = 0.02375 ± 0.1 [-0.3804, 0.2202]
	// slopes[1] = 0.3302 ± 0.036 [0.2513, 0.4354]
}

func ExampleTimeCourse() {
	ctx, positions := context.Background(), floats.Span(make([]float64, 200), 0, 50)
	coverageAt := func(minutes float64) graph.Expr {
		reads := make([]float64, len(positions))
		for i, kb := range positions {
			reads[i] = 1 + 10*math.Erfc((kb-2*minutes)/3)
		}
		return graph.Vector(reads)
	}
	x, ys := graph.Vector(positions), []graph.Expr{coverageAt(5), coverageAt(10), coverageAt(15)}

	course := pwlr.TimeCourse{Gap: 2, Monotone: true, Times: []float64{5, 10, 15}}
	fit, err := course.Fit(ctx, x, ys, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f, from a %s at %.0f\n", fit.Rate.Value, fit.Rate.Shape, fit.Rate.Fronts)
	// Output: 2.00, from a step at [10 20 30]
}
