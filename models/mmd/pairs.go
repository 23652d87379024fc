package mmd

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
)

// pairSums are sums over some of the pairs below the diagonal of the pooled kernel matrix.
type pairSums struct {
	labelled []float64 // Σ uᵢ Kᵢⱼ uⱼ for each relabelling u.
	total    float64
	largest  float64 // The largest magnitude in the tiles on the diagonal.
}

// allPairs gives the unbiased MMD² of every relabelling from one pass over the tiles
// of the lower triangle. Each tile meets all relabellings in one matrix product.
func (s samples) allPairs(ctx context.Context, k kernel.Kernel, u labels) ([]statistics, error) {
	rows := s.pooled()
	bands := newBands(len(rows))
	sums := make([]pairSums, bands.count)
	err := s.eachTask(ctx, k, bands.count, func(t *tiler, task int) (err error) {
		band := bands.count - 1 - task // The longest first, so that the cores finish together.
		sums[band], err = s.bandSums(t, rows, band, u)
		return err
	})
	if err != nil {
		return nil, err
	}
	out := statistics{values: make([]float64, u.Rows)}
	for _, sum := range sums {
		for i := range out.values {
			out.values[i] += 2 * u.unbiased(sum.labelled[i], sum.total)
		}
		out.scale = max(out.scale, sum.largest)
	}
	return []statistics{out}, nil
}

// bandSums sums over the pairs of a band's rows with the rows before them.
func (s samples) bandSums(t *tiler, rows []int, band int, u labels) (pairSums, error) {
	bands := newBands(len(rows))
	from, to := bands.span(band)
	points, products := s.points(rows[from:to]), newMatrix(u.Rows, to-from)
	sums := pairSums{labelled: make([]float64, u.Rows)}
	for earlier := range band + 1 {
		first, last := bands.span(earlier)
		tile, err := t.tile(s, rows[first:last], points)
		if err != nil {
			return sums, err
		}
		if earlier == band {
			sums.largest = floats.Norm(tile.Data, math.Inf(1))
			for i := range tile.Rows {
				clear(tile.Row(i)[:i+1])
			}
		}
		sums.total += simd.Sum(tile.Data)
		linalg.Gemm(false, false, 1, u.Slice(0, u.Rows, first, last), tile, 1, products)
	}
	for i := range sums.labelled {
		sums.labelled[i] = simd.Dot(products.Row(i), u.Row(i)[from:to])
	}
	return sums, nil
}
