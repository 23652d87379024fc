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

func ones(n int) []float64 { return slices.Repeat([]float64{1}, n) }

// counts is how many observations each row stands for.
func (f *fitting) counts() []float64 {
	counts := make([]float64, len(f.y))
	for i := range counts {
		if weight, frequency := f.weights.At(i); weight > 0 {
			counts[i] = frequency
		}
	}
	return counts
}

// precision is 1 over a row's standard deviation, as far as the weights tell that.
func (f *fitting) precision(row int) float64 {
	switch weight, _ := f.weights.At(row); {
	case f.family.Precision:
		return math.Sqrt(weight)
	case f.Sigma != "":
		return weight
	}
	return 1
}

// informative is counts, less the rows that a kinked loss's fit passes through. There is one for each
// parameter, and they say nothing of the noise.
func (f *fitting) informative(used float64) []float64 {
	const exact = 1e-7
	counts, near := f.counts(), exact*floats.Norm(f.residuals, 1)/float64(len(f.y))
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

// spread estimates how the noise's size differs between the rows, with a mean of about 1. As in Glejser's
// test it regresses the sizes of the residuals on the Jacobian's columns, and here also on the distance
// from the data's centre. The fit is shrunk as James and Stein's is, so that even noise stays even.
func (f *fitting) spread() ([]float64, error) {
	if f.family.Kind != family.Robust {
		return nil, nil
	}
	variance := max(stat.PopVariance(f.residuals, f.counts()), tiny) // It only weighs any priors.
	u, leverages, err := f.leverages(influences{curvature: ones(len(f.y)), dispersion: variance})
	if err != nil {
		return nil, err
	}
	smooth, err := f.linearised().means.Smooth(&u.Normal, len(f.y), f.result.Assignments())
	if err != nil {
		return nil, err
	}
	used, counts := floats.Sum(leverages), f.counts()
	project := func(v []float64) (fitted []float64) {
		if fitted, err = smooth(floats.MulTo(make([]float64, len(v)), v, counts)); err != nil {
			return v
		}
		return floats.ScaleTo(fitted, 1/variance, fitted)
	}
	sizes, distances, informative := make([]float64, len(f.y)), make([]float64, len(f.y)), f.informative(math.Round(used))
	for i, r := range f.residuals {
		sizes[i], distances[i] = math.Abs(r)*f.precision(i), math.Sqrt(leverages[i]/max(counts[i], 1))
	}
	mean := stat.Mean(sizes, informative)
	if !(mean > 0) {
		return nil, nil
	}
	// Outliers would decide the regression, so sizes are cut at a multiple of their last fit.
	const rounds, cut, floor = 3, 3, 0.2
	floats.AddConst(-stat.Mean(distances, counts), distances)
	reach := stat.Moment(2, distances, counts)
	floats.Sub(distances, project(distances))
	spread, kept := ones(len(f.y)), make([]float64, len(f.y))
	for range rounds {
		for i, size := range sizes {
			if kept[i] = min(size, cut*mean*spread[i]); informative[i] < counts[i] {
				kept[i] = mean * spread[i] * (1 - informative[i]/counts[i])
			}
		}
		mean = stat.Mean(kept, counts)
		floats.AddConst(-mean, kept)
		fitted := project(kept)
		if left := stat.Moment(2, distances, counts); left > 1e-6*reach { // Frisch and Waugh: add what J's columns do not span.
			floats.AddScaled(fitted, stat.Mean(floats.MulTo(make([]float64, len(kept)), distances, kept), counts)/left, distances)
		}
		n, explained := floats.Sum(counts), stat.PopVariance(fitted, counts)
		chance := used / max(n-used-1, 1) * (stat.PopVariance(kept, counts) - explained)
		for i := range spread {
			spread[i] = max(1+max(1-chance/max(explained, tiny*tiny), 0)*fitted[i]/mean, floor)
		}
	}
	return spread, err
}

// influences works from the residuals of a fit that has used some degrees of freedom. A row's own
// residual is a noisy guide to its curvature. That is therefore mixed with what is expected at the
// row's spread, which is nil for an even one, and which counts for less the more rows there are.
func (f *fitting) influences(at []graph.Assignment, used float64, spread []float64) (rows influences, err error) {
	if spread == nil {
		spread = ones(len(f.y))
	}
	rows = influences{curvature: make([]float64, len(f.y)), variance: make([]float64, len(f.y))}
	n, counts, expected := f.observations(), f.counts(), make([]float64, len(f.y))
	var noise sample
	if f.family.Kind == family.Robust {
		noise = f.standardNoise(used, spread)
	}
	inflation := 1.0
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
	if f.Sigma != "" && f.family.Name == "squared" {
		rows.dispersion = 2
	}
	for i := range rows.curvature {
		weight, _ := f.weights.At(i)
		if rows.curvature[i], rows.variance[i] = weight*rows.curvature[i], weight*rows.variance[i]; !f.family.Precision {
			rows.curvature[i], rows.variance[i] = f.precision(i)*rows.curvature[i], weight*rows.variance[i]
		}
	}
	return rows, nil
}

// A sample is sorted values, each with the count of those up to it.
type sample struct{ values, counts []float64 }

func (s sample) size() float64 { return s.counts[len(s.counts)-1] }

// standardNoise is the residuals over their spreads.
func (f *fitting) standardNoise(used float64, spread []float64) (s sample) {
	const enough = 2000 // For a smooth loss, which needs only a rough picture.
	counts, stride := f.informative(math.Round(used)), 1+len(f.y)/enough
	if f.family.Kinked {
		stride = 1
	}
	for row := 0; row < len(counts); row += stride {
		if counts[row] > 0 {
			s.values, s.counts = append(s.values, f.residuals[row]*f.precision(row)/spread[row]), append(s.counts, counts[row])
		}
	}
	if s.values == nil {
		return sample{[]float64{0}, []float64{1}}
	}
	stat.SortWeighted(s.values, s.counts)
	floats.CumSum(s.counts, s.counts)
	return s
}

// quantile interpolates as if each value were repeated, with the kth of n at (k - 1/2)/n.
func (s sample) quantile(p float64) float64 {
	whole, part := math.Modf(max(p*s.size()-0.5, 0))
	at := func(k float64) float64 {
		i, _ := slices.BinarySearch(s.counts, k+0.5)
		return s.values[min(i, len(s.values)-1)]
	}
	return (1-part)*at(whole) + part*at(whole+1)
}

func (f *fitting) smoothInfluences(rows influences, expected []float64, noise sample, spread []float64, at []graph.Assignment) error {
	arguments, err := f.arguments(at)
	if err != nil {
		return err
	}
	// An expectation is taken as the sum over evenly spaced quantiles of the noise.
	typical := []float64{0} // The curvature of least squares is the same everywhere.
	if f.family.Kind == family.Robust {
		typical = make([]float64, 16)
		for k := range typical {
			typical[k] = noise.quantile((float64(k) + 0.5) / float64(len(typical)))
		}
	}
	for i, r := range f.residuals {
		scales := arguments[2*(i/f.table.Rows)].Data
		scale := scales[i%len(scales)]
		psi, slope := f.family.Influence(r*f.precision(i), scale)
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
