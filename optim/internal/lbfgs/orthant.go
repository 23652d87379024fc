package lbfgs

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// nearZero is a distance from zero that changes no loss, yet gives the slope on one side of a kink there.
const nearZero = 1e-100

// An orthant makes the method orthant-wise (Andrew and Gao 2007).
// It keeps each parameter that has a kink at zero, as under an L1 penalty, on one side of it.
// The loss is smooth there, and the kink is a bound. It has a sign for each entry, or 0 for no kink.
type orthant []float64

// newOrthant is nil unless every kink of the loss is where a parameter is zero.
func newOrthant(o *objective.Objective, at *objective.Point) (signs orthant) {
	kinks := o.Problem.Smoothed().Kinks
	if len(kinks) == 0 || slices.ContainsFunc(kinks, func(k analysis.Kink) bool { return !slices.Contains(o.Problem.Leaves, k.Offset) }) {
		return nil
	}
	signs = make(orthant, len(at.X))
	for i, e := range o.Entries {
		isKinked := slices.ContainsFunc(kinks, func(k analysis.Kink) bool { return k.Offset == e.Param.Expr })
		if isKinked && !e.Param.Positive && o.Lower[i] <= 0 && o.Upper[i] >= 0 && o.Lower[i] < o.Upper[i] {
			signs[i] = math.Copysign(1, cmp.Or(at.X[i], -at.Gradient[i]))
			if signs[i] > 0 && o.Upper[i] == 0 || signs[i] < 0 && o.Lower[i] == 0 {
				signs[i] = -signs[i]
			}
			at.X[i] = math.Copysign(max(math.Abs(at.X[i]), nearZero), signs[i])
		}
	}
	return signs
}

// confine narrows o's bounds to the orthant, until release is called.
func (signs orthant) confine(o *objective.Objective) (release func()) {
	lower, upper := o.Lower, o.Upper
	o.Lower, o.Upper = slices.Clone(lower), slices.Clone(upper)
	for i, sign := range signs {
		if sign > 0 {
			o.Lower[i] = nearZero
		} else if sign < 0 {
			o.Upper[i] = -nearZero
		}
	}
	return func() { o.Lower, o.Upper = lower, upper }
}

func (signs orthant) onKink(x []float64, i int) bool {
	return signs[i] != 0 && x[i] == signs[i]*nearZero
}

// cross moves each entry on its kink to the other side, if the loss falls there.
func (signs orthant) cross(o *objective.Objective, at *objective.Point) (crossed bool, err error) {
	beyond := &o.Scratch[0]
	beyond.Set(at)
	for i := range signs {
		if signs.onKink(at.X, i) && o.Lower[i] < 0 && o.Upper[i] > 0 {
			beyond.X[i] = -at.X[i]
		}
	}
	if slices.Equal(beyond.X, at.X) {
		return false, nil
	}
	if err := o.Evaluate(beyond); err != nil || !(math.Abs(beyond.Loss-at.Loss) <= objective.Negligible*math.Abs(at.Loss)) {
		return false, err // A jump is no kink.
	}
	for i, x := range beyond.X {
		if downhill := signs[i] * beyond.Gradient[i]; x != at.X[i] && downhill > objective.Negligible*math.Abs(at.Gradient[i]) && signs[i]*at.Gradient[i] >= 0 {
			signs[i], at.X[i], crossed = -signs[i], x, true
		}
	}
	if !crossed {
		return false, nil
	}
	return true, o.Evaluate(at)
}

// settle makes the zeros exact, unless the loss jumps there.
func (signs orthant) settle(o *objective.Objective, at *objective.Point) error {
	x := slices.Clone(at.X)
	for i := range signs {
		if signs.onKink(x, i) {
			x[i] = 0
		}
	}
	return moveIfFree(o, at, x)
}
