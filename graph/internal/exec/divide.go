package exec

import (
	"math/bits"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// How a sweep is cut up. Work is counted in elementwise operations, of about 0.05 ns each.
const (
	bandElements  = 8 << 10  // a band of the widest value, 64 KiB
	cachedBands   = 6        // so many of those stay in L2; a sweep that holds more has shorter ones
	streamedShare = 5        // a band of a product's stored input may be this many times bandElements
	shortestBand  = 64       // rows enough to keep a matrix product efficient
	tallestBand   = 2048     // more would leave mid-sized data with too few bands to share out
	largeOperand  = 64 << 10 // a matrix that leaves L2, so that each band must make more use of it
	largeBand     = 256      // rows enough for that
	localElements = 1 << 20  // bounds one worker's band buffers, 8 MiB
	triangleBand  = 32       // bands of a triangle divide this; its diagonal blocks are computed whole
	chunkWork     = 128 << 10
	mostChunks    = 64
	workPerSum    = 64      // a chunk's work for each element of its sums, which must be cleared and added
	sumsPart      = 2048    // of the sums, that one task adds up
	storeWork     = 2       // for each element that goes to memory
	sumsElements  = 2 << 20 // bounds all the chunks' sums, 16 MiB, unless two chunks need more
)

// divide sets the band height and the number of chunks, from the shapes alone.
func (b *sweepBuilder) divide(members []*value) {
	widest, operand, work, shortest := 1, 0, 0, 1
	for _, v := range members {
		work += b.rows * v.rowWork()
		for i, in := range v.in {
			if v.splits(i) && v.role == banded && !b.member[v.args[i]] {
				widest = max(widest, in.Cols/streamedShare)
			} else if v.splits(i) {
				widest = max(widest, in.Cols)
			}
		}
		if !v.reduces {
			widest = max(widest, v.shape.Cols)
		}
		if v.stored && !v.reduces {
			work += v.shape.Size() * storeWork
		}
		shortest = max(shortest, v.leastBand())
		if v.role == banded && v.node.Op == nil {
			operand = max(operand, v.in[0].Cols*v.shape.Cols)
		}
	}
	held := 0
	for _, cols := range b.locals {
		held += cols
	}
	widest = max(widest, held/cachedBands)
	b.band = min(max(bandElements/widest&^(simd.MaxLanes-1), shortest), tallestBand)
	if b.band > shortestBand { // whole tiles
		b.band -= b.band % shortestBand
	}
	if operand > largeOperand {
		b.band = max(b.band, largeBand)
	}
	if b.mirrored {
		b.band = triangleBand
	}
	for b.band > 4 && b.band*held > localElements {
		b.band /= 2
	}
	sums := max(b.partialSize, 1)
	repaid := max(work/(workPerSum*sums), min(work/(workPerSum/8*sums), 2)) // the second chunk gains more than any other
	chunks := min(work/chunkWork, repaid, max(sumsElements/sums, 2), mostChunks, b.bands())
	b.chunks = 1 << (bits.Len(uint(max(chunks, 1))) - 1) // a power of two shares out evenly
	if b.chunks > 1 && !b.mirrored {
		b.band = min(b.band, evenBand(b.rows, ceilDiv(b.bands(), b.chunks)*b.chunks))
	}
}

// evenBand is the height that cuts the rows into so many bands, in whole tiles if that leaves them nearly equal.
func evenBand(rows, bands int) int {
	height := ceilDiv(rows, bands)
	if height > 4*shortestBand {
		return ceilDiv(height, shortestBand) * shortestBand
	}
	return aligned(height)
}

// leastBand is the height below which v would be computed badly.
func (v *value) leastBand() int {
	switch n := v.node; {
	case n.Kind == ir.Map, n.Kind == ir.Sum, n.Kind == ir.Broadcast:
		return 1
	case n.Kind == ir.Pad, n.Op != nil && n.Op.Rearranges:
		return simd.MaxLanes
	}
	return shortestBand
}

// transcendental tells a function that costs several times any arithmetic.
func (v *value) transcendental() bool {
	fn := v.node.Fn
	return fn != nil && fn.Op == 0 && fn.Ternary == nil
}

// rowWork estimates what one row of v costs.
func (v *value) rowWork() int {
	const costly = 4
	switch n := v.node; n.Kind {
	case ir.Product, ir.Cross:
		return v.in[0].Cols * (1 + v.shape.Cols/4)
	case ir.SquaredDistance, ir.AbsoluteDistance, ir.SquaredDifferenceSum, ir.DifferenceSum:
		return v.width() * (1 + v.in[1].Cols)
	case ir.Map:
		if n.Fn.Op == 0 || n.Fn.Rule != nil {
			return v.width() * costly
		}
	case ir.Apply:
		return max(v.in[0].Cols, v.shape.Cols) * costly
	}
	return v.width()
}
