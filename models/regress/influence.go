package regress

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
)

// influences is how one observation on each row bears on an M-estimate.
type influences struct {
	curvature  []float64 // Of its loss in the prediction, as expected.
	variance   []float64 // Of that loss's slope.
	dispersion float64   // Their ratio over all rows.
}

// tiny stands in for the noise of a perfect fit, so that its errors are defined, and as good as 0.
const tiny = 1e-100

// informative is counts, less the rows that a kinked loss's fit passes through. There is one for each
// parameter, and they say nothing of the noise.
func (f *fitting) informative(used float64) []float64 {
	const exact = 1e-7
	counts, near := slices.Clone(f.counts()), exact*floats.Norm(f.residuals, 1)/float64(len(f.y))
	var through []int
	mass := 0.0
	for i := 0; i < len(counts) && f.family.Kinked; i++ {
		if math.Abs(f.residuals[i]) <= near && counts[i] > 0 {
			through, mass = append(through, i), mass+counts[i]
		}
	}
	for _, i := range through { // Any more than that are ties, which do say something.
		counts[i] *= max(1-used/mass, 0)
	}
	return counts
}

// influences works from the residuals of a fit that has used some degrees of freedom. A row's own
// residual is a noisy guide to its curvature. That is therefore mixed with what is expected at the
// row's spread, which is nil for an even one, and which counts for less the more rows there are.
func (f *fitting) influences(at []graph.Assignment, used float64, spread []float64) (rows influences, err error) {
	rows = influences{curvature: make([]float64, len(f.y)), variance: make([]float64, len(f.y))}
	if f.family.Kind == family.LeastSquares {
		return f.squaresInfluences(rows, used), nil
	}
	if spread == nil {
		spread = ones(len(f.y))
	}
	n, counts, expected := f.observations(), f.counts(), make([]float64, len(f.y))
	noise, inflation := f.standardNoise(used, spread), 1.0
	if f.family.Kinked {
		f.quantileInfluences(rows, expected, noise, spread)
	} else if inflation = n / max(n-used, 1); f.smoothInfluences(rows, expected, noise, spread, at) != nil {
		return rows, errors.New("the loss's scale is not defined at the fitted values")
	}
	const evenMix = 1000 // Rows for each parameter. Coverage changes little from 300 to 3,000.
	own := n / (n + evenMix*max(used, 1))
	mean := stat.Mean(rows.curvature, counts)
	if !(mean > 0) {
		return rows, errors.New("too few residuals lie where the loss curves upwards; its scale may be too small")
	}
	floats.Scale(mean/stat.Mean(expected, counts), expected)
	for i, a := range rows.curvature {
		rows.curvature[i] = max(own*a+(1-own)*expected[i], 0)
	}
	floats.Scale(mean/stat.Mean(rows.curvature, counts), rows.curvature) // Spreads Cauchy's negative curvatures over the others.
	rows.dispersion = max(inflation*stat.Mean(rows.variance, counts)/mean, tiny)
	for i := range rows.curvature {
		weight, _ := f.weights.At(i)
		if rows.curvature[i], rows.variance[i] = weight*rows.curvature[i], weight*rows.variance[i]; !f.family.Precision {
			rows.curvature[i], rows.variance[i] = f.precision(i)*rows.curvature[i], weight*rows.variance[i]
		}
	}
	return rows, nil
}

// squaresInfluences needs no expectation, since the curvature of a square is the same at any residual.
func (f *fitting) squaresInfluences(rows influences, used float64) influences {
	for i, r := range f.residuals {
		weight, _ := f.weights.At(i)
		rows.curvature[i], rows.variance[i] = 2*weight, 4*weight*r*weight*r
	}
	if rows.dispersion = 2; f.Sigma == "" {
		rows.dispersion = max(2*f.chiSquared()/max(f.observations()-used, 1), tiny)
	}
	return rows
}

func (f *fitting) smoothInfluences(rows influences, expected []float64, noise sample, spread []float64, at []graph.Assignment) error {
	arguments, err := f.arguments(at)
	if err != nil {
		return err
	}
	// An expectation is taken as the sum over evenly spaced quantiles of the noise.
	typical := make([]float64, 16)
	for k := range typical {
		typical[k] = noise.quantile((float64(k) + 0.5) / float64(len(typical)))
	}
	var scales []graph.Array
	for k := range f.responses {
		scales = append(scales, arguments[2*k])
	}
	for i, scale := range f.stack(scales) {
		psi, slope := f.family.Influence(f.residuals[i]*f.precision(i), scale)
		rows.variance[i], rows.curvature[i] = psi*psi, slope
		for _, e := range typical {
			_, slope := f.family.Influence(e*spread[i], scale)
			expected[i] += slope
		}
		expected[i] = max(expected[i], 0.1) // Less than one quantile's part, where none has any.
	}
	return nil
}

// quantileInfluences takes a row's curvature to be the density of its noise at the quantile. Its level is
// Siddiqui's difference quotient with the bandwidth of Hall and Sheather, and a row's own share in
// that is Powell's kernel estimate.
func (f *fitting) quantileInfluences(rows influences, expected []float64, noise sample, spread []float64) {
	tau, jump := f.responses[0].loss.Tau, 1.0 // Of the loss's slope.
	if f.family.Name == "absolute" {
		jump = 2
	}
	normal, counts := distuv.UnitNormal, f.counts()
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
	width = cmp.Or(width, tiny)
	for i, r := range f.residuals {
		rows.curvature[i] = max(normal.Prob(r*f.precision(i)/spread[i]/width), tiny)
	}
	level := jump * min(reach, 0.5) / width / stat.Mean(rows.curvature, counts)
	for i, size := range spread {
		rows.curvature[i], expected[i], rows.variance[i] = level*rows.curvature[i]/size, 1/size, jump*jump*tau*(1-tau)
	}
}
