package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/models/regress/internal/mixed"
	"github.com/gradfit/gradfit/optim"
)

// allowForLevels gives each estimate the sample that it rests on, and the bands the smallest of those.
func (f *fitting) allowForLevels(u *optim.Uncertainty) {
	if !f.isMixed() {
		return
	}
	strata, err := f.strata(u)
	if err != nil {
		f.warn("the intervals of the spreads may be too low, as the degrees of freedom are unknown: %v", err)
	}
	f.rowSample = mixed.WithinLevels(u, strata)
	least := f.rowSample
	for _, s := range strata {
		if s.DegreesOfFreedom < least.DegreesOfFreedom {
			least = s.Sample
		}
	}
	u.Observations, u.DegreesOfFreedom, u.LearnedScale = least.Size, least.DegreesOfFreedom, true
	for i := range u.Units {
		u.Samples = append(u.Samples, mixed.Satterthwaite(strata, f.rowSample, i))
	}
	for k, e := range f.effects() {
		for _, correlation := range f.factor[k].Correlations {
			u.Samples[u.Index(correlation)] = strata[k].Sample
		}
		u.Samples[u.Index(e.spread)] = strata[k].Sample
		u.Samples[u.Index(e.spread)].OfSpread = true
	}
}

// strata finds what the means take from each effect, by how far its modes move with them. In a balanced layout
// that is the count of an analysis of variance. Where it cannot tell, the levels lose one degree, and bear on every mean.
func (f *fitting) strata(u *optim.Uncertainty) (strata []mixed.Stratum, err error) {
	effects := f.effects()
	for k, e := range effects {
		levels := float64(len(e.levels))
		strata = append(strata, mixed.Stratum{Sample: optim.Sample{Size: levels, DegreesOfFreedom: levels - 1}, Shares: ones(len(u.Units)), Params: 1 + len(f.factor[k].Correlations)})
	}
	if u.Blocks != nil { // The means are too many to go through.
		return strata, nil
	}
	at, err := f.offZero()
	if err != nil {
		return strata, err
	}
	slopes, err := f.modeSlopes(at, u)
	if at == f.result { // For the bands.
		f.slopes = slopes
	}
	covariance := f.covarianceOfMeans(u)
	for k := 0; k < len(effects) && err == nil; k++ {
		variances := f.variances[k]
		if at != f.result {
			if variances, err = at.ConditionalVariance(effects[k].values); err != nil {
				break
			}
		}
		strata[k].Measure(at.Scalar(effects[k].spread), variances, slopes[k], covariance)
	}
	return strata, err
}

// offZero is the fit, but with a small spread for any that has vanished, since no mode would move at all.
func (f *fitting) offZero() (*optim.Result, error) {
	const small = 1e-3 // Of the first start.
	if moved := f.unvanished(small); moved != nil {
		return f.problem.Evaluate(append(f.fittedValues(), moved...)...)
	}
	return f.result, nil
}

// modeSlopes has a matrix for each effect, with a row for each entry of Result.X and a column for each level.
func (f *fitting) modeSlopes(at *optim.Result, u *optim.Uncertainty) (slopes []*mat.Dense, err error) {
	if at == f.result && f.slopes != nil {
		return f.slopes, nil
	}
	var values []graph.Expr
	for _, e := range f.effects() {
		values, slopes = append(values, e.values), append(slopes, mat.NewDense(len(u.Units), len(e.levels), nil))
	}
	rows, err := at.ModeSlopes(graph.Concat(values...), u)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		for k := 0; k < len(slopes) && row != nil; k++ {
			row = row[copy(slopes[k].RawRowView(i), row):]
		}
	}
	return slopes, nil
}

// covarianceOfMeans has zeros for the other entries.
func (f *fitting) covarianceOfMeans(u *optim.Uncertainty) *mat.SymDense {
	var others []graph.Expr
	for _, r := range f.factor {
		others = append(append(others, r.Spread), r.Correlations...)
	}
	for _, r := range f.responses {
		if !r.autoScale.IsZero() {
			others = append(others, r.autoScale)
		}
	}
	covariance := mat.NewSymDense(len(u.Units), nil)
	for _, column := range inference.Columns(&u.Normal) {
		for _, e := range others {
			column[u.Index(e)] = 0
		}
		covariance.SymRankOne(covariance, 1, mat.NewVecDense(len(column), column))
	}
	return covariance
}

// setSampleIntervals replaces Wald's intervals by those that allow for each parameter's own sample.
// A correlation's is symmetric in Fisher's z.
func (f *fitting) setSampleIntervals() {
	u := f.fit.Uncertainty
	for _, q := range slices.Concat(f.fit.Params, f.fit.Derived) {
		if f.isCorrelation(q.Expr) {
			e := &q.Entries[0]
			z, half := math.Atanh(e.Value), u.Multiple(f.Level)*e.StdError/(1-e.Value*e.Value)
			e.Lower, e.Upper = math.Tanh(z-half), math.Tanh(z+half)
		} else if u.Samples != nil && slices.Contains(f.free, q.Expr) {
			lower, upper, _ := u.Interval(q.Expr, f.Level) // A parameter's cannot fail.
			for i := range lower.Data {
				q.Entries[i].Lower, q.Entries[i].Upper = lower.Data[i], upper.Data[i]
			}
		}
	}
}
