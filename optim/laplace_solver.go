package optim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/hessian"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// mostDenseIntegrated limits a Hessian that has no structure, whose programs grow with its rows.
const mostDenseIntegrated = 200

// A laplaceSolver is the op's state in one binding.
type laplaceSolver struct {
	*laplace
	form          *laplaceForm
	bound         []graph.Array // The inputs after θ, for which the rest was laid out.
	newton        newton
	direct, mixed *graph.Binding

	mode    *Result
	inverse hessian.Inverse
	weights [][]float64
}

// run differentiates implicitly. With G = f + ½·log|H|, the mode moves by −H⁻¹·∂²f/∂u∂θ, and so
// the gradient is ∂G/∂θ − ∂²f/∂θ∂u·H⁻¹·∂G/∂u. That of log|H| needs only the inverse's entries in the pattern.
func (s *laplaceSolver) run(out graph.Array, in []graph.Array) error {
	if err := s.solve(in); err != nil {
		return err
	}
	matrix, u := s.newton.matrix, s.mode.X
	out.Data[0] = s.mode.Loss + (matrix.LogDet()-float64(len(u))*math.Log(2*math.Pi))/2

	s.inverse = matrix.Invert(s.inverse)
	with := assignArrays(s.theta, in)
	for k, weight := range s.form.weights {
		s.weights[k] = s.inverse.Slopes(k, s.weights[k])
		with = append(with, weight.To(graph.Vector(s.weights[k])))
	}
	if err := setAndRun(s.direct, u, with); err != nil {
		return err
	}
	tangent := outputs(nil, s.direct, 0, len(s.u))
	matrix.Solve(tangent)
	if err := setAndRun(s.mixed, u, append(assignArrays(s.theta, in), s.along(tangent)...)); err != nil {
		return err
	}
	floats.SubTo(out.Data[1:], outputs(nil, s.direct, len(s.u), len(s.theta)), outputs(nil, s.mixed, len(s.u), len(s.theta)))
	return nil
}

func assignArrays(leaves []graph.Expr, values []graph.Array) []graph.Assignment {
	with := make([]graph.Assignment, len(leaves))
	for i, leaf := range leaves {
		with[i] = leaf.To(values[i].Expr())
	}
	return with
}

func setAndRun(b *graph.Binding, point []float64, with []graph.Assignment) error {
	if err := b.Set(with...); err != nil {
		return err
	}
	return b.Run(point)
}

// along splits a tangent among the parameters.
func (s *laplaceSolver) along(tangent []float64) (with []graph.Assignment) {
	for i, leaf := range s.form.tangents {
		start := s.bound[i]
		with, tangent = append(with, leaf.To(graph.Array{Shape: start.Shape, Data: tangent[:len(start.Data)]}.Expr())), tangent[len(start.Data):]
	}
	return with
}

// solve finds the mode. A failure is an error that has the outer fit refuse its step.
func (s *laplaceSolver) solve(in []graph.Array) (err error) {
	if !slices.EqualFunc(s.bound, in[len(s.theta):], func(a, b graph.Array) bool { return floats.Same(a.Data, b.Data) }) {
		if err := s.layOut(in); err != nil {
			s.bound = nil
			return err
		}
	}
	if err := s.newton.binding.Set(assignArrays(s.theta, in)...); err != nil {
		return err
	}
	const mostSteps = 200 // Newton's method takes about ten.
	_, leaves := s.leaves()
	opts := Options{Method: &s.newton, MaxIterations: mostSteps, AllowInfinite: true, NoSearch: true}
	switch s.mode, err = s.inner.Fit(context.Background(), opts, assignArrays(leaves, in)...); {
	case errors.Is(err, objective.ErrUndefined):
		return refusedStep{err}
	case err == nil && s.mode.Status != Converged:
		return refusedStep{fmt.Errorf("the integrated parameters have no most probable value: %s", s.mode.Reason)}
	}
	return err
}

// A refusedStep passes for the error that an optimiser takes as a sign to step back.
type refusedStep struct{ error }

func (refusedStep) Is(target error) bool { return target == graph.ErrUndefined }
func (e refusedStep) Unwrap() error      { return e.error }

// layOut binds the programs to the data, in the first form that is right for them.
func (s *laplaceSolver) layOut(in []graph.Array) (err error) {
	s.bound = nil
	var sizes []int
	for i, array := range in[len(s.theta):] {
		if s.bound = append(s.bound, graph.Array{Shape: array.Shape, Data: slices.Clone(array.Data)}); i < len(s.u) {
			sizes = append(sizes, len(array.Data))
		}
	}
	_, leaves := s.leaves()
	// The form is checked away from 0, where a spread or a deviation would hide some of the Hessian.
	theta := make([]graph.Array, len(s.theta))
	for i := range theta {
		theta[i] = graph.Array{Shape: in[i].Shape, Data: offZero(in[i].Data)}
	}
	with := assignArrays(leaves, slices.Concat(theta, s.bound))
	isRight, err := s.bind(s.forms[0], sizes, with)
	if err != nil || isRight {
		return err
	}
	if count := len(s.newton.binding.Start()); count > mostDenseIntegrated {
		return fmt.Errorf("optim: over %d integrated numbers, as these %d are, must each belong to a level that rows pick by Gather, and rows of different levels must not meet", mostDenseIntegrated, count)
	}
	if isRight, err = s.bind(s.forms[1], sizes, with); err == nil && !isRight {
		err = errors.New("optim: these integrated parameters cannot be given another size")
	}
	return err
}

// offZero replaces zeros by small numbers that are all different.
func offZero(values []float64) []float64 {
	values = slices.Clone(values)
	for i, v := range values {
		if v == 0 {
			values[i] = (2 + math.Sin(float64(i))) / 100
		}
	}
	return values
}

func (s *laplaceSolver) bind(form func() (*laplaceForm, error), sizes []int, with []graph.Assignment) (isRight bool, err error) {
	if s.form, err = form(); err != nil {
		return false, err
	}
	s.newton, s.weights = newton{params: len(s.u)}, make([][]float64, len(s.form.Terms))
	if s.newton.binding, err = s.form.newton.Bind(with...); err != nil {
		return false, err
	}
	u := offZero(s.newton.binding.Start())
	tangent := offZero(make([]float64, len(u)))
	if s.mixed, err = s.form.mixed.Bind(append(with, s.along(tangent)...)...); err != nil {
		return false, err
	}
	indices, err := s.form.indices.Bind(with...)
	if err != nil {
		return false, err
	}
	if err := firstError([]error{indices.Run(nil), s.newton.binding.Run(u), s.mixed.Run(u)}); err != nil {
		return false, err
	}
	var picks [][]float64
	for i := range s.form.Indices() {
		picks = append(picks, indices.Output(i).Data)
	}
	if s.newton.matrix, err = hessian.NewMatrix(s.form.Form, sizes, picks); err != nil {
		return false, fmt.Errorf("optim: the integrated parameters are too many: %w", err)
	}
	for k, weight := range s.form.weights {
		s.weights[k] = make([]float64, len(s.newton.binding.Output(1+len(s.u)+k).Data))
		with = append(with, weight.To(graph.Vector(s.weights[k])))
	}
	s.direct, err = s.form.direct.Bind(with...)
	return s.newton.matrix.Matches(s.newton.binding, 1+len(s.u), tangent, outputs(nil, s.mixed, 0, len(s.u))), err
}
