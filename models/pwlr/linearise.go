package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/models/pwlr/internal/noise"
)

// linearise states a fit as least squares, to second order. All tests and intervals are those of that problem.
func (r *solver) linearise(t trial, parameters int) noise.Residuals {
	switch r.family.Kind {
	case family.Robust:
		return r.pseudoResiduals(t, parameters)
	case family.Likelihood:
		response, weights := r.working(t.linear, 0)
		return r.weighted(floats.SubTo(response, response, t.linear), weights)
	}
	return r.weighted(r.residuals(t.linear), r.data.W)
}

func (r *solver) weighted(residuals, weights []float64) noise.Residuals {
	return noise.Residuals{X: r.data.X, Y: residuals, W: weights, Observations: r.observations(), Factor: 1}
}

func (r *solver) assumptions() noise.Assumptions {
	return noise.Assumptions{
		Independent:  r.Independent,
		UnitVariance: r.family.Kind == family.LeastSquares && !r.Sigma.IsZero(),
		Counts:       r.family.Kind == family.Likelihood && r.family.Name != "gamma",
	}
}

// trendOf looks for uneven noise only where breaks are learned, and nothing says how large the noise is.
func (r *solver) trendOf(l noise.Residuals, knots []float64, parameters int) noise.Trend {
	if r.Independent || !r.Sigma.IsZero() || !r.learns() {
		return noise.Trend{}
	}
	return noise.FindTrend(l, knots, parameters)
}

// pseudoResiduals are the loss's slopes over its mean curvature. Least squares on them gives
// Huber's covariance of an M-estimate.
func (r *solver) pseudoResiduals(t trial, parameters int) noise.Residuals {
	residuals, n := r.residuals(t.linear), r.observations()
	l := r.weighted(slices.Clone(r.rowLoss.ofResiduals(residuals, r.scale).slopes), make([]float64, len(residuals)))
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
		inWindow, l.CurvatureError = rows/(rows+float64(parameters)), 2/rows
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
		l.Factor = n * squares / (weight * weight)
	}
	curvature = max(curvature*inWindow/weight, math.SmallestNonzeroFloat32)
	for i := range residuals {
		l.W[i] = curvature / 2 * r.data.Weight(i)
		l.Y[i] /= -2 * l.W[i]
	}
	return l
}
