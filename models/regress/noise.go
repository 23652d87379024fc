package regress

import (
	"context"
	"math"
	"slices"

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

// allowForUnevenNoise widens the default intervals of least squares by the sandwich errors, and gives it sandwich bands,
// if its noise differs between the rows and that makes some error too small. The standard errors stay the classical ones.
func (f *fitting) allowForUnevenNoise(ctx context.Context) {
	if f.Intervals != "" || f.noise == nil {
		return
	}
	evidence, _ := f.noise()
	if evidence == noise.None {
		return
	}
	const remedy = "a weight or a sigma would use the rows better"
	f.widened = true
	u, err := f.uncertainty()
	var stdErrors []float64
	if err == nil {
		stdErrors, err = f.stdErrors(u)
	}
	if f.widened = false; err != nil {
		if evidence == noise.Plain {
			f.warn("the noise differs between the rows, so the errors may be wrong; %s", remedy)
		}
		return
	}
	classical := stdErrorsOf(f.entries())
	halves, inflations := f.halfWidths(u, stdErrors), f.halfWidths(f.fit.Uncertainty, classical)
	excess := 1.0 // Of a classical error over the sandwich one.
	for i, half := range inflations {
		if inflations[i] = 1; half > 0 && halves[i] > half {
			inflations[i] = halves[i] / half
		}
		if stdErrors[i] > 0 && classical[i] > excess*stdErrors[i] {
			excess = classical[i] / stdErrors[i]
		}
	}
	ratio := slices.Max(inflations)
	const graveRatio = 1.5 // A suspicion then changes at most 4 in 100 fits whose noise is normal and even.
	switch f.widened = ratio > graveRatio || evidence == noise.Plain && ratio > harmfulRatio; {
	case f.widened && evidence == noise.Plain:
		f.warn("the noise differs between the rows, so the intervals and bands are from sandwich errors, which makes them up to %.2g times as wide; %s", ratio, remedy)
	case f.widened:
		f.warn("the noise may differ between the rows, so to be safe the intervals and bands are from sandwich errors, which makes them up to %.2g times as wide; if it is even, choose intervals: profile", ratio)
	case evidence == noise.Plain && excess > harmfulRatio:
		f.warn("the noise differs between the rows, so some errors are too large, up to %.2g times those of intervals: sandwich; %s", excess, remedy)
	case evidence == noise.Plain:
		f.warn("the noise differs between the rows, which changes the errors little; %s", remedy)
	}
	if f.widened {
		profiled := f.fit.Intervals == Profile && f.setProfileIntervals(ctx, f.entries(), inflations...) == nil
		u.OnBound, u.Unidentified = f.fit.Uncertainty.OnBound, f.fit.Uncertainty.Unidentified
		f.fit.Uncertainty, f.fit.Intervals = u, Sandwich
		if !profiled {
			f.widenIntervals(halves)
		}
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
