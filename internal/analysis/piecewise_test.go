package analysis_test

import (
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
)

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
		"squared":       {data.Mul(graph.Square(r)), [3]float64{-inf, inf, 2}},
		"product":       {r.Mul(data.Sub(line)), [3]float64{-inf, inf, 2}},
		"weight within": {data.Mul(r).Mul(r), [3]float64{-inf, inf, 2}},
		"standardised":  {graph.Abs(r.Div(data)).Pow(graph.Const(2)), [3]float64{-inf, inf, 2}},
		"dot":           {graph.Dot(r.Neg(), r.Neg()), [3]float64{-inf, inf, 2}},
		"gram":          {r.AsColumn().T().MatMul(r.AsColumn()), [3]float64{-inf, inf, 2}},
		"absolute":      {graph.Abs(slopes), [3]float64{-1, 1, inf}},
		"quantile":      {graph.Max(r.Times(0.75), r.Times(-0.25)), [3]float64{-0.75, 0.25, inf}},
		"falling":       {graph.Max(graph.Const(0), graph.Slopes(data, heights.Neg())), [3]float64{-1, 0, inf}},
		"huber":         {pull.Mul(r.Sub(pull.Times(0.5))), [3]float64{-2, 2, 1}},
	} {
		form, ok := analysis.AsPiecewise(graph.Mean(c.rows).Plus(1))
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
		if _, ok := analysis.AsPiecewise(graph.Sum(rows)); ok {
			t.Errorf("%s was recognised", name)
		}
	}
}
