package noise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// A Trend is noise that grows or shrinks along x. The log of its variance is linear in a
// score: the log of x, or the normal score of x's rank.
type Trend struct {
	scores, weights []float64 // Of each row. The scores are nil if the noise passes for even.
	squares         []float64 // Of the weighted residuals.
	slope, level    float64   // The variance is level·exp(slope·score).
	freedom         float64   // Of the residuals.
}

// FindTrend tests the noise's size against its rank along x, by Glejser's test. If it has a trend it
// fits one by gamma regression. The fit has so many parameters, and the zero Trend is even noise.
func FindTrend(r Residuals, knots []float64, parameters int) (t Trend) {
	const level, fewest = 0.02, 10 // The level is strict, since a trend costs power where there is none.
	const overlap = 1.85           // The variance of a sum of local residuals' sizes, over that of independent ones.
	n := len(r.Y)
	if n < fewest {
		return t
	}
	sizes, ranks := make([]float64, n), make([]float64, n)
	for i, e := range r.Y {
		sizes[i], ranks[i] = math.Abs(e)*math.Sqrt(r.Weight(i)), (float64(i)+0.5)/float64(n)
	}
	at, local := r.localSizes(knots)
	if len(at) < fewest/2 {
		return t
	}
	rises := func(sizes, ranks []float64, inflation float64) bool {
		z := stat.Correlation(sizes, ranks, nil) * math.Sqrt(float64(len(sizes))/inflation)
		return 2*distuv.UnitNormal.Survival(math.Abs(z)) < level
	}
	roots := make([]float64, len(local)) // These are less at the mercy of the few largest.
	for i, size := range local {
		roots[i] = math.Sqrt(math.Sqrt(size))
	}
	if !rises(sizes, ranks, 1) && !rises(roots, vec.Take(ranks, at), overlap) {
		return t
	}
	for i, rank := range ranks {
		ranks[i] = distuv.UnitNormal.Quantile(rank)
	}
	candidates := [][]float64{ranks}
	if r.X[0] > 0 {
		logs := make([]float64, n)
		simd.Log(logs, r.X)
		mean, sd := stat.MeanStdDev(logs, nil)
		floats.AddConst(-mean, logs)
		floats.Scale(1/sd, logs)
		candidates = append(candidates, logs)
	}
	t = Trend{weights: r.W, squares: floats.MulTo(sizes, sizes, sizes), freedom: float64(n - parameters)}
	floats.Mul(local, local)
	least := math.Inf(1)
	for _, scores := range candidates {
		known := vec.Take(scores, at)
		slope, deflated := inference.LogLinearVariance(known, local, nil)
		level := stat.Mean(deflated, nil)
		if misfit := math.Log(level) + slope*stat.Mean(known, nil); misfit < least {
			t.scores, t.slope, t.level, least = scores, slope, level, misfit
		}
	}
	if t.scores != nil && t.overshoots(at, local) { // Then only its shape is used.
		t.level *= floats.Sum(t.squares) / t.freedom / stat.Mean(t.variances(), nil)
	}
	return t
}

func (t Trend) variances() []float64 {
	variances := make([]float64, len(t.scores))
	for i, score := range t.scores {
		variances[i] = t.level * math.Exp(t.slope*score)
	}
	return variances
}

// overshoots reports whether the rows at the noisy end are far quieter than the trend says. A stretch with
// little or no noise, such as one with no reads, makes it far too steep.
func (t Trend) overshoots(rows []int, squares []float64) bool {
	const endRows, leastShare = 10, 0.2 // A mean of ten squares is below a fifth of its expectation once in 250 times.
	count, first := min(endRows, len(rows)), 0
	if t.slope > 0 {
		first = len(rows) - count
	}
	shares := floats.DivTo(make([]float64, len(rows)), squares, vec.Take(t.variances(), rows))
	return !(stat.Mean(shares[first:][:count], nil) >= leastShare)
}

// localSizes measures the noise at each row by its distance from the line through its two neighbours, as
// Gasser, Sroka and Jennen-Steinmetz do. A few very noisy rows tilt a fit and so spoil all its residuals, but
// not these. It lists the rows whose neighbours are in one segment.
func (r Residuals) localSizes(knots []float64) (rows []int, sizes []float64) {
	locator := polyline.NewLocator(knots)
	for i := 1; i+1 < len(r.X); i++ {
		if locator.Segment(r.X[i-1]) != locator.Segment(r.X[i+1]) {
			continue
		}
		before := 0.5
		if width := r.X[i+1] - r.X[i-1]; width > 0 {
			before = (r.X[i+1] - r.X[i]) / width
		}
		after := 1 - before
		variance := before*before/r.Weight(i-1) + 1/r.Weight(i) + after*after/r.Weight(i+1)
		rows, sizes = append(rows, i), append(sizes, math.Abs(r.Y[i]-before*r.Y[i-1]-after*r.Y[i+1])/math.Sqrt(variance))
	}
	return rows, sizes
}

// Between returns the variance where two fits differ, over the mean variance, as in a sandwich estimate. It is at
// least 1. It also returns the variance of that factor's log.
func (t Trend) Between(null, larger []float64) (factor, logVariance float64) {
	if t.scores == nil {
		return 1, 0
	}
	variances, changes := t.variances(), make([]float64, len(null))
	for i := range changes {
		if changes[i] = (larger[i] - null[i]) * (larger[i] - null[i]); t.weights != nil {
			changes[i] *= t.weights[i]
		}
	}
	// A few residuals understate their noise, since the fit has followed them. Many are a better guide than the trend.
	const trendRows = 15                                                    // With as many, the two count equally.
	rows := math.Pow(floats.Sum(changes), 2) / floats.Dot(changes, changes) // Kish's effective number.
	fromTrend := stat.Mean(variances, changes) / min(stat.Mean(variances, nil), floats.Sum(t.squares)/t.freedom)
	fromRows := stat.Mean(t.squares, changes) / stat.Mean(t.squares, nil)
	trust := rows * rows / (rows*rows + trendRows*trendRows)
	if factor = (1-trust)*fromTrend + trust*fromRows; !(factor > 1) {
		return 1, 0
	}
	// The slope's variance is 2/n from independent squares, and about twice that from local residuals.
	reach := stat.Mean(t.scores, changes)
	return factor, 4 * reach * reach / float64(len(null))
}

// BySegment gives the factor of [Trend.Between] for a change in each segment's slope.
func (t Trend) BySegment(x, knots []float64, segments []polyline.Summary) []float64 {
	factors, locator := slices.Repeat([]float64{1}, len(segments)), polyline.NewLocator(knots)
	for j := 0; j < len(segments) && t.scores != nil; j++ {
		tilted := make([]float64, len(x))
		for i := range x {
			if segment, share := locator.Locate(x[i]); segment == j {
				tilted[i] = share - segments[j].X
			}
		}
		factors[j], _ = t.Between(make([]float64, len(x)), tilted)
	}
	return factors
}
