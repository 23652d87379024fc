package leastsquares

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/lbfgs"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/qr"
)

const (
	// stepsPerHessian is how often the true Hessian is consulted. Gauss-Newton ignores the curvature of
	// the residuals, and converges slowly when they are large.
	stepsPerHessian = 200
	// After a good step the damping is multiplied by the model's relative error in the gain, over
	// trustedMiss. It falls at least by Nielsen's (1999) third, and a thousandfold where the model is exact.
	trustedMiss, fastestFall, slowestFall = 0.01, 1e-3, 1.0 / 3
	// An undamped step is tried if it changes no parameter by more than firstRadius of its magnitude, and is kept
	// if it gains keptPromise of what was foretold. If it does not, the next must be radiusShrink as long.
	firstRadius, keptPromise, radiusShrink = 0.3, 0.5, 0.5
	// leastContraction is the share of the expected gain that may be left after an undamped step.
	// Nearer to 1, rounding alone would keep such steps going.
	leastContraction = 0.7
)

// Start begins a run of Levenberg (1944) and Marquardt's (1963) method, and evaluates at.
func Start(o *objective.Objective, at *objective.Point) (*Stepper, error) {
	r, err := New(o)
	if err != nil {
		return nil, err
	}
	s := &Stepper{Residuals: r, step: make([]float64, len(at.X))}
	if err := r.Linearise(at.X, &s.State.Here); err != nil {
		return nil, err
	}
	if at.Loss = s.State.Here.Loss; !at.Defined() {
		if err := o.Evaluate(at); err != nil || !at.Defined() {
			return s, err
		}
		return nil, errors.New("optim: a residual has a negative weight, or no derivative at the start; use LBFGS")
	}
	s.State.Here.gradient(at)
	return s, nil
}

// A Stepper is one run.
type Stepper struct {
	*Residuals
	State State

	trial          Linearisation
	x, step        []float64
	system, solved qr.Columns
}

// State is all that a checkpoint needs.
type State struct {
	Here    Linearisation
	Damping float64 // 0 until it is first needed
	Radius  float64 // within which undamped steps are tried; 0 until one fails
	Stored  bool
	Steps   int
	LBFGS   *lbfgs.State // takes over if kinks stop the descent
	End     objective.Verdict
}

// Step tries a damped step, then an undamped one, and then has the point examined.
func (s *Stepper) Step(at *objective.Point) (moved bool, err error) {
	o, state := s.o, &s.State
	if state.LBFGS != nil {
		moved, err = state.LBFGS.Step(o, at)
		state.End = state.LBFGS.End
		return moved, err
	}
	defer func() { state.Stored = s.stored }()
	if state.Stored && !s.stored {
		if err := s.bind(true); err != nil {
			return false, err
		}
	}
	here := &state.Here
	if !slices.Equal(here.X, at.X) { // a schedule has shortened the last step
		if err := s.Linearise(at.X, here); err != nil {
			return false, err
		}
	}
	s.fillScales()
	gain, roundOff := s.propose(at.X, here, 0), s.roundOff(at.X)
	done := max(roundOff, cmp.Or(o.Tolerance, minimum.Polished*objective.Epsilon)*here.Squares)
	state.Steps++
	if gain > done && state.Steps%stepsPerHessian != 0 {
		if gain > objective.Negligible*here.Squares {
			if moved, err = s.shortStep(at, gain); !moved && err == nil {
				moved, err = s.dampedStep(at)
			}
		}
		if !moved && err == nil {
			moved, err = s.polish(at, gain, roundOff)
		}
		if moved || err != nil {
			return moved, err
		}
	}
	if redone, err := s.Sharpen(at.X, here); redone || err != nil {
		return true, err
	}
	if here.Squares <= minimum.NoiseMargin*roundOff {
		state.End = minimum.Converged(gain)
		state.End.Noise = roundOff
		return false, nil
	}
	if gain <= max(minimum.NoiseMargin*done, objective.Epsilon*here.Squares) && s.determined(at.X) {
		if saddle, err := s.curvesDown(at); err != nil || !saddle {
			state.End = minimum.Converged(gain)
			state.End.Isolated = o.Tolerance == 0
			return false, err
		}
	}
	return s.examine(at)
}

// fillScales gives a parameter that starts at zero the change that would by
// itself account for the residuals. One that has no effect yet waits its turn.
func (s *Stepper) fillScales() {
	here := &s.State.Here
	for j, scale := range s.o.Scale {
		if scale > 0 {
			continue
		}
		if scale = math.Sqrt(here.Squares) / floats.Norm(here.Triangle[j], 2); vec.Finite(scale) {
			s.o.Scale[j] = scale
		}
	}
}

// roundOff is the round-off floor: the change in the sum of squares that rounding the parameters causes at a perfect fit.
// An inexact op, such as the solver of differential equations, adds its share of the size of the curve.
func (s *Stepper) roundOff(x []float64) float64 {
	// That size is judged by the least effect of a parameter, or by the first misfit, since either alone may far overstate it.
	const curveToMisfit = 100
	roundOff, curve := 0.0, curveToMisfit*math.Sqrt(math.Abs(s.o.FirstLoss))
	for j, column := range s.State.Here.Triangle[:len(x)] {
		slope := floats.Norm(column, 2)
		change := slope * x[j] * objective.Epsilon
		roundOff, curve = roundOff+change*change, min(curve, slope*s.o.Magnitude(x, j))
	}
	if noise := s.accuracy * curve; noise > 0 {
		roundOff += noise * noise
	}
	return roundOff
}

