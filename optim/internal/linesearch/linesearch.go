// Package linesearch finds a step length that meets the Wolfe conditions, within bounds.
package linesearch

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// The usual constants of the Wolfe conditions (Nocedal and Wright, section 3.1).
const (
	sufficientDecrease = 1e-4
	sufficientFlatness = 0.9
	mostTrials         = 25
)

// Search moves at downhill along direction, projecting the path onto the bounds. It guards
// gonum's line search of Moré and Thuente (1994), which loops on NaN and forgets its best point.
func Search(o *objective.Objective, at *objective.Point, direction []float64, step float64) (moved bool, err error) {
	for i, d := range direction {
		if o.Blocked(at.X, i, d) {
			direction[i] = 0
		}
	}
	slope := floats.Dot(at.Gradient, direction)
	line := optimize.MoreThuente{DecreaseFactor: sufficientDecrease, MaximumStep: longestStep(o, direction)}
	if step = min(step, line.MaximumStep); !(slope < 0 && step > 0 && vec.Finite(slope)) {
		return false, nil
	}
	line.Init(0, slope, step)
	trial, best := &o.Scratch[0], &o.Scratch[1]
	best.Loss = at.Loss
	first, retreat := step, 1.0
	for range mostTrials {
		clipped, err := o.Try(trial, at, step, direction)
		if err != nil {
			return false, err
		}
		rise, slopeHere := trial.Loss-at.Loss, slopeAlong(o, trial, direction, clipped)
		if trial.Loss < best.Loss {
			trial, best = best, trial
		}
		if rise <= sufficientDecrease*step*slope && (clipped || slopeHere >= sufficientFlatness*slope) {
			break
		}
		if rise > -step*slope/math.Sqrt(objective.Epsilon) { // undefined, or too wild to interpolate
			retreat /= 2
			line.MaximumStep = step / 2
			if step *= retreat; step > 0 {
				line.Init(0, slope, step)
			}
		} else if _, step, err = line.Iterate(rise, slopeHere); err != nil {
			break
		}
		if !(-step*slope > objective.Epsilon*math.Abs(at.Loss)) {
			break
		}
	}
	if best.Loss < at.Loss {
		at.Set(best)
		return true, nil
	}
	return stepToBound(o, at, direction, first)
}

func slopeAlong(o *objective.Objective, at *objective.Point, direction []float64, clipped bool) float64 {
	if !clipped {
		return floats.Dot(at.Gradient, direction)
	}
	slope := 0.0
	for i, d := range direction {
		if !o.Blocked(at.X, i, d) {
			slope += at.Gradient[i] * d
		}
	}
	return slope
}

func longestStep(o *objective.Objective, direction []float64) float64 {
	longest := math.MaxFloat64
	for i, e := range o.Entries {
		if e.Param.Positive {
			longest = min(longest, objective.LongestLogStep/math.Abs(direction[i]))
		}
	}
	return longest
}

// stepToBound frees a search that jams a hair away from a bound, by stepping onto it.
func stepToBound(o *objective.Objective, at *objective.Point, direction []float64, within float64) (moved bool, err error) {
	step := within
	for i, d := range direction {
		if d != 0 {
			step = min(step, max((o.Lower[i]-at.X[i])/d, (o.Upper[i]-at.X[i])/d))
		}
	}
	if step == within {
		return false, nil
	}
	trial := &o.Scratch[0]
	if _, err := o.Try(trial, at, step*(1+4*objective.Epsilon), direction); err != nil || trial.Loss > at.Loss || floats.Equal(trial.X, at.X) {
		return false, err
	}
	at.Set(trial)
	return true, nil
}
