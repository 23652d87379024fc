package linalg

import "github.com/gradfit/gradfit/internal/simd"

// InvertCholesky replaces the factor l by the lower triangle of (l·lᵀ)⁻¹. The
// strict upper triangle is scratch.
//
// The inverse is xᵀ·x, where x solves x·l = 1. Solving l·x = 1 instead would
// leave the inverse of an ill-conditioned matrix with a far larger residual.
func InvertCholesky(l Matrix) {
	n, size := l.Rows, blockSize(l.Rows)
	if size == n {
		invertBlock(l)
		squareBlock(l)
		return
	}
	work := getBuffer()
	defer buffers.Put(work)
	for k0 := (n - 1) / size * size; k0 >= 0; k0 -= size {
		invertStep(l, k0, min(k0+size, n), work)
	}
	for k0 := 0; k0 < n; k0 += size {
		squareStep(l, k0, min(k0+size, n), work)
	}
}

// invertStep finishes columns k0 to k1 of x, and takes their share from the columns to their left.
func invertStep(l Matrix, k0, k1 int, work *buffer) {
	n, x := l.Rows, work.matrix(k1-k0, k1-k0)
	diagonal, left, below := l.Slice(k0, k1, k0, k1), l.Slice(k0, k1, 0, k0), l.Slice(k1, n, k0, k1)
	copyLower(x, diagonal)
	solveBlock(blockSolve{l: operand{x, true}, bT: below})
	Gemm(false, false, -1, below, left, 1, l.Slice(k1, n, 0, k0))
	invertBlock(x)
	own := product{alpha: -1, a: operand{Matrix: x}, b: operand{Matrix: left}, c: left, lowerA: true}
	own.run()
	copyMatrix(diagonal, x)
}

// squareStep adds the share of rows k0 to k1 of x to the inverse, and overwrites them.
func squareStep(l Matrix, k0, k1 int, work *buffer) {
	x := work.matrix(k1-k0, k1-k0)
	diagonal, left, above := l.Slice(k0, k1, k0, k1), l.Slice(k0, k1, 0, k0), l.Slice(0, k0, k0, k1)
	copyMatrix(x, diagonal)
	Transpose(above, left)
	earlier := product{alpha: 1, a: operand{Matrix: above}, b: operand{Matrix: left}, c: l.Slice(0, k0, 0, k0), add: true, lowerC: true}
	earlier.run()
	own := product{alpha: 1, a: operand{x, true}, b: operand{Matrix: left}, c: left, upperA: true}
	own.run()
	squareBlock(x)
	copyLower(diagonal, x)
}

// invertBlock inverts a lower triangle on one core, and clears the rest of the tiles
// on its diagonal. It builds the transpose first, because the kernels run along rows.
func invertBlock(l Matrix) {
	n, lanes, strip := l.Rows, simd.Lanes(), simd.StripWidth()
	work := getBuffer()
	defer buffers.Put(work)
	y := work.matrix(n, n)
	for i0 := roundUp(n, lanes) - lanes; i0 >= 0; i0 -= lanes {
		i1 := min(i0+lanes, n)
		for i := i0; i < i1; i++ {
			clear(y.Row(i)[max(0, i0+lanes-strip):i1])
			y.Row(i)[i] = 1
		}
		rows := y.Slice(i0, i1, i0, n)
		update := product{alpha: -1, a: operand{l.Slice(i1, n, i0, i1), true}, b: operand{Matrix: y.Slice(i1, n, i1, n)}, c: y.Slice(i0, i1, i1, n), upperB: true}
		update.runInCache()
		simd.Substitute(true, l.Slice(i0, i1, i0, i1), rows)
		simd.Transpose(l.Slice(i0, n, i0, i1), rows)
	}
}

// squareBlock replaces the x that invertBlock left by the lower triangle of xᵀ·x.
func squareBlock(x Matrix) {
	p := product{alpha: 1, a: operand{x, true}, b: operand{Matrix: x}, c: x, upperA: true, lowerC: true}
	p.runInCache()
}
