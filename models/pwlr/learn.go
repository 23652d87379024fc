package pwlr

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/optim"
)

// learn fits the breaks as well as the heights.
func (m Model) learn(ctx context.Context, data *sample, opts optim.Options) (*Curve, error) {
	if _, err := m.startingKnots(data); err != nil {
		return nil, err
	}
	s, err := m.newSearch(data)
	if err != nil {
		return nil, err
	}
	counts, err := m.segmentCounts(s)
	if err != nil {
		return nil, err
	}
	var f breakFinder = squaredFinder{s}
	if m.Loss != nil {
		if f, err = m.newRobustFinder(ctx, s, slices.Max(counts)); err != nil {
			return nil, err
		}
	}
	knots, bic, errs := make([][]float64, len(counts)), make([]float64, len(counts)), make([]error, len(counts))
	parallel.Run(parallel.Workers(), len(counts), func(_, task int) {
		i := len(counts) - 1 - task // The slowest first.
		var misfit float64
		knots[i], misfit, errs[i] = f.find(ctx, counts[i])
		n := float64(data.count)
		bic[i] = n*math.Log(misfit/n) + 2*float64(counts[i])*math.Log(n)
	})
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	chosen := knots[slices.Index(bic, slices.Min(bic))]
	interrupted := ctx.Err() != nil
	if interrupted { // The best breaks so far are of no use without their heights.
		ctx, opts = context.WithoutCancel(ctx), optim.Options{}
	}
	c, err := m.fitHeights(ctx, data, s.unscaled(chosen), opts)
	if err != nil {
		return nil, err
	}
	if interrupted {
		c.Fit.Status, c.Fit.Reason = optim.Interrupted, "the search for breaks was interrupted"
	}
	if m.MaxSegments > 0 {
		c.BIC = bic
	}
	if m.Loss == nil {
		c.setBreakErrors(s.segments(chosen), m)
	}
	return c, nil
}

// segmentCounts lists the numbers of segments to try. Each segment has two parameters.
func (m Model) segmentCounts(s *search) ([]int, error) {
	fit, carried := int((1+onKnot)/s.minWidth), len(s.distinct)/2
	switch fewest := max(m.Segments, 1); {
	case fewest > carried:
		return nil, fmt.Errorf("pwlr: %d segments need %d different values of x, but there are %d", fewest, 2*fewest, len(s.distinct))
	case fewest > fit:
		return nil, fmt.Errorf("pwlr: %d segments of width %g or more do not fit between %g and %g", fewest, m.MinWidth, s.data.least, s.data.most)
	case m.Segments > 0:
		return []int{m.Segments}, nil
	}
	counts := []int{1}
	for k := 2; k <= min(m.MaxSegments, fit, carried) && 2*k < len(s.X); k++ {
		counts = append(counts, k)
	}
	return counts, nil
}

// A breakFinder returns knots in the index's units, and the misfit that BIC judges them by.
type breakFinder interface {
	find(ctx context.Context, segments int) (knots []float64, misfit float64, err error)
}

type squaredFinder struct{ *search }

func (f squaredFinder) find(ctx context.Context, segments int) ([]float64, float64, error) {
	best, err := f.best(ctx, segments)
	if err != nil {
		return nil, 0, err
	}
	var sse float64
	for j, s := range f.segments(best.knots) {
		sse += s.Error(best.heights[j], best.heights[j+1])
	}
	return best.knots, max(sse, perfectFit*f.weight) * f.yScale * f.yScale, nil
}
