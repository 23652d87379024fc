package optim

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Theory says what a loss means statistically, which decides its standard errors.
type Theory string

const (
	// LeastSquares takes the residuals to be independent and Gaussian, with
	// variances in inverse proportion to their weights, at a level estimated from the fit.
	LeastSquares Theory = "least squares"
	// ChiSquared is like LeastSquares, but takes each weight to be exactly 1/sigma².
	ChiSquared Theory = "chi squared"
	// Likelihood takes the loss to be a negative log likelihood, summed over the rows.
	Likelihood Theory = "likelihood"
	// Sandwich takes only the rows to be independent. It suits any smooth loss that sums over many of
	// them, such as Huber's, and noise that differs between them. Of parameters that are gathered
	// by more than 32 levels, it allows for that only in the part of the error that the levels share.
	Sandwich Theory = "sandwich"
)

// Uncertainty is the normal approximation to the error in a fit's parameters.
// It survives encoding/json, except that Params must then be set again.
type Uncertainty struct {
	Params []graph.Expr `json:"-"` // The free parameters, as in the Result.

	Theory       Theory  `json:"theory"`
	Observations float64 `json:"observations"`
	// DegreesOfFreedom are those of the residuals, if the noise's size came from them. Intervals then use Student's t.
	DegreesOfFreedom float64 `json:"degrees_of_freedom"`
	// LearnedScale says that the noise's size is a parameter of a likelihood, whose maximum makes it
	// too small by the factor DegreesOfFreedom/Observations in variance. Intervals make up for that.
	LearnedScale bool `json:"learned_scale,omitempty"`
	// Samples has one for each entry of Result.X, or is nil. They replace the above in those entries' intervals, and in profiles.
	Samples          []Sample `json:"samples,omitempty"`
	ResidualVariance float64  `json:"residual_variance"` // At a weight of 1, for a sum of squares.
	// Dispersion is the loss, or its sum of squares, over the negative log likelihood that it stands for.
	Dispersion float64 `json:"dispersion,omitempty"`
	// LogLikelihood is nil if a penalty or a perfect fit leaves none.
	LogLikelihood *float64 `json:"log_likelihood"`

	// Unidentified names the entries that the data do not determine, and OnBound
	// those that a bound holds. Neither has a standard error.
	Unidentified []string `json:"unidentified"`
	OnBound      []string `json:"on_bound"`

	Estimates []graph.Array `json:"estimates"` // One for each of Params.
	inference.Normal
}

// StdError gives the standard error of each entry of e, which is a parameter or
// any expression of them, on other data if with assigns any. It is NaN for an
// entry that the data do not determine, or that only parameters on bounds affect.
func (u *Uncertainty) StdError(e graph.Expr, with ...graph.Assignment) (graph.Array, error) {
	_, stdError, err := u.estimate(e, with)
	return stdError, err
}

// Interval gives Wald's confidence interval of each entry of e at a level such as 0.95. For a model's
// predictions that is a confidence band. A parameter's ends at its bounds, and a positive one's is
// symmetric in its logarithm. [Result.Profile] is truer where the loss is far from quadratic.
func (u *Uncertainty) Interval(e graph.Expr, level float64, with ...graph.Assignment) (lower, upper graph.Array, err error) {
	return u.interval(e, level, 0, with)
}

// PredictionInterval is like Interval, but is for a new observation of weight 1. It needs a sum of squares.
func (u *Uncertainty) PredictionInterval(e graph.Expr, level float64, with ...graph.Assignment) (lower, upper graph.Array, err error) {
	if u.Theory != LeastSquares && u.ResidualVariance == 0 {
		return lower, upper, ErrNotLeastSquares
	}
	return u.interval(e, level, u.ResidualVariance, with)
}

func (u *Uncertainty) interval(e graph.Expr, level, noise float64, with []graph.Assignment) (lower, upper graph.Array, err error) {
	if err := confidence.Check("optim", level); err != nil {
		return lower, upper, err
	}
	if lower, upper, err = u.estimate(e, with); err != nil {
		return lower, upper, err
	}
	multiple := u.Multiple(level)
	param, isParam := e.Param()
	for i, value := range lower.Data {
		var sample Sample
		if first := u.Index(e); first >= 0 && first+i < len(u.Samples) {
			sample = u.Samples[first+i]
			multiple = sample.Multiple(level)
		}
		half := multiple * math.Hypot(upper.Data[i], math.Sqrt(noise))
		from, to := value-half, value+half
		if isParam && noise == 0 {
			if sample.OfSpread {
				from, to = sample.spreadInterval(value, upper.Data[i], level)
			} else if param.Positive {
				from, to = value*math.Exp(-half/value), value*math.Exp(half/value)
			}
			from, to = max(from, param.Lower), min(to, param.Upper)
		}
		lower.Data[i], upper.Data[i] = from, to
	}
	return lower, upper, nil
}

