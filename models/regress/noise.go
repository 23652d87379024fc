package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/inference"
)

const (
	// The tests of the noise are strict, so that a sound model nearly always keeps its profiles.
	noiseTestLevel = 0.001
	// With a true error this many times the nominal one, a 95% interval covers 90%.
	harmfulRatio = 1.2
)

// unevenNoise gives the noise of least squares by the fitted value if it plainly differs between the rows, and otherwise nil.
func (f *fitting) unevenNoise() noiseCurve {
	if f.family.Name != "squared" || f.Sigma != "" || f.isMixed() || f.residuals == nil || f.isExact(f.entries()) {
		return nil
	}
	squares, precisions := make([]float64, len(f.y)), make([]float64, len(f.y))
	for i, r := range f.residuals {
		precisions[i] = f.precision(i) * f.precision(i)
		squares[i] = precisions[i] * r * r
	}
	counts := f.counts()
	if !f.isUneven(squares, counts) {
		return nil
	}
	// A row of high leverage has a small residual even under even noise. Leverages are dear, so they come second.
	mean := stat.Mean(squares, counts)
	_, leverages, err := f.leverages(influences{curvature: precisions, dispersion: mean})
	for i, leverage := range leverages {
		if own := leverage / max(counts[i], 1); own > wholeLeverage {
			squares[i] = mean
		} else {
			squares[i] /= 1 - own
		}
	}
	if err != nil || !f.isUneven(squares, counts) {
		return nil
	}
	return newNoiseCurve(f.fitted, squares, counts)
}

// isUneven tests the squared residuals. On many rows White's test needs no help, and ranks would be dear.
func (f *fitting) isUneven(squares, counts []float64) bool {
	const fewRows, harveyLevel = 500, 0.01 // Coverage gains 2% over a level of 0.001, and would gain only 1% more at 0.05.
	return inference.WhiteTest(f.fitted, squares, counts) < noiseTestLevel ||
		len(squares) <= fewRows && inference.HarveyTest(f.fitted, squares, counts, f.fit.Uncertainty.DegreesOfFreedom) < harveyLevel
}

// allowForUnevenNoise gives least squares sandwich intervals and bands in place of the default ones, if its
// noise plainly differs between the rows and that makes some error too small. The standard errors stay the classical ones.
func (f *fitting) allowForUnevenNoise() bool {
	if f.Intervals != "" || f.noise() == nil {
		return false
	}
	classical := f.halfWidths(f.fit.Uncertainty, stdErrorsOf(f.entries()))
	f.widened = true
	u, err := f.uncertainty()
	var stdErrors []float64
	if err == nil {
		stdErrors, err = f.stdErrors(u)
	}
	halves, ratio := slices.Clone(classical), 1.0
	if err == nil {
		for i, half := range f.halfWidths(u, stdErrors) {
			if half > classical[i] { // A sandwich error of few rows is noisy, so no interval is narrowed by it.
				halves[i], ratio = half, max(ratio, half/classical[i])
			}
		}
	}
	if f.widened = ratio > harmfulRatio; !f.widened {
		f.warn("the noise differs between the rows, which changes the errors little; a weight or a sigma would use the rows better")
		return false
	}
	u.OnBound, u.Unidentified = f.fit.Uncertainty.OnBound, f.fit.Uncertainty.Unidentified
	f.fit.Uncertainty, f.fit.Intervals = u, Sandwich
	f.setWaldIntervals(halves)
	f.warn("the noise differs between the rows, so the intervals and bands are from sandwich errors, which makes them up to %.2g times as wide; a weight or a sigma would use the rows better", ratio)
	return true
}

// warnOfOverdispersion applies Pearson's test. The intervals stay those of the likelihood that was asked for.
func (f *fitting) warnOfOverdispersion() {
	if f.family.Variance == nil || f.usesSandwich() || f.isMixed() {
		return
	}
	pearson := 0.0
	for i, r := range f.residuals {
		weight, frequency := f.weights.At(i)
		if f.trials != nil {
			weight *= f.trials[i%len(f.trials)]
		}
		if r != 0 {
			pearson += weight * frequency * r * r / f.family.Variance(f.fitted[i])
		}
	}
	df := max(f.observations()-f.parameterCount(), 1)
	if ratio := math.Sqrt(pearson / df); ratio > harmfulRatio && (distuv.ChiSquared{K: df}).Survival(pearson) < noiseTestLevel {
		f.warn("the counts are overdispersed, so the errors are about %.2g times too small; use negative_binomial, a random effect, or intervals: sandwich", ratio)
	}
}
