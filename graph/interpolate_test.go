package graph_test

import (
	"fmt"
	"testing"

	"github.com/gradfit/gradfit/graph"
)

func ExampleInterpolate() {
	knots, heights := graph.Vector([]float64{0, 1, 3}), graph.Vector([]float64{0, 2, 1})
	y, _ := graph.Interpolate(graph.Vector([]float64{-1, 0.5, 1, 2, 5}), knots, heights).Value()
	slopes, _ := graph.Slopes(knots, heights).Value()
	fmt.Println(y.Data, slopes.Data)
	// Output: [-2 1 2 1.5 0] [2 -0.5]
}

func TestInterpolateHasFirstAndSecondDerivatives(t *testing.T) {
	param := func(name string, values ...float64) graph.Expr {
		return graph.NewArrayParam(name, graph.Vector(values))
	}
	x, knots, heights := param("x", 2.5, -0.4, 0.3, 1.7, 4.4, 1.2), param("knots", 0, 1, 2, 4), param("heights", 1, -2, 0.5, 3)
	loss := graph.Sum(graph.Sin(graph.Interpolate(x, knots, heights))).Add(graph.Sum(graph.Cos(graph.Slopes(knots, heights))))
	steepness := graph.Sum(graph.Square(graph.Concat(graph.Gradient(loss, x, knots, heights)...)))
	for _, e := range []graph.Expr{loss, steepness} {
		if err := graph.CheckGradient(e); err != nil {
			t.Error(err)
		}
	}
	if graph.Interpolate(x, knots, x).Err() == nil || graph.Slopes(x.Slice(0, 1), x.Slice(0, 1)).Err() == nil {
		t.Error("knots and heights that do not make a line were accepted")
	}
}
