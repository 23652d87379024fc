package regress

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/models/regress/internal/influence"
	"github.com/gradfit/gradfit/models/regress/internal/noise"
	"github.com/gradfit/gradfit/optim"
)

// With a true error this many times the nominal one, a 95% interval covers 90%.
const harmfulRatio = 1.2

// assessNoise tests whether the noise of least squares differs between the rows.
func (f *fitting) assessNoise() (noise.Evidence, noise.Curve) {
	if f.family.Name != "squared" || f.Sigma != "" || f.isMixed() || f.residuals == nil || f.isExact(f.entries()) {
		return noise.None, nil
	}
	squares, curvatures := make([]float64, len(f.y)), make([]float64, len(f.y))
	for i, r := range f.residuals {
		weight, _ := f.weights.At(i)
		squares[i], curvatures[i] = weight*r*r, 2*weight
	}
	residuals := noise.Residuals{Fitted: f.fitted, Counts: f.counts(), Squares: squares, Freedom: f.fit.Uncertainty.DegreesOfFreedom}
	return residuals.Assess(func(variance float64) ([]float64, error) {
		_, leverages, err := f.leverages(influence.Rows{Curvature: curvatures, Dispersion: 2 * variance})
		return leverages, err
	})
}

// allowForUnevenNoise widens the default intervals of least squares to hold the sandwich ones, and gives it sandwich bands,
// if its noise differs between the rows and that makes some error too small. The standard errors stay the classical ones.
func (f *fitting) allowForUnevenNoise() {
	if f.Intervals != "" || f.noise == nil {
		return
	}
	evidence, _ := f.noise()
	if evidence == noise.None {
		return
	}
	f.widened = true
	u, err := f.uncertainty()
	var stdErrors []float64
	if err == nil {
		stdErrors, err = f.stdErrors(u)
	}
	halves, ratio := f.halfWidths(f.fit.Uncertainty, stdErrorsOf(f.entries())), 1.0
	if err == nil {
		for i, half := range f.halfWidths(u, stdErrors) {
			if half > halves[i] {
				ratio = max(ratio, half/halves[i])
			}
			halves[i] = half
		}
	}
	const graveRatio = 1.5 // A suspicion then changes at most 4 in 100 fits whose noise is normal and even.
	const remedy = "a weight or a sigma would use the rows better"
	switch f.widened = ratio > graveRatio || evidence == noise.Plain && ratio > harmfulRatio; {
	case f.widened && evidence == noise.Plain:
		f.warn("the noise differs between the rows, so the intervals and bands are from sandwich errors, which makes them up to %.2g times as wide; %s", ratio, remedy)
	case f.widened:
		f.warn("the noise may differ between the rows, so to be safe the intervals and bands are from sandwich errors, which makes them up to %.2g times as wide; if it is even, choose intervals: profile", ratio)
	case evidence == noise.Plain:
		f.warn("the noise differs between the rows, which changes the errors little; %s", remedy)
	}
	if f.widened {
		u.OnBound, u.Unidentified = f.fit.Uncertainty.OnBound, f.fit.Uncertainty.Unidentified
		f.fit.Uncertainty, f.fit.Intervals = u, Sandwich
		f.widenIntervals(halves)
	}
}

// widenIntervals joins Wald's intervals to the present ones. A sandwich error of few rows is noisy, so it narrows none.
func (f *fitting) widenIntervals(halves []float64) {
	var before optim.Estimates
	for _, q := range f.estimated() {
		before = append(before, q.Entries...)
	}
	f.setWaldIntervals(halves)
	for i, e := range f.entries() {
		if !(e.Lower < before[i].Lower) {
			e.Lower = before[i].Lower
		}
		if !(e.Upper > before[i].Upper) {
			e.Upper = before[i].Upper
		}
	}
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
	const level = 0.001 // Strict, so that a sound model nearly never draws the warning.
	df := max(f.observations()-f.parameterCount(), 1)
	if ratio := math.Sqrt(pearson / df); ratio > harmfulRatio && (distuv.ChiSquared{K: df}).Survival(pearson) < level {
		f.warn("the counts are overdispersed, so the errors are about %.2g times too small; use negative_binomial, a random effect, or intervals: sandwich", ratio)
	}
}
