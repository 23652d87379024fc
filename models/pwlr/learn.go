package pwlr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/models/pwlr/internal/breaks"
	"github.com/gradfit/gradfit/optim"
)

// learn fits the breaks as well as the heights.
func (r regression) learn(ctx context.Context, opts optim.Options) (*Curve, error) {
	s, err := r.newSolver()
	if err != nil {
		return nil, err
	}
	counts, err := s.segmentCounts()
	if err != nil {
		return nil, err
	}
	pilot, err := s.pilot(ctx, slices.Max(counts))
	if err != nil {
		return nil, err
	}
	fits, errs := make([]contender, len(counts)), make([]error, len(counts))
	progress := stage.Begin(ctx, "searches for breaks", len(counts))
	parallel.Run(parallel.Workers(), len(counts), func(_, task int) {
		defer progress.Advance()
		i, own := len(counts)-1-task, *s // The slowest first.
		var t trial
		if own.rowLoss, errs[i] = s.rowLoss.fork(); errs[i] == nil {
			t, errs[i] = own.find(ctx, pilot, counts[i])
		}
		if errs[i] == nil {
			fits[i] = own.contender(t)
		}
	})
	progress.End()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	choice := len(fits) - 1
	if r.MaxSegments > 0 {
		choice = s.choose(fits)
	}
	chosen := fits[choice].trial
	if s.family.NeedsScale() {
		chosen, err = s.settle(ctx, chosen, func(t trial) trial { return s.descend(s.fitAt(t.knots, t.linear)) })
		if err != nil {
			return nil, err
		}
	}
	interrupted := ctx.Err() != nil
	if interrupted { // The best breaks so far are of no use without their heights.
		ctx, opts = context.WithoutCancel(ctx), optim.Options{NoSearch: true, AllowInfinite: true}
	}
	var boxes []breaks.Box
	if _, heightsOnly := opts.Method.(optim.ActiveSet); !heightsOnly && !r.Jumps && (opts.Method != nil || opts.Batch > 0) {
		boxes = s.index.Boxes(chosen.knots, true)
	}
	c, err := s.finish(ctx, chosen, boxes, opts)
	if err != nil {
		return nil, err
	}
	if interrupted {
		c.Fit.Status, c.Fit.Reason = optim.Interrupted, "the search for breaks was interrupted"
	}
	if counts[0] == 1 && len(fits) > 1 {
		c.PValue, c.Warnings = s.pValue(fits[0], fits[1:]), s.doubts(fits, choice)
	}
	for i := 0; i < len(fits) && r.MaxSegments > 0; i++ {
		c.BIC = append(c.BIC, s.bic(fits[i].trial))
	}
	return c, nil
}

// segmentCounts lists the numbers of segments to try. For a given number those include the ones that its p-value needs.
func (r *solver) segmentCounts() ([]int, error) {
	each := 2 // A segment has two parameters.
	if r.Jumps {
		each = breaks.FewestBetweenJumps
	}
	distinct := r.index.Positions()
	fit, carried := r.index.MostSegments(), max(distinct/each, min(distinct/2, 1))
	switch fewest := max(r.Segments, 1); {
	case fewest > carried:
		return nil, fmt.Errorf("pwlr: %d segments need %d different values of x, but there are %d", fewest, each*fewest, distinct)
	case fewest > fit:
		return nil, fmt.Errorf("pwlr: %d segments of width %g or more do not fit between %g and %g", fewest, r.MinWidth, r.data.least, r.data.most)
	}
	switch slopes := slices.Compact(slices.Collect(maps.Values(r.FixedSlopes))); {
	case len(slopes) > 1: // No straight line has them all.
		return []int{r.Segments}, nil
	case len(slopes) == 1:
		return slices.Compact([]int{1, r.Segments}), nil
	case r.Segments > 0:
		return slices.Compact([]int{1, min(2, r.Segments), r.Segments}), nil
	}
	counts := []int{1}
	for k := 2; k <= min(r.MaxSegments, fit, carried) && float64(r.parameters(k)) < r.observations(); k++ {
		counts = append(counts, k)
	}
	return counts, nil
}

// direct reports whether the search's own problem is the model's, with nothing to reweight or partial out.
func (r *solver) direct() bool { return r.family.Kind == family.LeastSquares && r.Covariates == nil }

// pilot is a fit with many fixed knots. It gives the first weights, coefficients and scale, which need no breaks.
func (r *solver) pilot(ctx context.Context, segments int) (trial, error) {
	// It follows the data closely, but leaves each segment enough rows to outvote a few.
	const perSegment, rowsEach = 4, 12
	if r.direct() {
		return trial{}, nil
	}
	knots := r.index.Quantiles(max(min(perSegment*(segments+1), len(r.data.X)/rowsEach), 1))
	free := *r
	free.FixedSlopes, free.Jumps = nil, false
	t, err := free.settle(ctx, free.first(knots), func(t trial) trial { return free.fitAt(knots, t.linear) })
	r.scale = free.scale
	return t, err
}

