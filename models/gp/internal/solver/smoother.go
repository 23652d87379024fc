package solver

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/kernel"
)

// smoother predicts for the state-space solver, by a pass over the rows and the new points together.
type smoother struct {
	System
	noises    []float64 // Of each row, with the jitter.
	data      graph.Array
	omissible float64
}

// Condition implements [Solver].
func (StateSpace) Condition(s System, _ []graph.Array) (Conditioned, error) {
	values, err := graph.EvalAll([]graph.Expr{graph.Broadcast(s.Diagonal(), s.Columns.Col(0)), s.Columns})
	if err != nil {
		return nil, err
	}
	share, err := omissible(s)
	return smoother{s, values[0].Data, values[1], share}, err
}

func (s smoother) harmonics(k kernel.Kernel) []int {
	counts, _ := covariance.Harmonics(k, 1, s.omissible) // Condition has evaluated the kernel.
	return counts
}

func (s smoother) truncated(terms []kernel.Kernel) kernel.Kernel {
	k := kernel.Sum(terms...)
	return covariance.Truncate(k, s.harmonics(k))
}

func (s smoother) Marginals(of Part, x graph.Array) (graph.Array, []float64, error) {
	means, variance, err := s.smooth(of, x, s.data)
	if err == nil {
		err = s.mendVariances(s.truncated(of.Wanted), x, variance)
	}
	return means, variance, err
}

// smooth conditions a part on the given columns.
func (s smoother) smooth(of Part, x, columns graph.Array) (means graph.Array, variance []float64, err error) {
	j, n := SeriesColumn(s.Kernel, x), len(s.noises)
	at := slices.Concat(array.Column(s.X, j), array.Column(x, j))
	order := array.Ranking(at)
	noise, merged, places := make([]float64, len(order)), array.Zeros(len(order), columns.Shape.Cols()), make([]int, len(order)-n)
	for place, i := range order {
		if i >= n {
			noise[place], places[i-n] = math.Inf(1), place
		} else {
			noise[place] = s.noises[i]
			copy(merged.Row(place), columns.Row(i))
		}
	}
	at = vec.Take(at, order)
	m, v := kalman.Smooth(processes(s.truncated(of.Wanted), at), processes(s.truncated(of.Others), at), graph.Vector(noise), merged.Expr())
	values, err := graph.EvalAll([]graph.Expr{m, v})
	if err != nil {
		return means, nil, err
	}
	return array.TakeRows(values[0], places), vec.Take(values[1].Data, places), nil
}

// mendVariances fills in those that the smoother lost to rounding, at a pass over the rows for every few.
func (s smoother) mendVariances(k kernel.Kernel, x graph.Array, variance []float64) error {
	const width = 4
	lost := slices.DeleteFunc(vec.Sequence(len(variance)), func(i int) bool { return !math.IsNaN(variance[i]) })
	if len(lost) == 0 {
		return nil
	}
	padded := slices.Concat(lost, slices.Repeat(lost[:1], width-1-(len(lost)-1)%width)) // The filter's width is fixed.
	mended, err := array.InBlocks(array.TakeRows(x, padded), width, func(x graph.Expr) []graph.Expr {
		s.Columns = k.Matrix(s.X.Expr(), x)
		return []graph.Expr{graph.Diagonal(k.Matrix(x, x)).Sub(graph.Diagonal(StateSpace{s.harmonics(s.Kernel)}.Likelihood(s.System).Gram))}
	})
	for i := 0; i < len(lost) && err == nil; i++ {
		variance[lost[i]] = mended[0][i]
	}
	return err
}

// Covariance smooths the kernel's own columns, a few at a time, for what the rows explain of it.
func (s smoother) Covariance(of Part, x graph.Array, right graph.Expr) (graph.Expr, error) {
	const mostElements, mostColumns, fewRows = 1 << 22, 128, 1000
	if right.IsZero() && len(s.noises) <= min(fewRows, x.Shape.Rows()) { // Then one factor costs far less than a column for each point.
		if dense, err := (Exact{}).Condition(s.System, nil); err == nil {
			return dense.Covariance(of, x, right)
		}
	}
	k, points, own := s.truncated(of.Wanted), x.Expr(), s.X.Expr()
	var pieces []graph.Expr
	if right.IsZero() {
		width := min(max(mostElements/len(s.noises), 1), mostColumns)
		for from := 0; from < x.Shape.Rows(); from += width {
			pieces = append(pieces, k.Matrix(own, points.Slice(from, min(from+width, x.Shape.Rows()))))
		}
	} else {
		pieces = append(pieces, k.Matrix(own, points).MatMul(right))
	}
	for i, piece := range pieces {
		columns, err := piece.Value()
		if err == nil {
			columns, _, err = s.smooth(of, x, columns)
		}
		if err != nil {
			return graph.Expr{}, err
		}
		pieces[i] = columns.Expr()
	}
	return array.Times(k.Matrix(points, points), right).Sub(graph.Columns(pieces...)), nil
}
