package pwlr

import (
	"context"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

// A problem is the fit of the heights alone, at fixed knots, which [optim.ActiveSet] solves exactly. Knots
// with no data beside them are left out, so each of its segments may span several of the curve's.
type problem struct {
	loss     graph.Expr
	kept     []int              // The indices of the knots that are in.
	knots    []float64          // Their positions.
	segments []polyline.Summary // Of y less centre.
	centre   float64            // The mean of y, which the parameters are measured from.
	variance float64            // Of y.
	weight   float64
}

// heightsAlone reports whether the model is nothing but a continuous curve in y's own units.
func (r regression) heightsAlone() bool {
	return r.family.Link == family.Identity && r.Covariates == nil && r.Offset.IsZero() && !r.Jumps && len(r.FixedSlopes) == 0 && r.Through == nil
}

// fitKnots fits the curve with the given knots.
func (r regression) fitKnots(ctx context.Context, knots []float64, opts optim.Options) (*Curve, error) {
	if r.heightsAlone() && !r.family.NeedsScale() && opts.Batch == 0 {
		return r.fitHeights(ctx, knots, opts)
	}
	s, start, err := r.start(ctx, knots)
	if err != nil {
		return nil, err
	}
	return s.finish(ctx, start, nil, opts)
}

func (r regression) fitHeights(ctx context.Context, knots []float64, opts optim.Options) (*Curve, error) {
	p, err := r.pose(knots)
	if err != nil {
		return nil, err
	}
	fit, err := optim.Fit(ctx, p.loss, opts)
	if err != nil {
		return nil, err
	}
	heights := slices.Clone(fit.X)
	if r.Monotone { // The parameters are the first height and the rises.
		for j := range heights[1:] {
			heights[j+1] += heights[j]
		}
	}
	c := r.newCurve(knots, p.everyHeight(knots, heights), fit)
	if c.SSE = p.squaredError(r.data, heights); r.family.Kind == family.LeastSquares {
		c.Objective = c.SSE + r.penalty(c.Slopes())
	}
	return c, nil
}

func (r regression) pose(knots []float64) (*problem, error) {
	data := r.data
	segments := data.BySegment(knots)
	var all polyline.Summary
	for _, s := range segments {
		all.Add(s)
	}
	p := &problem{kept: supported(knots, segments), centre: all.Y, weight: all.Weight}
	if p.variance = all.Error(all.Y, all.Y) / all.Weight; !vec.Finite(p.variance) {
		return nil, notFinite("y", data.Y)
	}
	p.merge(knots, segments)

	heights := r.heightParams(p.localMeans(), math.Sqrt(p.variance))
	if r.family.Kind == family.LeastSquares {
		p.loss = p.summedError(heights)
	} else {
		centred := make([]float64, len(data.Y))
		simd.Sub(centred, data.Y, []float64{p.centre})
		curve := graph.Interpolate(graph.Vector(data.X), graph.Vector(p.knots), heights)
		p.loss = r.family.Of(curve, graph.Vector(centred), optional(data.weights.Weight), optional(data.weights.Frequency))
	}
	p.loss = r.penalised(p.loss, graph.Vector(p.pricedKnots()), heights)
	return p, p.loss.Err()
}

// optional is the zero Expr for a column that is absent.
func optional(values []float64) graph.Expr {
	if values == nil {
		return graph.Expr{}
	}
	return graph.Vector(values)
}

// supported lists the knots on which some point has weight, and never fewer than two.
func supported(knots []float64, segments []polyline.Summary) []int {
	kept := make([]int, 0, len(knots))
	for j, s := range segments {
		near := max(polyline.OnKnot, polyline.Resolution(knots[j], knots[j+1])/(knots[j+1]-knots[j]))
		for end, share := range [2]float64{1 - s.X, s.X} {
			if s.Weight*share*share+s.Spread > s.Weight*near*near {
				kept = append(kept, j+end)
			}
		}
	}
	switch kept = slices.Compact(kept); {
	case len(kept) > 1:
		return kept
	case len(kept) == 1 && kept[0] > 0:
		return []int{kept[0] - 1, kept[0]}
	}
	return []int{0, 1}
}

// merge pools the summaries between each kept knot and the next.
func (p *problem) merge(knots []float64, segments []polyline.Summary) {
	p.knots, p.segments = make([]float64, len(p.kept)), make([]polyline.Summary, len(p.kept)-1)
	for i, j := range p.kept {
		p.knots[i] = knots[j]
	}
	i := 0
	for j, s := range segments {
		if j == p.kept[i+1] && i+1 < len(p.segments) {
			i++
		}
		width := knots[j+1] - knots[j]
		if s.Y -= p.centre; s.Weight > 0 {
			p.segments[i].Add(s.Within((p.knots[i]-knots[j])/width, (p.knots[i+1]-p.knots[i])/width))
		}
	}
}

// localMeans returns, for each knot, the mean of y in the segments beside it.
func (p *problem) localMeans() []float64 {
	means := make([]float64, len(p.knots))
	for j := range means {
		beside := p.segments[max(j-1, 0)]
		beside.Add(p.segments[min(j, len(p.segments)-1)])
		means[j] = beside.Y
	}
	return means
}

// heightParams returns the heights as a function of the parameters. Those of a monotone
// curve are the first height and the rises, so that the constraint is a bound.
func (m Model) heightParams(start []float64, scale float64) graph.Expr {
	if scale == 0 {
		scale = 1
	}
	if !m.Monotone {
		return graph.NewArrayParam("heights", graph.Vector(start), graph.Scale(scale))
	}
	lower, upper := m.riseBounds()
	rises, reached := make([]float64, len(start)-1), start[0]
	for j := range rises {
		rises[j] = min(max(start[j+1]-reached, lower), upper)
		reached += rises[j]
	}
	return graph.CumSum(graph.Concat(
		graph.NewParam("first_height", start[0], graph.Scale(scale)),
		graph.NewArrayParam("rises", graph.Vector(rises), graph.Bounds(lower, upper), graph.Scale(scale/float64(len(rises)))),
	))
}

func (m Model) riseBounds() (lower, upper float64) {
	switch {
	case !m.Monotone:
		return math.Inf(-1), math.Inf(1)
	case m.Direction == Increasing:
		return 0, math.Inf(1)
	}
	return math.Inf(-1), 0
}

// summedError is the squared error from the segments' summaries, with knot j at j.
// So a step of any method costs nothing for each row.
func (p *problem) summedError(heights graph.Expr) graph.Expr {
	n := len(p.segments)
	var x, y, weight, slope, spread []float64
	for _, field := range [...]*[]float64{&x, &y, &weight, &slope, &spread} {
		*field = make([]float64, n)
	}
	indices, residual := make([]float64, n+1), 0.0
	for j, s := range p.segments {
		x[j], y[j], weight[j], slope[j], spread[j] = float64(j)+s.X, s.Y, s.Weight, s.Slope, s.Spread
		indices[j+1] = float64(j + 1)
		residual += s.Residual
	}
	knots := graph.Vector(indices)
	return loss.Squared(graph.Interpolate(graph.Vector(x), knots, heights), graph.Vector(y), graph.Vector(weight)).
		Add(loss.Squared(graph.Slopes(knots, heights), graph.Vector(slope), graph.Vector(spread))).Plus(residual)
}

// pricedKnots narrows each segment by the number of the curve's that it spans, since
// each of those pays for the slope.
func (p *problem) pricedKnots() []float64 {
	if p.kept[len(p.kept)-1]-p.kept[0] == len(p.segments) {
		return p.knots
	}
	knots := make([]float64, len(p.knots))
	for i := range p.segments {
		knots[i+1] = knots[i] + (p.knots[i+1]-p.knots[i])/float64(p.kept[i+1]-p.kept[i])
	}
	return knots
}

func (m Model) penalised(total, knots, heights graph.Expr) graph.Expr {
	if m.Monotone || m.Penalty == 0 || m.Direction == Either {
		return total
	}
	if m.Direction == Increasing {
		heights = heights.Neg()
	}
	return total.Add(loss.SlopePenalty(knots, heights).Times(m.Penalty))
}

// everyHeight puts the knots that were left out on the line between their neighbours,
// or level with the end.
func (p *problem) everyHeight(knots, heights []float64) []float64 {
	all, locator := make([]float64, len(knots)), polyline.NewLocator(p.knots)
	for j, knot := range knots {
		all[j] = p.centre + locator.At(min(max(knot, p.knots[0]), p.knots[len(p.knots)-1]), heights)
	}
	return all
}

// closeFit is the share of y's variance below which an error loses digits in the summaries.
const closeFit = 1e-6

func (p *problem) squaredError(data *sample, heights []float64) (sum float64) {
	for j, s := range p.segments {
		sum += s.Error(heights[j], heights[j+1])
	}
	if sum >= closeFit*p.variance*p.weight {
		return sum
	}
	sum = 0
	locator := polyline.NewLocator(p.knots)
	for i, x := range data.X {
		r := data.Y[i] - p.centre - locator.At(x, heights)
		sum += data.Weight(i) * r * r
	}
	return sum
}
