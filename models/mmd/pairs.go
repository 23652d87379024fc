package mmd

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// A band's sums for a thousand relabellings share the level 2 cache with the tables of subset sums, so it
// is narrow. A tile is tall, to make up for that.
const bandRows, tallRows = 32, 8 * simd.MaskRows

// allPairs gives the unbiased MMD² of every relabelling from one pass over the tiles
// of the pooled kernel matrix's triangle. Each tile meets all relabellings at once.
func (s samples) allPairs(ctx context.Context, k kernel.Kernel, l relabel.Labels) (relabel.Statistic, error) {
	points := s.points(s.pooled())
	shares := make([]relabel.Statistic, (s.size()+bandRows-1)/bandRows)
	err := s.eachTask(ctx, k, len(shares), func(t *tiler, task int) (err error) {
		band := len(shares) - 1 - task // The longest first, so that the cores finish together.
		shares[band], err = bandShare(t, points, band*bandRows, l)
		return err
	})
	if err != nil {
		return relabel.Statistic{}, err
	}
	total := shares[0]
	for _, share := range shares[1:] {
		floats.Add(total.Values, share.Values)
		total.Scale = max(total.Scale, share.Scale)
	}
	return total, nil
}

// bandShare is what the pairs of a band's rows with the rows before them add to the statistic.
func bandShare(t *tiler, points graph.Array, from int, l relabel.Labels) (share relabel.Statistic, err error) {
	to := min(from+bandRows, points.Shape.Rows())
	// For each of the band's rows, the kernel's sum over all earlier rows, and over the marked ones.
	withAll, withMarked, ones := make([]float64, to-from), t.zeros(l.Count(), to-from), slices.Repeat([]float64{1}, tallRows)
	for first := 0; first < to; first += tallRows {
		tile, err := t.between(rowsOf(points, first, min(first+tallRows, points.Shape.Rows())), rowsOf(points, from, to))
		if err != nil {
			return share, err
		}
		// Tiles keep one height, and are cut to whole masks afterwards, since a new shape costs a new plan.
		tile.Rows = min(tile.Rows, (to+simd.MaskRows-1)/simd.MaskRows*simd.MaskRows-first)
		for i := max(first, from); i < first+tile.Rows; i++ {
			share.Scale = max(share.Scale, floats.Norm(tile.Row(i-first), math.Inf(1)))
			clear(tile.Row(i - first)[:min(i+1, to)-from])
		}
		simd.VecMat(withAll, 1, ones, tile)
		l.AddSums(withMarked, tile, first)
	}
	total := simd.Sum(withAll)
	masks, bit := l.Of(from)
	share.Values = make([]float64, l.Count())
	for i, mask := range masks {
		row := withMarked.Row(i)
		var both, laterMarked float64
		for mask = mask >> bit % (1 << bandRows); mask != 0; mask &= mask - 1 {
			j := bits.TrailingZeros64(mask)
			both, laterMarked = both+row[j], laterMarked+withAll[j]
		}
		between := simd.Sum(row) + laterMarked - 2*both
		share.Values[i] = l.Unbiased(2*both, 2*(total-both-between), between)
	}
	return share, nil
}

func rowsOf(a graph.Array, from, to int) graph.Array {
	return graph.Array{Shape: graph.Shape{to - from, a.Shape.Cols()}, Data: a.Data[from*a.Shape.Cols() : to*a.Shape.Cols()]}
}
