package optim

import (
	"github.com/gradfit/gradfit/optim/internal/leastsquares"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// ErrNotLeastSquares is returned where a loss has to be a sum of squared residuals and is not.
var ErrNotLeastSquares = leastsquares.ErrNotLeastSquares

// LevenbergMarquardt minimises a sum of squared residuals, within bounds, from
// their exact Jacobian. A step costs rows·parameters², and few are needed. It is
// the default for such a loss in up to 64 parameters.
type LevenbergMarquardt struct{}

func (LevenbergMarquardt) String() string { return "lm" }

func (LevenbergMarquardt) suits(o *Objective) bool {
	_, err := leastsquares.Terms(o.inner.Problem)
	return err == nil && len(o.Scale) <= objective.FewEntries
}

// Start implements [Method].
func (m LevenbergMarquardt) Start(o *Objective, at *Point) (Stepper, error) {
	if err := o.needAllRows(m); err != nil {
		return nil, err
	}
	if _, err := leastsquares.Terms(o.inner.Problem); err == nil && !m.suits(o) && (blockNewton{}).suits(o) {
		return blockNewton{}.Start(o, at)
	}
	s, err := leastsquares.Start(o.inner, at.inner())
	return levenbergStepper{o, s}, err
}

type levenbergStepper struct {
	o     *Objective
	inner *leastsquares.Stepper
}

func (s levenbergStepper) State() any { return &s.inner.State }

func (s levenbergStepper) Step(at *Point) (moved bool, err error) {
	if moved, err = s.inner.Step(at.inner()); !moved {
		s.o.conclude(s.inner.State.End)
	}
	return moved, err
}
