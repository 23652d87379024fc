package pwlr

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/family"
)

func (r *solver) observations() float64 {
	if r.data.weights.Frequency == nil {
		return float64(r.data.count)
	}
	return floats.Sum(r.data.weights.Frequency)
}

// A noise is what a fit's residuals say of the variance, and of the dependence between rows.
type noise struct {
	variance, freedom float64 // At a weight of 1, were the rows independent. A known variance has infinite freedom.
	curvatureError    float64 // As in linearised.
	positions         int     // The number of different x.

	series  series
	batches batches
	// posterior is over the correlation of the series. It is nil if the rows pass for independent.
	posterior []scenario
}

// noiseOf reads the residuals of a fit that has so many parameters, and covariates among them.
// The others have absorbed as many of the slowest waves along x.
func (r *solver) noiseOf(l linearised, parameters, covariates int) noise {
	rows := design{x: r.data.X, w: l.weights}
	n := noise{freedom: r.observations() - float64(parameters), curvatureError: l.curvatureError}
	pooled, squares := rows.pooled(l.residuals), l.factor*rows.dot(l.residuals, l.residuals)
	if n.positions, n.variance = len(pooled), squares/n.freedom; n.freedom <= 0 {
		n.variance, n.freedom = math.NaN(), math.NaN()
		return n
	}
	if !r.Independent {
		floats.Scale(math.Sqrt(l.factor), pooled)
		n.series = newSeries(pooled, max(parameters-covariates, 1))
		n.batches = newBatches(n.series, squares, r.observations())
		if n.series.isCorrelated() {
			n.posterior = n.series.posterior(0)
		}
		if n.batches.shareNoise() { // The rows at each x then count as one.
			n.variance, n.freedom = n.series.squares/n.series.freedom, n.series.freedom
			return n
		}
	}
	switch {
	case r.family.Kind == family.LeastSquares && !r.Sigma.IsZero():
		n.variance, n.freedom = 1, math.Inf(1)
	case r.family.Kind == family.Likelihood && r.family.Name != "gamma":
		// The loss is half a deviance. Counts that vary more than their family allows, by Pearson's test, get a quasi-likelihood.
		if (distuv.ChiSquared{K: n.freedom}).Survival(2*n.variance*n.freedom) > pretestLevel {
			n.variance, n.freedom = 0.5, math.Inf(1)
		}
	}
	return n
}

// scenarios are what the noise may be in a test of a break, or nil if it is surely independent. A break absorbs the very
// noise that mimics it, so the pretests fail just where they are needed. Here independence is only the likeliest case.
func (n noise) scenarios() []scenario {
	// These priors are set by bench/breaks, at the most that costs independent rows no power.
	const uncorrelated, unbatched = 0.65, 0.5
	switch b := n.batches; {
	case math.IsInf(n.freedom, 1), b.freedom > 0 && !b.vary():
		return n.posterior
	case b.freedom > max(n.series.freedom, 0) && n.posterior == nil:
		return b.posterior(unbatched)
	}
	return n.series.posterior(uncorrelated)
}

// pretestLevel is that of the tests for serial correlation, batches and overdispersion. It is lenient,
// since to miss one costs more than to allow for it needlessly.
const pretestLevel = 0.1

// pooled sums a column over the rows at each x, scaled to the variance of a row of weight 1.
func (d design) pooled(column []float64) []float64 {
	series := make([]float64, 0, len(d.x))
	var sum, weight float64
	for i, x := range d.x {
		w := d.weight(i)
		if sum, weight = sum+w*column[i], weight+w; i+1 == len(d.x) || d.x[i+1] != x {
			series, sum, weight = append(series, sum/math.Sqrt(weight)), 0, 0
		}
	}
	return series
}

func (n noise) correlation() (mean float64) {
	for _, a := range n.posterior {
		mean += a.probability * a.correlation
	}
	return mean
}

// over returns the variance for a feature that spans so many positions, and its degrees of freedom.
// Uncertainty about the correlation lowers them, by Satterthwaite's rule.
func (n noise) over(positions float64) (variance, freedom float64) {
	if n.posterior == nil {
		return n.variance, 2 / (2/n.freedom + n.curvatureError)
	}
	logs, probabilities := make([]float64, len(n.posterior)), make([]float64, len(n.posterior))
	for i, a := range n.posterior {
		logs[i], probabilities[i] = math.Log(a.density(positions)), a.probability
	}
	mean, spread := stat.PopMeanVariance(logs, probabilities)
	return math.Exp(mean), 2 / (2/n.series.freedom + n.curvatureError + spread)
}
