package optim

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// cornerRadius is how near, as a share of each coordinate's size, a gradient must be to count for a point.
	cornerRadius = 1e-7
	// cornerSlope is the share of the loss that a move of a coordinate's whole size may still gain at a corner.
	cornerSlope = 1e-7
	mostSamples = 150
)

var cornered = outcome{Converged, "the loss has a corner here, and the gradients around it cancel"}

// corner judges a point with a gradient but no way down, as on a kink that smoothing cannot see, such
// as a distance of zero. The shortest average of the gradients around it is either zero, which marks a
// minimum, or the way down (Goldstein 1977). It moves at if it finds that way, and if mayMove.
func (o *Objective) corner(at *Point, mayMove bool) (moved, isMinimum bool, err error) {
	if !at.defined() {
		return false, false, nil
	}
	var around hull
	trial, direction := &o.scratch[0], make([]float64, len(at.X))
	trial.set(at)
	for range min(mostSamples, 20*len(at.X)) {
		for i, g := range trial.Gradient {
			if direction[i] = g * o.magnitude(at.X, i); o.blocked(at.X, i, -g) {
				direction[i] = 0
			}
		}
		shortest, shrank := around.add(direction)
		slope := floats.Norm(shortest, 2)
		if slope <= cornerSlope*max(math.Abs(at.Loss), around.longest) || !shrank {
			return false, shrank, nil
		}
		for i, d := range shortest {
			direction[i] = -d / slope * o.magnitude(at.X, i)
		}
		if _, err := o.try(trial, at, cornerRadius, direction); err != nil || !trial.defined() {
			return false, false, err
		}
		const steepestCusp = 10 // A rise of more than this times the slope is a pit or a cliff, and no corner.
		if trial.Loss-at.Loss > steepestCusp*cornerRadius*o.steepness(trial)*math.Sqrt(float64(len(at.X)))+negligible*math.Abs(at.Loss) {
			return false, false, nil
		}
		if trial.Loss < at.Loss-max(cornerRadius*slope/4, noiseMargin*epsilon*math.Abs(at.Loss)) {
			if !mayMove {
				return false, false, nil
			}
			return true, false, o.slide(at, direction)
		}
	}
	return false, false, nil
}

// slide doubles its step along direction for as long as the loss falls.
func (o *Objective) slide(at *Point, direction []float64) error {
	trial := &o.scratch[0]
	for step := cornerRadius; step < 1; step *= 2 {
		if _, err := o.try(trial, at, step, direction); err != nil || !(trial.Loss < at.Loss) {
			return err
		}
		at.set(trial)
	}
	return nil
}
