package optim

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// fewEntries is the most parameters for which one evaluation each is a small price.
	fewEntries = 64
	// probeStep is the relative length at which a difference of gradients loses
	// about as many digits to rounding as to truncation.
	probeStep = 1e-7
)

// A bend is what a short step shows of the loss along a direction.
type bend struct {
	change    []float64 // in the gradient, per unit of the direction
	curvature float64   // the part of change along the direction
	roughness float64   // how far the loss was from what its slopes predict
	misfit    float64   // roughness as a share of the quadratic term
	tooLong   bool      // the loss is far from quadratic over the step
	tooShort  bool      // rounding may have swamped the change
}

// bend measures curvature along direction, whose length is a guess at the scale of the loss.
func (o *Objective) bend(at *Point, direction []float64) (bend, error) {
	const adjustment = 300 // two of these either way span steps from 1e-12 to 1e-2
	best, err := o.bendOver(at, direction, probeStep)
	for _, power := range []float64{-1, -2, 1, 2} {
		if err != nil || !best.tooLong && !best.tooShort {
			break
		}
		if power < 0 && best.tooShort {
			continue
		}
		// A step can also seem too long because it is lost in the noise of the loss.
		var b bend
		b, err = o.bendOver(at, direction, probeStep*math.Pow(adjustment, power))
		if best.tooShort && !b.tooLong || best.tooLong && b.misfit < best.misfit && (power < 0 || !b.tooLong) {
			best = b
		}
	}
	return best, err
}

// bendOver takes one step, backwards if forwards leaves the bounds or the domain.
func (o *Objective) bendOver(at *Point, direction []float64, step float64) (bend, error) {
	trial := &o.scratch[0]
	b := bend{change: make([]float64, len(at.X)), misfit: math.Inf(1), tooLong: true}
	for _, step := range []float64{step, -step} {
		clipped, err := o.try(trial, at, step, direction)
		if err != nil {
			return b, err
		}
		if clipped && step > 0 || !trial.defined() {
			continue
		}
		moved := floats.SubTo(trial.X, trial.X, at.X)
		floats.SubTo(b.change, trial.Gradient, at.Gradient)
		first, second := floats.Dot(moved, at.Gradient), floats.Dot(moved, b.change)
		b.roughness = math.Abs(trial.Loss - at.Loss - first - second/2)
		// Roughness below 1e-8 of the loss may be rounding. A second-order term
		// of 1e-22 changes the gradient in its eleventh digit.
		b.misfit = b.roughness / math.Abs(second)
		b.tooLong = b.misfit > 1e-3 && b.roughness > 1e-8*math.Abs(at.Loss)
		b.tooShort = !b.tooLong && math.Abs(second) <= 1e-22*math.Abs(at.Loss)
		length := floats.Norm(direction, 2)
		floats.Scale(1/cmp.Or(floats.Dot(moved, direction)/length/length, step), b.change)
		b.curvature = floats.Dot(b.change, direction)
		break
	}
	return b, nil
}

// measureScales fills the gaps in o.Scale, and returns for each coordinate a
// distance that a first step may safely cover. Both follow the units of the data.
func (o *Objective) measureScales(at *Point) ([]float64, error) {
	type span struct {
		from, to                 int
		length, slope, curvature float64 // the last two per length
	}
	var spans []span
	gain := 0.0 // the most that any one span promises
	for from, to := 0, 1; from < len(at.X); from, to = to, to+1 {
		param, few := o.entries[from].param, len(at.X) <= fewEntries
		if !few {
			to = from + len(param.Start.Data)
		}
		if param.Positive || param.Scale > 0 || !few && o.Scale[from] > 0 {
			continue
		}
		length, slope, b, err := o.probeSpan(at, from, to)
		if err != nil {
			return nil, err
		}
		spans = append(spans, span{from, to, length, slope, math.Abs(b.curvature)})
		gain = max(gain, slope*slope/max(math.Abs(b.curvature), math.SmallestNonzeroFloat64))
	}
	// The scale is the distance over which the loss changes by about its own
	// size or, if that is mostly a constant, by what can be gained.
	level := math.Abs(at.Loss)
	if finite(gain) && gain > 0 && (level == 0 || level > 1e3*gain) {
		level = 1e3 * gain
	}
	reach := slices.Clone(o.Scale)
	for _, s := range spans {
		distance := s.length * 2 * level / (s.slope + math.Hypot(s.slope, math.Sqrt(2*s.curvature*level)))
		if !(distance > 0 && finite(distance)) {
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
func (o *Objective) probeSpan(at *Point, from, to int) (length, slope float64, b bend, err error) {
	steepness, direction := floats.Norm(at.Gradient[from:to], 1), make([]float64, len(at.X))
	downhill := func(length float64) []float64 {
		for i := from; i < to; i++ {
			direction[i] = -math.Copysign(length, at.Gradient[i])
		}
		return direction
	}
	guess := math.Abs(at.Loss) / steepness
	if !(guess > 0 && finite(guess)) {
		guess = 0
	}
	length = cmp.Or(o.Scale[from], guess, 1)
	if b, err = o.bend(at, downhill(length)); err == nil && b.tooShort && length < probeStep*guess {
		var wide bend
		if wide, err = o.bendOver(at, downhill(guess), probeStep); !wide.tooLong && !wide.tooShort {
			length, b = guess, wide
		}
	}
	return length, steepness * length, b, err
}
