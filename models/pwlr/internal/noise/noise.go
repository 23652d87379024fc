// Package noise reads from a fit's residuals along x how large the noise is, whether it grows along x, and whether
// neighbours or replicates share it. Tests and intervals then take the variance that matters to them.
package noise

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/polyline"
)

// Residuals are those of the weighted least squares problem that agrees with a loss near its minimum, to second order.
type Residuals struct {
	polyline.Points         // By rising x. Y is the residuals.
	Observations    float64 // How many the rows stand for.
	Factor          float64 // On the variance that the residuals show.
	CurvatureError  float64 // The variance of the log of the curvature's square, where that is estimated.
}

// Assumptions are what is known of the noise beforehand.
type Assumptions struct {
	Independent  bool // The rows are.
	UnitVariance bool // The weights are the precisions.
	Counts       bool // The loss is a likelihood that sets the variance.
}

// A Noise is what a fit's residuals say of the variance, and of the dependence between rows.
type Noise struct {
	Variance       float64 // At a weight of 1, were the rows independent.
	CurvatureError float64 // As in Residuals.
	Positions      int     // The number of different x.

	freedom float64 // Of the variance. A known one has infinitely many degrees.

	series  series
	batches batches
	// posterior is over the correlation of the series. It is nil if the rows pass for independent.
	posterior []scenario
}

// Estimate reads the residuals of a fit that has so many parameters, and covariates among them.
// The others have absorbed as many of the slowest waves along x.
func Estimate(r Residuals, parameters, covariates int, assumed Assumptions) Noise {
	n := Noise{freedom: r.Observations - float64(parameters), CurvatureError: r.CurvatureError}
	pooled, squares := pooled(r.Points), 0.0
	for i, e := range r.Y {
		squares += r.Factor * r.Weight(i) * e * e
	}
	if n.Positions, n.Variance = len(pooled), squares/n.freedom; n.freedom <= 0 {
		n.Variance, n.freedom = math.NaN(), math.NaN()
		return n
	}
	if !assumed.Independent {
		floats.Scale(math.Sqrt(r.Factor), pooled)
		n.series = newSeries(pooled, max(parameters-covariates, 1))
		n.batches = newBatches(n.series, squares, r.Observations)
		if n.series.isCorrelated() {
			n.posterior = n.series.posterior(0)
		}
		if n.batches.shareNoise() { // The rows at each x then count as one.
			n.Variance, n.freedom = n.series.squares/n.series.freedom, n.series.freedom
			return n
		}
	}
	switch {
	case assumed.UnitVariance:
		n.Variance, n.freedom = 1, math.Inf(1)
	case assumed.Counts:
		// The loss is half a deviance. Counts that vary more than their family allows, by Pearson's test, get a quasi-likelihood.
		if (distuv.ChiSquared{K: n.freedom}).Survival(2*n.Variance*n.freedom) > pretestLevel {
			n.Variance, n.freedom = 0.5, math.Inf(1)
		}
	}
	return n
}

// scenarios are what the noise may be in a test of a break, or nil if it is surely independent. A break absorbs the very
// noise that mimics it, so the pretests fail just where they are needed. Here independence is only the likeliest case.
func (n Noise) scenarios() []scenario {
	// These priors are set by bench/breaks, to keep false breaks near the level at little cost in power.
	const uncorrelated, unbatched = 0.65, 0.45
	switch b := n.batches; {
	case math.IsInf(n.freedom, 1), b.freedom > 0 && !b.vary():
		return n.posterior
	case n.InBatches():
		return b.posterior(unbatched)
	}
	return n.series.posterior(uncorrelated)
}

// pretestLevel is that of the tests for serial correlation, batches and overdispersion. It is lenient,
// since to miss one costs more than to allow for it needlessly.
const pretestLevel = 0.1

// pooled sums y over the rows at each x, scaled to the variance of a row of weight 1.
func pooled(p polyline.Points) []float64 {
	series := make([]float64, 0, len(p.X))
	var sum, weight float64
	for i, x := range p.X {
		w := p.Weight(i)
		if sum, weight = sum+w*p.Y[i], weight+w; i+1 == len(p.X) || p.X[i+1] != x {
			series, sum, weight = append(series, sum/math.Sqrt(weight)), 0, 0
		}
	}
	return series
}

// Autocorrelation is that of a column's neighbouring x, at least 0, given the column's weighted sum of squares.
func Autocorrelation(column polyline.Points, squares float64) float64 {
	along := newSeries(pooled(column), 0)
	return max(along.squares-along.differences/2, 0) / squares
}

// Tail averages the chance of some gain over what the dependence between rows may be, for a feature that spans so
// many positions. The function gives that chance at one variance, which has so many degrees of freedom.
func (n Noise) Tail(positions float64, tail func(variance, freedom float64) float64) (p float64) {
	scenarios := n.scenarios()
	if scenarios == nil {
		return tail(n.Over(0))
	}
	for _, s := range scenarios {
		p += s.probability * tail(s.density(positions), 2/(2/s.freedom+n.CurvatureError))
	}
	return p
}

// Correlation is that between the noise at neighbouring x. It is 0 if the rows pass for independent.
func (n Noise) Correlation() (mean float64) {
	for _, a := range n.posterior {
		mean += a.probability * a.correlation
	}
	return mean
}

// Over returns the variance for a feature that spans so many positions, and its degrees of freedom.
// Uncertainty about the correlation lowers them, by Satterthwaite's rule.
func (n Noise) Over(positions float64) (variance, freedom float64) {
	if n.posterior == nil {
		return n.Variance, 2 / (2/n.freedom + n.CurvatureError)
	}
	logs, probabilities := make([]float64, len(n.posterior)), make([]float64, len(n.posterior))
	for i, a := range n.posterior {
		logs[i], probabilities[i] = math.Log(a.density(positions)), a.probability
	}
	mean, spread := stat.PopMeanVariance(logs, probabilities)
	return math.Exp(mean), 2 / (2/n.series.freedom + n.CurvatureError + spread)
}

// Survival is the chance that so many squared normals, over an estimate of their variance, sum to more than x.
func Survival(x float64, count int, freedom float64) float64 {
	switch {
	case math.IsInf(x, 1):
		return 0
	case freedom > confidence.ManyDegrees:
		return distuv.ChiSquared{K: float64(count)}.Survival(x)
	}
	return mathext.RegIncBeta(freedom/2, float64(count)/2, freedom/(freedom+x))
}

// InBatches reports whether a test allows for replicates that share their noise.
func (n Noise) InBatches() bool {
	b := n.batches
	return !math.IsInf(n.freedom, 1) && b.vary() && b.freedom > max(n.series.freedom, 0) && n.posterior == nil
}

// Unbatched is the noise if the replicates at each x are independent.
func (n Noise) Unbatched() Noise {
	freedom := n.batches.freedom + max(n.series.freedom, 0)
	return Noise{Variance: (n.batches.within + n.series.squares) / freedom, CurvatureError: n.CurvatureError, Positions: n.Positions, freedom: freedom}
}
