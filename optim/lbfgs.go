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
// minimum or to rescale and go on. If kinks stop it, they are smoothed in stages.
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
	End       outcome
}

func (s *lbfgsState) step(o *Objective, at *Point) (moved bool, err error) {
	if s.Smoothing != nil {
		if moved, s.End, err = s.Smoothing.step(o, at, &s.Descent); moved || err != nil || s.End.Status != "" {
			return moved, err
		}
		s.Smoothing = nil
	}
	q, tolerance := &s.Descent, o.opts.Tolerance
	if q.Scale == nil {
		q.Memory = cmp.Or(q.Memory, defaultMemory)
		if q.Scale, err = o.measureScales(at); err != nil {
			return false, err
		}
	}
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
