package laplace

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
)

// given lends the solver at some values of the leaves.
func (a *Approximation) given(with []graph.Assignment, use func(*solver) error) error {
	leaves, _ := a.leaves()
	in := make([]graph.Array, len(leaves))
	for i, leaf := range leaves {
		var err error
		if in[i], err = analysis.Assigned(leaf, with).Value(); err != nil {
			return err
		}
	}
	return a.atMode(nil, in, use)
}

// split divides a point in u among the parameters.
func (s *solver) split(u []float64) (arrays []graph.Array) {
	for _, start := range s.bound[:len(s.u)] {
		size := len(start.Data)
		arrays, u = append(arrays, graph.Array{Shape: start.Shape, Data: u[:size:size]}), u[size:]
	}
	return arrays
}

// Modes gives the integrated parameters their most probable values.
func (a *Approximation) Modes(with []graph.Assignment) (modes []graph.Assignment) {
	err := a.given(with, func(s *solver) error {
		modes = assign(a.integrated, s.split(s.mode.X))
		return nil
	})
	for i := 0; i < len(a.integrated) && err != nil; i++ {
		modes = append(modes, a.integrated[i].To(graph.Invalid(err)))
	}
	return modes
}

// A part is the slope of each entry of an expression in the same entry of one integrated parameter.
type part struct {
	offset int // The parameter's, in u.
	slopes []float64
}

func (s *solver) linearise(e graph.Expr, with []graph.Assignment) (parts []part, entries int, err error) {
	values, err := graph.EvalAll(append(graph.Gradient(graph.Sum(e), s.integrated...), e), slices.Concat(with, assign(s.integrated, s.split(s.mode.X)))...)
	if err != nil {
		return nil, 0, err
	}
	entries = len(values[len(values)-1].Data)
	for i, offset := 0, 0; i < len(s.integrated); i, offset = i+1, offset+len(values[i].Data) {
		if !e.DependsOn(s.integrated[i]) {
			continue
		} else if len(values[i].Data) != entries {
			return nil, 0, fmt.Errorf("optim: the expression has %d entries, and an integrated parameter in it has %d", entries, len(values[i].Data))
		}
		parts = append(parts, part{offset, values[i].Data})
	}
	return parts, entries, nil
}

// Covariances gives those of some pairs of an entry of e and one of f, given θ. Nil pairs each entry with its like.
func (a *Approximation) Covariances(e, f graph.Expr, pairs [][2]int, with []graph.Assignment) (covariances []float64, err error) {
	err = a.given(with, func(s *solver) error {
		rows, height, err := s.linearise(e, with)
		cols, width := rows, height
		if f != e && err == nil {
			cols, width, err = s.linearise(f, with)
		}
		if err != nil {
			return err
		}
		if pairs == nil {
			for i := range max(height, width) {
				pairs = append(pairs, [2]int{i, i})
			}
		}
		covariances = make([]float64, len(pairs))
		for k, pair := range pairs {
			i, j := pair[0], pair[1]
			if i < 0 || i >= height || j < 0 || j >= width {
				return fmt.Errorf("optim: expressions of %d and %d entries have no pair %v", height, width, pair)
			}
			for _, row := range rows {
				for _, col := range cols {
					covariances[k] += row.slopes[i] * col.slopes[j] * s.finder.matrix.InverseAt(row.offset+i, col.offset+j)
				}
			}
		}
		return nil
	})
	return covariances, err
}

// Slopes gives the derivative of e at the mode in each number of some parameters, with the mode moving as it must.
// It takes differences over a small share of their standard errors, and is nil for a number that has none.
func (a *Approximation) Slopes(e graph.Expr, params []graph.Expr, stdErrors []float64, with []graph.Assignment) (slopes [][]float64, err error) {
	const share = 1e-5
	program, err := graph.Compile(slices.Concat(a.others, a.integrated), e)
	if err != nil {
		return nil, err
	}
	value, err := program.Bind(with...)
	if err != nil {
		return nil, err
	}
	err = a.given(with, func(s *solver) error {
		base, err := s.afterStep(value, s.at)
		for _, param := range params {
			k := slices.Index(a.others, param)
			for i := 0; i < analysis.Assigned(param, with).Shape().Size() && err == nil; i++ {
				var slope []float64
				if step := share * stdErrors[len(slopes)]; k >= 0 && step > 0 {
					theta := clone(s.at)
					step = math.Copysign(step, -theta[k].Data[i]) // A correlation has no values beyond 1.
					theta[k].Data[i] += step
					if slope, err = s.afterStep(value, theta); err == nil {
						floats.Scale(1/step, floats.SubTo(slope, slope, base))
					}
				}
				slopes = append(slopes, slope)
			}
		}
		return err
	})
	return slopes, err
}

// afterStep runs a program of θ and u at a nearby θ, whose mode is one Newton step away by the factor in hand.
func (s *solver) afterStep(value *graph.Binding, theta []graph.Array) ([]float64, error) {
	if err := s.finder.binding.Set(assign(s.theta, theta)...); err != nil {
		return nil, err
	}
	if err := s.finder.binding.Run(s.mode.X); err != nil {
		return nil, err
	}
	u := outputs(nil, s.finder.binding, 1, len(s.u))
	s.finder.matrix.Solve(u)
	err := value.Run(append(flatten(nil, theta), floats.SubTo(u, s.mode.X, u)...))
	return outputs(nil, value, 0, 1), err
}
