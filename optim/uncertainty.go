package optim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/leastsquares"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Theory says what a loss means statistically, which decides its standard errors.
type Theory string

const (
	// LeastSquares takes the residuals to be independent and Gaussian, with
	// variances in inverse proportion to their weights, at a level estimated from the fit.
	LeastSquares Theory = "least squares"
	// Likelihood takes the loss to be a negative log likelihood, summed over the rows.
	Likelihood Theory = "likelihood"
)

// Uncertainty is the normal approximation to the error in a fit's parameters.
// It survives encoding/json, except that Params must then be set again.
type Uncertainty struct {
	Params []graph.Expr `json:"-"` // The free parameters, as in the Result.

	Theory           Theory  `json:"theory"`
	Observations     int     `json:"observations"`
	DegreesOfFreedom int     `json:"degrees_of_freedom"` // Of the residuals; LeastSquares only.
	ResidualVariance float64 `json:"residual_variance"`  // At a weight of 1; LeastSquares only.
	// LogLikelihood is nil if a penalty or a perfect fit leaves none.
	LogLikelihood *float64 `json:"log_likelihood"`

	// Unidentified names the entries that the data do not determine, and OnBound
	// those that a bound holds. Neither has a standard error.
	Unidentified []string `json:"unidentified"`
	OnBound      []string `json:"on_bound"`

	Estimates []graph.Array `json:"estimates"` // One for each of Params.
	// Units has a size for each entry, or 0 for one on a bound. In those units
	// the covariance is the sum of the outer products of Spreads, and moving
	// along any of Flat leaves the loss as it is.
	Units   []float64   `json:"units"`
	Spreads [][]float64 `json:"spreads"`
	Flat    [][]float64 `json:"flat"`
}

// StdError gives the standard error of each entry of e, which is a parameter or
// any expression of them, on other data if with assigns any. It is NaN for an
// entry that the data do not determine, or that only parameters on bounds affect.
func (u *Uncertainty) StdError(e graph.Expr, with ...graph.Assignment) (graph.Array, error) {
	_, stdError, err := u.estimate(e, with)
	return stdError, err
}

// Interval gives the confidence interval of each entry of e at a level such as
// 0.95. For a model's predictions that is a confidence band.
func (u *Uncertainty) Interval(e graph.Expr, level float64, with ...graph.Assignment) (lower, upper graph.Array, err error) {
	return u.interval(e, level, 0, with)
}

// PredictionInterval is like Interval, but is for a new observation of weight 1. It needs [LeastSquares].
func (u *Uncertainty) PredictionInterval(e graph.Expr, level float64, with ...graph.Assignment) (lower, upper graph.Array, err error) {
	if u.Theory != LeastSquares {
		return lower, upper, ErrNotLeastSquares
	}
	return u.interval(e, level, u.ResidualVariance, with)
}

func (u *Uncertainty) interval(e graph.Expr, level, noise float64, with []graph.Assignment) (lower, upper graph.Array, err error) {
	if !(level > 0 && level < 1) {
		return lower, upper, fmt.Errorf("optim: the level is %g; it must be between 0 and 1", level)
	}
	if lower, upper, err = u.estimate(e, with); err != nil {
		return lower, upper, err
	}
	quantile := distuv.UnitNormal.Quantile((1 + level) / 2)
	if u.DegreesOfFreedom > 0 {
		quantile = distuv.StudentsT{Sigma: 1, Nu: float64(u.DegreesOfFreedom)}.Quantile((1 + level) / 2)
	}
	for i, value := range lower.Data {
		half := quantile * math.Hypot(upper.Data[i], math.Sqrt(noise))
		lower.Data[i], upper.Data[i] = value-half, value+half
	}
	return lower, upper, nil
}

