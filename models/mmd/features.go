package mmd

import (
	"slices"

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

// sum lays out a row for each unit, of its squared norm and then its features, and adds up the marked
// rows for each relabelling. The rows are padded to whole vectors, as partial ones are many times slower.
func (l labels) sum(features simd.Matrix, own []float64) (byUnit, sums simd.Matrix) {
	width := (features.Rows/simd.MaxLanes + 1) * simd.MaxLanes
	byUnit, sums = newMatrix(len(own), width), newMatrix(l.count(), width)
	linalg.Transpose(byUnit.Slice(0, features.Cols, 1, 1+features.Rows), features)
	for unit, norm := range own {
		byUnit.Row(unit)[0] = norm
	}
	l.addSums(sums, byUnit, 0)
	return byUnit, sums
}

// linear gives the unbiased MMD² of every relabelling under the dot product of the features.
func (u units) linear(features simd.Matrix, l labels) statistic {
	own := squaredNorms(features)
	byUnit, sums := l.sum(features, own)
	squares := make([]float64, l.count())
	for i := range squares {
		squares[i] = simd.Dot(sums.Row(i)[1:], sums.Row(i)[1:])
	}
	return u.fromSquares(squares, own, sums, l, func(unit int) float64 {
		return simd.Dot(byUnit.Row(unit)[1:], byUnit.Row(unit + 1)[1:])
	})
}

// fromSquares gives the unbiased MMD² of every relabelling from the squared norm of the marked units'
// sum, whose negative is the other units' sum. sums is from [labels.sum], and withNext is the kernel between a unit and the next.
func (u units) fromSquares(squares, own []float64, sums simd.Matrix, l labels, withNext func(unit int) float64) statistic {
	total := simd.Sum(own)
	s := statistic{values: make([]float64, len(squares)), scale: slices.Max(own)}
	for i, square := range squares {
		ownMarked := sums.Row(i)[0]
		s.values[i] = l.unbiased(square-ownMarked, square-(total-ownMarked), -square)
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
