package family

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

// A Fitted is what a log likelihood needs to know of a fit.
type Fitted struct {
	Weights
	Loss         float64 // The value of [Loss.Of].
	Y, Residuals []float64
	KnownScale   bool // The weights are 1/sigma² exactly.
}

// LogLikelihood has all its constants, and is what R's logLik gives for nls, glm, rq and rlm. So
// for huber and cauchy, which are no likelihoods, it is the normal one at their fit. Scales is 1 if
// R counts a scale that was no parameter of the fit.
func (l Loss) LogLikelihood(fit Fitted) (value float64, scales int) {
	n := fit.Observations(len(fit.Y))
	switch {
	case l.Name == "logistic":
		return logBinomialCoefficients(fit) - fit.Loss, 0
	case l.Kind == Likelihood:
		return -fit.Loss, 0
	case l.Kinked:
		return asymmetricLaplace(l.Tau, fit, n), 0
	}
	var squares, logWeights float64
	for row, r := range fit.Residuals {
		weight, frequency := fit.At(row)
		if weight > 0 {
			squares += frequency * weight * r * r
		}
		if weight > 0 && weight != 1 {
			logWeights += frequency * math.Log(weight)
		}
	}
	if fit.KnownScale {
		return (logWeights - n*math.Log(2*math.Pi) - squares) / 2, 0
	}
	return (logWeights - n*(math.Log(2*math.Pi*squares/n)+1)) / 2, 1
}

// asymmetricLaplace is the log likelihood that quantile regression maximises, at its best scale.
// As in quantreg, the weights play no part in it.
func asymmetricLaplace(tau float64, fit Fitted, n float64) float64 {
	loss := 0.0
	for row, r := range fit.Residuals {
		if weight, frequency := fit.At(row); weight > 0 {
			loss += frequency * max(tau*r, (tau-1)*r)
		}
	}
	return n * (math.Log(tau*(1-tau)*n/loss) - 1)
}

// logBinomialCoefficients is the constant of shares whose weights are their numbers of trials.
func logBinomialCoefficients(fit Fitted) (sum float64) {
	for row, y := range fit.Y {
		if trials, frequency := fit.At(row); 0 < y && y < 1 {
			sum += frequency * combin.LogGeneralizedBinomial(trials, trials*y)
		}
	}
	return sum
}
