package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/information"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// An Assumption tells [Result.Uncertainty] something that the loss does not show.
type Assumption func(*assumed)

type assumed struct{ frequencies []float64 }

// Frequencies says how many observations each row stands for. The loss must have them among its weights.
func Frequencies(frequencies []float64) Assumption {
	return func(a *assumed) { a.frequencies = frequencies }
}

// Uncertainty gives standard errors and all that follows from them. No fit computes it unasked, as its
// memory is quadratic in the number of parameters, except for those that the rows gather by level.
func (r *Result) Uncertainty(theory Theory, assumptions ...Assumption) (*Uncertainty, error) {
	bound, err := r.objective()
	if err != nil {
		return nil, err
	}
	defer bound.Release()
	if len(r.X) == 0 {
		return nil, errors.New("optim: standard errors need a free parameter")
	}
	o := information.Site{Objective: bound, Measured: r.hessian}
	for _, c := range r.Active {
		o.Active, o.Multipliers = append(o.Active, c.Expr), append(o.Multipliers, c.Multipliers...)
	}
	u := &Uncertainty{Params: r.problem.Leaves, Theory: theory, Dispersion: 1}
	var a assumed
	for _, assume := range assumptions {
		assume(&a)
	}
	if u.Observations = float64(o.LongestInput()); a.frequencies != nil {
		if len(a.frequencies) != o.LongestInput() {
			return nil, fmt.Errorf("optim: there are %d frequencies for %d rows", len(a.frequencies), o.LongestInput())
		}
		u.Observations = floats.Sum(a.frequencies)
	}
	for _, param := range o.Params {
		u.Estimates = append(u.Estimates, graph.Array{Shape: param.Start.Shape, Data: slices.Clone(param.Start.Data)})
	}
	switch theory {
	case LeastSquares, ChiSquared:
		err = u.fromSquares(o, a)
	case Likelihood:
		err = u.fromLikelihood(o)
	case Sandwich:
		err = u.fromScores(o, a)
	default:
		err = fmt.Errorf("optim: the theory is %q; it must be LeastSquares, ChiSquared, Likelihood or Sandwich", theory)
	}
	if err != nil {
		return nil, err
	}
	for i, stdError := range inference.StdErrors(&u.Normal) {
		if u.Units[i] == 0 {
			u.OnBound = append(u.OnBound, o.EntryName(i))
		} else if math.IsNaN(stdError) {
			u.Unidentified = append(u.Unidentified, o.EntryName(i))
		}
	}
	return u, nil
}

func (u *Uncertainty) fromSquares(o information.Site, a assumed) error {
	s, err := information.ReadSquares(o, a.frequencies)
	if err != nil {
		return err
	}
	u.Observations = s.Count
	n, variance := u.Observations, 1.0
	if u.Theory == LeastSquares {
		variance = max(s.Sum/max(n, 1), s.Rounding)
	}
	if u.Normal, err = s.Invert(variance); err != nil {
		return err
	}
	logLikelihood := (s.LogWeights - n*math.Log(2*math.Pi) - s.Sum) / 2
	if u.Theory == LeastSquares {
		logLikelihood = (s.LogWeights - n*(math.Log(2*math.Pi*s.Sum/n)+1)) / 2
		if u.DegreesOfFreedom = max(n-float64(inference.Rank(&u.Normal)), 0); u.DegreesOfFreedom == 0 {
			inference.Undetermine(&u.Normal)
			return nil
		}
		inference.Scale(&u.Normal, s.Sum/u.DegreesOfFreedom/variance)
		variance = s.Sum / u.DegreesOfFreedom
	}
	u.ResidualVariance, u.Dispersion = variance/s.Factor, 2*variance
	if vec.Finite(logLikelihood) && s.OfDataOnly {
		u.LogLikelihood = &logLikelihood
	}
	return nil
}

func (u *Uncertainty) fromLikelihood(o information.Site) error {
	normal, loss, err := information.InvertHessian(o)
	u.Normal, u.LogLikelihood = normal, new(-loss)
	return err
}

// fromScores is MacKinnon and White's HC1.
func (u *Uncertainty) fromScores(o information.Site, a assumed) error {
	if err := u.fromLikelihood(o); err != nil {
		return err
	}
	if u.LogLikelihood, u.DegreesOfFreedom = nil, u.Observations-float64(inference.Rank(&u.Normal)); u.DegreesOfFreedom <= 0 {
		return errors.New("optim: a sandwich estimate needs more rows than parameters")
	}
	scores, _ := objective.Cached(o.Problem, "scores", func() (*inference.Function, error) {
		return inference.NewFunction(inference.RowLosses(o.Problem.Loss), o.Problem.Leaves), nil
	})
	weights := make([]float64, o.LongestInput())
	floats.AddConst(u.Observations/u.DegreesOfFreedom, weights)
	for row, frequency := range a.frequencies {
		weights[row] /= cmp.Or(frequency, 1) // A row's score has its frequency in it once already.
	}
	return scores.At(o.With).Sandwich(&u.Normal, 0, weights)
}
