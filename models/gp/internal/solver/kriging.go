package solver

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/vecchia"
	"github.com/gradfit/gradfit/models/kernel"
)

// kriging predicts each point from rows near it, twice as many as the likelihood conditions on. A prediction is
// made once, so it can afford them.
type kriging struct {
	Vecchia
	x, data  graph.Array
	noises   []float64
	variance float64 // The kernel's, for the size of rounding.
	index    *vecchia.Index
}

// Condition implements [Solver].
func (z Vecchia) Condition(s System, _ []graph.Array) (Conditioned, error) {
	const rounding = 1e-13 // Larger blocks than the fit's must factorise too.
	variance := MeanVariance(s.Kernel, s.X)
	noises := graph.Broadcast(graph.Max(s.Diagonal(), variance.Times(rounding)), s.Columns.Col(0))
	values, err := graph.EvalAll([]graph.Expr{s.Columns, noises, variance})
	if err != nil {
		return nil, err
	}
	return kriging{z, s.X, values[0], values[1].Data, values[2].Scalar(), vecchia.NewIndex(z.scale(s.X))}, nil
}

// krige appends x to the rows, with the given noise, and conditions each block's last on its others.
func (k kriging) krige(of Part, x graph.Array, noise float64, blocks vecchia.Blocks, use func(block int, weights []float64, variance float64)) error {
	n, width := k.x.Shape.Rows(), x.Shape.Cols()
	all := graph.Array{Shape: graph.Shape{n + x.Shape.Rows(), width}, Data: slices.Concat(k.x.Data, x.Data)}
	between := of.Kernel().Matrix
	if len(of.Others) > 0 { // One more column marks the rows, which alone have the other terms.
		var err error
		if all, err = graph.Columns(all.Expr(), graph.Vector(append(slices.Repeat([]float64{1}, n), make([]float64, x.Shape.Rows())...))).Value(); err != nil {
			return err
		}
		between = func(a, b graph.Expr) graph.Expr {
			p, q := array.FirstColumns(a, width), array.FirstColumns(b, width)
			return of.Kernel().Matrix(p, q).Add(kernel.Sum(of.Others...).Matrix(p, q).Mul(graph.DotProducts(a.Col(width), b.Col(width))))
		}
	}
	return vecchia.Krige(between, all, slices.Concat(k.noises, []float64{noise}), blocks, use)
}

func (k kriging) around(x graph.Array) vecchia.Blocks {
	return k.index.Around(k.scale(x), min(2*k.Neighbours, k.x.Shape.Rows()))
}

func (k kriging) Marginals(of Part, x graph.Array) (means graph.Array, variance []float64, err error) {
	const mostPoints = 1 << 16 // Bounds the memory of the blocks.
	count := x.Shape.Rows()
	means, variance = array.Zeros(count, k.data.Shape.Cols()), make([]float64, count)
	for from := 0; from < count && err == nil; from += mostPoints {
		points := array.RowRange(x, from, min(from+mostPoints, count))
		blocks := k.around(points)
		err = k.krige(of, points, 0, blocks, func(i int, weights []float64, left float64) {
			mean := means.Row(from + i)
			for place, row := range blocks.At(i)[:len(weights)] {
				for j, v := range k.data.Data[int(max(row, 0))*len(mean):][:len(mean)] { // An absent row has no weight.
					mean[j] += weights[place] * v
				}
			}
			variance[from+i] = left
		})
	}
	return means, variance, err
}

// Covariance is that of sequential simulation, where each point in max-min order is also conditioned on near
// earlier points. It is then scaled to have the variances of Marginals.
func (k kriging) Covariance(of Part, x graph.Array, right graph.Expr) (graph.Expr, error) {
	const nugget = 1e-11 // Points have no noise, and close ones would be singular.
	_, variances, err := k.Marginals(of, x)
	if err != nil {
		return graph.Expr{}, err
	}
	n, count := k.x.Shape.Rows(), x.Shape.Rows()
	order := k.MaxMinOrder(x)
	x = array.TakeRows(x, order)
	around, earlier := k.around(x), vecchia.NewIndex(k.scale(x)).Earlier(vec.Sequence(count), min(k.Neighbours, count))
	blocks := vecchia.Blocks{Size: around.Size + earlier.Size - 1}
	for i := range count {
		blocks.Rows = append(blocks.Rows, around.At(i)[:around.Size-1]...)
		for _, point := range earlier.At(i) {
			if point != vecchia.Absent {
				point += int32(n)
			}
			blocks.Rows = append(blocks.Rows, point)
		}
	}
	weights, left := array.Zeros(count, earlier.Size-1), make([]float64, count)
	if err := k.krige(of, x, nugget*k.variance, blocks, func(i int, all []float64, variance float64) {
		copy(weights.Row(i), all[around.Size-1:])
		left[i] = max(variance, nugget*k.variance)
	}); err != nil {
		return graph.Expr{}, err
	}
	c := array.Zeros(count, count) // In the order given.
	for i, point := range order {
		row, own := c.Row(point), left[i]
		parents := slices.DeleteFunc(slices.Clone(earlier.At(i)[:earlier.Size-1]), func(j int32) bool { return j == vecchia.Absent })
		for place, j := range parents {
			floats.AddScaled(row, weights.At(i, place), c.Row(order[j]))
		}
		for place, j := range parents {
			own += weights.At(i, place) * row[order[j]]
		}
		for _, other := range order[:i] {
			c.Row(other)[point] = row[other]
		}
		row[point], variances[point] = own, math.Sqrt(max(variances[point], 0)/own)
	}
	factors := graph.Vector(variances)
	return array.Times(c.Expr().Mul(graph.DotProducts(factors, factors)), right), nil
}
