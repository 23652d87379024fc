package optim

import (
	"errors"

	"github.com/gradfit/gradfit/optim/internal/piecewise"
)

// ActiveSet finds the exact minimum of the error of a line through fixed knots
// ([graph.Interpolate]), with hinges or a sign constraint on its [graph.Slopes]. It is
// the default for such a loss, and needs nothing differentiated or compiled.
//
// Under squared error it reads the rows once, and then takes a few Newton steps that
// each cost O(knots), marking every segment as falling, level or rising. Huber and quantile
// losses have a kink in every row, so for them it finds the marks by an interior-point path,
// in some tens of steps that each read the rows.
type ActiveSet struct {
	loss *piecewise.Loss // if it has been read already
}

func (ActiveSet) String() string { return "activeset" }

// Start implements [Method].
func (m ActiveSet) Start(o *Objective, at *Point) (Stepper, error) {
	if m.loss == nil {
		m.loss = piecewise.Read(o.inner)
	}
	if m.loss == nil {
		return nil, errors.New("optim: ActiveSet needs a convex loss of graph.Interpolate and graph.Slopes, with finite data and fixed knots")
	}
	return activeSetStepper{o, m.loss.Start(o.inner, at.inner())}, o.needWholeSteps(m)
}

type activeSetStepper struct {
	o     *Objective
	inner *piecewise.Stepper
}

func (s activeSetStepper) Step(at *Point) (moved bool, _ error) {
	if moved = s.inner.Step(at.inner()); !moved {
		s.o.conclude(s.inner.Verdict())
	}
	return moved, nil
}
