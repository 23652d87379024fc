// Package linalg has dense matrix products, Cholesky factors and triangular solves.
package linalg

import (
	"gonum.org/v1/gonum/blas"
	blasgonum "gonum.org/v1/gonum/blas/gonum"
	lapackgonum "gonum.org/v1/gonum/lapack/gonum"

	"github.com/gradfit/gradfit/internal/simd"
)

// Matrix is a row-major view.
type Matrix = simd.Matrix

var (
	level3 blasgonum.Implementation
	lapack lapackgonum.Implementation
)

func transpose(trans bool) blas.Transpose {
	if trans {
		return blas.Trans
	}
	return blas.NoTrans
}

func stride(m Matrix) int { return max(m.Stride, m.Cols, 1) }

func inner(trans bool, a Matrix) int {
	if trans {
		return a.Rows
	}
	return a.Cols
}

// Gemm sets c to alpha·a·b + beta·c, with a and b transposed as asked. A beta of 0 ignores c's content.
func Gemm(transA, transB bool, alpha float64, a, b Matrix, beta float64, c Matrix) {
	if inner(transA, a) == 0 {
		for i := range c.Rows {
			simd.Chain(c.Row(i), c.Row(i), []float64{beta})
		}
		return
	}
	level3.Dgemm(transpose(transA), transpose(transB), c.Rows, c.Cols, inner(transA, a), alpha, a.Data, stride(a), b.Data, stride(b), beta, c.Data, stride(c))
}

// Syrk sets c's lower triangle to that of alpha·a·aᵀ + beta·c, or with aᵀ·a if trans.
func Syrk(trans bool, alpha float64, a Matrix, beta float64, c Matrix) {
	if beta == 0 {
		for i := range c.Rows {
			clear(c.Row(i)[:i+1])
		}
	}
	level3.Dsyrk(blas.Lower, transpose(trans), c.Rows, inner(trans, a), alpha, a.Data, stride(a), beta, c.Data, stride(c))
}

// Cholesky replaces a's lower triangle by its factor, and reports whether a is positive definite.
func Cholesky(a Matrix) bool { return lapack.Dpotrf(blas.Lower, a.Rows, a.Data, stride(a)) }

// SolveLower sets b to l⁻¹b, or to l⁻ᵀb if trans.
func SolveLower(trans bool, l, b Matrix) {
	level3.Dtrsm(blas.Left, blas.Lower, transpose(trans), blas.NonUnit, b.Rows, b.Cols, 1, l.Data, stride(l), b.Data, stride(b))
}

// InvertCholesky replaces a factor by the lower triangle of the factored matrix's inverse.
func InvertCholesky(l Matrix) { lapack.Dpotri(blas.Lower, l.Rows, l.Data, stride(l)) }

// Transpose sets dst to srcᵀ.
func Transpose(dst, src Matrix) {
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}

// MirrorLower copies a's lower triangle onto its upper one.
func MirrorLower(a Matrix) {
	for i := range a.Rows {
		for j, v := range a.Row(i)[:i] {
			a.Data[j*a.Stride+i] = v
		}
	}
}
