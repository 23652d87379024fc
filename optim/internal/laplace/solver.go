package laplace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A solver is the programs and the Hessian, laid out for some data. It remembers its last answer.
type solver struct {
	*Approximation
	busy          sync.Mutex
	bound         []graph.Array // The inputs after θ, with u at the starts that it was declared with if those have the size.
	finder        ModeFinder
	direct, mixed *graph.Binding

	at     []graph.Array   // The θ that was solved for; nil after a failure.
	from   []graph.Array   // The starts of u that were given for that.
	mode   objective.Point // Of the joint.
	answer []float64       // The op's result there; empty until it is asked for.

	point, slope, tangent []float64
}

// atMode solves the inner problem for the op's inputs, and lends the solver. That is the caller's
// earlier one or the latest, if either is idle and has the same data.
func (a *Approximation) atMode(earlier *solver, in []graph.Array, use func(*solver) error) (err error) {
	theta, starts := in[:len(a.theta)], in[len(a.theta):][:len(a.u)]
	rest := slices.Clone(in[len(a.theta):])
	for i, declared := range a.starts {
		if len(declared.Data) == len(starts[i].Data) {
			rest[i] = declared
		}
	}
	var s *solver
	for _, known := range []*solver{earlier, a.latest.Load()} {
		if s == nil && known != nil && same(known.bound, rest) && known.busy.TryLock() {
			s = known
		}
	}
	if s == nil {
		if s, err = a.layOut(theta, rest); err != nil {
			return err
		}
		s.busy.Lock()
	}
	defer s.busy.Unlock()
	a.latest.Store(s)
	if s.at == nil || !same(s.at, theta) || !same(s.from, starts) {
		s.from = clone(starts)
		// Starts that suited another θ may lie outside the loss's domain at this one.
		if err = s.solve(clone(theta), s.from); errors.Is(err, graph.ErrUndefined) && !same(starts, rest[:len(starts)]) {
			err = s.solve(clone(theta), s.bound[:len(starts)])
		}
		if err != nil {
			return err
		}
	}
	return use(s)
}

func same(a, b []graph.Array) bool {
	return slices.EqualFunc(a, b, func(a, b graph.Array) bool {
		return slices.Equal(a.Data, b.Data) || floats.Same(a.Data, b.Data) // The second is slower, and allows for NaN.
	})
}

func clone(arrays []graph.Array) []graph.Array {
	clones := make([]graph.Array, len(arrays))
	for i, array := range arrays {
		clones[i] = graph.Array{Shape: array.Shape, Data: slices.Clone(array.Data)}
	}
	return clones
}

func assign(leaves []graph.Expr, values []graph.Array) []graph.Assignment {
	with := make([]graph.Assignment, len(leaves))
	for i, leaf := range leaves {
		with[i] = leaf.To(values[i].Expr())
	}
	return with
}

// solve finds the mode. A failure is an error that has the outer fit refuse its step.
func (s *solver) solve(theta, starts []graph.Array) error {
	s.at, s.answer = nil, s.answer[:0]
	_, leaves := s.leaves()
	with := assign(leaves, slices.Concat(theta, starts, s.bound[len(starts):]))
	if err := s.finder.binding.Set(with[:len(theta)]...); err != nil {
		return err
	}
	switch mode, end, err := s.descend(s.inner, &s.finder, with); {
	case errors.Is(err, objective.ErrUndefined):
		return refusedStep{err}
	case err != nil:
		return err
	case !end.Converged:
		return refusedStep{fmt.Errorf("the integrated parameters have no most probable value: %s", end.Reason)}
	default:
		s.at, s.mode = theta, mode
		return nil
	}
}

// A refusedStep passes for the error that an optimiser takes as a sign to step back.
type refusedStep struct{ error }

func (refusedStep) Is(target error) bool { return target == graph.ErrUndefined }
func (e refusedStep) Unwrap() error      { return e.error }

// marginal gives the op's result.
func (s *solver) marginal(out []float64) error {
	if len(s.answer) == 0 {
		if err := s.differentiate(); err != nil {
			s.answer = s.answer[:0]
			return err
		}
	}
	copy(out, s.answer)
	return nil
}

// differentiate does so implicitly. With G = f + ½·log|H|, the mode moves by −H⁻¹·∂²f/∂u∂θ, and so
// the gradient is ∂G/∂θ − ∂²f/∂θ∂u·H⁻¹·∂G/∂u. That of log|H| needs only the inverse's entries in the pattern.
func (s *solver) differentiate() error {
	matrix, count := s.finder.matrix, float64(len(s.mode.X))
	s.point = append(flatten(s.point[:0], s.at), s.mode.X...)
	both := len(s.point)
	s.point = matrix.AppendSlopes(s.point)
	if err := s.direct.Run(s.point); err != nil {
		return err
	}
	s.answer = append(s.answer, s.mode.Loss+(matrix.LogDet()-count*math.Log(2*math.Pi))/2)
	s.answer = outputs(s.answer, s.direct, 0, len(s.theta))
	s.slope = outputs(s.slope[:0], s.direct, len(s.theta), len(s.u))
	s.tangent = append(s.tangent[:0], s.slope...)
	if matrix.Solve(s.tangent); floats.Dot(s.slope, s.tangent) < 2*count*leastGain {
		return nil // The Hessian does not depend on u, so G is as level there as f.
	}
	s.point = append(s.point[:both], s.tangent...)
	if err := s.mixed.Run(s.point); err != nil {
		return err
	}
	s.slope = outputs(s.slope[:0], s.mixed, 0, len(s.theta))
	floats.Sub(s.answer[1:], s.slope)
	return nil
}

func flatten(dst []float64, arrays []graph.Array) []float64 {
	for _, array := range arrays {
		dst = append(dst, array.Data...)
	}
	return dst
}

// outputs appends some of a binding's, end to end.
func outputs(dst []float64, from *graph.Binding, first, count int) []float64 {
	for i := range count {
		dst = append(dst, from.Output(first+i).Data...)
	}
	return dst
}
