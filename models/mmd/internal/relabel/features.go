package relabel

import (
	"slices"
	"sync"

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
		all[i] = l.fromSquares(squares.Row(i), vectors[vector], sums, func(unit int) (product float64) {
			for row := range sets[i].Rows {
				product += sets[i].Row(row)[unit] * sets[i].Row(row)[unit+1]
			}
			return product
		})
	})
	return all
}

// fromSquares gives the unbiased MMD² of every relabelling from the squared norm of the marked units' sum, whose
// negative is the other units' sum. ownMarked is the sum of own over those units, and withNext is the kernel between a unit and the next.
func (l Labels) fromSquares(squares, own, ownMarked []float64, withNext func(unit int) float64) Statistic {
	total := simd.Sum(own)
	s := Statistic{Values: make([]float64, len(squares)), Scale: slices.Max(own)}
	for i, square := range squares {
		s.Values[i] = l.Unbiased(square-ownMarked[i], square-(total-ownMarked[i]), -square)
	}
	if !l.blocks {
		return s
	}
	// Neighbouring blocks still depend on each other where they meet, and over many columns that adds
	// up to a false alarm. So their kernel is replaced by that of an average pair.
	average := -total / float64(len(own)*(len(own)-1))
	byMarks := [3]float64{l.Unbiased(0, 2, 0), l.Unbiased(0, 0, 1), l.Unbiased(2, 0, 0)}
	for unit := range len(own) - 1 {
		excess := withNext(unit) - average
		first, firstBit := l.Of(unit)
		second, secondBit := l.Of(unit + 1)
		for i := range s.Values {
			s.Values[i] -= excess * byMarks[first[i]>>firstBit&1+second[i]>>secondBit&1]
		}
	}
	return s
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
