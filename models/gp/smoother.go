package gp

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
)

// smoother predicts for the state-space solver, by a pass over the rows and the new points together.
type smoother struct {
	system
	noises []float64 // Of each row, with the jitter.
	data   graph.Array
}

func (stateSpace) condition(s system, _ []graph.Array) (conditioned, error) {
	values, err := graph.EvalAll([]graph.Expr{graph.Broadcast(s.diagonal(), s.columns.Col(0)), s.columns})
	if err != nil {
		return nil, err
	}
	return smoother{s, values[0].Data, values[1]}, nil
}

func truncated(terms []kernel.Kernel) kernel.Kernel {
	return stateSpace{}.truncate(kernel.Sum(terms...))
}

func (s smoother) marginals(of part, x graph.Array) (graph.Array, []float64, error) {
	means, variance, err := s.smooth(of, x, s.data)
	if err == nil {
		err = s.mendVariances(truncated(of.wanted), x, variance)
	}
	return means, variance, err
}

// smooth conditions a part on the given columns.
func (s smoother) smooth(of part, x, columns graph.Array) (means graph.Array, variance []float64, err error) {
	j, n := seriesColumn(s.kernel, x), len(s.noises)
	at := slices.Concat(column(s.x, j), column(x, j))
	order := ranking(at)
	noise, merged, places := make([]float64, len(order)), newMatrix(len(order), columns.Shape.Cols()), make([]int, len(order)-n)
	for place, i := range order {
		if i >= n {
			noise[place], places[i-n] = math.Inf(1), place
		} else {
			noise[place] = s.noises[i]
			copy(merged.Row(place), columns.Row(i))
		}
	}
	at = vec.Take(at, order)
	m, v := kalman.Smooth(processes(truncated(of.wanted), at), processes(truncated(of.others), at), graph.Vector(noise), merged.Expr())
	values, err := graph.EvalAll([]graph.Expr{m, v})
	if err != nil {
		return means, nil, err
	}
	return takeRows(values[0], places), vec.Take(values[1].Data, places), nil
}

// mendVariances fills in those that the smoother lost to rounding, at a pass over the rows for every few.
func (s smoother) mendVariances(k kernel.Kernel, x graph.Array, variance []float64) error {
	const width = 4
	lost := slices.DeleteFunc(vec.Sequence(len(variance)), func(i int) bool { return !math.IsNaN(variance[i]) })
	if len(lost) == 0 {
		return nil
	}
	padded := slices.Concat(lost, slices.Repeat(lost[:1], width-1-(len(lost)-1)%width)) // The filter's width is fixed.
	mended, err := inBlocks(takeRows(x, padded), width, func(x graph.Expr) []graph.Expr {
		s.columns = k.Matrix(s.x.Expr(), x)
		return []graph.Expr{graph.Diagonal(k.Matrix(x, x)).Sub(graph.Diagonal(stateSpace{}.likelihood(s.system).gram))}
	})
	for i := 0; i < len(lost) && err == nil; i++ {
		variance[lost[i]] = mended[0][i]
	}
	return err
}

// covariance smooths the kernel's own columns, a few at a time, for what the rows explain of it.
func (s smoother) covariance(of part, x graph.Array, right graph.Expr) (graph.Expr, error) {
	const mostElements, mostColumns = 1 << 22, 128
	k, points, own := truncated(of.wanted), x.Expr(), s.x.Expr()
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
	return times(k.Matrix(points, points), right).Sub(graph.Columns(pieces...)), nil
}
