package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/simd"
)

// PivotedCholesky approximates a symmetric matrix by uᵀ·u, one row of u at a time. Each pivot is the largest diagonal
// entry that is left. It stops after count of them, or once that entry is a negligible share of the first.
func PivotedCholesky(a Matrix, count int, negligible float64) (u Matrix, pivots []int) {
	n, largest := a.Rows, 0.0
	count = min(count, n)
	remaining, column := make([]float64, n), make([]float64, count)
	for i := range n {
		remaining[i] = a.Row(i)[i]
		largest = max(largest, remaining[i])
	}
	u = Matrix{Rows: count, Cols: n, Stride: n, Data: make([]float64, count*n)}
	for k := range count {
		p := floats.MaxIdx(remaining)
		if !(remaining[p] > negligible*largest) {
			break
		}
		for j := range k {
			column[j] = u.Row(j)[p]
		}
		row, root := u.Row(k), math.Sqrt(remaining[p])
		copy(row, a.Row(p))
		simd.VecMat(row, -1, column[:k], u.Slice(0, k, 0, n))
		simd.Div(row, row, []float64{root})
		for j, v := range row {
			remaining[j] -= v * v
		}
		row[p], remaining[p], pivots = root, 0, append(pivots, p)
	}
	return u.Slice(0, len(pivots), 0, n), pivots
}
