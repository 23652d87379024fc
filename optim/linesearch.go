package optim

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// The usual constants of the Wolfe conditions (Nocedal and Wright, section 3.1).
const (
	sufficientDecrease = 1e-4
	sufficientFlatness = 0.9
	mostTrials         = 25
)

// search moves at downhill along direction, bending the path at the bounds. It
// guards gonum's line search, which loops on NaN and forgets its best point.
func (o *Objective) search(at *Point, direction []float64, step float64) (moved bool, err error) {
	for i, d := range direction {
		if o.blocked(at.X, i, d) {
			direction[i] = 0
		}
	}
	slope := floats.Dot(at.Gradient, direction)
	line := optimize.MoreThuente{DecreaseFactor: sufficientDecrease, MaximumStep: o.longestStep(direction)}
	if step = min(step, line.MaximumStep); !(slope < 0 && step > 0 && finite(slope)) {
		return false, nil
	}
	line.Init(0, slope, step)
	trial, best := &o.scratch[0], &o.scratch[1]
	best.Loss = at.Loss
	first, retreat := step, 1.0
	for range mostTrials {
		clipped, err := o.try(trial, at, step, direction)
		if err != nil {
			return false, err
		}
		rise, slopeHere := trial.Loss-at.Loss, o.slopeAlong(trial, direction, clipped)
		if trial.Loss < best.Loss {
			trial, best = best, trial
		}
		if rise <= sufficientDecrease*step*slope && (clipped || slopeHere >= sufficientFlatness*slope) {
			break
		}
		if rise > -step*slope/math.Sqrt(epsilon) { // undefined, or too wild to interpolate
			retreat /= 2
			line.MaximumStep = step / 2
			if step *= retreat; step > 0 {
				line.Init(0, slope, step)
			}
		} else if _, step, err = line.Iterate(rise, slopeHere); err != nil {
			break
		}
		if !(-step*slope > epsilon*math.Abs(at.Loss)) {
			break
		}
	}
	if best.Loss < at.Loss {
		at.set(best)
		return true, nil
	}
	return o.stepToBound(at, direction, first)
}

// try evaluates trial at from + step·direction, kept within the bounds.
func (o *Objective) try(trial, from *Point, step float64, direction []float64) (clipped bool, err error) {
	trial.X = append(trial.X[:0], from.X...)
	clipped = o.move(trial.X, from.X, step, direction)
	return clipped, o.Evaluate(trial)
}

func (o *Objective) slopeAlong(at *Point, direction []float64, clipped bool) float64 {
	if !clipped {
		return floats.Dot(at.Gradient, direction)
	}
	slope := 0.0
	for i, d := range direction {
		if !o.blocked(at.X, i, d) {
			slope += at.Gradient[i] * d
		}
	}
	return slope
}

func (o *Objective) longestStep(direction []float64) float64 {
	longest := math.MaxFloat64
	for i, e := range o.entries {
		if e.param.Positive {
			longest = min(longest, longestLogStep/math.Abs(direction[i]))
		}
	}
	return longest
}

// stepToBound frees a search that jams a hair away from a bound, by stepping onto it.
func (o *Objective) stepToBound(at *Point, direction []float64, within float64) (moved bool, err error) {
	step := within
	for i, d := range direction {
		if d != 0 {
			step = min(step, max((o.Lower[i]-at.X[i])/d, (o.Upper[i]-at.X[i])/d))
		}
	}
	if step == within {
		return false, nil
	}
	trial := &o.scratch[0]
	if _, err := o.try(trial, at, step*(1+4*epsilon), direction); err != nil || trial.Loss > at.Loss || floats.Equal(trial.X, at.X) {
		return false, err
	}
	at.set(trial)
	return true, nil
}
