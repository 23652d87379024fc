package sparse

import (
	"math"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/vec"
)

func (p *Pattern) dense(values []float64) linalg.Matrix {
	n := p.n - p.sparseColumns()
	return linalg.Matrix{Data: values[len(p.rows):], Rows: n, Cols: n, Stride: n}
}

// below gives a sparse column without its diagonal, and how many of those rows are of sparse columns.
func (p *Pattern) below(values []float64, j int) (rows []int32, entries []float64, sparse int) {
	return p.column(j)[1:], values[p.starts[j]+1 : p.starts[j+1]], p.borderStart(j) - p.starts[j] - 1
}

// Cholesky replaces a matrix by its factor, and reports whether it is positive definite.
func (p *Pattern) Cholesky(values []float64) bool {
	for j := range p.sparseColumns() {
		pivot := math.Sqrt(values[p.starts[j]])
		if values[p.starts[j]] = pivot; !(pivot > 0 && vec.Finite(pivot)) {
			return false
		}
		rows, l, sparse := p.below(values, j)
		for a := range l {
			l[a] /= pivot
		}
		for a, col := range rows[:sparse] {
			for b, place := a, p.starts[col]; b < len(rows); place++ { // That column has all these rows, and maybe more.
				if p.rows[place] == rows[b] {
					values[place] -= l[a] * l[b]
					b++
				}
			}
		}
	}
	p.subtractBorder(values)
	dense := p.dense(values)
	return dense.Rows == 0 || linalg.Cholesky(dense)
}

// LogDet is the log determinant of the matrix that has this factor.
func (p *Pattern) LogDet(factor []float64) (sum float64) {
	for j := range int32(p.n) {
		sum += 2 * math.Log(factor[p.Place(j, j)])
	}
	return sum
}

// Solve multiplies x by the inverse of the matrix that has this factor.
func (p *Pattern) Solve(factor, x []float64) {
	for j := range p.sparseColumns() {
		x[j] /= factor[p.starts[j]]
		for place := p.starts[j] + 1; place < p.starts[j+1]; place++ {
			x[p.rows[place]] -= factor[place] * x[j]
		}
	}
	if rest := x[p.sparseColumns():]; len(rest) > 0 {
		column := linalg.Matrix{Data: rest, Rows: len(rest), Cols: 1, Stride: 1}
		linalg.SolveLower(false, p.dense(factor), column)
		linalg.SolveLower(true, p.dense(factor), column)
	}
	for j := p.sparseColumns() - 1; j >= 0; j-- {
		for place := p.starts[j] + 1; place < p.starts[j+1]; place++ {
			x[j] -= factor[place] * x[p.rows[place]]
		}
		x[j] /= factor[p.starts[j]]
	}
}

// Invert finds from a factor the entries of the inverse that lie in the pattern (Takahashi's equations).
func (p *Pattern) Invert(inverse, factor []float64) {
	if dense, l := p.dense(inverse), p.dense(factor); dense.Rows > 0 {
		for i := range dense.Rows {
			copy(dense.Row(i), l.Row(i)[:i+1])
		}
		linalg.InvertCholesky(dense)
		linalg.MirrorLower(dense)
		p.multiplyBorder(inverse, factor)
	}
	for j := p.sparseColumns() - 1; j >= 0; j-- {
		rows, l, sparse := p.below(factor, j)
		product := inverse[p.starts[j]+1 : p.starts[j+1]] // Of the inverse so far and this column of the factor.
		clear(product[:sparse])
		for a, col := range rows[:sparse] {
			product[a] += inverse[p.starts[col]] * l[a]
			for b, place := a+1, p.starts[col]+1; b < len(rows); place++ {
				if p.rows[place] == rows[b] {
					product[a] += inverse[place] * l[b]
					product[b] += inverse[place] * l[a]
					b++
				}
			}
		}
		pivot, diagonal := factor[p.starts[j]], 1.0
		for a := range l {
			diagonal, product[a] = diagonal+l[a]*product[a], -product[a]/pivot
		}
		inverse[p.starts[j]] = diagonal / (pivot * pivot)
	}
}
