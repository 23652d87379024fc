package optim

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// mostSurveyed bounds the cubic cost of a full survey.
	mostSurveyed = 300
	// flat is the relative curvature that differences of gradients cannot tell from zero.
	flat = 1e-6
	// negligible is a share of the loss that is not worth calling a failure.
	negligible = 1e-10
)

// A survey is a quadratic model of the loss about a point, from differences of
// gradients. It tells how much is left to gain, whatever the units, which the
// size of the gradient does not.
type survey struct {
	modes      [][]float64 // conjugate directions, flattest first
	curvatures []float64   // along each; about 1 for a mode that no other coordinate mimics
	units      []float64   // the distance of unit curvature in each coordinate; nil if not measured
	noise      float64     // changes in the loss up to this size mean nothing
}

// survey looks along every free coordinate, or only along the gradient when
// that would cost more than the fit has so far.
func (o *Objective) survey(at *Point) (*survey, error) {
	full := len(at.X) <= clamp(o.evaluations, fewEntries, mostSurveyed)
	directions := o.freeDirections(at, full)
	s := &survey{noise: epsilon * math.Abs(at.Loss)}
	if full {
		s.units = make([]float64, len(at.X))
	}
	if len(directions) == 0 {
		return s, nil
	}
	changes, roughness, grain := make([][]float64, len(directions)), 0.0, 0.0
	for k, direction := range directions {
		b, err := o.bend(at, direction)
		if err != nil {
			return nil, err
		}
		roughness = max(roughness, b.roughness)
		grain += math.Abs(b.curvature) * epsilon * epsilon // from rounding the point itself
		unit := 1 / math.Sqrt(max(math.Abs(b.curvature)+s.noise, 1e-300))
		floats.Scale(unit, direction)
		changes[k] = floats.ScaleTo(b.change, unit, b.change)
		if full {
			floats.Add(s.units, direction)
		}
	}
	// Roughness in the fifth digit is a jump in the loss, not rounding.
	s.noise = max(s.noise, grain, min(roughness, 1e-5*math.Abs(at.Loss)))
	s.diagonalise(directions, changes)
	return s, nil
}

// noiseMargin allows for the few samples behind an estimate of noise.
const noiseMargin = 30

// freeDirections lists the coordinates that no bound holds, or else just the
// steepest way down among them. Each is as long as the point is large.
func (o *Objective) freeDirections(at *Point, each bool) (directions [][]float64) {
	steepest, largest := make([]float64, len(at.X)), 0.0
	for i, g := range at.Gradient {
		if g != 0 && o.blocked(at.X, i, -g) || o.Lower[i] == o.Upper[i] {
			continue
		}
		size := o.magnitude(at.X, i)
		steepest[i], largest = -g*size*size, max(largest, math.Abs(g*size))
		if each {
			directions = append(directions, make([]float64, len(at.X)))
			directions[len(directions)-1][i] = size
		}
	}
	if !each && largest > 0 {
		return [][]float64{floats.ScaleTo(steepest, 1/largest, steepest)}
	}
	return directions
}

func (s *survey) diagonalise(directions, changes [][]float64) {
	n := len(directions)
	hessian := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			hessian.SetSym(i, j, (floats.Dot(directions[i], changes[j])+floats.Dot(directions[j], changes[i]))/2)
		}
	}
	var eigen mat.EigenSym
	if !finite(floats.Sum(hessian.RawSymmetric().Data)) || !eigen.Factorize(hessian, true) {
		s.modes, s.curvatures = directions, make([]float64, n)
		return
	}
	s.curvatures = eigen.Values(nil)
	for k := range n {
		mode := make([]float64, len(directions[0]))
		for i, direction := range directions {
			floats.AddScaled(mode, eigen.RawQ().At(i, k), direction)
		}
		s.modes = append(s.modes, mode)
	}
}

// newton gives the step to the model's minimum, and the gain that it promises.
// Negative curvature counts as positive, so that the step leads downhill.
func (s *survey) newton(at *Point) (step []float64, gain float64) {
	step = make([]float64, len(at.X))
	for k, mode := range s.modes {
		slope := floats.Dot(mode, at.Gradient)
		length := slope / max(math.Abs(s.curvatures[k]), flat*flat)
		floats.AddScaled(step, -length, mode)
		gain += slope * length / 2
	}
	return step, gain
}

// examine is called where a method makes no headway. It moves at to a clearly
// lower point if it can find one, and otherwise says how the fit has ended.
func (o *Objective) examine(at *Point) (s *survey, end outcome, err error) {
	if s, err = o.survey(at); err != nil {
		return nil, end, err
	}
	worthwhile := max(noiseMargin*s.noise, o.opts.Tolerance*math.Abs(at.Loss))
	goal := at.Loss - worthwhile
	step, gain := s.newton(at)
	if gain > worthwhile {
		if _, err := o.search(at, step, 1); err != nil || at.Loss < goal {
			return s, end, err
		}
	}
	if moved, err := o.escape(at, s, goal-negligible*math.Abs(at.Loss)); err != nil || moved {
		return s, end, err
	}
	if gain, err = o.polish(at, s); err != nil || gain <= negligible*math.Abs(at.Loss) && !o.outgrownScale(at, s) {
		return s, converged(gain), err
	}
	if gain <= worthwhile {
		return o.lookCloser(at, s)
	}
	if moved, isMinimum, err := o.corner(at, true); err != nil || moved {
		return s, end, err
	} else if isMinimum {
		return s, cornered, nil
	}
	return s, outcome{Stalled, "no step lowers the loss, yet its gradient is not zero; " +
		"just beyond this point it may jump, be undefined or be unbounded below"}, err
}

