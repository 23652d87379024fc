package linalg

import "github.com/gradfit/gradfit/internal/simd"

// blockSize returns the side of the diagonal blocks of an n×n triangle. One core
// works on each while the others wait, and the rest is products of that depth.
func blockSize(n int) int {
	strip := simd.StripWidth()
	limit := min(max(n/8/strip*strip, 96), maxStrips*strip)
	if n <= maxStrips*strip {
		return n
	}
	return evenSize(n, limit, simd.Lanes())
}

// SolveLower sets b to l⁻¹b, or to l⁻ᵀb if trans. It reads only l's lower triangle.
func SolveLower(trans bool, l, b Matrix) {
	solveByBlocks(operand{l, trans}, operand{Matrix: b}, blockSize(l.Rows))
}

// SolveRows is [SolveLower] for right-hand sides that are the rows of b.
func SolveRows(trans bool, l, b Matrix) {
	solveByBlocks(operand{l, trans}, operand{b, true}, blockSize(l.Rows))
}

func solveByBlocks(l, b operand, size int) {
	n, cols := b.dims()
	if l.Rows != n || l.Cols != n {
		panic("linalg: the shapes of a triangular system do not match")
	}
	for done := 0; done < n && cols > 0; done += size {
		k0, k1 := done, min(done+size, n)
		r0, r1 := k1, n // The rows that remain.
		if l.trans {
			k0, k1, r0, r1 = n-k1, n-k0, 0, n-k1
		}
		x := b.slice(k0, k1, 0, cols)
		block := blockSolve{l: l.slice(k0, k1, k0, k1), b: x.Matrix}
		update := product{alpha: -1, a: l.slice(r0, r1, k0, k1), b: x, c: b.slice(r0, r1, 0, cols).Matrix, add: true}
		if b.trans {
			block.b, block.bT = Matrix{}, x.Matrix
			update.a, update.b = operand{Matrix: x.Matrix}, operand{update.a.Matrix, !l.trans}
		}
		solveBlock(block)
		update.run()
	}
}

// A blockSolve is a system with a diagonal block, whose right-hand sides are the
// columns of b or, if b is not given, the rows of bT. Both get the solution, if given.
type blockSolve struct {
	l     operand
	b, bT Matrix
	cols  int
	width int // Of the right-hand sides that are one task.
}

var blockSolves = loop[blockSolve]{task: (*blockSolve).strip}

// A system up to this size is solved so many strips at a time, and where it lies if it can be. Its few rows stay in the level 1 cache.
const smallSystem, smallStrips = 16, 8

func solveBlock(s blockSolve) {
	s.cols, s.width = max(s.b.Cols, s.bT.Rows), simd.StripWidth()
	if s.l.Rows <= smallSystem {
		s.width *= smallStrips
	}
	blockSolves.run(workersFor(s.l.Rows*max(s.l.Rows/2, memoryCost)*s.cols), ceilDiv(s.cols, s.width), s)
}

// strip solves for one task's right-hand sides, in a copy that fits the level 1 cache.
func (s *blockSolve) strip(task int) {
	n, width := s.l.Rows, s.width
	from, to := task*width, min((task+1)*width, s.cols)
	if n <= smallSystem && s.bT.Data == nil {
		substitute(s.l, s.b.Slice(0, n, from, to))
		return
	}
	work := getBuffer()
	defer buffers.Put(work)
	x := Matrix{Rows: n, Cols: to - from, Stride: width, Data: work[:]}
	if s.b.Data == nil {
		simd.Transpose(x, s.bT.Slice(from, to, 0, n))
	} else {
		simd.Pack(x.Data, s.b.Slice(0, n, from, to))
	}
	substitute(s.l, x)
	if s.b.Data != nil {
		copyMatrix(s.b.Slice(0, n, from, to), x)
	}
	if s.bT.Data != nil {
		simd.Transpose(s.bT.Slice(from, to, 0, n), x)
	}
}

// substitute overwrites x with l⁻¹x, one tile's rows at a time.
func substitute(l operand, x Matrix) {
	n, lanes := l.Rows, simd.Lanes()
	for done := 0; done < n; done += lanes {
		i0, i1 := done, min(done+lanes, n)
		k0, k1 := 0, i0 // The rows that are solved.
		if l.trans {
			i0, i1, k0, k1 = n-i1, n-i0, n-i0, n
		}
		rows := x.Slice(i0, i1, 0, x.Cols)
		update := product{alpha: -1, a: l.slice(i0, i1, k0, k1), b: operand{Matrix: x.Slice(k0, k1, 0, x.Cols)}, c: rows, add: true}
		update.runInCache()
		simd.Substitute(l.trans, l.Slice(i0, i1, i0, i1), rows)
	}
}

func copyMatrix(dst, src Matrix) {
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}
