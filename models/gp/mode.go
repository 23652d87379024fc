package gp

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/vec"
)

var errNoMode = errors.New("gp: the function has no most likely values. If the counts are all 0, or those of one level in the basis are, " +
	"give its coefficients a prior")

// errUnsettled comes of too few neighbours for rows that each say little. The approximation then changes with
// the pseudo-observations' noise by more than a step gains.
var errUnsettled = errors.New("gp: under the vecchia solver the function's most likely values do not settle; the sparse solver suits rows that each say so little")

// An iteration looks for a fixed point.
type iteration struct {
	limit     float64 // No entry moves by more than this and half its own size in one step.
	unit      float64 // Of a change. Zero means the largest entry.
	tolerance float64
	enough    float64 // A step below this is taken, and is the last.
	steps     int
	failure   error        // What it means if the steps run out.
	progress  *stage.Stage // Counts the steps, unless it is nil.
}

// run goes on until a program's first output equals its last variable, which is count numbers.
func (it iteration) run(b *graph.Binding, point []float64, count int) error {
	const roundingFloor = 1e4 // Within this factor of the tolerance, a change that does not shrink is rounding.
	x, before := point[len(point)-count:], math.Inf(1)
	for range it.steps {
		if err := b.Run(point); err != nil {
			return err
		}
		if it.progress != nil {
			it.progress.Advance()
		}
		next := b.Output(0).Data
		if !vec.Finite(floats.Sum(next)) {
			return errNoMode
		}
		change := floats.Distance(next, x, math.Inf(1)) / cmp.Or(it.unit, floats.Norm(next, math.Inf(1)), 1)
		if change < it.tolerance || change < roundingFloor*it.tolerance && change >= before {
			return nil
		}
		for i, v := range next {
			most := it.limit + math.Abs(x[i])/2
			x[i] += min(max(v-x[i], -most), most)
		}
		if before = change; change < it.enough {
			return nil
		}
	}
	return it.failure
}

// nearMode is the iteration for a start, or for an approximate solver's answer. Newton's method squares the error,
// so its last step may be long. Reweighting, under StudentT, only shrinks it.
func (t task) nearMode() iteration {
	it := t.toMode()
	if it.enough = 1e-2; t.Likelihood == StudentT {
		it.enough = 1e-5
	}
	return it
}

// toMode is the iteration for f. Newton's method overshoots where a link is steep, so there its steps are limited.
func (t task) toMode() iteration {
	const mostSteps, mostVecchiaSteps = 300, 80
	it := iteration{limit: 3, unit: 1, tolerance: 1e-9, steps: mostSteps, failure: errNoMode}
	if t.Likelihood.hasNoise() {
		it.limit, it.unit = math.Inf(1), math.Sqrt(t.level)
	} else if t.Solver == Vecchia {
		it.steps, it.failure = mostVecchiaSteps, errUnsettled
	}
	return it
}
