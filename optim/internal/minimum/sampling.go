package minimum

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// samplingRadius is how near, as a share of each coordinate's size, a gradient must be to count for a point.
	samplingRadius = 1e-7
	// stationarySlope is the share of the loss that a move of a coordinate's whole size may still gain at a corner.
	stationarySlope = 1e-7
	// A simplex of gradients needs one sample more than there are coordinates. These leave room for curved kinks.
	samplesPerEntry, mostSamples = 20, 150
)

var nonsmoothMinimum = objective.Verdict{Converged: true, Certified: true, Reason: "the loss has a corner here, and the gradients around it cancel"}

// sampleGradients is gradient sampling. It judges a point with a gradient but no way down, as on a kink that smoothing cannot see, such
// as a distance of zero. The shortest average of the gradients around it is either zero, which marks a
// minimum, or the way down (Goldstein 1977). It moves at if it finds that way, and if mayMove.
func sampleGradients(o *objective.Objective, at *objective.Point, mayMove bool) (moved, isMinimum bool, err error) {
	if !at.Defined() {
		return false, false, nil
	}
	var around hull
	trial, direction := &o.Scratch[0], make([]float64, len(at.X))
	trial.Set(at)
	var across []float64 // the direction in which the gradient changed most
	steepest := 0.0
	for range min(mostSamples, samplesPerEntry*len(at.X)) {
		for i, g := range trial.Gradient {
			if direction[i] = g * o.Magnitude(at.X, i); o.Blocked(at.X, i, -g) {
				direction[i] = 0
			}
		}
		shortest, shrank := around.add(direction)
		slope := floats.Norm(shortest, 2)
		if !vec.Finite(around.longest * around.longest) {
			return false, false, nil
		}
		if !shrank {
			return false, false, nil
		}
		if slope <= stationarySlope*max(math.Abs(at.Loss), around.longest) {
			smooth, err := isSmooth(o, at, across)
			return false, !smooth && err == nil, err
		}
		for i, d := range shortest {
			direction[i] = -d / slope * o.Magnitude(at.X, i)
		}
		if _, err := o.Try(trial, at, samplingRadius, direction); err != nil || !trial.Defined() {
			return false, false, err
		}
		if change := gradientChange(o, at, trial.Gradient, at.Gradient); change > steepest {
			steepest, across = change, slices.Clone(direction)
		}
		const steepestCusp = 10 // A rise of more than this times the slope is a pit or a cliff, and no corner.
		if trial.Loss-at.Loss > steepestCusp*samplingRadius*o.Steepness(trial)*math.Sqrt(float64(len(at.X)))+objective.Negligible*math.Abs(at.Loss) {
			return false, false, nil
		}
		if trial.Loss < at.Loss-max(samplingRadius*slope/4, NoiseMargin*objective.Epsilon*math.Abs(at.Loss)) {
			if !mayMove {
				return false, false, nil
			}
			return true, false, slide(o, at, direction)
		}
	}
	return false, false, nil
}

// isSmooth reports whether the gradient changes evenly along direction. Then the samples have straddled a
// narrow valley, whose walls cancel and hide the slope of its floor.
func isSmooth(o *objective.Objective, at *objective.Point, direction []float64) (bool, error) {
	if direction == nil {
		return false, nil
	}
	far, near := &o.Scratch[0], &o.Scratch[1]
	if _, err := o.Try(far, at, samplingRadius, direction); err != nil {
		return false, err
	}
	if _, err := o.Try(near, at, samplingRadius/2, direction); err != nil {
		return false, err
	}
	halfway := floats.AddTo(make([]float64, len(at.X)), at.Gradient, far.Gradient)
	floats.Scale(0.5, halfway)
	const evenness = 0.01 // At a corner the share is a half.
	return gradientChange(o, at, near.Gradient, halfway) < evenness*gradientChange(o, at, far.Gradient, at.Gradient), nil
}

// gradientChange is the distance between two gradients, in units of the coordinates' magnitudes.
func gradientChange(o *objective.Objective, at *objective.Point, a, b []float64) (distance float64) {
	for i := range a {
		distance = math.Hypot(distance, (a[i]-b[i])*o.Magnitude(at.X, i))
	}
	return distance
}

// slide doubles its step along direction for as long as the loss falls.
func slide(o *objective.Objective, at *objective.Point, direction []float64) error {
	trial := &o.Scratch[0]
	for step := samplingRadius; step < 1; step *= 2 {
		if _, err := o.Try(trial, at, step, direction); err != nil || !(trial.Loss < at.Loss) {
			return err
		}
		at.Set(trial)
	}
	return nil
}
