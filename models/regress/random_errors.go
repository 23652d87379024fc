package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/optim"
)

// A stratum is one effect's levels, as in an analysis of variance. The means are the parameters that are
// no spread, correlation or scale.
type stratum struct {
	optim.Sample           // Its degrees of freedom are what the means leave.
	shares       []float64 // Of each entry's variance, if it is a mean.
	reliability  float64   // The share of a level's deviation that its rows tell, and so take from their own sample.
}

// allowForLevels gives each estimate the sample that it rests on, and the bands the smallest of those.
func (f *fitting) allowForLevels(u *optim.Uncertainty) {
	if !f.isMixed() {
		return
	}
	strata, err := f.strata(u)
	if err != nil {
		f.warn("the intervals of the spreads may be too low, as the degrees of freedom are unknown: %v", err)
	}
	f.rowSample = f.withinLevels(u, strata)
	least := f.rowSample
	for _, s := range strata {
		if s.DegreesOfFreedom < least.DegreesOfFreedom {
			least = s.Sample
		}
	}
	u.Observations, u.DegreesOfFreedom, u.LearnedScale = least.Size, least.DegreesOfFreedom, true
	for i := range u.Units {
		u.Samples = append(u.Samples, satterthwaite(strata, f.rowSample, i))
	}
	for k, e := range f.effects() {
		for _, correlation := range f.factor[k].correlations {
			u.Samples[f.place(correlation)] = strata[k].Sample
		}
		u.Samples[f.place(e.spread)] = strata[k].Sample
		u.Samples[f.place(e.spread)].OfSpread = true
	}
}

// withinLevels is the sample that the strata leave for a learned scale.
func (f *fitting) withinLevels(u *optim.Uncertainty, strata []stratum) optim.Sample {
	if !u.LearnedScale {
		return optim.Sample{Size: confidence.ManyDegrees, DegreesOfFreedom: confidence.ManyDegrees}
	}
	size, freedom := u.Observations, u.DegreesOfFreedom // That has counted the spreads and correlations as means.
	for k, s := range strata {
		size -= s.reliability * s.Size
		freedom += float64(1+len(f.factor[k].correlations)) - s.reliability*s.DegreesOfFreedom
	}
	size = max(size, 1)
	return optim.Sample{Size: size, DegreesOfFreedom: min(max(freedom, 1), size)}
}

// satterthwaite pools the strata by their shares of one entry's variance, and gives the rows what is left. It takes
// the errors of their variances to go together, which is true of correlated effects and cautious for others.
func satterthwaite(strata []stratum, rows optim.Sample, entry int) optim.Sample {
	var total, bias, doubt float64
	add := func(s optim.Sample, share float64) {
		total, bias, doubt = total+share, bias+share*s.Size/s.DegreesOfFreedom, doubt+share/math.Sqrt(s.DegreesOfFreedom)
	}
	for _, s := range strata {
		add(s.Sample, s.shares[entry])
	}
	add(rows, max(1-total, 0))
	freedom := total / doubt * total / doubt
	return optim.Sample{Size: freedom * bias / total, DegreesOfFreedom: freedom}
}

// strata finds what the means take from each effect, by how far its modes move with them. In a balanced layout
// that is the count of an analysis of variance. Where it cannot tell, the levels lose one degree, and bear on every mean.
func (f *fitting) strata(u *optim.Uncertainty) (strata []stratum, err error) {
	effects := f.effects()
	for _, e := range effects {
		levels := float64(len(e.levels))
		strata = append(strata, stratum{optim.Sample{Size: levels, DegreesOfFreedom: levels - 1}, ones(len(u.Units)), 0})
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
		// The variance of a mode, over data sets and with the means known.
		s, variance := &strata[k], math.Pow(at.Scalar(effects[k].spread), 2)
		ofMode := variance - floats.Sum(variances)/s.Size
		var gram, lost, explained mat.Dense
		gram.Mul(slopes[k], slopes[k].T())
		lost.Mul(covariance, &gram)
		explained.Mul(&lost, covariance)
		if used := mat.Trace(&lost) / ofMode; used >= 0 && ofMode > 0 {
			s.DegreesOfFreedom, s.reliability = max(s.Size-used, 1), ofMode/variance
			for i := range s.shares {
				if s.shares[i] = 0; covariance.At(i, i) > 0 {
					s.shares[i] = min(explained.At(i, i)/covariance.At(i, i)/ofMode, 1)
				}
			}
		}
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
		others = append(append(others, r.spread), r.correlations...)
	}
	for _, r := range f.responses {
		if !r.autoScale.IsZero() {
			others = append(others, r.autoScale)
		}
	}
	covariance := mat.NewSymDense(len(u.Units), nil)
	for _, column := range inference.Columns(&u.Normal) {
		for _, e := range others {
			column[f.place(e)] = 0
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