// estimate gives e and its standard error by the delta method, in new arrays.
func (u *Uncertainty) estimate(e graph.Expr, with []graph.Assignment) (value, stdError graph.Array, err error) {
	if err := u.validate(); err != nil {
		return value, stdError, err
	}
	value, slopesOf, err := u.linearise(e, with)
	if err != nil {
		return value, stdError, err
	}
	value.Data = slices.Clone(value.Data)
	stdError = graph.Array{Shape: value.Shape, Data: make([]float64, len(value.Data))}
	slopes := make([]float64, len(u.Units))
	for i := range stdError.Data {
		slopesOf(i, slopes)
		stdError.Data[i] = u.spread(slopes)
	}
	return value, stdError, nil
}

// linearise gives e's value, and a function that writes the derivatives of its entry i.
func (u *Uncertainty) linearise(e graph.Expr, with []graph.Assignment) (graph.Array, func(i int, slopes []float64), error) {
	with, first := slices.Clone(with), 0
	for k, param := range u.Params {
		if param == e {
			return u.Estimates[k], func(i int, slopes []float64) { clear(slopes); slopes[first+i] = 1 }, nil
		}
		first += len(u.Estimates[k].Data)
		with = append(with, param.To(u.Estimates[k].Expr()))
	}
	arrays, err := graph.EvalAll(append(graph.Partials(e, u.Params...), e), with...)
	if err != nil {
		return graph.Array{}, nil, err
	}
	if len(arrays) != first+1 {
		return graph.Array{}, nil, leastsquares.ErrResized
	}
	return arrays[first], func(i int, slopes []float64) {
		for j := range slopes {
			slopes[j] = arrays[j].Data[i]
		}
	}, nil
}

// spread is the standard error of a quantity with these derivatives, which it overwrites.
func (u *Uncertainty) spread(slopes []float64) float64 {
	depends := floats.Norm(slopes, 1) > 0
	floats.Mul(slopes, u.Units)
	size := floats.Norm(slopes, 2)
	undetermined := slices.ContainsFunc(u.Flat, func(f []float64) bool { return math.Abs(floats.Dot(slopes, f)) > flatShare*size })
	if undetermined || depends && size == 0 || u.Theory == LeastSquares && u.DegreesOfFreedom == 0 {
		return math.NaN()
	}
	variance := 0.0
	for _, spread := range u.Spreads {
		change := floats.Dot(slopes, spread)
		variance += change * change
	}
	return math.Sqrt(variance)
}

// flatShare is how much of a quantity may lie along a flat direction by rounding alone.
const flatShare = 1e-5

// validate guards against a value that was loaded from an edited file.
func (u *Uncertainty) validate() error {
	size := 0
	for _, estimate := range u.Estimates {
		size += len(estimate.Data)
	}
	misfit := func(v []float64) bool { return len(v) != size }
	if len(u.Params) != len(u.Estimates) || misfit(u.Units) || slices.ContainsFunc(u.Spreads, misfit) || slices.ContainsFunc(u.Flat, misfit) {
		return errors.New("optim: the uncertainty does not match its Params")
	}
	return nil
}

// Covariance is that of the entries of Result.X. Those without a standard error have rows of NaN.
func (u *Uncertainty) Covariance() *mat.SymDense {
	n := len(u.Units)
	covariance, vector := mat.NewSymDense(n, nil), make([]float64, n)
	for _, spread := range u.Spreads {
		covariance.SymRankOne(covariance, 1, mat.NewVecDense(n, floats.MulTo(vector, spread, u.Units)))
	}
	for i := range n {
		if !u.hasStdError(i) {
			for j := range n {
				covariance.SetSym(i, j, math.NaN())
			}
		}
	}
	return covariance
}

func (u *Uncertainty) hasStdError(entry int) bool {
	slopes := make([]float64, len(u.Units))
	slopes[entry] = 1
	return !math.IsNaN(u.spread(slopes))
}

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
func (u *Uncertainty) BIC() float64 { return u.criterion(math.Log(float64(u.Observations))) }

func (u *Uncertainty) criterion(price float64) float64 {
	if u.LogLikelihood == nil || !vec.Finite(price) {
		return math.NaN()
	}
	count := len(u.Units) - len(u.Flat)
	if u.Theory == LeastSquares {
		count++
	}
	return price*float64(count) - 2**u.LogLikelihood
}
