package gp

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
	"github.com/gradfit/gradfit/models/kernel"
)

// smooth is factors.condition for the state-space solver, with variances in place of the
// covariance. It conditions the sum of the wanted terms of the kernel on the given columns.
func (p *Posterior) smooth(wanted, others []kernel.Kernel, x, columns graph.Array) (means, variance graph.Array, err error) {
	j, n := seriesColumn(p.Kernel, x), p.rows.count()
	times := slices.Concat(column(p.rows.X, j), column(x, j))
	order := ranking(times)
	noise, merged, places := make([]float64, len(order)), newMatrix(len(order), columns.Shape.Cols()), make([]int, len(order)-n)
	for at, i := range order {
		if i >= n {
			noise[at], places[i-n] = math.Inf(1), at
			continue
		}
		if noise[at] = p.Noise; p.rows.Weights != nil {
			noise[at] /= p.rows.Weights[i]
		}
		noise[at] += p.Jitter
		copy(merged.Row(at), columns.Row(i))
	}
	times = take(times, order)
	m, v := kalman.Smooth(processes(kernel.Sum(wanted...), times), processes(kernel.Sum(others...), times), graph.Vector(noise), merged.Expr())
	values, err := graph.EvalAll([]graph.Expr{m, v})
	if err != nil {
		return means, variance, err
	}
	return takeRows(values[0], places), graph.Array{Shape: graph.Shape{len(places)}, Data: take(values[1].Data, places)}, nil
}

// mendVariances fills in those that the smoother lost to rounding, at a pass over the rows for every few.
func (p *Posterior) mendVariances(k kernel.Kernel, x graph.Array, variance []float64) error {
	const width = 4
	lost := slices.DeleteFunc(sequence(len(variance)), func(i int) bool { return !math.IsNaN(variance[i]) })
	if len(lost) == 0 {
		return nil
	}
	whole := slices.Concat(lost, slices.Repeat(lost[:1], width-1-(len(lost)-1)%width)) // The filter's width is fixed.
	mended, err := inBlocks([]graph.Array{takeRows(x, whole)}, width, func(in []graph.Expr) []graph.Expr {
		s := p.system()
		s.columns = k.Matrix(s.x.Expr(), in[0])
		return []graph.Expr{graph.Diagonal(k.Matrix(in[0], in[0])).Sub(graph.Diagonal(s.reduce().gram))}
	})
	for i := 0; i < len(lost) && err == nil; i++ {
		variance[lost[i]] = mended[0][i]
	}
	return err
}

// seriesCovariance smooths the kernel's own columns, a few at a time, for what the rows explain of it.
func (p *Posterior) seriesCovariance(x graph.Array) (graph.Expr, error) {
	const mostElements = 1 << 22
	points, terms := x.Expr(), kernel.Terms(p.Kernel)
	width := min(max(mostElements/p.rows.count(), 1), 64)
	var explained []graph.Expr
	for from := 0; from < x.Shape.Rows(); from += width {
		columns, err := p.Kernel.Matrix(p.rows.X.Expr(), points.Slice(from, min(from+width, x.Shape.Rows()))).Value()
		if err != nil {
			return graph.Expr{}, err
		}
		part, _, err := p.smooth(terms, nil, x, columns)
		if err != nil {
			return graph.Expr{}, err
		}
		explained = append(explained, part.Expr())
	}
	return p.Kernel.Matrix(points, points).Sub(graph.Columns(explained...)), nil
}
