package regress

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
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
	if !(f.whiteTest(squares, counts) < noiseTestLevel) {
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
	if err != nil || !(f.whiteTest(squares, counts) < noiseTestLevel) {
		return nil
	}
	return newNoiseCurve(f.fitted, squares, counts)
}

// allowForUnevenNoise gives least squares sandwich intervals and bands in place of the default ones, if its
// noise plainly differs between the rows and that makes some error too small. The standard errors stay the classical ones.
func (f *fitting) allowForUnevenNoise() bool {
	if f.noise == nil || f.Intervals != "" {
		return false
	}
	entries := f.entries()
	f.widened = true
	u, err := f.uncertainty()
	var robust []float64
	if err == nil {
		robust, err = f.stdErrors(u)
	}
	ratio := 0.0
	for i := 0; i < len(entries) && err == nil; i++ {
		if robust[i] > ratio*entries[i].StdError {
			ratio = robust[i] / entries[i].StdError
		}
	}
	if f.widened = ratio > harmfulRatio; !f.widened {
		f.warn("the noise differs between the rows, which changes the errors little; a weight or a sigma would use the rows better")
		return false
	}
	u.OnBound, u.Unidentified = f.fit.Uncertainty.OnBound, f.fit.Uncertainty.Unidentified
	f.fit.Uncertainty, f.fit.Intervals = u, Sandwich
	// A sandwich error of few rows is noisy, so no interval is narrowed by it.
	classical := make([]float64, len(entries))
	for i, e := range entries {
		classical[i], e.StdError = e.StdError, max(e.StdError, robust[i])
	}
	f.setWaldIntervals()
	for i, e := range entries {
		e.StdError = classical[i]
	}
	f.warn("the noise differs between the rows, so the intervals and bands are from sandwich errors, which are up to %.2g times the standard errors; a weight or a sigma would use the rows better", ratio)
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

// whiteTest is the p-value of White's test of even noise in its short form, which regresses the squared
// residuals on the fitted values and their squares.
func (f *fitting) whiteTest(squares, counts []float64) float64 {
	linear, quadratic := make([]float64, len(f.y)), make([]float64, len(f.y))
	mean, deviation := stat.PopMeanStdDev(f.fitted, counts)
	for i, fitted := range f.fitted {
		linear[i] = (fitted - mean) / deviation
		quadratic[i] = linear[i] * linear[i]
	}
	floats.AddScaled(quadratic, -stat.Mean(floats.MulTo(make([]float64, len(linear)), quadratic, linear), counts), linear)
	explained := 0.0
	for _, regressor := range [][]float64{linear, quadratic} {
		const rounding = 1e-12 // With two fitted values their square adds nothing.
		if r := stat.Correlation(regressor, squares, counts); !math.IsNaN(r) && stat.PopVariance(regressor, counts) > rounding {
			explained += r * r
		}
	}
	return distuv.ChiSquared{K: 2}.Survival(floats.Sum(counts) * explained)
}
