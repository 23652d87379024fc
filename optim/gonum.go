package optim

import (
	"errors"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/optimize"

	"github.com/gradfit/gradfit/optim/internal/gonumstep"
)

// Gonum makes a [Method] of any of gonum's, such as BFGS, CG, Newton, NelderMead or CmaEsChol. Those keep
// their state in themselves, so the function must return a new one each time.
//
// The method starts at the origin, and sees each parameter in units of its scale. Bounds are kept by
// projection, a Hessian comes from differences of gradients, and a CmaEsChol with no Src follows Options.Seed.
// When the method stops it is started afresh, until that gains nothing.
type Gonum func() optimize.Method

func (m Gonum) String() string {
	if m == nil {
		return "gonum"
	}
	name := fmt.Sprintf("%T", m())
	return "gonum " + strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
}

// Start implements [Method].
func (m Gonum) Start(o *Objective, at *Point) (Stepper, error) {
	if m == nil || m() == nil {
		return nil, errors.New("optim: Gonum needs a function that returns one of gonum's methods")
	}
	if err := o.needWholeSteps(m); err != nil {
		return nil, err
	}
	s, err := gonumstep.Start(o.inner, at.inner(), m, o.opts.Seed)
	if err != nil {
		return nil, err
	}
	o.cleanups = append(o.cleanups, s.Stop)
	return gonumStepper{s}, nil
}

type gonumStepper struct{ inner *gonumstep.Stepper }

func (s gonumStepper) Step(at *Point) (bool, error) { return s.inner.Step(at.inner()) }
