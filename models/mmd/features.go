package mmd

import (
	"slices"
	"sync"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
)

// Features are a matrix with a column for each unit, whose rows each sum to zero. The dot
// product of two columns is a kernel between those units.

// means has a row for each unit: the mean over its members of what describe writes.
func (u units) means(width int, describe func(out, row []float64)) simd.Matrix {
	means, out := newMatrix(len(u.members), width), make([]float64, width)
	for i, rows := range u.members {
		sum := means.Row(i)
		for _, row := range rows {
			describe(out, u.row(row))
			simd.Add(sum, sum, out)
		}
		simd.Div(sum, sum, []float64{float64(len(rows))})
	}
	return means
}

// features makes features of the units' means.
func (u units) features(width int, describe func(out, row []float64)) simd.Matrix {
	features := newMatrix(width, len(u.members))
	linalg.Transpose(features, u.means(width, describe))
	centre(features)
	return features
}

// centre leaves exact zeros for a constant feature.
func centre(features simd.Matrix) {
	for i := range features.Rows {
		row := features.Row(i)
		simd.Sub(row, row, []float64{row[0]})
		simd.Sub(row, row, []float64{simd.Sum(row) / float64(len(row))})
	}
}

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
func (l labels) eachSum(vectors [][]float64, visit func(vector int, sums []float64)) {
	const stripWidth = 32
	buffer, units := stripBuffers.Get().(*[]float64), len(vectors[0])
	defer stripBuffers.Put(buffer)
	for from := 0; from < len(vectors); from += stripWidth {
		strip := vectors[from:min(from+stripWidth, len(vectors))]
		width := (len(strip) + simd.MaxLanes - 1) / simd.MaxLanes * simd.MaxLanes
		*buffer = append((*buffer)[:0], make([]float64, width*(units+2*l.count()))...)
		all := simd.Matrix{Rows: units + l.count(), Cols: width, Stride: width, Data: *buffer}
		byUnit, sums := all.Slice(0, units, 0, width), all.Slice(units, all.Rows, 0, width)
		byVector := simd.Matrix{Rows: width, Cols: l.count(), Stride: l.count(), Data: (*buffer)[all.Rows*width:]}
		for j, vector := range strip {
			for unit, v := range vector {
				byUnit.Data[unit*width+j] = v
			}
		}
		l.addSums(sums, byUnit, 0)
		simd.Transpose(byVector, sums)
		for j := range strip {
			visit(from+j, byVector.Row(j))
		}
	}
}

var stripBuffers = sync.Pool{New: func() any { return new([]float64) }}

// linear gives the unbiased MMD² of every relabelling under the dot product of each set of features.
func (u units) linear(l labels, sets ...simd.Matrix) []statistic {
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
	squares, all := newMatrix(len(sets), l.count()), make([]statistic, len(sets))
	l.eachSum(vectors, func(vector int, sums []float64) {
		if u.work.Advance(); vector < len(setOf) {
			simd.MulAdd(squares.Row(setOf[vector]), sums, sums, squares.Row(setOf[vector]))
			return
		}
		i := vector - len(setOf)
		all[i] = u.fromSquares(squares.Row(i), vectors[vector], sums, l, func(unit int) (product float64) {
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
func (u units) fromSquares(squares, own, ownMarked []float64, l labels, withNext func(unit int) float64) statistic {
	total := simd.Sum(own)
	s := statistic{values: make([]float64, len(squares)), scale: slices.Max(own)}
	for i, square := range squares {
		s.values[i] = l.unbiased(square-ownMarked[i], square-(total-ownMarked[i]), -square)
	}
	if u.block == 0 {
		return s
	}
	// Neighbouring blocks still depend on each other where they meet, and over many columns that adds
	// up to a false alarm. So their kernel is replaced by that of an average pair.
	average := -total / float64(len(own)*(len(own)-1))
	byMarks := [3]float64{l.unbiased(0, 2, 0), l.unbiased(0, 0, 1), l.unbiased(2, 0, 0)}
	for unit := range len(own) - 1 {
		excess := withNext(unit) - average
		first, firstBit := l.of(unit)
		second, secondBit := l.of(unit + 1)
		for i := range s.values {
			s.values[i] -= excess * byMarks[first[i]>>firstBit&1+second[i]>>secondBit&1]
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

// whiten divides each direction of the features by its spread, down to a floor. MMD then becomes the
// regularised kernel Fisher discriminant, which weighs the directions that vary little as much as the others.
func whiten(features simd.Matrix) {
	const ridge = 0.03 // As a share of a typical eigenvalue.
	scatter := newMatrix(features.Rows, features.Rows)
	linalg.Syrk(false, 1, features, 0, scatter)
	linalg.MirrorLower(scatter)
	typical := simd.Dot(scatter.Data, scatter.Data) / simd.Dot(features.Data, features.Data)
	for i := range scatter.Rows {
		scatter.Row(i)[i] += ridge * typical
	}
	if linalg.Cholesky(scatter) {
		linalg.SolveLower(false, scatter, features)
	}
}

func featureRows(features simd.Matrix, from, to int) simd.Matrix {
	return features.Slice(from, to, 0, features.Cols)
}
