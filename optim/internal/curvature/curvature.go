// Package curvature measures second derivatives by finite differences of gradients, and from them
// the scale of each parameter.
package curvature

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

// probeStep is the relative length at which a difference of gradients loses
// about as many digits to rounding as to truncation.
const probeStep = 1e-7

const (
	// mostMisfit is the share by which a probe may miss the quadratic term and still count as short enough.
	mostMisfit = 1e-3
	// mostRounding is the share of the loss up to which such a miss may be rounding instead.
	mostRounding = 1e-8
	// leastSignal is the quadratic term, as a share of the loss, that changes the gradient in its eleventh digit.
	leastSignal = 1e-22
)

// A Directional curvature is what a short step shows of the loss along a direction.
type Directional struct {
	Change    []float64 // in the gradient, per unit of the direction
	Curvature float64   // the part of Change along the direction
	Noise     float64   // how far the loss was from what its slopes predict
	misfit    float64   // Noise as a share of the quadratic term
	tooLong   bool      // the loss is far from quadratic over the step
	coarse    bool      // the step changes the loss so much that Noise may be its cubic term
	tooShort  bool      // rounding may have swamped the change
}

// Along measures curvature along direction, whose length is a guess at the scale of the loss.
func Along(o *objective.Objective, at *objective.Point, direction []float64) (Directional, error) {
	const adjustment = 300 // two of these either way span steps from 1e-12 to 1e-2
	best, err := probe(o, at, direction, probeStep)
	for _, power := range []float64{-1, -2, 1, 2} {
		if err != nil || !best.tooLong && !best.tooShort && !(best.coarse && power < 0) {
			break
		}
		if power < 0 && best.tooShort {
			continue
		}
		// A step can also seem too long because it is lost in the noise of the loss.
		var b Directional
		b, err = probe(o, at, direction, probeStep*math.Pow(adjustment, power))
		if best.tooShort && !b.tooLong || (best.tooLong || best.coarse) && b.misfit < best.misfit && (power < 0 || !b.tooLong) {
			best = b
		}
	}
	return best, err
}

// Product gives the Hessian times direction, from one more gradient.
func Product(o *objective.Objective, at *objective.Point, direction []float64) ([]float64, error) {
	b, err := probe(o, at, direction, probeStep)
	return b.Change, err
}

// probe takes one step, backwards if forwards leaves the bounds or the domain.
func probe(o *objective.Objective, at *objective.Point, direction []float64, step float64) (Directional, error) {
	trial := &o.Scratch[0]
	b := Directional{Change: make([]float64, len(at.X)), misfit: math.Inf(1), tooLong: true}
	for _, step := range []float64{step, -step} {
		trial.X = append(trial.X[:0], at.X...)
		if clipped := o.Move(trial.X, at.X, step, direction); clipped && step > 0 {
			continue
		}
		if err := o.Evaluate(trial); err != nil {
			return b, err
		}
		if !trial.Defined() {
			continue
		}
		moved := floats.SubTo(trial.X, trial.X, at.X)
		floats.SubTo(b.Change, trial.Gradient, at.Gradient)
		first, second := floats.Dot(moved, at.Gradient), floats.Dot(moved, b.Change)
		b.Noise = math.Abs(trial.Loss - at.Loss - first - second/2)
		b.misfit = b.Noise / math.Abs(second)
		b.tooLong = b.misfit > mostMisfit && b.Noise > mostRounding*math.Abs(at.Loss)
		b.coarse = math.Abs(second) > mostMisfit*math.Abs(at.Loss) && b.Noise > mostRounding*math.Abs(at.Loss)
		b.tooShort = !b.tooLong && math.Abs(second) <= leastSignal*math.Abs(at.Loss)
		length := floats.Norm(direction, 2)
		floats.Scale(1/cmp.Or(floats.Dot(moved, direction)/length/length, step), b.Change)
		b.Curvature = floats.Dot(b.Change, direction)
		break
	}
	return b, nil
}
