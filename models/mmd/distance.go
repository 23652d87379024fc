package mmd

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// medianRows is the most pooled rows whose every distance goes into a median.
const medianRows = 2000

// distances are the non-zero distances between the pairs of some points, in any order.
type distances []float64

func euclidean(dst []float64, a, bT simd.Matrix) {
	simd.SquaredDistances(dst, a, bT, nil)
	simd.Sqrt(dst, dst)
}

// newDistances visits one triangle of the pairs. The metric takes some points as rows, and others as columns.
func newDistances(points graph.Array, metric func(dst []float64, a, bT simd.Matrix)) distances {
	const side = 64 // Of a tile, whose points stay in the cache even if they have a thousand columns.
	rows := asMatrix(points)
	columns, d := newMatrix(rows.Cols, rows.Rows), make(distances, rows.Rows*(rows.Rows-1)/2)
	simd.Transpose(columns, rows)
	tile := make([]float64, side*side)
	for top := 0; top < rows.Rows; top += side {
		for left := 0; left <= top; left += side {
			a, bT := rows.Slice(top, min(top+side, rows.Rows), 0, rows.Cols), columns.Slice(0, rows.Cols, left, min(left+side, rows.Rows))
			metric(tile[:a.Rows*bT.Cols], a, bT)
			for i := top; i < top+a.Rows; i++ {
				copy(d[i*(i-1)/2:][left:i], tile[(i-top)*bT.Cols:][:bT.Cols])
			}
		}
	}
	return slices.DeleteFunc(d, func(distance float64) bool { return !(distance > 0) })
}

// quantile is 1 when there are no distances.
func (d distances) quantile(p float64) float64 {
	if len(d) == 0 {
		return 1
	}
	return vec.Quantile(d, p)
}

// median is the median heuristic, over at most count pooled rows.
func (s samples) median(count int) float64 {
	return newDistances(s.points(s.draw(count)), euclidean).quantile(0.5)
}
