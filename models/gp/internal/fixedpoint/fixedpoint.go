// Package fixedpoint solves x = T(x) by iteration, with Anderson's acceleration.
//
// It finds the mode of a Gaussian process under any solver. Newton's method in package optim cannot: it needs the
// loss at each trial point, and that holds the inverse of the kernel's matrix, which is often singular to rounding, and
// which the approximate solvers never form. They give only the end of a step.
package fixedpoint

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/vec"
)

// The ways in which an iteration fails.
var (
	ErrNotFinite = errors.New("the iteration has no finite limit")
	ErrSteps     = errors.New("the iteration does not settle")
)

// A Map gives T(x), which it may overwrite at the next call. If held is set it may keep what is costly, such as a
// factorisation, from the last call at which it was not. That must not move the fixed point.
type Map func(x []float64, held bool) ([]float64, error)

// An Iteration sets the limits of a search. The size of a step is that of its largest entry.
type Iteration struct {
	Steps int
	// It ends at a step, not held, below Tolerance times Unit. A Unit of zero means the largest entry of T.
	Tolerance, Unit float64
	Limit           float64 // No entry moves by more than this and half its own size. Zero means no limit.
	Near            float64 // Below a step of this size T is nearly linear, and steps are extrapolated.
	Far             float64 // They are not once an entry is larger than this, unless it is zero.
	Holds           bool    // Extrapolated steps are also held.
	Rough           float64 // A step below this is taken, and is the last.
}

// Run moves x to the fixed point. Unless it ends roughly, its last call of t is at that point.
func (it Iteration) Run(t Map, x []float64) error {
	const roundingFloor = 1e4 // Within this factor of the tolerance, a plain step that does not shrink is rounding.
	history := anderson{reach: it.Near}
	held, before, travelled := false, math.Inf(1), 0.0
	for range it.Steps {
		next, err := t(x, held)
		if err != nil {
			return err
		}
		if !vec.Finite(floats.Sum(next)) {
			return ErrNotFinite
		}
		size, largest := floats.Distance(next, x, math.Inf(1)), floats.Norm(next, math.Inf(1))
		least := it.Tolerance * cmp.Or(it.Unit, largest, 1)
		isStuck := size < roundingFloor*least && size >= before
		if !held && (size < least || isStuck && history.changes == nil) {
			return nil
		}
		if size < least || isStuck || size >= it.Near || travelled >= 2*it.Near || it.Far > 0 && largest > it.Far {
			history, held, travelled = anderson{reach: it.Near}, false, 0
		} else {
			next, held = history.extrapolate(x, next), it.Holds
			travelled += floats.Distance(next, x, math.Inf(1))
		}
		for i, v := range next {
			most := cmp.Or(it.Limit, math.Inf(1)) + math.Abs(x[i])/2
			x[i] += min(max(v-x[i], -most), most)
		}
		if before = size; size < it.Rough {
			return nil
		}
	}
	return ErrSteps
}
