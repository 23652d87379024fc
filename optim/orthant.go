package optim

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// nearZero is a distance from zero that changes no loss, yet gives the slope on one side of a kink there.
const nearZero = 1e-100

// An orthant keeps each parameter that has a kink at zero, as under an L1 penalty, on one side of it.
// The loss is smooth there, and the kink is a bound. It has a sign for each entry, or 0 for no kink.
type orthant []float64

// newOrthant is nil unless every kink of the loss is where a parameter is zero.
func (o *Objective) newOrthant(at *Point) (signs orthant) {
	kinks := o.problem.smooth().kinks
	if len(kinks) == 0 || slices.ContainsFunc(kinks, func(k graph.Kink) bool { return !slices.Contains(o.problem.leaves, k.Offset) }) {
		return nil
	}
	signs = make(orthant, len(at.X))
	for i, e := range o.entries {
		isKinked := slices.ContainsFunc(kinks, func(k graph.Kink) bool { return k.Offset == e.param.Expr })
		if isKinked && !e.param.Positive && o.Lower[i] <= 0 && o.Upper[i] >= 0 && o.Lower[i] < o.Upper[i] {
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
func (signs orthant) confine(o *Objective) (release func()) {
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
func (signs orthant) cross(o *Objective, at *Point) (crossed bool, err error) {
	beyond := &o.scratch[0]
	beyond.set(at)
	for i := range signs {
		if signs.onKink(at.X, i) && o.Lower[i] < 0 && o.Upper[i] > 0 {
			beyond.X[i] = -at.X[i]
		}
	}
	if slices.Equal(beyond.X, at.X) {
		return false, nil
	}
	if err := o.Evaluate(beyond); err != nil || !(math.Abs(beyond.Loss-at.Loss) <= negligible*math.Abs(at.Loss)) {
		return false, err // A jump is no kink.
	}
	for i, x := range beyond.X {
		if downhill := signs[i] * beyond.Gradient[i]; x != at.X[i] && downhill > negligible*math.Abs(at.Gradient[i]) && signs[i]*at.Gradient[i] >= 0 {
			signs[i], at.X[i], crossed = -signs[i], x, true
		}
	}
	if !crossed {
		return false, nil
	}
	return true, o.Evaluate(at)
}

// settle makes the zeros exact, unless the loss jumps there.
func (signs orthant) settle(o *Objective, at *Point) error {
	x := slices.Clone(at.X)
	for i := range signs {
		if signs.onKink(x, i) {
			x[i] = 0
		}
	}
	return o.moveIfFree(at, x)
}
