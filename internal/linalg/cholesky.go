package linalg

import (
	"math"

	"github.com/gradfit/gradfit/internal/simd"
)

// Cholesky replaces a's lower triangle by the factor l with a = l·lᵀ, and reports
// whether a is finite and positive definite. The strict upper triangle is scratch.
func Cholesky(a Matrix) bool {
	n, size := a.Rows, blockSize(a.Rows)
	if size == n {
		return factorBlock(a)
	}
	work := getBuffer()
	defer buffers.Put(work)
	for k0 := 0; k0 < n; k0 += size {
		k1 := min(k0+size, n)
		diagonal, l := a.Slice(k0, k1, k0, k1), work.matrix(k1-k0, k1-k0)
		copyLower(l, diagonal)
		if !factorBlock(l) {
			return false
		}
		copyLower(diagonal, l)
		below := a.Slice(k1, n, k0, k1)
		solveBlock(blockSolve{l: operand{Matrix: l}, bT: below})
		Syrk(false, -1, below, 1, a.Slice(k1, n, k1, n))
	}
	return true
}

// factorBlock is Cholesky on one core. It builds lᵀ in the upper triangle, a
// tile's rows at a time, because the kernels run along rows.
func factorBlock(a Matrix) bool {
	n, lanes := a.Rows, simd.Lanes()
	for i0 := 0; i0 < n; i0 += lanes {
		i1 := min(i0+lanes, n)
		diagonal, right, below := a.Slice(i0, i1, i0, i1), a.Slice(i0, i1, i1, n), a.Slice(i1, n, i0, i1)
		simd.Transpose(right, below)
		update := product{alpha: -1, a: operand{Matrix: a.Slice(i0, i1, 0, i0)}, b: operand{Matrix: a.Slice(0, i0, i0, n)}, c: a.Slice(i0, i1, i0, n), add: true}
		update.runInCache()
		if !factorTile(diagonal) {
			return false
		}
		simd.Substitute(false, diagonal, right)
		simd.Transpose(below, right)
	}
	return true
}

func factorTile(a Matrix) bool {
	for j := range a.Rows {
		pivot := a.Data[j*a.Stride+j]
		if !(pivot > 0 && pivot <= math.MaxFloat64) {
			return false
		}
		root := math.Sqrt(pivot)
		a.Data[j*a.Stride+j] = root
		var column [simd.MaxLanes]float64
		for i := j + 1; i < a.Rows; i++ {
			row := a.Data[i*a.Stride:][:i+1]
			row[j] /= root
			column[i] = row[j]
			for k := j + 1; k < len(row); k++ {
				row[k] -= column[i] * column[k]
			}
		}
	}
	return true
}

func copyLower(dst, src Matrix) {
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i)[:i+1])
	}
}
