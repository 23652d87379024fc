package graph_test

import (
	"fmt"
	"math"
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

func TestAsPiecewise(t *testing.T) {
	data := graph.Vector([]float64{0, 1, 2})
	heights, other := graph.NewArrayParam("heights", data), graph.NewArrayParam("other", data)
	line, slopes, inf := graph.Interpolate(data, data, heights), graph.Slopes(data, heights), math.Inf(1)
	r := data.Sub(line)
	pull := graph.Min(graph.Max(r, graph.Const(2).Neg()), graph.Const(2))
	for name, c := range map[string]struct {
		rows graph.Expr
		want [3]float64
	}{
		"squared":  {data.Mul(graph.Square(r)), [3]float64{-inf, inf, 2}},
		"absolute": {graph.Abs(slopes), [3]float64{-1, 1, inf}},
		"quantile": {graph.Max(r.Times(0.75), r.Times(-0.25)), [3]float64{-0.75, 0.25, inf}},
		"falling":  {graph.Max(graph.Const(0), graph.Slopes(data, heights.Neg())), [3]float64{-1, 0, inf}},
		"huber":    {pull.Mul(r.Sub(pull.Times(0.5))), [3]float64{-2, 2, 1}},
	} {
		form, ok := graph.AsPiecewise(graph.Mean(c.rows).Plus(1))
		if !ok || [3]float64{form.Terms[0].Below, form.Terms[0].Above, form.Terms[0].Curvature} != c.want {
			t.Errorf("%s: got %+v, %v; want %v", name, form.Terms, ok, c.want)
		}
	}
	for name, rows := range map[string]graph.Expr{
		"quartic":       graph.Square(graph.Square(r)),
		"free knots":    graph.Square(graph.Interpolate(data, other, heights)),
		"free weights":  other.Mul(graph.Square(r)),
		"free target":   graph.Square(other.Sub(line)),
		"no minimum":    graph.Max(r, r.Times(2)),
		"two residuals": graph.Max(r, line),
		"exp heights":   graph.Square(graph.Interpolate(data, data, graph.Exp(heights))),
	} {
		if _, ok := graph.AsPiecewise(graph.Sum(rows)); ok {
			t.Errorf("%s was recognised", name)
		}
	}
}
