package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// Statistics describe a whole fit. One that does not apply is NaN.
type Statistics struct {
	Scale             float64 `json:"scale"` // Huber's delta or Cauchy's scale, if it came from the residuals.
	ScaleName         string  `json:"-"`     // Such as huber.delta.
	DegreesOfFreedom  float64 `json:"degrees_of_freedom"`
	ResidualSD        float64 `json:"residual_sd"` // At a weight of 1.
	RSquared          float64 `json:"r_squared"`
	ReducedChiSquared float64 `json:"reduced_chi_squared"` // With Sigma; about 1 if that and the model are right.
	LogLikelihood     float64 `json:"log_likelihood"`      // Of the data, with all its constants and no prior. It is marginal over any random effects.
	AIC               float64 `json:"aic"`
	BIC               float64 `json:"bic"`
}

// summarise fills in the statistics. They are of all the rows, even if some were held out.
func (f *fitting) summarise() error {
	nan, s, u := math.NaN(), &f.fit.Statistics, f.fit.Uncertainty
	*s = Statistics{nan, "", nan, nan, nan, nan, nan, nan, nan}
	misfit, isPlain := f.result.Loss, f.penalty.IsZero() && f.prior.IsZero() && f.opts.Holdout == 0
	if !isPlain || !f.rowLoss.IsZero() {
		values, err := f.misfits(f.result.Assignments())
		if err != nil {
			return err
		}
		if misfit = values[0].Scalar(); f.isMixed() {
			misfit = f.result.Loss - values[2].Scalar()
		}
		if !f.rowLoss.IsZero() && len(values[1].Shape) == 1 && len(values[1].Data) == f.table.Rows {
			f.fit.RowLoss = values[1].Data
		}
	}
	if f.isResidual() && !f.responses[0].autoScale.IsZero() {
		s.Scale, s.ScaleName = f.result.Scalar(f.responses[0].autoScale), f.family.Name+"."+f.family.ScaleName
	}
	n, count := f.observations(), f.parameterCount()
	if f.family.Name == "squared" {
		s.RSquared = 1 - misfit/f.squaresAboutMean()
	}
	if f.Sigma != "" && f.family.Precision && n > count && !f.isMixed() {
		s.DegreesOfFreedom = n - count
		s.ReducedChiSquared = f.residue().ChiSquared() / s.DegreesOfFreedom
	} else if u != nil && u.DegreesOfFreedom > 0 && (u.Theory == optim.LeastSquares || f.family.Name == "squared") {
		s.DegreesOfFreedom, s.ResidualSD = u.DegreesOfFreedom, math.Sqrt(u.ResidualVariance)
	}
	scales := 0
	switch {
	case f.family.Name != "":
		s.LogLikelihood, scales = f.responses[0].loss.LogLikelihood(family.Fitted{Weights: f.weights, Loss: misfit, Y: f.y, Residuals: f.residuals, KnownScale: f.Sigma != ""})
	case f.Likelihood:
		s.LogLikelihood = -misfit
	case u != nil && u.LogLikelihood != nil: // A formula that is a sum of squares.
		s.LogLikelihood, scales, n = *u.LogLikelihood, 1, u.Observations
	}
	if !vec.Finite(s.LogLikelihood) {
		s.LogLikelihood = nan
	}
	if count += float64(scales); isPlain && f.result.Status.OK() { // The criteria assume the likelihood's own maximum.
		if s.AIC = 2*count - 2*s.LogLikelihood; n > 0 {
			s.BIC = math.Log(n)*count - 2*s.LogLikelihood
		}
	}
	return nil
}

// parameterCount leaves out what is redundant, and what equalities fix. A bound or an inequality takes nothing off.
func (f *fitting) parameterCount() float64 {
	count := len(f.result.X)
	for _, c := range f.result.Active {
		if c.Equality {
			count -= len(c.Multipliers)
		}
	}
	if u := f.fit.Uncertainty; u != nil {
		count -= max(inference.Nullity(&u.Normal)-f.undeterminedCovariances(), 0)
	}
	return float64(max(count, 0))
}

// squaresAboutMean is the sum of squares that a constant for each response would leave.
func (f *fitting) squaresAboutMean() (sum float64) {
	var masses []float64
	total := float64(f.table.Rows)
	if f.weights.Weight != nil || f.weights.Frequency != nil {
		masses, total = make([]float64, f.table.Rows), 0
		for row := range masses {
			weight, frequency := f.weights.At(row)
			masses[row] = weight * frequency
			total += masses[row]
		}
	}
	for y := range slices.Chunk(f.y, f.table.Rows) {
		sum += total * stat.PopVariance(y, masses)
	}
	return sum
}
