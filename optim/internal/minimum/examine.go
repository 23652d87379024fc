package minimum

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/optim/internal/linesearch"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Examine is called where a method makes no headway. It moves at to a clearly
// lower point if it can find one, and otherwise says how the fit has ended.
func Examine(o *objective.Objective, at *objective.Point) (*Model, objective.Verdict, error) {
	defer o.BeginCheck()()
	m, end, err := examine(o, at)
	if err == nil && end.Ended() {
		if end = m.describe(o, at, end); m.precise && end.Isolated && o.Tolerance == 0 && o.Surrogate == nil {
			end.Hessian = m.Hessian()
		}
	}
	return m, end, err
}

func examine(o *objective.Objective, at *objective.Point) (m *Model, end objective.Verdict, err error) {
	if m, err = newModel(o, at); err != nil {
		return nil, end, err
	}
	worthwhile := max(NoiseMargin*m.Noise, o.Tolerance*math.Abs(at.Loss))
	goal := at.Loss - worthwhile
	step, gain := m.Newton(at)
	if gain > worthwhile {
		if _, err := linesearch.Search(o, at, step, 1); err != nil || at.Loss < goal {
			return m, end, err
		}
	}
	if moved, err := escape(o, at, m, goal-objective.Negligible*math.Abs(at.Loss)); err != nil || moved {
		return m, end, err
	}
	if gain, err = polish(o, at, m); err != nil || gain <= objective.Negligible*math.Abs(at.Loss) && !shrunkBelowScale(o, at, m) {
		return m, Converged(gain), err
	}
	if gain <= worthwhile {
		return rescale(o, at, m)
	}
	if moved, isMinimum, err := sampleGradients(o, at, true); err != nil || moved {
		return m, end, err
	} else if isMinimum {
		return m, nonsmoothMinimum, nil
	}
	return m, objective.Verdict{Reason: "no step lowers the loss, yet its gradient is not zero; " +
		"just beyond this point it may jump, be undefined or be unbounded below"}, err
}

// farBelow is the share of its scale under which the finite differences are too long for a parameter.
const farBelow = 1e-3

// shrunkBelowScale reports whether a parameter that has shrunk far below its scale still has a hold on the loss.
func shrunkBelowScale(o *objective.Objective, at *objective.Point, m *Model) bool {
	for i, unit := range m.Units {
		if x := at.X[i]; unit > 0 && math.Abs(x) < farBelow*o.Scale[i] && (x/unit)*(x/unit) > farBelow*math.Abs(at.Loss) {
			return true
		}
	}
	return false
}

// rescale deals with parameters that have ended far below their scales, where
// a gain may seem to be rounding and not be. Either their best value is zero, or the scales were wrong.
func rescale(o *objective.Objective, at *objective.Point, m *Model) (*Model, objective.Verdict, error) {
	step, gain := m.Newton(at)
	scales, zeroed := slices.Clone(o.Scale), &o.Scratch[0]
	zeroed.Set(at)
	for i, x := range at.X {
		if size := max(math.Abs(x), math.Abs(step[i])); size > 0 && size < farBelow*scales[i] && !o.Entries[i].Param.Positive {
			o.Scale[i], zeroed.X[i] = size, objective.Clamp(0, o.Lower[i], o.Upper[i])
		}
	}
	if slices.Equal(scales, o.Scale) {
		return m, Converged(gain), nil
	}
	if err := o.Evaluate(zeroed); err != nil || zeroed.Loss <= at.Loss && o.Steepness(zeroed) == 0 {
		at.Set(zeroed)
		return m, Converged(0), err
	}
	before := at.Loss
	closer, end, err := examine(o, at)
	if err != nil || !end.Ended() && before-at.Loss > gain/4 {
		return closer, end, err
	}
	copy(o.Scale, scales)
	return m, Converged(gain), nil
}

// Converged is the verdict on a minimum at which so much is left to gain.
func Converged(gain float64) objective.Verdict {
	return objective.Verdict{Converged: true, Certified: true, Reason: fmt.Sprintf("a further step would lower the loss by only %.2g", max(gain, 0))}
}

// polish takes Newton steps that are too small for the loss to judge, for as
// long as the gradient says that they help. It returns the gain that is left.
func polish(o *objective.Objective, at *objective.Point, m *Model) (float64, error) {
	step, gain := m.Newton(at)
	trial, ceiling := &o.Scratch[0], at.Loss+NoiseMargin*m.Noise
	least := Polished * m.Noise
	if m.Units == nil { // A step down the gradient alone adds no digit.
		least = NoiseMargin * m.Noise
	}
	for o.Tolerance == 0 && gain > least {
		if _, err := o.Try(trial, at, 1, step); err != nil || trial.Loss > ceiling {
			return gain, err
		}
		nextStep, nextGain := m.Newton(trial)
		if !(nextGain < gain/2) {
			break
		}
		at.Set(trial)
		step, gain = nextStep, nextGain
	}
	return gain, nil
}

// Polished is the gain, as a share of the noise in the loss, at which
// parameters have about twelve digits.
const Polished = 1e-8

// Check judges a point without moving it. The verdict is zero unless it is stationary.
func Check(o *objective.Objective, at *objective.Point) (objective.Verdict, error) {
	defer o.BeginCheck()()
	here := &objective.Point{X: at.X}
	if err := o.Evaluate(here); err != nil || !here.Defined() {
		return objective.Verdict{}, err
	}
	m, err := newScaledModel(o, here)
	if err != nil {
		return objective.Verdict{}, err
	}
	step, gain := m.Newton(here)
	level := min(math.Abs(here.Loss), o.FirstLoss-here.Loss)
	settled := gain <= objective.Negligible*(o.FirstLoss-here.Loss) && o.Within(at.X, step, Flat) // for a minimum of 0
	if settled || gain <= max(NoiseMargin*m.Noise, max(o.Tolerance, objective.Negligible)*level) {
		return Converged(gain), nil
	}
	if _, isMinimum, err := sampleGradients(o, here, false); err != nil || isMinimum {
		return nonsmoothMinimum, err
	}
	return objective.Verdict{}, nil
}