// farBelow is the share of its scale under which a survey's steps are too long for a parameter.
const farBelow = 1e-3

// outgrownScale reports whether a parameter that has shrunk far below its scale still has a hold on the loss.
func (o *Objective) outgrownScale(at *Point, s *survey) bool {
	for i, unit := range s.units {
		if x := at.X[i]; unit > 0 && math.Abs(x) < farBelow*o.Scale[i] && (x/unit)*(x/unit) > farBelow*math.Abs(at.Loss) {
			return true
		}
	}
	return false
}

// lookCloser deals with parameters that have ended far below their scales, where
// a gain may seem to be rounding and not be. Either their best value is zero, or the scales were wrong.
func (o *Objective) lookCloser(at *Point, s *survey) (*survey, outcome, error) {
	step, gain := s.newton(at)
	scales, zeroed := slices.Clone(o.Scale), &o.scratch[0]
	zeroed.set(at)
	for i, x := range at.X {
		if size := max(math.Abs(x), math.Abs(step[i])); size > 0 && size < farBelow*scales[i] && !o.entries[i].param.Positive {
			o.Scale[i], zeroed.X[i] = size, clamp(0, o.Lower[i], o.Upper[i])
		}
	}
	if slices.Equal(scales, o.Scale) {
		return s, converged(gain), nil
	}
	if err := o.Evaluate(zeroed); err != nil || zeroed.Loss <= at.Loss && o.steepness(zeroed) == 0 {
		at.set(zeroed)
		return s, converged(0), err
	}
	before := at.Loss
	closer, end, err := o.examine(at)
	if err != nil || end.Status == "" && before-at.Loss > gain/4 {
		return closer, end, err
	}
	o.Scale = scales
	return s, converged(gain), nil
}

func converged(gain float64) outcome {
	return outcome{Converged, fmt.Sprintf("a further step would lower the loss by only %.2g", max(gain, 0))}
}

// escape looks along the modes that do not curve upwards for a loss below goal.
// That leaves a saddle, such as a start at zero, or a plateau where the gradient has vanished.
func (o *Objective) escape(at *Point, s *survey, goal float64) (moved bool, err error) {
	const mostModes = 4
	trial, best := &o.scratch[0], &o.scratch[1]
	best.Loss = goal
	for k, mode := range s.modes[:min(len(s.modes), mostModes)] {
		if s.curvatures[k] > flat || best.Loss < goal {
			break
		}
		size := 0.0
		for i, m := range mode {
			size = max(size, math.Abs(m)/o.magnitude(at.X, i))
		}
		// Either way may lead off a saddle. Rates and sizes are mostly positive, so that way goes first.
		forwards := math.Copysign(1, floats.Sum(mode))
		for _, sign := range []float64{forwards, -forwards} {
			if best.Loss < goal {
				break
			}
			// Lengths just short of 1 take a parameter most of the way to zero.
			for _, length := range []float64{1e-3, 0.1, 0.5, 0.9, 0.99, 4} {
				if _, err := o.try(trial, at, sign*length/size, mode); err != nil {
					return false, err
				}
				if trial.Loss < best.Loss-s.noise {
					trial, best = best, trial
				}
			}
		}
	}
	if moved = best.Loss < goal; moved {
		at.set(best)
	}
	return moved, nil
}

// polish takes Newton steps that are too small for the loss to judge, for as
// long as the gradient says that they help. It returns the gain that is left.
func (o *Objective) polish(at *Point, s *survey) (float64, error) {
	step, gain := s.newton(at)
	trial, ceiling := &o.scratch[0], at.Loss+noiseMargin*s.noise
	for o.opts.Tolerance == 0 && gain > polished*s.noise {
		if _, err := o.try(trial, at, 1, step); err != nil || trial.Loss > ceiling {
			return gain, err
		}
		nextStep, nextGain := s.newton(trial)
		if !(nextGain < gain/2) {
			break
		}
		at.set(trial)
		step, gain = nextStep, nextGain
	}
	return gain, nil
}

// polished is the gain, as a share of the noise in the loss, at which
// parameters have about twelve digits.
const polished = 1e-8

// check judges a point without moving it: the outcome is Converged, or else the one given.
func (o *Objective) check(at *Point, otherwise outcome) (outcome, error) {
	here := &Point{X: at.X}
	if err := o.Evaluate(here); err != nil || !here.defined() {
		return otherwise, err
	}
	if slices.Contains(o.Scale, 0) {
		if _, err := o.measureScales(here); err != nil {
			return outcome{}, err
		}
	}
	s, err := o.survey(here)
	if err != nil {
		return outcome{}, err
	}
	step, gain := s.newton(here)
	level := min(math.Abs(here.Loss), o.firstLoss-here.Loss)
	settled := gain <= negligible*(o.firstLoss-here.Loss) && o.within(at.X, step, flat) // for a minimum of 0
	if settled || gain <= max(noiseMargin*s.noise, max(o.opts.Tolerance, negligible)*level) {
		return converged(gain), nil
	}
	if _, isMinimum, err := o.corner(here, false); err != nil || isMinimum {
		return cornered, err
	}
	return otherwise, nil
}
