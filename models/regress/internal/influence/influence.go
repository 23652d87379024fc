// Package influence works out, from the residuals alone, how each row bears on an M-estimate. Those are the weights
// in the bread and the meat of a sandwich.
package influence

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/family"
)

// A Fit is what a loss of the residuals has left, with an entry for each row of each response.
type Fit struct {
	Loss       family.Loss
	Residuals  []float64
	Counts     []float64 // How many observations each row stands for.
	Weights    family.Weights
	KnownScale bool // The weights come from known standard deviations.
}

// Rows is how one observation on each row bears on an M-estimate.
type Rows struct {
	Curvature  []float64 // Of its loss in the prediction, as expected.
	Variance   []float64 // Of that loss's slope.
	Dispersion float64   // Their ratio over all rows.
}

// Tiny stands in for the noise of a perfect fit, so that its errors are defined, and as good as 0.
const Tiny = 1e-100

// informative is counts, less the rows that a kinked loss's fit passes through. There is one for each
// parameter, and they say nothing of the noise.
func (f Fit) informative(used float64) []float64 {
	const exact = 1e-7
	counts, near := slices.Clone(f.Counts), exact*floats.Norm(f.Residuals, 1)/float64(len(f.Residuals))
	var through []int
	mass := 0.0
	for i := 0; i < len(counts) && f.Loss.Kinked; i++ {
		if math.Abs(f.Residuals[i]) <= near && counts[i] > 0 {
			through, mass = append(through, i), mass+counts[i]
		}
	}
	for _, i := range through { // Any more than that are ties, which do say something.
		counts[i] *= max(1-used/mass, 0)
	}
	return counts
}

// Rows works from the residuals of a fit that has used some degrees of freedom. A row's own
// residual is a noisy guide to its curvature. That is therefore mixed with what is expected at the
// row's spread, which is nil for an even one, and which counts for less the more rows there are.
// Only a smooth robust loss needs its scale on each row.
func (f Fit) Rows(used float64, spread, scales []float64) (rows Rows, err error) {
	rows = Rows{Curvature: make([]float64, len(f.Residuals)), Variance: make([]float64, len(f.Residuals))}
	if f.Loss.Kind == family.LeastSquares {
		return f.squaresInfluences(rows, used), nil
	}
	if spread == nil {
		spread = ones(len(f.Residuals))
	}
	n, counts, expected := f.Weights.Observations(len(f.Residuals)), f.Counts, make([]float64, len(f.Residuals))
	noise, inflation := f.standardNoise(used, spread), 1.0
	if f.Loss.Kinked {
		f.quantileInfluences(rows, expected, noise, spread)
	} else {
		inflation = n / max(n-used, 1)
		f.smoothInfluences(rows, expected, noise, spread, scales)
	}
	const evenMix = 1000 // Rows for each parameter. Coverage changes little from 300 to 3,000.
	own := n / (n + evenMix*max(used, 1))
	mean := stat.Mean(rows.Curvature, counts)
	if !(mean > 0) {
		return rows, errors.New("too few residuals lie where the loss curves upwards; its scale may be too small")
	}
	floats.Scale(mean/stat.Mean(expected, counts), expected)
	for i, a := range rows.Curvature {
		rows.Curvature[i] = max(own*a+(1-own)*expected[i], 0)
	}
	floats.Scale(mean/stat.Mean(rows.Curvature, counts), rows.Curvature) // Spreads Cauchy's negative curvatures over the others.
	rows.Dispersion = max(inflation*stat.Mean(rows.Variance, counts)/mean, Tiny)
	for i := range rows.Curvature {
		weight, _ := f.Weights.At(i)
		if rows.Curvature[i], rows.Variance[i] = weight*rows.Curvature[i], weight*rows.Variance[i]; !f.Loss.Precision {
			rows.Curvature[i], rows.Variance[i] = f.Precision(i)*rows.Curvature[i], weight*rows.Variance[i]
		}
	}
	return rows, nil
}

// squaresInfluences needs no expectation, since the curvature of a square is the same at any residual.
func (f Fit) squaresInfluences(rows Rows, used float64) Rows {
	for i, r := range f.Residuals {
		weight, _ := f.Weights.At(i)
		rows.Curvature[i], rows.Variance[i] = 2*weight, 4*weight*r*weight*r
	}
	if rows.Dispersion = 2; !f.KnownScale {
		rows.Dispersion = max(2*f.ChiSquared()/max(f.Weights.Observations(len(f.Residuals))-used, 1), Tiny)
	}
	return rows
}

func (f Fit) smoothInfluences(rows Rows, expected []float64, noise sample, spread, scales []float64) {
	// An expectation is taken as the sum over evenly spaced quantiles of the noise.
	typical := make([]float64, 16)
	for k := range typical {
		typical[k] = noise.quantile((float64(k) + 0.5) / float64(len(typical)))
	}
	for i, scale := range scales {
		psi, slope := f.Loss.Influence(f.Residuals[i]*f.Precision(i), scale)
		rows.Variance[i], rows.Curvature[i] = psi*psi, slope
		for _, e := range typical {
			_, slope := f.Loss.Influence(e*spread[i], scale)
			expected[i] += slope
		}
		expected[i] = max(expected[i], 0.1) // Less than one quantile's part, where none has any.
	}
}

// quantileInfluences takes a row's curvature to be the density of its noise at the quantile. Its level is
// Siddiqui's difference quotient with the bandwidth of Hall and Sheather, and a row's own share in
// that is Powell's kernel estimate.
func (f Fit) quantileInfluences(rows Rows, expected []float64, noise sample, spread []float64) {
	tau, jump := f.Loss.Tau, 1.0 // Of the loss's slope.
	if f.Loss.Name == "absolute" {
		jump = 2
	}
	normal, counts := distuv.UnitNormal, f.Counts
	z, critical := normal.Quantile(tau), normal.Quantile(0.975)
	reach := math.Cbrt(critical * critical * 1.5 * math.Pow(normal.Prob(z), 2) / (2*z*z + 1) / noise.size())
	const short = 0.8 // Of the way to the nearer tail, whose last values would overstate the width.
	reach = min(reach, short*tau, short*(1-tau))
	// With ties the window is widened until it holds more than one value.
	width := 0.0
	for ; reach < 2; reach *= 2 {
		if width = (noise.quantile(min(tau+reach, 1)) - noise.quantile(tau-reach)) / 2; width > 1e-7*(noise.quantile(1)-noise.quantile(0)) {
			break
		}
	}
	width = cmp.Or(width, Tiny)
	for i, r := range f.Residuals {
		rows.Curvature[i] = max(normal.Prob(r*f.Precision(i)/spread[i]/width), Tiny)
	}
	level := jump * min(reach, 0.5) / width / stat.Mean(rows.Curvature, counts)
	for i, size := range spread {
		rows.Curvature[i], expected[i], rows.Variance[i] = level*rows.Curvature[i]/size, 1/size, jump*jump*tau*(1-tau)
	}
}

// Precision is 1 over a row's standard deviation, as far as the weights tell that.
func (f Fit) Precision(row int) float64 {
	switch weight, _ := f.Weights.At(row); {
	case f.Loss.Precision:
		return math.Sqrt(weight)
	case f.KnownScale:
		return weight
	}
	return 1
}

// ChiSquared is the weighted sum of the squared residuals.
func (f Fit) ChiSquared() (sum float64) {
	for i, r := range f.Residuals {
		weight, frequency := f.Weights.At(i)
		sum += weight * frequency * r * r
	}
	return sum
}

func ones(n int) []float64 { return slices.Repeat([]float64{1}, n) }
