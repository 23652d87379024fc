package piecewise

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Read returns the loss with its data, or nil if the solvers cannot take it. Faults in
// the data count as that too, which leaves it to the general methods to explain them.
func Read(o *objective.Objective) *Loss {
	form, _ := objective.Cached(o.Problem, "piecewise", func() (*analysis.Piecewise, error) {
		if form, ok := analysis.AsPiecewise(o.Problem.Loss); ok {
			return &form, nil
		}
		return nil, nil
	})
	if form == nil || len(o.Entries) < 2 {
		return nil
	}
	_, direct := form.Heights.Param()
	r := reader{o: o, ok: true, Loss: Loss{
		segments: make([]polyline.Summary, len(o.Entries)-1), prices: make([]polyline.Price, len(o.Entries)-1), byRises: !direct,
	}}
	r.readBounds()
	for _, factors := range form.Constants {
		r.constant += r.product(factors, 1)[0]
	}
	for _, term := range form.Terms {
		r.readTerm(term)
	}
	if !r.ok || slices.ContainsFunc(r.segments, func(s polyline.Summary) bool { return !vec.Finite(s.Error(0, 1)) }) {
		return nil
	}
	return &r.Loss
}

type reader struct {
	Loss
	o  *objective.Objective
	ok bool
}

func (r *reader) require(condition bool) bool {
	r.ok = r.ok && condition
	return r.ok
}

// readBounds turns a bound of 0 on the rises into an infinite price. No other bound is allowed.
func (r *reader) readBounds() {
	r.require(!r.byRises || len(r.o.Params) == 2 && len(r.o.Params[0].Start.Shape) == 0)
	for i, e := range r.o.Entries {
		lower, upper := r.o.Lower[i], r.o.Upper[i]
		switch rise := r.byRises && i > 0; {
		case rise && lower == 0 && math.IsInf(upper, 1):
			r.prices[i-1].Below = -upper
		case rise && upper == 0 && math.IsInf(lower, -1):
			r.prices[i-1].Above = -lower
		default:
			r.require(!e.Param.Positive && math.IsInf(lower, -1) && math.IsInf(upper, 1))
		}
	}
}

// values evaluates data, which costs nothing for an input or a constant. After a fault it gives a 0.
func (r *reader) values(e graph.Expr) []float64 {
	value, err := graph.Eval(e, r.o.With...)
	if !r.require(err == nil && len(value.Data) > 0) {
		return []float64{0}
	}
	return value.Data
}

// product multiplies scalars and vectors of n numbers into a new vector.
func (r *reader) product(factors []graph.Expr, n int) []float64 {
	product := slices.Repeat([]float64{1}, n)
	for _, factor := range factors {
		if values := r.values(factor); r.require(len(values) == 1 || len(values) == n) {
			simd.Mul(product, product, values)
		}
	}
	r.require(vec.Finite(simd.Sum(product)))
	return product
}

func (r *reader) readTerm(t analysis.PiecewiseTerm) {
	knots := r.values(t.Knots)
	r.require(len(knots) == len(r.segments)+1)
	for j := range knots[1:] {
		r.require(knots[j] < knots[j+1] && vec.Finite(knots[j+1]-knots[j]))
	}
	rows := polyline.Points{X: knots[1:]}
	if !t.X.IsZero() {
		rows.X = r.values(t.X)
	}
	rows.Y, rows.W = r.product([]graph.Expr{t.Target}, len(rows.X)), r.product(t.Weights, len(rows.X))
	shape := polyline.Shape{Price: polyline.Price{Below: t.Below, Above: t.Above}, Curvature: t.Curvature}
	squared := math.IsInf(t.Below, -1) && math.IsInf(t.Above, 1)
	switch {
	case !r.require(slices.Min(rows.W) >= 0 && vec.Finite(simd.Sum(rows.X)) && t.Below < t.Above):
	case t.X.IsZero():
		r.addSlopes(knots, rows, shape, squared)
	case squared:
		simd.Mul(rows.W, rows.W, []float64{t.Curvature / 2})
		for j, s := range rows.BySegment(knots) {
			r.segments[j].Add(s)
		}
	default:
		locator := polyline.NewLocator(knots)
		r.terms = slices.Grow(r.terms, len(rows.X)+len(knots))
		for i, x := range rows.X {
			if j, share := locator.Locate(x); rows.W[i] > 0 {
				r.terms = append(r.terms, polyline.Term{Segment: j, X: share, Target: rows.Y[i], Shape: shape.Times(rows.W[i])})
			}
		}
	}
}

// addSlopes restates a loss of each segment's slope as one of its rise.
func (r *reader) addSlopes(knots []float64, rows polyline.Points, shape polyline.Shape, squared bool) {
	for j, weight := range rows.W {
		width := knots[j+1] - knots[j]
		rise, target := shape.Times(weight/width), rows.Y[j]*width
		switch rise.Curvature /= width; {
		case weight == 0:
		case squared:
			r.segments[j].Add(polyline.Summary{Spread: rise.Curvature / 2, Slope: target})
		case target == 0 && math.IsInf(rise.Curvature, 1):
			r.prices[j] = polyline.Price{Below: r.prices[j].Below + rise.Below, Above: r.prices[j].Above + rise.Above}
		default:
			r.terms = append(r.terms, polyline.Term{Segment: j, Rise: true, Target: target, Shape: rise})
		}
	}
}
