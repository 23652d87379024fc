package pwlr

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/models/pwlr/internal/breaks"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
	"github.com/gradfit/gradfit/optim"
)

// An expression is the whole model as a graph, with a term for each row.
type expression struct {
	loss   graph.Expr
	rows   []graph.Expr // The inputs that a batch splits.
	centre float64      // The heights are measured from it.
	// The heights are without the jumps. The last two may be the zero Expr.
	knots, heights, jumps, coefficients graph.Expr
}

// express states the model, with a trial for its start. The breaks are parameters if they have boxes.
func (r *solver) express(t trial, boxes []breaks.Box) expression {
	e := expression{knots: graph.Vector(t.knots)}
	if len(boxes) > 0 {
		knots := []graph.Expr{graph.Const(t.knots[0])}
		for j, b := range boxes {
			if knots = append(knots, graph.Const(b.Start)); b.Lower < b.Upper {
				knots[j+1] = graph.NewParam(fmt.Sprintf("break_%d", j+1), b.Start, graph.Bounds(b.Lower, b.Upper), graph.Scale(b.Upper-b.Lower))
			}
		}
		e.knots = graph.Concat(append(knots, graph.Const(t.knots[len(t.knots)-1]))...)
	}
	y, scale := slices.Clone(r.data.Y), 1.0
	if r.family.Link == family.Identity {
		e.centre, scale = stat.Mean(y, r.data.W), cmp.Or(r.spread, 1)
		floats.AddConst(-e.centre, y)
	}
	column := func(values []float64) graph.Expr {
		input := optional(values)
		if values != nil {
			e.rows = append(e.rows, input)
		}
		return input
	}
	heights, jumps := []float64{t.Lines[0].Left - e.centre}, []float64{}
	for j, line := range t.Lines {
		if heights = append(heights, heights[j]+line.Rise()); j > 0 && r.Jumps {
			jumps = append(jumps, line.Left-t.Lines[j-1].Right)
		}
	}
	if len(jumps) > 0 {
		e.jumps = graph.NewArrayParam("jumps", graph.Vector(jumps), graph.Scale(scale))
	}
	curve := func(xs []float64, column func([]float64) graph.Expr) graph.Expr {
		at := graph.Interpolate(column(xs), e.knots, e.heights)
		if e.jumps.IsZero() {
			return at
		}
		segments, locator := make([]float64, len(xs)), polyline.NewLocator(t.knots)
		for i, x := range xs {
			segments[i] = float64(locator.Segment(x))
		}
		return at.Add(graph.CumSum(graph.Concat(graph.Const(0), e.jumps)).Gather(column(segments)))
	}
	if e.heights = r.constrainedHeights(heights, e.knots, scale); r.through != nil {
		e.heights = e.heights.Sub(graph.Sum(curve([]float64{r.through.X}, graph.Vector))).Plus(r.through.Y - e.centre)
	}
	linear := curve(r.data.X, column)
	var coefficients []graph.Expr
	for k, values := range r.data.covariates {
		if coefficients = append(coefficients, graph.Const(0)); !t.Aliased[k] {
			size := cmp.Or(stat.PopStdDev(values, nil), math.Abs(values[0]))
			coefficients[k] = graph.NewParam(r.Covariates[k].Name, t.Coefficients[k], graph.Scale(scale/size))
			linear = linear.Add(column(values).Mul(coefficients[k]))
		}
	}
	if coefficients != nil {
		e.coefficients = graph.Concat(coefficients...)
	}
	if r.data.offset != nil {
		linear = linear.Add(column(r.data.offset))
	}
	e.loss = r.penalised(r.settled().family.Of(linear, column(y), column(r.data.weights.Weight), column(r.data.weights.Frequency)), e.knots, e.heights)
	return e
}

// settled is the regression with its loss at the scale that was estimated.
func (r *solver) settled() regression {
	settled := r.regression
	if r.family.NeedsScale() {
		settled.family = r.family.WithScale(graph.Const(r.scale))
	}
	return settled
}

// constrainedHeights is heightParams with no parameter for a fixed slope, nor for the first height if a fixed point will set that.
func (r *solver) constrainedHeights(start []float64, knots graph.Expr, scale float64) graph.Expr {
	c := r.constraints(len(start)-1, 0)
	if c.Slopes == nil && c.Through == nil {
		return r.heightParams(start, scale)
	}
	first := graph.Const(0)
	if c.Through == nil {
		first = graph.NewParam("first_height", start[0], graph.Scale(scale))
	}
	lower, upper := r.riseBounds()
	var free, rises []float64
	slopes := make([]float64, len(start)-1)
	for j := range slopes {
		if c.Fixes(j) {
			slopes[j] = c.Slopes[j]
		} else {
			free, rises = append(free, float64(j)), append(rises, min(max(start[j+1]-start[j], lower), upper))
		}
	}
	all := knots.Slice(1, graph.End).Sub(knots.Slice(0, -1)).Mul(graph.Vector(slopes))
	if free != nil {
		all = all.Add(graph.Scatter(graph.NewArrayParam("rises", graph.Vector(rises), graph.Bounds(lower, upper), graph.Scale(scale)), graph.Vector(free), all))
	}
	return graph.CumSum(graph.Concat(first, all))
}

// finish is the last stage of a fit: it lowers the loss itself, from a trial, by the caller's method.
func (r *solver) finish(ctx context.Context, t trial, boxes []breaks.Box, opts optim.Options) (*Curve, error) {
	if r.heightsAlone() && len(boxes) == 0 && opts.Batch == 0 {
		return r.settled().fitHeights(ctx, t.knots, opts)
	}
	e := r.express(t, boxes)
	if opts.Batch > 0 {
		opts.Rows = e.rows
	}
	fit, err := optim.Fit(ctx, e.loss, opts)
	if err != nil {
		return nil, err
	}
	parts := slices.DeleteFunc([]graph.Expr{e.knots, e.heights.Plus(e.centre), e.jumps, e.coefficients}, graph.Expr.IsZero)
	fitted, err := fit.Value(graph.Concat(parts...))
	if err != nil {
		return nil, err
	}
	next := func(n int) (values []float64) {
		values, fitted.Data = append(values, fitted.Data[:n]...), fitted.Data[n:]
		return values
	}
	c := r.settled().newCurve(next(len(t.knots)), next(len(t.knots)), fit)
	if r.Jumps {
		c.Jumps = next(len(t.knots) - 2)
		var sum float64
		for j := range c.Heights[1:] {
			if j < len(c.Jumps) {
				sum += c.Jumps[j]
			}
			c.Heights[j+1] += sum
		}
	}
	c.Coefficients = next(len(r.Covariates))
	for i, mean := range c.means(c.linear(r.data.rows())) {
		c.SSE += r.data.Weight(i) * (r.data.Y[i] - mean) * (r.data.Y[i] - mean)
	}
	return c, nil
}

func (s *sample) rows() Rows { return Rows{s.X, s.covariates, s.offset} }

// trialAt is a fitted curve as a trial.
func (r *solver) trialAt(c *Curve, aliased []bool) trial {
	s := lsq.Solution{Lines: make([]polyline.Line, len(c.Knots)-1), Coefficients: c.Coefficients, Aliased: aliased}
	for j := range s.Lines {
		s.Lines[j] = c.line(j)
	}
	return r.trialOf(r.design(c.Knots, nil), s)
}
