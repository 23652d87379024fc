package laplace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/hessian"
)

// mostDense limits a Hessian that has no structure, whose programs grow with its rows.
const mostDense = 200

// layOut binds the programs to the inputs after θ, in the first form that is right for them.
func (a *Approximation) layOut(theta, rest []graph.Array) (*solver, error) {
	s := &solver{Approximation: a, bound: clone(rest)}
	// The form is checked away from 0, where a spread or a deviation would hide some of the Hessian.
	theta = clone(theta)
	for _, array := range theta {
		moveOffZero(array.Data)
	}
	isRight, err := s.bind(a.forms[0], theta)
	if err != nil || isRight {
		return s, err
	}
	if count := len(s.finder.binding.Start()); count > mostDense {
		return nil, fmt.Errorf("optim: over %d integrated numbers, as these %d are, must each belong to a level that rows pick by Gather, and rows of different levels must not meet", mostDense, count)
	}
	if isRight, err = s.bind(a.forms[1], theta); err == nil && !isRight {
		err = errors.New("optim: these integrated parameters cannot be given another size")
	}
	return s, err
}

// moveOffZero replaces zeros by small numbers that are all different.
func moveOffZero(values []float64) []float64 {
	for i, v := range values {
		if v == 0 {
			values[i] = (2 + math.Sin(float64(i))) / 100
		}
	}
	return values
}

func (s *solver) bind(compiled func() (*form, error), theta []graph.Array) (isRight bool, err error) {
	f, err := compiled()
	if err != nil {
		return false, err
	}
	_, leaves := s.leaves()
	with := assign(leaves, slices.Concat(theta, s.bound))
	s.finder = ModeFinder{params: len(s.u)}
	if s.finder.binding, err = f.newton.Bind(with...); err != nil {
		return false, err
	}
	if s.mixed, err = f.mixed.Bind(slices.Concat(with, assign(f.tangents, s.bound))...); err != nil {
		return false, err
	}
	indices, err := f.indices.Bind(with...)
	if err != nil {
		return false, err
	}
	u := moveOffZero(s.finder.binding.Start())
	tangent := moveOffZero(make([]float64, len(u)))
	if err := cmp.Or(indices.Run(nil), s.finder.binding.Run(u), s.mixed.Run(slices.Concat(flatten(nil, theta), u, tangent))); err != nil {
		return false, err
	}
	var sizes []int
	for _, start := range s.bound[:len(s.u)] {
		sizes = append(sizes, len(start.Data))
	}
	var picks [][]float64
	for i := range f.Indices() {
		picks = append(picks, indices.Output(i).Data)
	}
	if s.finder.matrix, err = hessian.NewMatrix(f.Form, sizes, picks); err != nil {
		return false, fmt.Errorf("optim: the integrated parameters are too many: %w", err)
	}
	for k, weight := range f.weights {
		with = append(with, weight.To(graph.Vector(make([]float64, len(s.finder.binding.Output(1+len(s.u)+k).Data)))))
	}
	s.direct, err = f.direct.Bind(with...)
	return s.finder.matrix.Matches(s.finder.binding, 1+len(s.u), tangent, outputs(nil, s.mixed, len(s.theta), len(s.u))), err
}
