// Package curvature measures second derivatives by finite differences of gradients, and from them
// the scale of each parameter.
package curvature

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// ProbeStep is the relative length at which a difference of gradients loses
// about as many digits to rounding as to truncation.
const ProbeStep = 1e-7

const (
	// mostMisfit is the share by which a probe may miss the quadratic term and still count as short enough.
	mostMisfit = 1e-3
	// mostRounding is the share of the loss up to which such a miss may be rounding instead.
	mostRounding = 1e-8
	// leastSignal is the quadratic term, as a share of the loss, that changes the gradient in its eleventh digit.
	leastSignal = 1e-22
	// mostlyConstant is the ratio of a loss to what can be gained, past which its size says nothing about scales.
	mostlyConstant = 1e3
)

// A Directional curvature is what a short step shows of the loss along a direction.
type Directional struct {
	Change    []float64 // in the gradient, per unit of the direction
	Curvature float64   // the part of Change along the direction
	Noise     float64   // how far the loss was from what its slopes predict
	misfit    float64   // Noise as a share of the quadratic term
	tooLong   bool      // the loss is far from quadratic over the step
	tooShort  bool      // rounding may have swamped the change
}

// Along measures curvature along direction, whose length is a guess at the scale of the loss.
func Along(o *objective.Objective, at *objective.Point, direction []float64) (Directional, error) {
	const adjustment = 300 // two of these either way span steps from 1e-12 to 1e-2
	best, err := probe(o, at, direction, ProbeStep)
	for _, power := range []float64{-1, -2, 1, 2} {
		if err != nil || !best.tooLong && !best.tooShort {
			break
		}
		if power < 0 && best.tooShort {
			continue
		}
		// A step can also seem too long because it is lost in the noise of the loss.
		var b Directional
		b, err = probe(o, at, direction, ProbeStep*math.Pow(adjustment, power))
		if best.tooShort && !b.tooLong || best.tooLong && b.misfit < best.misfit && (power < 0 || !b.tooLong) {
			best = b
		}
	}
	return best, err
}

// Product gives the Hessian times direction, from one more gradient.
func Product(o *objective.Objective, at *objective.Point, direction []float64) ([]float64, error) {
	b, err := probe(o, at, direction, ProbeStep)
	return b.Change, err
}

// probe takes one step, backwards if forwards leaves the bounds or the domain.
func probe(o *objective.Objective, at *objective.Point, direction []float64, step float64) (Directional, error) {
	trial := &o.Scratch[0]
	b := Directional{Change: make([]float64, len(at.X)), misfit: math.Inf(1), tooLong: true}
	for _, step := range []float64{step, -step} {
		clipped, err := o.Try(trial, at, step, direction)
		if err != nil {
			return b, err
		}
		if clipped && step > 0 || !trial.Defined() {
			continue
		}
		moved := floats.SubTo(trial.X, trial.X, at.X)
		floats.SubTo(b.Change, trial.Gradient, at.Gradient)
		first, second := floats.Dot(moved, at.Gradient), floats.Dot(moved, b.Change)
		b.Noise = math.Abs(trial.Loss - at.Loss - first - second/2)
		b.misfit = b.Noise / math.Abs(second)
		b.tooLong = b.misfit > mostMisfit && b.Noise > mostRounding*math.Abs(at.Loss)
		b.tooShort = !b.tooLong && math.Abs(second) <= leastSignal*math.Abs(at.Loss)
		length := floats.Norm(direction, 2)
		floats.Scale(1/cmp.Or(floats.Dot(moved, direction)/length/length, step), b.Change)
		b.Curvature = floats.Dot(b.Change, direction)
		break
	}
	return b, nil
}

// MeasureScales fills the gaps in o.Scale, and returns for each coordinate a
// distance that a first step may safely cover. Both follow the units of the data.
func MeasureScales(o *objective.Objective, at *objective.Point) ([]float64, error) {
	type span struct {
		from, to                 int
		length, slope, curvature float64 // the last two per length
	}
	var spans []span
	gain := 0.0 // the most that any one span promises
	for from, to := 0, 1; from < len(at.X); from, to = to, to+1 {
		param, few := o.Entries[from].Param, len(at.X) <= objective.FewEntries
		if !few {
			to = from + len(param.Start.Data)
		}
		if param.Positive || param.Scale > 0 || !few && o.Scale[from] > 0 {
			continue
		}
		length, slope, b, err := probeSpan(o, at, from, to)
		if err != nil {
			return nil, err
		}
		spans = append(spans, span{from, to, length, slope, math.Abs(b.Curvature)})
		gain = max(gain, slope*slope/max(math.Abs(b.Curvature), math.SmallestNonzeroFloat64))
	}
	// The scale is the distance over which the loss changes by about its own
	// size or, if that is mostly a constant, by what can be gained.
	level := math.Abs(at.Loss)
	if vec.Finite(gain) && gain > 0 && (level == 0 || level > mostlyConstant*gain) {
		level = mostlyConstant * gain
	}
	reach := slices.Clone(o.Scale)
	for _, s := range spans {
		distance := s.length * 2 * level / (s.slope + math.Hypot(s.slope, math.Sqrt(2*s.curvature*level)))
		if !(distance > 0 && vec.Finite(distance)) {
			distance = s.length
		}
		for i := s.from; i < s.to; i++ {
			if s.length != o.Scale[i] || o.Scale[i] == 0 {
				o.Scale[i] = min(distance, o.Upper[i]-o.Lower[i])
			}
			reach[i] = min(distance, o.Scale[i])
		}
	}
	return reach, nil
}

// probeSpan measures the loss as a run of coordinates all move downhill by the
// length it returns. That is their scale, unless they start at zero or as good as.
func probeSpan(o *objective.Objective, at *objective.Point, from, to int) (length, slope float64, b Directional, err error) {
	steepness, direction := floats.Norm(at.Gradient[from:to], 1), make([]float64, len(at.X))
	downhill := func(length float64) []float64 {
		for i := from; i < to; i++ {
			direction[i] = -math.Copysign(length, at.Gradient[i])
		}
		return direction
	}
	guess := math.Abs(at.Loss) / steepness
	if !(guess > 0 && vec.Finite(guess)) {
		guess = 0
	}
	length = cmp.Or(o.Scale[from], guess, 1)
	if b, err = Along(o, at, downhill(length)); err == nil && b.tooShort && length < ProbeStep*guess {
		var wide Directional
		if wide, err = probe(o, at, downhill(guess), ProbeStep); !wide.tooLong && !wide.tooShort {
			length, b = guess, wide
		}
	}
	return length, steepness * length, b, err
}
