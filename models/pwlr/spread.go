package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
)

// A varianceTrend is noise that grows or shrinks along x. The log of its variance is linear in the
// normal score of x's rank, so it is a power of x where x is lognormal.
type varianceTrend struct {
	scores, weights []float64 // Of each row. The scores are nil if the noise passes for even.
	squares         []float64 // Of the weighted residuals.
	slope           float64
}

// trendOf tests the residuals' sizes against their ranks along x, by Glejser's test. If they have
// a trend it fits one to their squares, by gamma regression.
func (r *solver) trendOf(l linearised) (t varianceTrend) {
	if r.Independent || !r.Sigma.IsZero() || !r.learns() {
		return t
	}
	const level, fewest, steps = 0.02, 10, 30 // The level is strict, since a trend costs power where there is none.
	n := len(l.residuals)
	sizes, ranks := make([]float64, n), make([]float64, n)
	for i, e := range l.residuals {
		if sizes[i], ranks[i] = math.Abs(e), (float64(i)+0.5)/float64(n); l.weights != nil {
			sizes[i] *= math.Sqrt(l.weights[i])
		}
	}
	if z := stat.Correlation(sizes, ranks, nil) * math.Sqrt(float64(n)); n < fewest || !(2*distuv.UnitNormal.Survival(math.Abs(z)) < level) {
		return t
	}
	t.scores, t.weights, t.squares = ranks, l.weights, floats.MulTo(sizes, sizes, sizes)
	for i, rank := range ranks {
		t.scores[i] = distuv.UnitNormal.Quantile(rank)
	}
	shares := make([]float64, n)
	for range steps { // Newton's method, with steps cut to 1.
		for i, square := range t.squares {
			shares[i] = square * math.Exp(-t.slope*t.scores[i])
		}
		mean, variance := stat.PopMeanVariance(t.scores, shares)
		step := max(-1, min(mean/variance, 1))
		if !vec.Finite(step) || math.Abs(step) < 1/float64(n) {
			break
		}
		t.slope += step
	}
	return t
}

// between returns the variance where two fits differ, over the mean variance, as in a sandwich estimate. It is at
// least 1. It also returns the variance of that factor's log.
func (t varianceTrend) between(null, larger []float64) (factor, logVariance float64) {
	if t.scores == nil {
		return 1, 0
	}
	variances, changes := make([]float64, len(null)), make([]float64, len(null))
	for i, score := range t.scores {
		if variances[i], changes[i] = math.Exp(t.slope*score), (larger[i]-null[i])*(larger[i]-null[i]); t.weights != nil {
			changes[i] *= t.weights[i]
		}
	}
	// A few residuals understate their noise, since the fit has followed them. Many are a better guide than the trend.
	const trendRows = 15                                                    // With as many, the two count equally.
	rows := math.Pow(floats.Sum(changes), 2) / floats.Dot(changes, changes) // Kish's effective number.
	fromTrend, fromRows := stat.Mean(variances, changes)/stat.Mean(variances, nil), stat.Mean(t.squares, changes)/stat.Mean(t.squares, nil)
	trust := rows * rows / (rows*rows + trendRows*trendRows)
	if factor = (1-trust)*fromTrend + trust*fromRows; !(factor > 1) {
		return 1, 0
	}
	reach := stat.Mean(t.scores, changes) - stat.Mean(t.scores, variances)
	return factor, 2 * reach * reach / float64(len(null))
}

// bySegment gives the factor of [varianceTrend.between] for a change in each segment's slope.
func (t varianceTrend) bySegment(x, knots []float64, segments []polyline.Summary) []float64 {
	factors, locator := slices.Repeat([]float64{1}, len(segments)), polyline.NewLocator(knots)
	for j := 0; j < len(segments) && t.scores != nil; j++ {
		tilted := make([]float64, len(x))
		for i := range x {
			if segment, share := locator.Locate(x[i]); segment == j {
				tilted[i] = share - segments[j].X
			}
		}
		factors[j], _ = t.between(make([]float64, len(x)), tilted)
	}
	return factors
}
