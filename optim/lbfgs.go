package optim

import (
	"cmp"
	"fmt"
	"math"
)

// LBFGS is the limited-memory quasi-Newton method, with bounds. It suits any
// loss that is not noisy, and keeps 4·Memory floats per parameter.
//
// Where it stops or crawls, the curvature is measured directly, to confirm a
// minimum or to rescale and go on. A kink where a parameter is zero, as under an
// L1 penalty, acts as a bound. Other kinks, if they stop it, are smoothed in stages.
type LBFGS struct {
	Memory int // The number of past steps that shape the next. Zero means 12.
}

const defaultMemory = 12

func (LBFGS) String() string { return "lbfgs" }

// Start implements [Method].
func (m LBFGS) Start(o *Objective, _ *Point) (Stepper, error) {
	s := &lbfgsStepper{o: o}
	s.state.Descent.Memory = m.Memory
	return s, notNegative("LBFGS.Memory", m.Memory)
}

type lbfgsStepper struct {
	o     *Objective
	state lbfgsState
}

func (s *lbfgsStepper) Step(at *Point) (bool, error) { return s.state.step(s.o, at) }
func (s *lbfgsStepper) State() any                   { return &s.state }
func (s *lbfgsStepper) verdict(*Point) (Status, string) {
	return s.state.End.Status, s.state.End.Reason
}

type lbfgsState struct {
	Descent   quasiNewton
	Smoothing *smoothing // nil unless kinks are being smoothed
	Smoothed  bool       // it has been tried
	Orthant   orthant    // nil unless the kinks are all at zeros of the parameters
	End       outcome
}

func (s *lbfgsState) step(o *Objective, at *Point) (moved bool, err error) {
	q := &s.Descent
	if q.Scale == nil {
		if err := s.begin(o, at); err != nil {
			return false, err
		}
	}
	if s.Orthant == nil {
		return s.descend(o, at)
	}
	release := s.Orthant.confine(o)
	moved, err = s.descend(o, at)
	release()
	const stepsPerCrossing = 8 // A crossing empties the memory, so the steps between must refill some.
	if err != nil || moved && q.Steps%stepsPerCrossing != 0 {
		return moved, err
	}
	crossed, err := s.Orthant.cross(o, at)
	if crossed {
		s.End = outcome{}
		q.forget()
	} else if !moved && err == nil {
		err = s.Orthant.settle(o, at)
	}
	return moved || crossed, err
}

func (s *lbfgsState) begin(o *Objective, at *Point) (err error) {
	if s.Orthant = o.newOrthant(at); s.Orthant != nil {
		defer s.Orthant.confine(o)()
		if s.Smoothed, err = true, o.Evaluate(at); err != nil {
			return err
		}
	}
	s.Descent.Memory = cmp.Or(s.Descent.Memory, defaultMemory)
	s.Descent.Scale, err = o.measureScales(at)
	return err
}

func (s *lbfgsState) descend(o *Objective, at *Point) (moved bool, err error) {
	if s.Smoothing != nil {
		if moved, s.End, err = s.Smoothing.step(o, at, &s.Descent); moved || err != nil || s.End.Status != "" {
			return moved, err
		}
		s.Smoothing = nil
	}
	q, tolerance := &s.Descent, o.opts.Tolerance
	crawling := q.crawling()
	if !crawling {
		if moved, err = q.step(o, at, max(tolerance, epsilon)*math.Abs(at.Loss)); moved || err != nil {
			return moved, err
		}
	}
	steepness := o.steepness(at)
	if !crawling && tolerance > 0 && steepness <= math.Sqrt(tolerance)*math.Abs(at.Loss) {
		s.End = outcome{Converged, fmt.Sprintf("the gradient is small, and a further step would gain less than %.2g of the loss", tolerance)}
		return false, nil
	}
	if !s.Smoothed && steepness > flat*math.Abs(at.Loss) && o.problem.kinked() {
		s.Smoothing, s.Smoothed = &smoothing{}, true
		return s.step(o, at)
	}
	s.End, err = q.examine(o, at)
	return s.End.Status == "", err
}

// steepness is the most that the loss would change, at its present slope, if a
// free coordinate moved by its own size.
func (o *Objective) steepness(at *Point) float64 {
	steepness := 0.0
	for i, g := range at.Gradient {
		if !o.blocked(at.X, i, -g) {
			steepness = max(steepness, math.Abs(g)*o.magnitude(at.X, i))
		}
	}
	return steepness
}
