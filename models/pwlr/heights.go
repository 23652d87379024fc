package pwlr

import (
	"context"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

// A problem is the fit of the heights at fixed knots. Knots with no data beside them
// are left out, so each of its segments may span several of the curve's.
type problem struct {
	loss     graph.Expr
	kept     []int              // The indices of the knots that are in.
	knots    []float64          // Their positions.
	segments []polyline.Summary // Of y less centre.
	centre   float64            // The mean of y, which the parameters are measured from.
	variance float64            // Of y.
	weight   float64
}

// fitHeights fits the curve with the given knots.
func (m Model) fitHeights(ctx context.Context, data *sample, knots []float64, opts optim.Options) (*Curve, error) {
	p, err := m.pose(data, knots)
	if err != nil {
		return nil, err
	}
	fit, err := optim.Fit(ctx, p.loss, opts)
	if err != nil {
		return nil, err
	}
	heights := slices.Clone(fit.X)
	if m.Monotone { // The parameters are the first height and the rises.
		for j := range heights[1:] {
			heights[j+1] += heights[j]
		}
	}
	c := &Curve{Knots: knots, Heights: p.everyHeight(knots, heights), Direction: m.Direction, FlatSlope: m.FlatSlope, Fit: fit}
	c.SSE, c.Objective, c.Rows = p.squaredError(data, heights), fit.Loss, data.count
	if m.Loss == nil {
		c.Objective = c.SSE + m.penalty(c)
		c.setErrors(p, m)
	}
	return c, nil
}

func (m Model) penalty(c *Curve) (total float64) {
	for _, slope := range c.Slopes() {
		total += m.price().At(slope) * slope
	}
	return total
}

func (m Model) pose(data *sample, knots []float64) (*problem, error) {
	segments := data.BySegment(knots)
	var all polyline.Summary
	for _, s := range segments {
		all.Add(s)
	}
	p := &problem{kept: supported(knots, segments), centre: all.Y, weight: all.Weight}
	if p.variance = all.Error(all.Y, all.Y) / all.Weight; !finite(p.variance) {
		return nil, notFinite("y", data.Y)
	}
	p.merge(knots, segments)

	heights := m.heightParams(p.localMeans(), math.Sqrt(p.variance))
	if m.Loss == nil {
		p.loss = p.summedError(heights)
	} else {
		centred := make([]float64, len(data.Y))
		simd.Sub(centred, data.Y, []float64{p.centre})
		p.loss = m.Loss(graph.Interpolate(graph.Vector(data.X), graph.Vector(p.knots), heights), graph.Vector(centred), m.Weights)
	}
	p.loss = m.penalised(p.loss, graph.Vector(p.pricedKnots()), heights)
	return p, p.loss.Err()
}

// supported lists the knots on which some point has weight, and never fewer than two.
func supported(knots []float64, segments []polyline.Summary) []int {
	kept := make([]int, 0, len(knots))
	for j, s := range segments {
		near := max(onKnot, resolution(knots[j], knots[j+1])/(knots[j+1]-knots[j]))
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
	lower, upper := math.Inf(-1), 0.0
	if m.Direction == Increasing {
		lower, upper = 0, math.Inf(1)
	}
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
	return summaryError(graph.Vector(indices), heights, graph.Vector(x), graph.Vector(y), graph.Vector(weight),
		graph.Vector(slope), graph.Vector(spread)).Plus(residual)
}

// summaryError is the part of the squared error that depends on the curve, from the
// fields of each segment's polyline.Summary.
func summaryError(knots, heights, x, y, weight, slope, spread graph.Expr) graph.Expr {
	return loss.Squared(graph.Interpolate(x, knots, heights), y, weight).Add(loss.Squared(graph.Slopes(knots, heights), slope, spread))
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
