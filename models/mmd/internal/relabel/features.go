package relabel

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
)

// Features are a matrix with a column for each unit, whose rows each sum to zero. The dot
// product of two columns is a kernel between those units.

// squaredNorms is each unit's kernel with itself, which the unbiased estimate leaves out.
func squaredNorms(features simd.Matrix) []float64 {
	own := make([]float64, features.Cols)
	for i := range features.Rows {
		simd.MulAdd(own, features.Row(i), features.Row(i), own)
	}
	return own
}

// eachSum visits, for each vector over the units, its sum over the marked units of every relabelling. It takes a strip of
// the vectors at a time, so that their sums stay in the cache. A strip is whole SIMD vectors, as partial ones are many times slower.
func (l Labels) eachSum(vectors [][]float64, visit func(vector int, sums []float64)) {
	const stripWidth = 32
	buffer, units := stripBuffers.Get().(*[]float64), len(vectors[0])
	defer stripBuffers.Put(buffer)
	for from := 0; from < len(vectors); from += stripWidth {
		strip := vectors[from:min(from+stripWidth, len(vectors))]
		width := (len(strip) + simd.MaxLanes - 1) / simd.MaxLanes * simd.MaxLanes
		*buffer = append((*buffer)[:0], make([]float64, width*(units+2*l.Count()))...)
		all := simd.Matrix{Rows: units + l.Count(), Cols: width, Stride: width, Data: *buffer}
		byUnit, sums := all.Slice(0, units, 0, width), all.Slice(units, all.Rows, 0, width)
		byVector := simd.Matrix{Rows: width, Cols: l.Count(), Stride: l.Count(), Data: (*buffer)[all.Rows*width:]}
		for j, vector := range strip {
			for unit, v := range vector {
				byUnit.Data[unit*width+j] = v
			}
		}
		l.AddSums(sums, byUnit, 0)
		simd.Transpose(byVector, sums)
		for j := range strip {
			visit(from+j, byVector.Row(j))
		}
	}
}

var stripBuffers = sync.Pool{New: func() any { return new([]float64) }}

// Linear gives the unbiased MMD² of every relabelling under the dot product of each set of features.
func (l Labels) Linear(sets ...simd.Matrix) []Statistic {
	var vectors [][]float64
	var setOf []int
	for i, features := range sets {
		for row := range features.Rows {
			vectors, setOf = append(vectors, features.Row(row)), append(setOf, i)
		}
	}
	for _, features := range sets {
		vectors = append(vectors, squaredNorms(features))
	}
	squares, all := newMatrix(len(sets), l.Count()), make([]Statistic, len(sets))
	l.eachSum(vectors, func(vector int, sums []float64) {
		if vector < len(setOf) {
			simd.MulAdd(squares.Row(setOf[vector]), sums, sums, squares.Row(setOf[vector]))
			return
		}
		i := vector - len(setOf)
		all[i] = l.fromSquares(squares.Row(i), vectors[vector], sums)
	})
	if l.blocks {
		withNext := make([][]float64, len(sets))
		for i, features := range sets {
			withNext[i] = make([]float64, features.Cols-1)
			for row := range features.Rows {
				simd.MulAdd(withNext[i], features.Row(row)[:features.Cols-1], features.Row(row)[1:], withNext[i])
			}
		}
		l.discountNeighbours(all, vectors[len(setOf):], withNext)
	}
	return all
}

// fromSquares gives the unbiased MMD² of every relabelling from the squared norm of the marked units' sum, whose
// negative is the other units' sum. ownMarked is the sum of own over those units.
func (l Labels) fromSquares(squares, own, ownMarked []float64) Statistic {
	s := Statistic{Values: make([]float64, len(squares)), Scale: slices.Max(own)}
	bySquare, byOwn, constant := l.Unbiased(1, 1, -1), l.Unbiased(-1, 1, 0), l.Unbiased(0, -simd.Sum(own), 0)
	for i, square := range squares {
		s.Values[i] = bySquare*square + byOwn*ownMarked[i] + constant
	}
	return s
}

// discountNeighbours replaces the kernel between each block and the next, which is withNext, by that of an average pair. Neighbouring
// blocks still depend on each other where they meet, and over many columns that adds up to a false alarm.
func (l Labels) discountNeighbours(all []Statistic, own, withNext [][]float64) {
	// A pair counts by how many of its two units are marked, which is linear in each mark and in their product.
	neither, one, both := l.Unbiased(0, 2, 0), l.Unbiased(0, 0, 1), l.Unbiased(2, 0, 0)
	byUnit := make([][]float64, len(all))
	for i, excess := range withNext {
		floats.AddConst(simd.Sum(own[i])/float64(len(own[i])*len(excess)), excess)
		floats.AddConst(-neither*simd.Sum(excess), all[i].Values)
		byUnit[i] = append(slices.Clone(excess), 0)
		floats.Add(byUnit[i][1:], excess)
	}
	l.eachSum(byUnit, func(i int, sums []float64) { floats.AddScaled(all[i].Values, neither-one, sums) })
	l.withNextMarked().eachSum(withNext, func(i int, sums []float64) { floats.AddScaled(all[i].Values, 2*one-neither-both, sums) })
}

// gram is the features' products with each other or, if that is smaller, the units'. Both have the same eigenvalues.
func gram(features simd.Matrix) simd.Matrix {
	size := min(features.Rows, features.Cols)
	product := newMatrix(size, size)
	linalg.Syrk(features.Rows > features.Cols, 1, features, 0, product)
	linalg.MirrorLower(product)
	return product
}

func newMatrix(rows, cols int) simd.Matrix {
	return simd.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: make([]float64, rows*cols)}
}
