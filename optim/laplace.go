package optim

import (
	"context"
	"errors"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/laplace"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// marginalProblem is that of loss, with any integrated parameters integrated out.
func marginalProblem(loss graph.Expr) *objective.Problem {
	l := laplace.New(loss, findMode)
	if l == nil {
		return objective.NewProblem(loss)
	}
	p := objective.NewProblem(l.Marginal())
	l.Attach(p)
	return p
}

// findMode is a [laplace.Descend].
func findMode(inner *objective.Problem, finder *laplace.ModeFinder, with []graph.Assignment) (mode objective.Point, end objective.Verdict, err error) {
	const mostSteps = 200 // Newton's method takes about ten.
	fit, err := (&Problem{inner}).Fit(context.Background(), Options{Method: &modeMethod{finder: finder}, MaxIterations: mostSteps, AllowInfinite: true, NoSearch: true}, with...)
	if err != nil {
		return mode, end, err
	}
	return objective.Point{X: fit.X, Loss: fit.Loss}, objective.Verdict{Converged: fit.Status == Converged, Reason: fit.Reason}, nil
}

// A modeMethod is the method of the inner fit.
type modeMethod struct {
	finder *laplace.ModeFinder
	o      *Objective
}

func (m *modeMethod) Start(o *Objective, at *Point) (Stepper, error) {
	m.o = o
	return m, m.finder.Start(o.inner, at.inner())
}

func (m *modeMethod) Step(at *Point) (moved bool, err error) {
	end, err := m.finder.Step(at.inner())
	m.o.conclude(end)
	return !end.Ended(), err
}

var errNoneIntegrated = errors.New("optim: the loss has no integrated parameter")

// ConditionalVariance gives the variance of each entry of e in the [graph.Integrated] parameters, with
// the others at their fitted values. Entry i of e must depend only on entry i of each, as a level's deviation does.
func (r *Result) ConditionalVariance(e graph.Expr) ([]float64, error) {
	return r.ConditionalCovariance(e, e, nil)
}

// ConditionalCovariance is like [Result.ConditionalVariance], for pairs of an entry of e and an entry of f.
// The two must meet in some row of the loss. Nil pairs each entry with the one in the same place.
func (r *Result) ConditionalCovariance(e, f graph.Expr, pairs [][2]int) ([]float64, error) {
	if r.laplace == nil {
		return nil, errNoneIntegrated
	}
	return r.laplace.Covariances(e, f, pairs, r.withoutModes())
}

// ModeSlopes gives the derivative of e in each entry of X, as the [graph.Integrated] parameters follow with their most
// probable values. It is nil for an entry that u has on a bound. With it, u's errors can be added to conditional ones.
func (r *Result) ModeSlopes(e graph.Expr, u *Uncertainty) ([][]float64, error) {
	if r.laplace == nil {
		return nil, errNoneIntegrated
	}
	if u == nil || len(u.Units) != len(r.X) {
		return nil, errors.New("optim: the slopes need the uncertainty of this fit")
	}
	return r.laplace.Slopes(e, r.problem.Leaves, u.Units, r.withoutModes())
}
