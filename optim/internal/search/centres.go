package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
)

// Centres are arrays that hold points among the rows of some data. They serve where there are many numbers to find.
type Centres struct {
	Params []graph.Expr
	rows   [][]float64
}

// ReadCentres finds those of the arrays that the loss measures one matrix of data from.
func ReadCentres(loss graph.Expr, arrays []graph.Expr, with []graph.Assignment) (c Centres, _ error) {
	var matrix *ir.Node
	varies := analysis.Varying(loss)
	for _, n := range ir.Sorted(nodeOf(loss)) {
		isDistance := n.Kind == ir.SquaredDistance || n.Kind == ir.AbsoluteDistance
		if !isDistance && n.Fn != ir.Sub {
			continue
		}
		data, centre := n.Args[0], n.Args[1]
		if varies[data] {
			data, centre = centre, data
		}
		if varies[data] || data.Shape.Rank != 2 || data.Kind == ir.Broadcast || !isDistance && (centre.Kind != ir.Broadcast || centre.Axis != ir.Col) {
			continue
		}
		for centre.Kind == ir.Broadcast || centre.Kind == ir.Reshape || centre.Kind == ir.Slice {
			centre = centre.Args[0]
		}
		param := exprOf(centre)
		if p, _ := param.Param(); p.Positive { // A row may be no start for it.
			continue
		}
		if slices.Contains(arrays, param) && !slices.Contains(c.Params, param) && centre.Shape.Size()%data.Shape.Cols == 0 && (matrix == nil || matrix.Shape == data.Shape) {
			c.Params, matrix = append(c.Params, param), data
		}
	}
	if matrix == nil {
		return c, nil
	}
	values, err := graph.Eval(exprOf(matrix), with...)
	if err != nil || len(values.Data) == 0 {
		return Centres{}, err
	}
	c.rows = slices.Collect(slices.Chunk(values.Data, matrix.Shape.Cols))
	return c, nil
}

// Draw puts each centre on a row, by the greedy form of k-means++ (Arthur and Vassilvitskii 2007).
func (c Centres) Draw(random *rand.Rand) (starts []graph.Assignment) {
	nearest := slices.Repeat([]float64{math.Inf(1)}, len(c.rows)) // squared distances to the centres so far
	for _, param := range c.Params {
		start := graph.Array{Shape: param.Shape()}
		for len(start.Data) < start.Shape.Size() {
			var row int
			row, nearest = c.next(random, nearest)
			start.Data = append(start.Data, c.rows[row]...)
		}
		starts = append(starts, param.To(start.Expr()))
	}
	return starts
}

// next draws a few rows, the far ones more often, and keeps the one that leaves the others nearest to a centre.
func (c Centres) next(random *rand.Rand, nearest []float64) (best int, after []float64) {
	const candidates = 4
	cumulative := floats.CumSum(make([]float64, len(nearest)), nearest)
	total := cumulative[len(cumulative)-1]
	for range candidates {
		row := random.IntN(len(c.rows))
		if 0 < total && total < math.Inf(1) {
			row, _ = slices.BinarySearch(cumulative, total*random.Float64())
		}
		distances := make([]float64, len(c.rows))
		for i, other := range c.rows {
			distance := floats.Distance(other, c.rows[row], 2)
			distances[i] = min(nearest[i], distance*distance)
		}
		if after == nil || floats.Sum(distances) < floats.Sum(after) {
			best, after = row, distances
		}
	}
	return best, after
}
