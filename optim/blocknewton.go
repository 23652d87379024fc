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
	trial  Point
	state  struct {
		Damping, Gain float64 // The gain is what the last undamped step promised.
		Steps         int
		LBFGS         *lbfgs.State // Takes over where second derivatives do not lead on, as at a kink.
	}
}

const (
	// leastBlockDamping keeps a redundant direction solvable, and changes no other.
	leastBlockDamping, firstBlockDamping, mostBlockDamping = 1e-11, 1e-4, 1e8
	mostNewtonSteps                                        = 300
)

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
	o, state := s.o.inner, &s.state
	if state.Steps++; state.Steps > mostNewtonSteps {
		return false, nil
	}
	if err := s.set(objective.Assign(o.Params, slices.Clone(o.ValuesAt(at.X)))...); err != nil {
		return false, err
	}
	hessian, err := inference.NewArrow(s.times, information.Layout(o.Problem), len(at.X))
	if err != nil {
		return false, err
	}
	gradient, held := make([]float64, len(at.X)), make([]bool, len(at.X))
	for i, g := range at.Gradient {
		gradient[i], held[i] = g/o.Stretch(i)/s.factor, o.Blocked(at.X, i, -g)
	}
	step, isRegular, err := hessian.Solve(gradient, held, leastBlockDamping)
	gain, last, size := math.Inf(1), state.Gain, math.Abs(at.Loss)
	if err == nil {
		gain = -s.factor * floats.Dot(gradient, step) / 2
	}
	state.Gain = gain
	// Near the end the loss is too coarse to judge a step, so steps go on for as long as the gain shrinks.
	isNear := gain <= objective.Negligible*size || gain <= objective.Epsilon*objective.Epsilon*math.Abs(o.FirstLoss)
	if isNear && (gain <= max(o.Tolerance, minimum.Polished*objective.Epsilon)*size || gain > last/2 && state.Steps > 1) {
		verdict := minimum.Converged(gain)
		verdict.Certified, err = hessian.Matches(s.times)
		verdict.Certified = verdict.Certified && isRegular
		s.o.conclude(verdict)
		return false, err
	}
	for damping := state.Damping; damping < mostBlockDamping; damping = max(10*damping, firstBlockDamping) {
		if damping > 0 && !isNear {
			step, _, err = hessian.Solve(gradient, held, damping)
		}
		if errors.Is(err, inference.ErrIndefinite) {
			continue
		} else if err != nil {
			return false, nil //nolint:nilerr // L-BFGS needs no second derivatives.
		}
		if err := s.try(at, step); err != nil {
			return false, err
		}
		if s.trial.Loss < at.Loss || isNear && s.trial.Loss <= at.Loss+objective.Negligible*size {
			if state.Damping = damping / 10; state.Damping < leastBlockDamping {
				state.Damping = 0
			}
			at.inner().Set(s.trial.inner())
			return true, nil
		} else if isNear {
			break
		}
	}
	return false, nil
}

// try evaluates the trial point after a step in the parameters' values.
func (s *blockStepper) try(at *Point, step []float64) error {
	o, direction := s.o.inner, slices.Clone(step)
	for i, value := range o.ValuesAt(at.X) {
		if o.Entries[i].Param.Positive {
			// A fall of more than the whole value is taken on the logarithm's own scale.
			ratio := step[i] / value
			direction[i] = objective.Clamp(ratio, -objective.LongestLogStep, math.Log1p(max(ratio, 0)))
		}
	}
	_, err := o.Try(s.trial.inner(), at.inner(), 1, direction)
	return err
}
