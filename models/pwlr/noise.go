package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/family"
)

// A linearised fit is the weighted least squares problem that agrees with the loss near its
// minimum, to second order. All tests and intervals are those of this problem.
type linearised struct {
	residuals, weights []float64 // The weights may be nil.
	factor             float64   // On the variance that the residuals show.
	curvatureError     float64   // The variance of the log of the curvature's square, where that is estimated.
}

func (r *solver) linearise(t trial, parameters int) linearised {
	switch r.family.Kind {
	case family.Robust:
		return r.pseudoResiduals(t, parameters)
	case family.Likelihood:
		response, weights := r.working(t.linear, 0)
		return linearised{floats.SubTo(response, response, t.linear), weights, 1, 0}
	}
	return linearised{r.residuals(t.linear), r.data.W, 1, 0}
}

// pseudoResiduals are the loss's slopes over its mean curvature. Least squares on them gives
// Huber's covariance of an M-estimate.
func (r *solver) pseudoResiduals(t trial, parameters int) linearised {
	residuals, n := r.residuals(t.linear), r.observations()
	l := linearised{residuals: slices.Clone(r.rowLoss.ofResiduals(residuals, r.scale).slopes), weights: make([]float64, len(residuals)), factor: 1}
	// The curvature is a difference of slopes across a window. For a smooth loss any narrow one will do.
	window, inWindow := r.scale/10, 1.0
	if r.family.Kinked {
		// This is Powell's estimate of the density, with Hall and Sheather's bandwidth. As many residuals
		// as there are parameters are 0 by construction, and do not count.
		z, z95 := distuv.UnitNormal.Quantile(r.family.Tau), distuv.UnitNormal.Quantile(0.975)
		rows := max(2*math.Cbrt(n*n*z95*z95*1.5*math.Pow(distuv.UnitNormal.Prob(z), 2)/(2*z*z+1)), 2)
		sizes, counts := make([]float64, len(residuals)), slices.Clone(r.data.weights.Frequency)
		for i, e := range residuals {
			sizes[i] = math.Abs(e)
		}
		stat.SortWeighted(sizes, counts)
		window = max(stat.Quantile(min((rows+float64(parameters))/n, 1), stat.Empirical, sizes, counts), r.residualFloor(t.linear))
		inWindow, l.curvatureError = rows/(rows+float64(parameters)), 2/rows
	}
	var curvature, weight, squares float64
	shifted := make([]float64, len(residuals))
	for _, side := range [2]float64{-1, 1} {
		windows := slices.Repeat([]float64{window}, len(residuals))
		for i, e := range residuals {
			if w, _ := r.data.weights.At(i); r.family.Precision {
				windows[i] /= math.Sqrt(w)
			}
			shifted[i] = e + side*windows[i]
		}
		for i, slope := range r.rowLoss.ofResiduals(shifted, r.scale).slopes {
			curvature -= side * slope / (2 * windows[i])
		}
	}
	for i := range residuals {
		w, frequency := r.data.weights.At(i)
		weight, squares = weight+w*frequency, squares+w*w*frequency
	}
	if !r.family.Precision { // Weights that are no precisions cost efficiency: Kish's design effect.
		l.factor = n * squares / (weight * weight)
	}
	curvature = max(curvature*inWindow/weight, math.SmallestNonzeroFloat32)
	for i := range residuals {
		l.weights[i] = curvature / 2 * r.data.Weight(i)
		l.residuals[i] /= -2 * l.weights[i]
	}
	return l
}

func (r *solver) observations() float64 {
	if r.data.weights.Frequency == nil {
		return float64(r.data.count)
	}
	return floats.Sum(r.data.weights.Frequency)
}

// A noise is what a fit's residuals say of the variance and of the serial correlation along x.
type noise struct {
	variance, freedom float64 // At a weight of 1, were the rows independent. A known variance has infinite freedom.
	curvatureError    float64 // As in linearised.
	positions         int     // The number of different x.

	// posterior is over the correlation of an AR(1) series at those x. It is nil if the rows pass for independent.
	posterior     []autoregression
	seriesFreedom float64
}

// An autoregression is a correlation between neighbours, with its probability and the variance of the innovations.
type autoregression struct{ correlation, probability, innovation float64 }

