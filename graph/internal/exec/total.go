package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
)

// ones turns a tile's row and column sums into products.
var ones = slices.Repeat([]float64{1}, largestTile)

// longRow is the length from which a tile has too few rows to sum side by side.
const longRow = 192

// total returns the instruction that adds a tile into v.
func (l *loopBuilder) total(v *value) instruction {
	slot := l.slot(v.args[0])
	in := instruction{operands: []int{slot}}
	switch {
	case v.node.Kind == ir.SquaredDifferenceSum:
		in.compute = l.squaredDifferenceSum(v, slot)
	case v.node.Kind == ir.DifferenceSum:
		in.compute = l.differenceSum(v, slot)
	case v.node.Axis != ir.All:
		in.compute = l.margin(v, slot)
	default:
		in.step, l.totals = simd.AccStep{Op: simd.AccSum, Sum: len(l.totals)}, append(l.totals, l.overall(v))
	}
	return in
}

// overall returns where a tile adds its share of v. Mirrored tiles add apart, to be counted twice.
func (l *loopBuilder) overall(v *value) func(*worker) []float64 {
	size := v.shape.Size()
	offset := l.reserve(2*size, func(sums []float64) {
		for i := range v.data {
			v.data[i] = sums[i] + 2*sums[size+i]
		}
	})
	return func(w *worker) []float64 {
		if w.mirrored {
			return w.partial[offset+size:][:size]
		}
		return w.partial[offset:][:size]
	}
}

func (l *loopBuilder) squaredDifferenceSum(v *value, g int) compute {
	l.coordinates = max(l.coordinates, v.in[1].Cols)
	sums, a, b := l.overall(v), l.find(v.args[1], false), l.find(v.args[2], false)
	return func(w *worker, _ []float64) {
		simd.SumSquaredDifferences(sums(w), w.slots[g], w.down(a), w.across(b.matrix()))
	}
}

// margins returns where a tile adds into v, which has a row for each of the loop's rows or columns.
// A band owns its rows. Columns are shared, so they go through the chunk's sums, transposed; and
// there, times sign, go the mirrored tiles of a sum by rows. A part that is not wanted has no data.
func (l *loopBuilder) margins(v *value, sign float64) func(*worker) (rows, cols ir.Matrix) {
	byRow, transposed := v.node.Axis == ir.Row, ir.ShapeOf(v.shape.Cols, v.shape.Rows)
	var own place
	var offset int
	if byRow {
		own = l.home(v)
		l.stages = append(l.stages, func(w *worker) { clear(w.band(own).Data) })
	}
	if v.reduces {
		offset = l.reserve(v.shape.Size(), func(sums []float64) {
			if !byRow {
				linalg.Transpose(v.matrix(), transposed.View(sums))
				return
			}
			for i := range v.shape.Rows {
				for c := range v.shape.Cols {
					v.data[i*v.shape.Cols+c] += sign * sums[c*v.shape.Rows+i]
				}
			}
		})
	}
	return func(w *worker) (rows, cols ir.Matrix) {
		if byRow {
			rows = w.down(own)
		}
		if !byRow || w.mirrored {
			cols = w.across(transposed.View(w.partial[offset:]))
		}
		return rows, cols
	}
}

func (l *loopBuilder) margin(v *value, x int) compute {
	margins := l.margins(v, float64(v.node.Args[0].Parity))
	return func(w *worker, _ []float64) {
		rows, cols := margins(w)
		if tile := w.view(w.slots[x]); rows.Data != nil && w.cols < longRow {
			simd.MatVec(rows.Data, 1, tile, ones)
		} else {
			for r := range rows.Data {
				rows.Data[r] += simd.Sum(tile.Row(r))
			}
		}
		if cols.Data != nil {
			simd.VecMat(cols.Data, 1, ones, w.view(w.slots[x]))
		}
	}
}

func (l *loopBuilder) differenceSum(v *value, g int) compute {
	l.coordinates = max(l.coordinates, v.in[1].Cols)
	margins, a, b := l.margins(v, 1), l.find(v.args[1], false), l.find(v.args[2], false)
	return func(w *worker, _ []float64) {
		rows, cols := margins(w)
		simd.SumDifferences(rows, cols, w.slots[g], w.down(a), w.across(b.matrix()))
	}
}
