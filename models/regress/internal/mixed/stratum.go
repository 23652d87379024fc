package mixed

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/optim"
)

// A Stratum is one effect's levels, as in an analysis of variance. The means are the parameters that are
// no spread, correlation or scale.
type Stratum struct {
	optim.Sample           // Its degrees of freedom are what the means leave.
	Shares       []float64 // Of each entry's variance, if it is a mean.
	Params       int       // Its spread and correlations.
	Reliability  float64   // The share of a level's deviation that its rows tell, and so take from their own sample.
}

// WithinLevels is the sample that the strata leave for a learned scale.
func WithinLevels(u *optim.Uncertainty, strata []Stratum) optim.Sample {
	if !u.LearnedScale {
		return optim.Sample{Size: confidence.ManyDegrees, DegreesOfFreedom: confidence.ManyDegrees}
	}
	size, freedom := u.Observations, u.DegreesOfFreedom // That has counted the spreads and correlations as means.
	for _, s := range strata {
		size -= s.Reliability * s.Size
		freedom += float64(s.Params) - s.Reliability*s.DegreesOfFreedom
	}
	size = max(size, 1)
	return optim.Sample{Size: size, DegreesOfFreedom: min(max(freedom, 1), size)}
}

// Satterthwaite pools the strata by their shares of one entry's variance, and gives the rows what is left. It takes
// the errors of their variances to go together, which is true of correlated effects and cautious for others.
func Satterthwaite(strata []Stratum, rows optim.Sample, entry int) optim.Sample {
	var total, bias, doubt float64
	add := func(s optim.Sample, share float64) {
		total, bias, doubt = total+share, bias+share*s.Size/s.DegreesOfFreedom, doubt+share/math.Sqrt(s.DegreesOfFreedom)
	}
	for _, s := range strata {
		add(s.Sample, s.Shares[entry])
	}
	add(rows, max(1-total, 0))
	freedom := total / doubt * total / doubt
	return optim.Sample{Size: freedom * bias / total, DegreesOfFreedom: freedom}
}

// Measure finds what the means take from the stratum, given the conditional variances of its deviations, their slopes
// with a row for each parameter, and the covariance of the means.
func (s *Stratum) Measure(spread float64, variances []float64, slopes *mat.Dense, covariance *mat.SymDense) {
	variance := spread * spread
	ofMode := variance - floats.Sum(variances)/s.Size // The variance of a mode, over data sets and with the means known.
	var gram, lost, explained mat.Dense
	gram.Mul(slopes, slopes.T())
	lost.Mul(covariance, &gram)
	explained.Mul(&lost, covariance)
	if used := mat.Trace(&lost) / ofMode; used >= 0 && ofMode > 0 {
		s.DegreesOfFreedom, s.Reliability = max(s.Size-used, 1), ofMode/variance
		for i := range s.Shares {
			if s.Shares[i] = 0; covariance.At(i, i) > 0 {
				s.Shares[i] = min(explained.At(i, i)/covariance.At(i, i)/ofMode, 1)
			}
		}
	}
}
