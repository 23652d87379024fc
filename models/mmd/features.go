package mmd

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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

// linear gives the unbiased MMD² of every relabelling under the dot product of the features.
func (u units) linear(features simd.Matrix, l labels) statistic {
	byUnit, sums := newMatrix(features.Cols, features.Rows), newMatrix(l.count(), features.Rows)
	linalg.Transpose(byUnit, features)
	l.addSums(sums, byUnit, 0)
	squares := make([]float64, l.count())
	for i := range squares {
		squares[i] = simd.Dot(sums.Row(i), sums.Row(i))
	}
	return u.fromSquares(squares, squaredNorms(features), l, func(unit int) float64 {
		return simd.Dot(byUnit.Row(unit), byUnit.Row(unit+1))
	})
}

// fromSquares gives the unbiased MMD² of every relabelling from the squared norm of the marked units'
// sum, whose negative is the other units' sum. withNext is the kernel between a unit and the next.
func (u units) fromSquares(squares, own []float64, l labels, withNext func(unit int) float64) statistic {
	ownMarked, total := newMatrix(l.count(), 1), simd.Sum(own)
	l.addSums(ownMarked, simd.Matrix{Rows: len(own), Cols: 1, Stride: 1, Data: own}, 0)
	s := statistic{values: make([]float64, len(squares)), scale: slices.Max(own)}
	for i, square := range squares {
		s.values[i] = l.unbiased(square-ownMarked.Data[i], square-(total-ownMarked.Data[i]), -square)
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

// moments describe a statistic over all relabellings, where its mean is zero.
type moments struct {
	sd, skewness float64
	sampled      bool // The mean and deviation are not known, and are to be those of the values.
}

// newMoments takes the diagonal of a centred kernel matrix, and the sums of the squares and the
// cubes of its eigenvalues. The variance is exact, from the U-centred matrix of Székely and Rizzo. The
// skewness is that of a sum of χ² terms, weighted by the eigenvalues of the matrix less its mean diagonal.
func newMoments(own []float64, squares, cubes float64, l labels) moments {
	const leastSkewness = 0.02
	n, trace := float64(len(own)), simd.Sum(own)
	centred := squares - simd.Dot(own, own)*n/(n-2) + trace*trace/((n-1)*(n-2))
	if !(centred > tieTolerance*squares) {
		return moments{}
	}
	mean := trace / n
	skewness := math.Sqrt(8) * (cubes - 3*mean*squares + 2*mean*mean*trace) / math.Pow(squares-mean*trace, 1.5)
	if !(skewness > leastSkewness) {
		skewness = leastSkewness
	}
	return moments{sd: math.Sqrt(2 * l.unbiased(1, 1, -1) * centred / (n * (n - 3))), skewness: min(skewness, math.Sqrt(8))}
}

// part is the MMD² of some features, as a part of the adaptive test.
func (u units) part(weight float64, features simd.Matrix, l labels) statistic {
	s, g := u.linear(features, l), gram(features)
	s.weight, s.moments = weight, newMoments(squaredNorms(features), simd.Dot(g.Data, g.Data), simd.Dot(gram(g).Data, g.Data), l)
	return s
}

// evidence is about minus the logarithm of each value's p-value, but unlike a rank it has no ceiling.
// It takes the values for a shifted χ², and that to a normal by Wilson and Hilferty's cube root.
func (u units) evidence(s statistic) []float64 {
	scores := make([]float64, len(s.values))
	switch {
	case s.skewness == 0 || floats.Min(s.values) == floats.Max(s.values):
		return scores
	case s.sampled || u.pairs > 0: // The exact moments are those of unpaired units.
		scores = zScores(s.values)
	default:
		floats.ScaleTo(scores, 1/s.sd, s.values)
	}
	for i, z := range scores {
		normal := max((math.Cbrt(1+z*s.skewness/2)-1)*6/s.skewness+s.skewness/6, 0)
		scores[i] = normal * normal / 2
	}
	return scores
}

// pool is the logarithm of a weighted mean of about 1/p over several tests, given their evidence.
// This is the harmonic mean of p-values, which is calibrated here by the relabellings.
func pool(evidence [][]float64, weights []float64) []float64 {
	pooled, terms, total := make([]float64, len(evidence[0])), make([]float64, len(evidence)), floats.Sum(weights)
	for i := range pooled {
		for j := range terms {
			terms[j] = evidence[j][i]
		}
		highest := floats.Max(terms)
		simd.Sub(terms, terms, []float64{highest})
		simd.Exp(terms, terms)
		pooled[i] = highest + math.Log(simd.Dot(terms, weights)/total)
	}
	return pooled
}

// weigh gives the evidence and the weight of each part.
func (u units) weigh(parts []statistic) (evidence [][]float64, weights []float64) {
	for _, s := range parts {
		evidence, weights = append(evidence, u.evidence(s)), append(weights, s.weight)
	}
	return evidence, weights
}

func featureRows(features simd.Matrix, from, to int) simd.Matrix {
	return features.Slice(from, to, 0, features.Cols)
}
