// Package qr solves least-squares problems in a few columns, some of which may depend on others.
package qr

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// Dependent is the share of its length that a column keeps, after the earlier
// ones are taken out, if only rounding tells it from them.
const Dependent = 1e-13

// rounding is the least such share that Factor keeps: some fifty units of rounding. A
// quadratic over twenty minutes of Unix seconds has only five times as much.
const rounding = 1e-14

// Columns is a matrix stored by columns.
type Columns [][]float64

// Resize makes r a matrix of zeros, reusing its memory if the size is the same.
func (r *Columns) Resize(rows, cols int) {
	if len(*r) == cols && (cols == 0 || len((*r)[0]) == rows) {
		for _, column := range *r {
			clear(column)
		}
		return
	}
	data := make([]float64, rows*cols)
	*r = make(Columns, cols)
	for j := range *r {
		(*r)[j] = data[j*rows : (j+1)*rows]
	}
}

// Factor makes r the triangle of a = QR, and destroys a. A column that depends
// on earlier ones gets a row of zeros. This is modified Gram-Schmidt, which is
// stable for least squares when the right-hand side is the last column (Björck 1967),
// and on a few columns is ten times quicker than LAPACK's general routine.
func (r *Columns) Factor(a Columns) {
	r.Resize(len(a), len(a))
	for j, column := range a {
		if size := extremeSize(column); size != 1 {
			floats.Scale(1/size, column)
			defer floats.Scale(size, (*r)[j])
		}
	}
	var factor [1]float64
	for j, column := range a {
		above := (*r)[j][:j]
		square := simd.Dot(column, column)
		if square <= rounding*rounding*floats.Dot(above, above) {
			continue
		}
		length := math.Sqrt(square)
		(*r)[j][j] = length
		for k := j + 1; k < len(a); k++ {
			product := simd.Dot(column, a[k])
			(*r)[k][j] = product / length
			factor[0] = -product / square
			simd.MulAdd(a[k], column, factor[:], a[k])
		}
	}
}

// extremeSize is the length of a column whose products would overflow or underflow, and otherwise 1.
func extremeSize(column []float64) float64 {
	const safe = 1e140
	if square := simd.Dot(column, column); square < safe && square > 1/safe {
		return 1
	}
	if size := floats.Norm(column, 2); vec.Finite(size) && vec.Finite(1/size) {
		return size
	}
	return 1
}

// FactorGram gives the same triangle from aᵀa, with half as many digits. Unlike
// a plain Cholesky factorisation it goes on past a dependent column.
func (r *Columns) FactorGram(gram graph.Array) {
	n := gram.Shape.Rows()
	r.Resize(n, n)
	for j, column := range *r {
		for i, earlier := range (*r)[:j] {
			if earlier[i] != 0 {
				column[i] = (gram.At(j, i) - floats.Dot(earlier[:i], column[:i])) / earlier[i]
			}
		}
		if square := gram.At(j, j) - floats.Dot(column[:j], column[:j]); !(square <= Dependent*gram.At(j, j)) {
			column[j] = math.Sqrt(square)
		}
	}
}

// Independence is the least share of its length that any of the first n columns
// has to itself, after the earlier ones.
func (r Columns) Independence(n int) float64 {
	least := 1.0
	for j, column := range r[:n] {
		least = min(least, column[j]/max(floats.Norm(column, 2), math.SmallestNonzeroFloat64))
	}
	return least
}

// Solve sets x to the combination of the other columns that comes nearest to the last.
func (r Columns) Solve(x []float64) {
	copy(x, r[len(x)])
	for j := len(x) - 1; j >= 0; j-- {
		if r[j][j] != 0 {
			x[j] /= r[j][j]
		}
		floats.AddScaled(x[:j], -x[j], r[j][:j])
	}
}

// SolveTransposed overwrites x with R⁻ᵀx, for the first len(x) columns.
func (r Columns) SolveTransposed(x []float64) {
	for j, column := range r[:len(x)] {
		if x[j] -= floats.Dot(column[:j], x[:j]); column[j] != 0 {
			x[j] /= column[j]
		}
	}
}
