package gp

import (
	"errors"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/models/gp/internal/fixedpoint"
)

var errNoMode = errors.New("gp: the function has no most likely values. If the counts are all 0, or those of one level in the basis are, " +
	"give its coefficients a prior")

// errUnsettled comes of too few neighbours for rows that each say little. The approximation then changes with
// the pseudo-observations' noise by more than a step gains.
var errUnsettled = errors.New("gp: under the vecchia solver the function's most likely values do not settle; the sparse solver suits rows that each say so little")

// A modeSearch is an iteration whose sizes Near and Rough are in units of the noise's scale, which is 1 under a link.
type modeSearch struct {
	fixedpoint.Iteration
	unsettled error        // What it means if the steps run out.
	progress  *stage.Stage // Counts the steps, unless it is nil.
}

// toMode is the search for f. Newton's method overshoots where a link is steep, so there its steps are limited.
// Reweighting, under StudentT, only shrinks the error by a factor, so it is extrapolated. Steps that hold the
// curvature do the same, and repay that where they spare a dense factorisation.
func (t task) toMode() modeSearch {
	const mostSteps, mostVecchiaSteps, near = 300, 80, 0.5
	const saturated = 20 // Beyond this a link is flat, and a function on its way to infinity would seem to settle.
	s := modeSearch{Steps: mostSteps, Tolerance: 1e-9, Unit: 1, Limit: 3, Far: saturated, Holds: t.Solver == Exact, unsettled: errNoMode}
	if t.Likelihood.hasNoise() {
		s.Limit, s.Far, s.Unit = 0, 0, math.Sqrt(t.level)
	} else if t.Solver == Vecchia {
		s.Steps, s.unsettled = mostVecchiaSteps, errUnsettled
	}
	if s.Holds || t.Likelihood == StudentT {
		s.Near = near
	}
	return s
}

// nearMode is the search for a start, or for an approximate solver's answer. Newton's method squares the error,
// so its last step may be long.
func (t task) nearMode() modeSearch {
	s := t.toMode()
	if s.Rough = 1e-2; t.Likelihood == StudentT {
		s.Rough = 1e-4
	}
	return s
}

// towardsMode is the search that ranks starts. Their losses differ by several nats, and it errs by a fraction of one.
func (t task) towardsMode() modeSearch {
	s := t.toMode()
	if s.Rough, s.Near = 0.2, 0; t.Likelihood == StudentT { // It is slow only where the noise is far too small.
		s.Steps, s.unsettled = 4, nil
	}
	return s
}

// run finds the fixed point of a program's first output in its one variable. Unless a step is held, the anchor follows that.
func (s modeSearch) run(b *graph.Binding, anchor graph.Expr, x []float64) error {
	err := s.Run(func(x []float64, held bool) ([]float64, error) {
		if s.progress != nil {
			s.progress.Advance()
		}
		if !held && !anchor.IsZero() {
			if err := b.Set(anchor.To(graph.Vector(x))); err != nil {
				return nil, err
			}
		}
		err := b.Run(x)
		return b.Output(0).Data, err
	}, x)
	switch {
	case errors.Is(err, fixedpoint.ErrSteps):
		return s.unsettled
	case errors.Is(err, fixedpoint.ErrNotFinite):
		return errNoMode
	}
	return err
}
