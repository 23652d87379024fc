// Package kalman evaluates the Gaussian likelihood of a series, and its gradient, in
// time and memory linear in the rows.
//
// The series is noise plus a sum of independent Markov processes. Each [Process] has a
// small state, of which the first entry is observed, so its covariance between rows
// i ≥ j is the first entry of
//
//	Transition(i) · Transition(i-1) ··· Transition(j+1) · Covariance(j)
//
// [Filter] is a Cholesky factorisation of that matrix which never forms it. Its
// gradient runs the Bryson-Frazier smoother, which [Smooth] also uses to predict.
package kalman

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// Process is a Markov process seen at the rows of a series. Each entry is a scalar or a
// vector with a number for each row; the zero Expr is 0.
type Process struct {
	Transition [][]graph.Expr // Takes the state at the row before to its expected value at this row.
	Covariance []graph.Expr   // Of each entry of the state with the first.
}

// Filter returns columnsᵀ·C⁻¹·columns and log|C|, where C is the covariance of the
// processes' sum plus the noise variance, a scalar or a vector, on the diagonal.
// Both have first derivatives only.
func Filter(processes []Process, noise, columns graph.Expr) (gram, logDet graph.Expr) {
	s, err := newSystem(processes, nil, noise, columns)
	if err != nil {
		return graph.Invalid(err), graph.Invalid(err)
	}
	filtered := s.filter()
	return filtered.Slice(1, s.results()).Reshape(s.width, s.width), filtered.At(0)
}

// Smooth predicts the sum of the wanted processes in a series that also holds the
// others. A row whose noise is +Inf is not observed, and only at such rows are the results
// meaningful: the mean given each of the columns, and the variance. They have no derivatives.
//
// The variance is NaN where rounding would swamp it, as before the first rows of a series whose
// variance dwarfs its noise. [Filter] can give it there, from a column of the point's covariances.
func Smooth(wanted, others []Process, noise, columns graph.Expr) (means, variance graph.Expr) {
	s, err := newSystem(wanted, others, noise, columns)
	if err != nil {
		return graph.Invalid(err), graph.Invalid(err)
	}
	op := &graph.Op{
		Name:   "kalman.Smooth",
		Shape:  func(in []graph.Shape) (graph.Shape, error) { return graph.Shape{s.width + 1, in[0].Rows()}, nil },
		Kernel: func([]graph.Shape) graph.Kernel { return s.smoothKernel() },
	}
	packed := op.Apply(slices.Concat(s.inputs, []graph.Expr{s.filter()})...)
	return packed.Slice(0, s.width).T(), packed.Slice(s.width, graph.End).Flatten()
}

// system lays the processes' states end to end, and says which input fills each entry.
type system struct {
	inputs     []graph.Expr // The columns, then each distinct entry.
	noise      int          // Indexes inputs, as do the next two; absent marks a 0.
	transition []int        // size×size
	covariance []int
	blocks     []block // Of each state entry.
	observed   []int   // The first entry of each process.
	wanted     []int   // Those of observed that Smooth predicts.
	size       int     // Entries in the state.
	width      int     // Columns.
	sweeps     sweeps
}

// block is the range of the state that belongs to one process.
type block struct{ from, to int }

const absent = -1

func newSystem(wanted, others []Process, noise, columns graph.Expr) (*system, error) {
	processes := slices.Concat(wanted, others)
	if err := errors.Join(columns.Err(), check(processes)); err != nil {
		return nil, err
	}
	s := &system{inputs: []graph.Expr{columns.AsColumn()}, width: columns.Shape().Cols()}
	order := make([]int, len(processes))
	for i, p := range processes {
		order[i] = i
		s.size += len(p.Covariance)
	}
	// Largest first, which is the order that the unrolled sweeps were written for.
	slices.SortStableFunc(order, func(i, j int) int { return len(processes[j].Covariance) - len(processes[i].Covariance) })
	s.noise, s.transition = s.input(noise), slices.Repeat([]int{absent}, s.size*s.size)
	var sizes []int
	for _, i := range order {
		if i < len(wanted) {
			s.wanted = append(s.wanted, len(s.blocks))
		}
		s.add(processes[i])
		sizes = append(sizes, len(processes[i].Covariance))
	}
	s.sweeps = sweepsFor(sizes)
	return s, nil
}

func check(processes []Process) error {
	if len(processes) == 0 {
		return errors.New("kalman: there is no process")
	}
	for i, p := range processes {
		size := len(p.Covariance)
		isRagged := slices.ContainsFunc(p.Transition, func(row []graph.Expr) bool { return len(row) != size })
		if size == 0 || len(p.Transition) != size || isRagged {
			return fmt.Errorf("kalman: process %d needs a square Transition with a row for each of its %d covariances", i, size)
		}
	}
	return nil
}

func (s *system) add(p Process) {
	b := block{len(s.blocks), len(s.blocks) + len(p.Covariance)}
	s.observed = append(s.observed, b.from)
	for i, row := range p.Transition {
		s.blocks = append(s.blocks, b)
		s.covariance = append(s.covariance, s.input(p.Covariance[i]))
		for j, entry := range row {
			s.transition[(b.from+i)*s.size+b.from+j] = s.input(entry)
		}
	}
}

func (s *system) input(e graph.Expr) int {
	if e.IsZero() {
		return absent
	}
	if !slices.Contains(s.inputs[1:], e) {
		s.inputs = append(s.inputs, e)
	}
	return 1 + slices.Index(s.inputs[1:], e)
}

// results counts the numbers at the head of the filter's output: log|C| and the Gram matrix.
func (s *system) results() int { return 1 + s.width*s.width }

// filter yields the results, followed by the state at the start of each chunk, from which
// the backward pass recomputes the rest.
func (s *system) filter() graph.Expr {
	op := &graph.Op{
		Name:     "kalman.Filter",
		Shape:    s.filterShape,
		Kernel:   func(in []graph.Shape) graph.Kernel { return s.filterKernel(in[0].Rows()) },
		Gradient: s.gradient,
	}
	return op.Apply(s.inputs...)
}

func (s *system) filterShape(in []graph.Shape) (graph.Shape, error) {
	rows := in[0].Rows()
	if in[0].Cols() != s.width {
		return nil, fmt.Errorf("there are %d columns where there were %d", in[0].Cols(), s.width)
	}
	for _, shape := range in[1:] {
		if len(shape) > 1 || len(shape) == 1 && shape.Rows() != rows {
			return nil, fmt.Errorf("an entry of shape %v does not suit a series of %d rows", shape, rows)
		}
	}
	return graph.Shape{s.results() + chunks(rows)*s.stateSize()}, nil
}
