package linalg

import "github.com/gradfit/gradfit/internal/simd"

// streamRows is how many rows of a transposed matrix are read side by side:
// few enough for the hardware to prefetch them all.
const streamRows = 32

// A vectorProduct adds alpha·a·x to y.
type vectorProduct struct {
	alpha  float64
	a      operand
	x, y   []float64
	length int // Of the piece of y that is one task.
}

var vectorProducts = loop[vectorProduct]{task: (*vectorProduct).piece}

// runAsVector computes p if it is a matrix times a contiguous vector, for which tiles would waste most lanes.
func (p *product) runAsVector() bool {
	if p.c.Rows > 1 && p.c.Cols > 1 || p.triangularA() {
		return false
	}
	v := vectorProduct{alpha: p.alpha}
	_, aStep := p.a.steps()
	bStep, _ := p.b.steps()
	switch {
	case p.c.Cols == 1 && bStep == 1 && (p.c.Stride == 1 || p.c.Rows == 1):
		v.a, v.x, v.y = p.a, p.b.Data[:p.depth()], p.c.Data[:p.c.Rows]
	case p.c.Rows == 1 && aStep == 1:
		v.a, v.x, v.y = operand{p.b.Matrix, !p.b.trans}, p.a.Data[:p.depth()], p.c.Data[:p.c.Cols]
	default:
		return false
	}
	if !p.add {
		clear(v.y)
	}
	v.length = len(v.y)
	if workers := workersFor(len(v.x) * len(v.y) * memoryCost); workers > 1 {
		// Whole multiples of the kernels' widest step keep each sum's order.
		v.length = roundUp(ceilDiv(len(v.y), workers), 4*simd.MaxLanes)
		vectorProducts.run(workers, ceilDiv(len(v.y), v.length), v)
	} else {
		v.piece(0)
	}
	return true
}

func (v *vectorProduct) piece(task int) {
	from, to := task*v.length, min((task+1)*v.length, len(v.y))
	a, y := v.a.slice(from, to, 0, len(v.x)), v.y[from:to]
	switch {
	case a.Stride == 1 && a.Cols == 1 && a.trans:
		y[0] += v.alpha * simd.Dot(a.Data[:len(v.x)], v.x)
	case a.Stride == 1 && a.Cols == 1:
		simd.MulAdd(y, a.Data[:len(y)], []float64{v.alpha * v.x[0]}, y)
	case a.trans:
		const cached = 2048 // Numbers that stay in the level 1 cache between the kernel's passes.
		step := max(streamRows, cached/a.Stride)
		for i := 0; i < a.Rows; i += step {
			simd.VecMat(y, v.alpha, v.x[i:], a.Slice(i, min(i+step, a.Rows), 0, a.Cols))
		}
	default:
		simd.MatVec(y, v.alpha, a.Matrix, v.x)
	}
}