// searchAt states the search for breaks as least squares, with a trial's weights and coefficients held.
func (r *solver) searchAt(t trial, segments int) *breaks.Search {
	response, weights := r.working(t.linear, r.residualFloor(t.linear))
	return r.newSearch(r.design(t.knots, nil).AddCovariates(r.lessOffset(response), -1, t.Coefficients), weights, segments)
}

// find returns the best fit that it can with a number of segments.
func (r *solver) find(ctx context.Context, pilot trial, segments int) (best trial, err error) {
	const maxSearches = 3
	switch {
	case segments == 1 && r.direct():
		return r.first([]float64{r.data.least, r.data.most}), nil
	case r.direct():
		s := r.newSearch(r.lessOffset(r.data.Y), r.data.W, segments)
		return r.first(s.Best(ctx, segments)), nil
	}
	starts := []trial{pilot}
	if r.family.Kind == family.Robust && segments > 1 { // The pilot may miss a sharp feature, which equal weights do not.
		even := pilot
		even.linear = slices.Clone(r.data.Y)
		starts = append(starts, even)
	}
	for _, t := range starts {
		s := r.searchAt(t, segments)
		t = r.descend(r.fitAt(s.Best(ctx, segments), t.linear))
		for range maxSearches { // The fit's own weights and coefficients may favour other breaks.
			next := r.reconsider(ctx, t)
			if !r.gains(next, t) {
				break
			}
			t = next
		}
		best = lower(best, t)
	}
	if r.family.Kind == family.Robust {
		return r.relocate(ctx, best)
	}
	return best, nil
}

// reconsider searches again with a trial's weights and coefficients. Holding those favours the trial's
// own breaks, so it also refits a few local minima that are worse by less than one row's variance.
func (r *solver) reconsider(ctx context.Context, t trial) trial {
	const mostRefits = 3
	s := r.searchAt(t, len(t.knots)-1)
	rivals := s.Rivals(ctx, t.knots)
	for _, knots := range rivals[:min(len(rivals), mostRefits)] {
		if next := r.fitAt(knots, t.linear); r.gains(next, t) {
			t = r.descend(next)
		}
	}
	return t
}

// descend moves a trial's breaks to a local minimum. It alternates between the breaks, under
// least squares, and the weights and coefficients.
func (r *solver) descend(t trial) trial {
	const maxRounds = 100 // A few, unless a covariate is nearly a function of x.
	for round := 0; round < maxRounds && len(t.knots) > 2; round++ {
		s := r.searchAt(t, len(t.knots)-1)
		next := r.fitAt(s.Polish(t.knots), t.linear)
		gained := r.gains(next, t)
		if t = lower(t, next); !gained {
			break
		}
	}
	return t
}

// relocate tries each break in other places, under the loss itself. With few rows one
// outlier can change which place is best, and reweighting does not see that.
func (r *solver) relocate(ctx context.Context, best trial) (_ trial, err error) {
	const rowsTried, mostPlaces = 4000, 32
	if best, err = r.sharpen(ctx, best, true); err != nil {
		return best, err
	}
	places, before, width := min(rowsTried/r.data.count, mostPlaces), best, r.index.MinWidth()
	for j := 1; j < len(best.knots)-1 && !r.Jumps; j++ {
		low, high := best.knots[j-1]+width, best.knots[j+1]-width
		for i := 0; i < places && ctx.Err() == nil; i++ {
			knots := slices.Clone(best.knots)
			knots[j] = low + (high-low)*(float64(i)+0.5)/float64(places)
			t, err := r.sharpen(ctx, r.fitAt(knots, best.linear), false)
			if err != nil {
				return best, err
			}
			best = lower(best, t)
		}
	}
	if !r.gains(best, before) {
		return best, nil
	}
	return r.sharpen(ctx, r.descend(best), true)
}

// sharpen refits a trial under a loss with a kink, which reweighting has smoothed. Without moving
// the breaks, it does so only where that is cheap.
func (r *solver) sharpen(ctx context.Context, t trial, moveBreaks bool) (trial, error) {
	const maxIterations = 500
	if !r.family.Kinked {
		return t, nil
	}
	if moveBreaks && !r.Jumps && len(t.knots) > 2 {
		c, err := r.finish(ctx, t, r.index.Boxes(t.knots, false), optim.Options{MaxIterations: maxIterations, Tolerance: breaks.LeastGain, NoSearch: true, AllowInfinite: true})
		if err != nil {
			return t, err
		}
		t = lower(t, r.trialAt(c, t.Aliased))
	}
	if !r.heightsAlone() {
		return t, nil
	}
	c, err := r.finish(ctx, t, nil, optim.Options{NoSearch: true, AllowInfinite: true})
	if err != nil {
		return t, err
	}
	return lower(t, r.trialAt(c, nil)), nil
}
