package gp

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// Posterior is a Gaussian process given its data. Its methods may be called from several goroutines.
//
// It round-trips through encoding/json, without Fit and Notes, unless its kernel or basis is Go
// code. Under an exact solver that form holds the rows.
type Posterior struct {
	Fit    *optim.Result `json:"-"` // Its Params include those that were left out, with names such as "rbf.variance".
	Kernel kernel.Kernel `json:"-"` // At the fitted values.
	Notes  []string      `json:"-"` // What was approximated.

	// LogMarginalLikelihood is in the data's units. Under the sparse solver it is a lower bound.
	LogMarginalLikelihood float64 `json:"log_marginal_likelihood"`
	// Noise is the variance of a row of weight 1. Add it to a prediction's for that of a new observation.
	Noise float64 `json:"noise"`
	// Beta and BetaVariance are the posterior means and variances of the basis coefficients.
	Beta         []float64 `json:"beta"`
	BetaVariance []float64 `json:"beta_var"`

	Solver   Solver      `json:"solver"`
	Inducing graph.Array `json:"inducing,omitzero"` // The sparse solver's points.
	Jitter   float64     `json:"jitter"`            // What had to be added to the diagonal for it to factorise.

	summary
	factors factors
}

// summary is what predictions need of the data.
type summary struct {
	trend           *trend
	rows            rows
	gram            graph.Array // Of rows.Columns, with the prior.
	precision, pull graph.Array // As in reduced.
}

func (t task) posterior(fit *optim.Result) (*Posterior, error) {
	s := t.system()
	r := s.reduce()
	loss, _ := t.trend.integrate(r)
	wanted := []graph.Expr{loss, t.Noise, plus(graph.Const(0), s.jitter), t.trend.withPrior(r.gram)}
	if t.Solver == Sparse {
		wanted = append(wanted, s.points(), r.precision, r.pull, r.slack)
	}
	values, err := graph.EvalAll(wanted, fit.Assignments()...)
	if err != nil {
		return nil, err
	}
	p := &Posterior{
		Fit: fit, Kernel: covariance.At(t.Kernel, fit.Assignments()...), Notes: slices.Clone(t.notes), Solver: t.Solver,
		LogMarginalLikelihood: -values[0].Scalar(), Noise: values[1].Scalar(), Jitter: values[2].Scalar(),
		summary: summary{trend: t.trend, rows: t.rows, gram: values[3]},
	}
	// The caller may go on to change its own.
	p.rows.X.Data, p.rows.Weights, p.rows.y = slices.Clone(p.rows.X.Data), slices.Clone(p.rows.Weights), slices.Clone(p.rows.y)
	if t.Solver == Sparse {
		p.Inducing, p.precision, p.pull = graph.Array{Shape: values[4].Shape, Data: slices.Clone(values[4].Data)}, values[5], values[6]
		const notable = 0.01
		if missed := values[7].Scalar() / float64(t.rows.count()); missed > notable {
			p.Notes = append(p.Notes, fmt.Sprintf("the %d inducing points miss a variance of %.2g times the noise; more of them would fit better", p.Inducing.Shape.Rows(), missed))
		}
	}
	if p.Jitter > 0 && t.InducingCount == 0 { // Learned inducing points always have one.
		p.Notes = append(p.Notes, fmt.Sprintf("the covariance is singular to rounding, so a jitter of %.3g was added to its diagonal", p.Jitter))
	}
	if err := p.factorise(); err != nil {
		return nil, err
	}
	return p, p.findCoefficients()
}

// system is the task's, at the fitted values.
func (p *Posterior) system() system {
	s := system{solver: p.Solver, kernel: p.Kernel, jitter: graph.Const(p.Jitter)}
	if p.rows.X.Data != nil {
		s.x, s.columns, s.noise = p.rows.X, p.rows.Columns.Expr(), perRow(graph.Const(p.Noise), p.rows.Weights)
	}
	if p.Solver == Sparse {
		s.inducing = p.Inducing.Expr()
	}
	return s
}

func (p *Posterior) findCoefficients() error {
	if p.trend.size() == 0 {
		return nil
	}
	precision, pull := p.trend.normalEquations(p.gram.Expr())
	transform := p.trend.Transform.Expr()
	values, err := graph.EvalAll([]graph.Expr{
		transform.MatMul(graph.Solve(precision, pull)).Add(graph.Vector(p.trend.Shift)),
		graph.SolveLower(graph.Cholesky(precision), transform.T()), // Its rows' outer products sum to the covariance.
	})
	if err != nil {
		return err
	}
	p.Beta, p.BetaVariance = p.trend.original(values[0].Data), make([]float64, p.trend.size())
	for i := range p.BetaVariance {
		spread := p.trend.original(values[1].Row(i))
		floats.Mul(spread, spread)
		floats.Add(p.BetaVariance, spread)
	}
	return nil
}