// determined reports whether each parameter has an effect of its own. If not, this may be a saddle or a plateau.
func (s *Stepper) determined(x []float64) bool {
	here := &s.State.Here
	for j, column := range here.Triangle[:len(x)] {
		if column[j]*s.o.Magnitude(x, j) <= minimum.Flat*math.Sqrt(here.Squares) {
			return false
		}
	}
	return here.Triangle.Independence(len(x)) > qr.Dependent
}

// shortStep takes the undamped step in s.step if it lies within a trust region, and gains much of what it promised.
// Near a minimum that spares the steps in which the damping would fall. A nearly singular Jacobian needs them.
func (s *Stepper) shortStep(at *objective.Point, gain float64) (moved bool, err error) {
	state, length := &s.State, 0.0
	for j, step := range s.step {
		if step != 0 {
			length = max(length, math.Abs(step)/s.o.Magnitude(at.X, j))
		}
	}
	if !(length <= cmp.Or(state.Radius, firstRadius)) || !s.determined(at.X) {
		return false, nil
	}
	if err := s.tryStep(at); err != nil {
		return false, err
	}
	if moved = state.Here.Squares-s.trial.Squares >= keptPromise*gain; moved {
		state.Damping *= slowestFall
		s.accept(at)
	} else {
		state.Radius = length * radiusShrink
	}
	return moved, nil
}

// dampedStep raises the damping until a step lowers the loss, or is too short to matter.
// The factor doubles with each failure, as in Nielsen (1999).
func (s *Stepper) dampedStep(at *objective.Point) (moved bool, err error) {
	state, here := &s.State, &s.State.Here
	if state.Damping == 0 {
		for j, column := range here.Triangle[:len(at.X)] {
			change := floats.Norm(column, 2) * s.o.Scale[j]
			state.Damping = min(state.Damping+change*change, math.MaxFloat64)
		}
	}
	gain := s.propose(at.X, here, state.Damping)
	for gain <= objective.Negligible*here.Squares/2 && state.Damping > 0 { // too little to show in the loss
		state.Damping /= 10
		gain = s.propose(at.X, here, state.Damping)
	}
	for growth := 2.0; gain > objective.Epsilon*here.Squares && state.Damping > 0; growth *= 2 {
		if err := s.tryStep(at); err != nil {
			return false, err
		}
		if s.trial.Squares < here.Squares {
			// The better the model foretold the gain, the faster the damping falls.
			miss := math.Abs((here.Squares-s.trial.Squares)/gain - 1)
			state.Damping *= objective.Clamp(miss/trustedMiss, fastestFall, slowestFall)
			s.accept(at)
			return true, nil
		}
		state.Damping *= growth
		gain = s.propose(at.X, here, state.Damping)
	}
	state.Damping = 0
	return false, nil
}

// polish takes an undamped step that is too small for the loss to judge, if less is left to gain after it.
func (s *Stepper) polish(at *objective.Point, gain, roundOff float64) (moved bool, err error) {
	here := &s.State.Here
	s.propose(at.X, here, 0)
	if err := s.tryStep(at); err != nil {
		return false, err
	}
	rounding := objective.Negligible*here.Squares + minimum.NoiseMargin*math.Sqrt(roundOff*here.Squares)
	if moved = s.trial.Squares <= here.Squares+rounding && s.propose(s.x, &s.trial, 0) < leastContraction*gain; moved {
		s.accept(at)
	}
	return moved, nil
}

func (s *Stepper) tryStep(at *objective.Point) error {
	s.x = append(s.x[:0], at.X...)
	s.o.Move(s.x, at.X, 1, s.step)
	return s.Linearise(s.x, &s.trial)
}

func (s *Stepper) accept(at *objective.Point) {
	s.State.Here, s.trial = s.trial, s.State.Here
	at.X, at.Loss = append(at.X[:0], s.x...), s.State.Here.Loss
	s.State.Here.gradient(at)
}

// gradient sets at.Gradient to that of the sum of squares.
func (l *Linearisation) gradient(at *objective.Point) {
	at.Gradient = at.Gradient[:0]
	for _, column := range l.Triangle[:len(at.X)] {
		at.Gradient = append(at.Gradient, 2*floats.Dot(column, l.target()))
	}
}

// examine falls back on the true curvature of the loss, or on smoothing its kinks.
func (s *Stepper) examine(at *objective.Point) (moved bool, err error) {
	o, state := s.o, &s.State
	if err := o.Evaluate(at); err != nil {
		return false, err
	}
	if o.Problem.Kinked() {
		state.LBFGS = lbfgs.New(0)
		return s.Step(at)
	}
	if _, state.End, err = minimum.Examine(o, at); err != nil || state.End.Ended() {
		return false, err
	}
	if err = s.Linearise(at.X, &state.Here); !vec.Finite(state.Here.Loss) {
		state.LBFGS = lbfgs.New(0)
	}
	return true, err
}
