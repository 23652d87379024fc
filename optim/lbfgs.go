package optim

import (
	"errors"

	"github.com/gradfit/gradfit/optim/internal/lbfgs"
)

// LBFGS is the limited-memory quasi-Newton method, with bounds. It suits any
// loss that is not noisy, and keeps 4·Memory floats per parameter.
//
// Where it stops or slows, the curvature is measured directly, to confirm a
// minimum or to rescale and go on. A kink where a parameter is zero, as under an
// L1 penalty, acts as a bound. Other kinks, if they stop it, are smoothed in stages.
type LBFGS struct {
	Memory int // The number of past steps that shape the next. Zero means 12.
}

func (LBFGS) String() string { return "lbfgs" }

// Start implements [Method].
func (m LBFGS) Start(o *Objective, _ *Point) (Stepper, error) {
	state := lbfgs.New(m.Memory)
	_, state.Rough = o.opts.Method.(racer)
	o.hessian = &state.End.Hessian
	return lbfgsStepper{o, state}, errors.Join(notNegative("LBFGS.Memory", m.Memory), o.needAllRows(m))
}

type lbfgsStepper struct {
	o     *Objective
	state *lbfgs.State
}

func (s lbfgsStepper) State() any { return s.state }

func (s lbfgsStepper) Step(at *Point) (moved bool, err error) {
	if moved, err = s.state.Step(s.o.inner, at.inner()); !moved {
		s.o.conclude(s.state.End)
	}
	return moved, err
}