// noiseOf reads the residuals of a fit that has so many parameters, and covariates among them.
// The others have absorbed as many of the slowest waves along x.
func (r *solver) noiseOf(l linearised, parameters, covariates int) noise {
	rows := design{x: r.data.X, w: l.weights}
	n := noise{freedom: r.observations() - float64(parameters), curvatureError: l.curvatureError}
	series := rows.pooled(l.residuals)
	if n.positions, n.variance = len(series), l.factor*rows.dot(l.residuals, l.residuals)/n.freedom; n.freedom <= 0 {
		n.variance, n.freedom = math.NaN(), math.NaN()
		return n
	}
	if !r.Independent {
		absorbed := max(parameters-covariates, 1)
		floats.Scale(math.Sqrt(l.factor), series)
		n.posterior, n.seriesFreedom = correlationOf(series, absorbed), float64(len(series)-absorbed)
		if n.poolReplicates(series, r.observations()) {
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

// poolReplicates counts the rows at each x as one if they share some of their noise, as a batch does.
// That is the lack-of-fit F test. Exact copies of a row are a frequency, and no batch.
func (n *noise) poolReplicates(series []float64, observations float64) bool {
	const copies = 1e-9 // Of the squares between the x.
	between, withinFreedom := floats.Dot(series, series), observations-float64(len(series))
	within := n.variance*n.freedom - between
	if n.seriesFreedom < 1 || withinFreedom < 1 || !(within > copies*between) ||
		survival(between/(within/withinFreedom), int(n.seriesFreedom), withinFreedom) > pretestLevel {
		return false
	}
	n.variance, n.freedom = between/n.seriesFreedom, n.seriesFreedom
	return true
}

// pooled sums a column over the rows at each x, scaled to the variance of a row of weight 1.
func (d design) pooled(column []float64) []float64 {
	series := make([]float64, 0, len(d.x))
	var sum, weight float64
	for i, x := range d.x {
		w := 1.0
		if d.w != nil {
			w = d.w[i]
		}
		if sum, weight = sum+w*column[i], weight+w; i+1 == len(d.x) || d.x[i+1] != x {
			series, sum, weight = append(series, sum/math.Sqrt(weight)), 0, 0
		}
	}
	return series
}

// pretestLevel is that of the tests for serial correlation and for overdispersion. It is lenient,
// since to miss either costs more than to allow for it needlessly.
const pretestLevel = 0.1

// lagged returns the sum of a series' squares, and that of its squared differences.
func lagged(series []float64) (squares, differences float64) {
	return floats.Dot(series, series), math.Pow(floats.Distance(series[1:], series[:len(series)-1], 2), 2)
}

// correlationOf returns the posterior of a positive AR(1) correlation, or nil if the Durbin-Watson
// test finds none. A fit of lines removes, nearly enough, the slowest cosines from the
// noise. The other cosines are independent, which gives the restricted likelihood in closed form.
//
// The prior is in proportion to (1 - ρ)². A few dozen rows cannot rule out a random walk, which can
// mimic any bend, so under a flat prior they could never show a break.
func correlationOf(residuals []float64, absorbed int) []autoregression {
	const fewest = 4 // Degrees of freedom.
	n, freedom := float64(len(residuals)), float64(len(residuals)-absorbed)
	if freedom < fewest {
		return nil
	}
	cosines := make([]float64, absorbed)
	for j := range cosines {
		cosines[j] = math.Cos(math.Pi * float64(j) / n)
	}
	squares, differences := lagged(residuals)
	mean, meanSquare := (1-floats.Sum(cosines))/freedom, (n/2-floats.Dot(cosines, cosines))/freedom
	z := (1 - differences/(2*squares) - mean) / math.Sqrt(2*(meanSquare-mean*mean)/(freedom+2))
	if !(distuv.UnitNormal.Survival(z) < pretestLevel) {
		return nil
	}
	// The grid is even in Fisher's z, and closes in while one point holds most of the probability.
	const points, zooms = 24, 5
	grid, logs := make([]autoregression, points), make([]float64, points)
	low, step := 0.0, 3.0/points
	for range zooms {
		for i := range grid {
			rho := math.Tanh(low + (float64(i)+0.5)*step)
			grid[i] = autoregression{correlation: rho, innovation: ((1-rho)*(1-rho)*squares + rho*differences) / freedom}
			logDeterminant := math.Log((1-math.Pow(rho, 2*n))/(1-rho*rho)) - logProduct(cosines[min(1, absorbed):], rho)
			logs[i] = (logDeterminant-freedom*math.Log(grid[i].innovation))/2 + math.Log1p(-rho*rho) + 2*math.Log1p(-rho)
		}
		total, mode := floats.LogSumExp(logs), floats.MaxIdx(logs)
		for i := range grid {
			grid[i].probability = math.Exp(logs[i] - total)
		}
		if mode == points-1 {
			low += points / 2 * step
			continue
		}
		if grid[mode].probability < 0.8 {
			break
		}
		low, step = max(low+(float64(mode)-2.5)*step, 0), step/4
	}
	return grid
}

// logProduct is that of the inverse spectral density of AR(1) noise, at frequencies with the given cosines.
func logProduct(cosines []float64, rho float64) (sum float64) {
	for chunk := range slices.Chunk(cosines, 16) { // So few cannot underflow.
		product := 1.0
		for _, cosine := range chunk {
			product *= 1 - 2*rho*cosine + rho*rho
		}
		sum += math.Log(product)
	}
	return sum
}

// density is the spectral density, which is the variance that matters to a feature that spans so many positions.
func (a autoregression) density(positions float64) float64 {
	return a.innovation / (1 - 2*a.correlation*math.Cos(math.Pi/max(positions, 2)) + a.correlation*a.correlation)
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
	return math.Exp(mean), 2 / (2/n.seriesFreedom + n.curvatureError + spread)
}