// Multiple is how many standard errors an interval at that level reaches to either side.
func (u *Uncertainty) Multiple(level float64) float64 {
	if u.LearnedScale || u.DegreesOfFreedom <= 0 {
		return u.sample().Multiple(level)
	}
	return confidence.Student(level, u.DegreesOfFreedom)
}

func (u *Uncertainty) sample() Sample {
	return Sample{Size: u.Observations, DegreesOfFreedom: u.DegreesOfFreedom}
}

// rise is how far the negative log likelihood climbs at the end of a profile interval. With a learned
// scale it is set so that a normal linear model gets the exact interval, that of the F test.
func (u *Uncertainty) rise(level float64) float64 {
	if u.LearnedScale {
		return u.sample().rises(level)[0]
	}
	return math.Pow(u.Multiple(level), 2) / 2
}

// Index is that of a parameter's first entry in Result.X and in [Uncertainty.Covariance], or -1 for any other expression.
func (u *Uncertainty) Index(e graph.Expr) (first int) {
	for k, param := range u.Params {
		if param == e {
			return first
		}
		first += len(u.Estimates[k].Data)
	}
	return -1
}

// estimate gives e and its standard error by the delta method, in new arrays.
func (u *Uncertainty) estimate(e graph.Expr, with []graph.Assignment) (value, stdError graph.Array, err error) {
	if len(u.Params) != len(u.Estimates) {
		return value, stdError, fmt.Errorf("optim: the uncertainty is of %d parameters, and Params lists %d", len(u.Estimates), len(u.Params))
	}
	with, first, size := slices.Clone(with), u.Index(e), 0
	for k, param := range u.Params {
		size, with = size+len(u.Estimates[k].Data), append(with, param.To(u.Estimates[k].Expr()))
	}
	if err := inference.Check(&u.Normal, size); err != nil {
		return value, stdError, fmt.Errorf("optim: %w", err)
	}
	if first >= 0 {
		value, err = analysis.Assigned(e, with).Value()
		stdError.Data = inference.StdErrors(&u.Normal)[first : first+len(value.Data)]
	} else if value, err = graph.Eval(e, with...); err == nil {
		stdError.Data, err = inference.NewFunction(e, u.Params).At(with).StdErrors(&u.Normal)
	}
	if stdError.Shape = value.Shape; u.Theory == LeastSquares && u.DegreesOfFreedom == 0 {
		stdError.Data = slices.Repeat([]float64{math.NaN()}, len(value.Data))
	}
	return value, stdError, err
}

// Covariance is that of the entries of Result.X. Those without a standard error have rows of NaN.
func (u *Uncertainty) Covariance() *mat.SymDense { return inference.Covariance(&u.Normal) }

// Correlation is Covariance scaled to a diagonal of ones.
func (u *Uncertainty) Correlation() *mat.SymDense {
	covariance := u.Covariance()
	correlation := mat.NewSymDense(len(u.Units), nil)
	for i := range u.Units {
		for j := range i + 1 {
			correlation.SetSym(i, j, objective.Clamp(covariance.At(i, j)/math.Sqrt(covariance.At(i, i))/math.Sqrt(covariance.At(j, j)), -1, 1))
		}
	}
	return correlation
}

// AIC is Akaike's criterion, or NaN where there is no LogLikelihood. Under
// [LeastSquares] the residual variance counts as a parameter, as it does in R.
func (u *Uncertainty) AIC() float64 { return u.criterion(2) }

// BIC is like AIC, but is Schwarz's criterion.
func (u *Uncertainty) BIC() float64 { return u.criterion(math.Log(u.Observations)) }

func (u *Uncertainty) criterion(price float64) float64 {
	if u.LogLikelihood == nil || !vec.Finite(price) {
		return math.NaN()
	}
	count := inference.Rank(&u.Normal) + len(u.OnBound)
	if u.Theory == LeastSquares {
		count++
	}
	return price*float64(count) - 2**u.LogLikelihood
}
