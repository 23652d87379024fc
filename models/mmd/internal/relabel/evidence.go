package relabel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/simd"
)

// moments describe a statistic over all relabellings, where its mean is zero.
type moments struct {
	sd, skewness float64
	sampled      bool // The mean and deviation are not known, and are to be those of the values.
}

// newMoments takes the diagonal of a centred kernel matrix, and the sums of the squares and the
// cubes of its eigenvalues. The variance is exact, from the U-centred matrix of Székely and Rizzo. The
// skewness is that of a sum of χ² terms, weighted by the eigenvalues of the matrix less its mean diagonal.
func newMoments(own []float64, squares, cubes float64, l Labels) moments {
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
	return moments{sd: math.Sqrt(2 * l.Unbiased(1, 1, -1) * centred / (n * (n - 3))), skewness: min(skewness, math.Sqrt(8))}
}

// Parts are the MMD² of each set of features, as parts of a pooled test with a weight of 1.
func (l Labels) Parts(sets ...simd.Matrix) []Statistic {
	parts := l.Linear(sets...)
	for i, features := range sets {
		g := gram(features)
		parts[i].Weight, parts[i].moments = 1, newMoments(squaredNorms(features), simd.Dot(g.Data, g.Data), simd.Dot(gram(g).Data, g.Data), l)
	}
	return parts
}

// evidence is about minus the logarithm of each value's p-value, but unlike a rank it has no ceiling.
// It takes the values for a shifted χ², and that to a normal by Wilson and Hilferty's cube root.
func (r Set) evidence(s Statistic) []float64 {
	scores := make([]float64, len(s.Values))
	switch {
	case s.skewness == 0 || floats.Min(s.Values) == floats.Max(s.Values):
		return scores
	case s.sampled || r.Pairs > 0: // The exact moments are those of unpaired units.
		scores = ZScores(s.Values)
	default:
		floats.ScaleTo(scores, 1/s.sd, s.Values)
	}
	affine := func(factor, term float64) {
		simd.Mul(scores, scores, []float64{factor})
		simd.Add(scores, scores, []float64{term})
	}
	affine(s.skewness/2, 1)
	simd.Max(scores, scores, []float64{math.SmallestNonzeroFloat32})
	simd.Pow(scores, scores, []float64{1.0 / 3})
	affine(6/s.skewness, s.skewness/6-6/s.skewness)
	simd.Max(scores, scores, []float64{0})
	simd.Mul(scores, scores, scores)
	floats.Scale(0.5, scores)
	return scores
}

// Pool is the logarithm of a weighted mean of about 1/p over several tests, given their evidence.
// This is the harmonic mean of p-values, which is calibrated here by the relabellings.
func Pool(evidence [][]float64, weights []float64) []float64 {
	highest, pooled, terms := slices.Clone(evidence[0]), make([]float64, len(evidence[0])), make([]float64, len(evidence[0]))
	for _, values := range evidence {
		simd.Max(highest, highest, values)
	}
	total := floats.Sum(weights)
	for j, values := range evidence {
		simd.Sub(terms, values, highest)
		simd.Exp(terms, terms)
		simd.Mul(terms, terms, []float64{weights[j] / total})
		simd.Add(pooled, pooled, terms)
	}
	simd.Log(pooled, pooled)
	simd.Add(pooled, pooled, highest)
	return pooled
}

// Weigh gives the evidence and the weight of each part.
func (r Set) Weigh(parts []Statistic) (evidence [][]float64, weights []float64) {
	for _, s := range parts {
		evidence, weights = append(evidence, r.evidence(s)), append(weights, s.Weight)
	}
	return evidence, weights
}
