package exec

import (
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

type compute = func(w *worker, dst []float64)

// view lays the tile's shape over data.
func (t *tile) view(data []float64) ir.Matrix {
	return ir.Matrix{Rows: t.rows, Cols: t.cols, Stride: t.cols, Data: data}
}

// down gives the rows of p that belong to the tile's rows.
func (w *worker) down(p place) ir.Matrix {
	cols := p.shape.Cols
	return ir.Matrix{Rows: w.rows, Cols: cols, Stride: cols, Data: w.from(p)[w.row*cols:][:w.rows*cols]}
}

// across gives the columns of m that belong to the tile's columns.
func (t *tile) across(m ir.Matrix) ir.Matrix { return m.Slice(0, m.Rows, t.col, t.col+t.cols) }

// tiled returns the instruction for a tile of v.
func (l *loopBuilder) tiled(v *value) instruction {
	if v.node.Kind == ir.Map {
		return l.elementwise(v)
	}
	in := make([]place, len(v.args))
	for i, arg := range v.args {
		in[i] = l.find(arg, false)
	}
	switch v.node.Kind {
	case ir.Broadcast:
		return instruction{compute: broadcast(in[0], v.node.Axis)}
	case ir.Pad:
		return instruction{compute: l.padded(v, in[0])}
	case ir.Apply:
		if v.isLongStack() {
			return instruction{compute: l.stacked(v)}
		}
		return instruction{compute: addCarries(v.args[0])}
	case ir.Diag:
		return instruction{compute: diagonal(in[0])}
	}
	l.coordinates = max(l.coordinates, v.in[0].Cols)
	return instruction{compute: pairwise(v.node.Kind, in)}
}

func (l *loopBuilder) elementwise(v *value) instruction {
	in := instruction{fn: v.node.Fn, operands: make([]int, len(v.args))}
	for i := range in.operands {
		in.operands[i] = l.operand(v, i)
	}
	if first := v.node.Args[0]; in.fn == ir.Chain && first.Kind == ir.Const && vec.Finite(first.Value) {
		in.fn = ir.Mul // it needs no guard
	}
	if in.step = (simd.AccStep{Op: in.fn.Op, Tile: in.operands[len(v.args)-1]}); !in.fused() {
		in.compute = call(in.fn, in.operands)
	}
	return in
}

func call(fn *ir.Function, operands []int) compute {
	a, b, c := operands[0], operands[len(operands)/2], operands[len(operands)-1]
	switch {
	case fn.Unary != nil:
		return func(w *worker, dst []float64) { fn.Unary(dst, w.slots[a]) }
	case fn.Binary != nil:
		return func(w *worker, dst []float64) { fn.Binary(dst, w.slots[a], w.slots[b]) }
	}
	return func(w *worker, dst []float64) { fn.Ternary(dst, w.slots[a], w.slots[b], w.slots[c]) }
}

func broadcast(x place, axis ir.Axis) compute {
	switch axis {
	case ir.Row:
		return func(w *worker, dst []float64) { simd.RepeatEach(dst, w.down(x).Data, w.cols) }
	case ir.Col:
		return func(w *worker, dst []float64) {
			for filled := copy(dst, x.data[w.col:][:w.cols]); filled < len(dst); {
				filled += copy(dst[filled:], dst[:filled])
			}
		}
	}
	return func(_ *worker, dst []float64) { simd.Fill(dst, x.data[0]) }
}

// padded makes a tile of x moved down by some rows. A tile of whole rows is one stretch of x,
// and is read where it lies unless it has to be kept.
func (l *loopBuilder) padded(v *value, x place) compute {
	slot, shift, inPlace := len(l.slotOf), v.sizes[0], !l.isRoot[v]
	return func(w *worker, dst []float64) {
		data, top := x.data, w.top
		if x.window != nil {
			data, top = w.windows[x.window.index], x.window.lag
		}
		at, length := (top+w.row-shift)*x.shape.Cols+w.col, w.cols
		if w.cols == x.shape.Cols {
			length = len(dst)
		}
		if inPlace && length == len(dst) && at >= 0 && at+length <= len(data) {
			w.slots[slot] = data[at:][:length]
			return
		}
		for ; len(dst) > 0; at, dst = at+x.shape.Cols, dst[length:] {
			from := min(max(-at, 0), length)
			copied := copy(dst[from:length], data[min(max(at, 0), len(data)):])
			clear(dst[:from])
			clear(dst[from+copied : length])
		}
	}
}

func diagonal(x place) compute {
	return func(w *worker, dst []float64) {
		clear(dst)
		for r, value := range w.down(x).Data {
			if c := w.top + w.row + r - w.col; c >= 0 && c < w.cols {
				dst[r*w.cols+c] = value
			}
		}
	}
}

// pairwise makes a tile from the rows of in[0] and the columns of in[1].
func pairwise(kind ir.Kind, in []place) compute {
	return func(w *worker, dst []float64) {
		a, b := w.down(in[0]), w.across(in[1].matrix())
		switch {
		case kind == ir.Product:
			linalg.Gemm(false, false, 1, a, b, 0, w.view(dst))
		case kind == ir.AbsoluteDistance:
			simd.AbsoluteDistances(dst, a, b)
		case len(in) == 2:
			simd.SquaredDistances(dst, a, b, nil)
		default:
			simd.SquaredDistances(dst, a, b, in[2].data)
		}
	}
}
