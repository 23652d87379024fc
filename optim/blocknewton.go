package optim

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/optim/internal/information"
	"github.com/gradfit/gradfit/optim/internal/lbfgs"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/newton"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// blockNewton is Newton's method with Marquardt's damping, for parameters that the rows gather by level.
// Their Hessian is a block for each level and a narrow border, so a step is linear in the rows and in
// the levels. For a sum of squares the Hessian is Gauss and Newton's, which makes this Levenberg-Marquardt.
type blockNewton struct{}

func (blockNewton) String() string { return "block newton" }

func (blockNewton) suits(o *Objective) bool {
	layout := information.Layout(o.inner.Problem)
	return layout.Levels > 0 && len(o.Lower)-layout.Entries() <= objective.FewEntries && !o.inner.Resized()
}

func (m blockNewton) Start(o *Objective, _ *Point) (Stepper, error) {
	s := &blockStepper{o: o, factor: 2}
	curvature, err := information.GaussNewton(o.inner.Problem)
	if err != nil {
		curvature, s.factor = information.Hessian(o.inner.Problem), 1
	}
	if s.times, s.set, err = curvature.Movable(o.inner.With); err != nil { // An op has no second derivatives.
		s.state.LBFGS = lbfgs.New(0)
	}
	return s, o.needAllRows(m)
}

type blockStepper struct {
	o      *Objective
	times  inference.Product
	set    func(...graph.Assignment) error
	factor float64 // The Hessian over the matrix of times.
	state  struct {
		Newton newton.State
		LBFGS  *lbfgs.State // Takes over where second derivatives do not lead on, as at a kink.
	}
}

func (s *blockStepper) State() any { return &s.state }

func (s *blockStepper) Step(at *Point) (moved bool, err error) {
	if s.state.LBFGS == nil {
		if moved, err = s.newtonStep(at); moved || err != nil || s.o.end.Status != "" {
			return moved, err
		}
		s.state.LBFGS = lbfgs.New(0)
	}
	return lbfgsStepper{s.o, s.state.LBFGS}.Step(at)
}

func (s *blockStepper) newtonStep(at *Point) (moved bool, err error) {
	const mostSteps = 300
	if s.state.Newton.Steps >= mostSteps {
		return false, nil
	}
	system, err := s.systemAt(at)
	if err != nil {
		return false, err
	}
	o, size := s.o.inner, math.Abs(at.Loss)
	converged, err := s.state.Newton.Step(system, at.inner(), newton.Limits{
		Near: objective.Epsilon * objective.Epsilon * math.Abs(o.FirstLoss), Rise: objective.Negligible * size,
		Done: max(o.Tolerance, minimum.Polished*objective.Epsilon) * size,
	})
	if errors.Is(err, newton.ErrStuck) {
		return false, nil
	} else if !converged {
		return err == nil, err
	}
	verdict := minimum.Converged(s.state.Newton.Gain)
	verdict.Certified, err = system.hessian.Matches(s.times)
	verdict.Certified = verdict.Certified && system.isRegular
	s.o.conclude(verdict)
	return false, err
}

// blockSystem is a [newton.System] in the parameters' values.
type blockSystem struct {
	o              *objective.Objective
	hessian        *inference.Arrow
	factor         float64
	gradient, step []float64
	held           []bool
	isRegular      bool
}

func (s *blockStepper) systemAt(at *Point) (_ *blockSystem, err error) {
	o := s.o.inner
	if err := s.set(objective.Assign(o.Params, slices.Clone(o.ValuesAt(at.X)))...); err != nil {
		return nil, err
	}
	system := &blockSystem{o: o, factor: s.factor, gradient: make([]float64, len(at.X)), held: make([]bool, len(at.X))}
	for i, g := range at.Gradient {
		system.gradient[i], system.held[i] = g/o.Stretch(i)/s.factor, o.Blocked(at.X, i, -g)
	}
	system.hessian, err = inference.NewArrow(s.times, information.Layout(o.Problem), len(at.X))
	return system, err
}

func (s *blockSystem) Solve(damping float64) (gain float64, ok bool) {
	const least = 1e-11 // Keeps a redundant direction solvable, and changes no other.
	step, isRegular, err := s.hessian.Solve(s.gradient, s.held, max(damping, least))
	if s.step, s.isRegular = step, isRegular; err != nil {
		return 0, false
	}
	return -s.factor * floats.Dot(s.gradient, step) / 2, true
}

func (s *blockSystem) Try(trial, from *objective.Point, length float64) error {
	direction := slices.Clone(s.step)
	for i, value := range s.o.ValuesAt(from.X) {
		if s.o.Entries[i].Param.Positive {
			// A fall of more than the whole value is taken on the logarithm's own scale.
			ratio := s.step[i] / value
			direction[i] = objective.Clamp(ratio, -objective.LongestLogStep, math.Log1p(max(ratio, 0)))
		}
	}
	_, err := s.o.Try(trial, from, length, direction)
	return err
}
