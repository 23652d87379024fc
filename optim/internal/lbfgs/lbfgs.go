// Package lbfgs is the limited-memory BFGS method, with bounds, scaling and kinks.
package lbfgs

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const defaultMemory = 12

// New begins a run that remembers so many steps, or a default number for 0.
func New(memory int) *State { return &State{Descent: quasiNewton{Memory: memory}} }

// State is one run. Its exported fields are all that a checkpoint needs.
type State struct {
	Descent   quasiNewton
	Smoothing *smoothing // nil unless kinks are being smoothed
	Smoothed  bool       // it has been tried
	Orthant   orthant    // nil unless the kinks are all at zeros of the parameters
	Rough     bool       // it ends where its steps do, with no test for a minimum
	End       objective.Verdict
}

// Step moves at downhill, or else sets s.End.
func (s *State) Step(o *objective.Objective, at *objective.Point) (moved bool, err error) {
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
		s.End = objective.Verdict{}
		q.forget()
	} else if !moved && err == nil {
		err = s.Orthant.settle(o, at)
	}
	return moved || crossed, err
}

func (s *State) begin(o *objective.Objective, at *objective.Point) (err error) {
	if s.Orthant = newOrthant(o, at); s.Orthant != nil {
		defer s.Orthant.confine(o)()
		if s.Smoothed, err = true, o.Evaluate(at); err != nil {
			return err
		}
	}
	s.Descent.Memory = cmp.Or(s.Descent.Memory, defaultMemory)
	s.Descent.Scale, err = curvature.MeasureScales(o, at)
	return err
}

func (s *State) descend(o *objective.Objective, at *objective.Point) (moved bool, err error) {
	if s.Smoothing != nil {
		if moved, s.End, err = s.Smoothing.step(o, at, &s.Descent); moved || err != nil || s.End.Ended() {
			return moved, err
		}
		s.Smoothing = nil
	}
	q, tolerance := &s.Descent, o.Tolerance
	slow := q.slow() && !s.Rough
	if !slow {
		rounding := objective.Epsilon
		if o.Linear { // A sum over many rows cannot show a smaller gain, and each step is dear.
			rounding *= minimum.NoiseMargin / 2
		}
		if moved, err = q.step(o, at, max(tolerance, rounding)*math.Abs(at.Loss)); moved || err != nil {
			return moved, err
		}
	}
	if s.Rough {
		s.End = objective.Verdict{Reason: "no step is left that gains much; the point is not known to be a minimum"}
		return false, nil
	}
	steepness := o.Steepness(at)
	if !slow && tolerance > 0 && steepness <= math.Sqrt(tolerance)*math.Abs(at.Loss) {
		s.End = objective.Verdict{Converged: true, Reason: fmt.Sprintf("the gradient is small, and a further step would gain less than %.2g of the loss", tolerance)}
		return false, nil
	}
	if !s.Smoothed && steepness > minimum.Flat*math.Abs(at.Loss) && o.Problem.Kinked() {
		s.Smoothing, s.Smoothed = &smoothing{}, true
		return s.Step(o, at)
	}
	s.End, err = q.examine(o, at)
	return !s.End.Ended(), err
}
