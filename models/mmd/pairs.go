package mmd

import (
	"context"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
)

// allPairs gives the unbiased MMD² of every relabelling from one pass over the tiles
// of the pooled kernel matrix's triangle. Each tile meets all relabellings at once.
func (s samples) allPairs(ctx context.Context, k kernel.Kernel, l labels) (statistic, error) {
	rows := s.pooled()
	shares := make([]statistic, countBands(len(rows)))
	err := s.eachTask(ctx, k, len(shares), func(t *tiler, task int) (err error) {
		band := len(shares) - 1 - task // The longest first, so that the cores finish together.
		shares[band], err = s.bandShare(t, rows, band, l)
		return err
	})
	if err != nil {
		return statistic{}, err
	}
	total := shares[0]
	for _, share := range shares[1:] {
		floats.Add(total.values, share.values)
		total.scale = max(total.scale, share.scale)
	}
	return total, nil
}

// bandShare is what the pairs of a band's rows with the rows before them add to the statistic.
func (s samples) bandShare(t *tiler, rows []int, band int, l labels) (share statistic, err error) {
	from, to := bandSpan(band, len(rows))
	// For each of the band's rows, the kernel's sum over all earlier rows, and over the marked ones.
	points, withAll, withMarked := s.points(rows[from:to]), make([]float64, to-from), t.zeros(l.count(), to-from)
	for earlier := range band + 1 {
		first, last := bandSpan(earlier, len(rows))
		tile, err := t.tile(s, rows[first:last], points)
		if err != nil {
			return share, err
		}
		if earlier == band {
			share.scale = floats.Norm(tile.Data, math.Inf(1))
			for i := range tile.Rows {
				clear(tile.Row(i)[:i+1])
			}
		}
		for i := range tile.Rows {
			simd.Add(withAll, withAll, tile.Row(i))
		}
		l.addSums(withMarked, tile, first)
	}
	total := simd.Sum(withAll)
	share.values = make([]float64, l.count())
	for i := range share.values {
		row := withMarked.Row(i)
		var both, laterMarked float64
		for start := 0; start < len(row); start += simd.MaskRows {
			masks, _ := l.of(from + start)
			for mask := masks[i]; mask != 0; mask &= mask - 1 {
				j := start + bits.TrailingZeros64(mask)
				both, laterMarked = both+row[j], laterMarked+withAll[j]
			}
		}
		between := simd.Sum(row) + laterMarked - 2*both
		share.values[i] = l.unbiased(2*both, 2*(total-both-between), between)
	}
	return share, nil
}
