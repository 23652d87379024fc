package gp

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// Posterior is a Gaussian process given its data. Its methods may be called from several goroutines.
//
// It round-trips through encoding/json, without Fit, Warnings and Notes, unless its kernel or basis is Go
// code. That form holds the rows, except under the sparse solver with no group kernel.
type Posterior struct {
	Fit    *optim.Result `json:"-"` // Its Params include those that were left out, with names such as "rbf.variance".
	Kernel kernel.Kernel `json:"-"` // At the fitted values.

	Warnings []string `json:"-"` // What may be wrong, such as outliers. They include those of Fit.
	Notes    []string `json:"-"` // What was approximated or chosen.

	// LogMarginalLikelihood is in the data's units. Under the sparse solver it is a lower bound.
	LogMarginalLikelihood float64 `json:"log_marginal_likelihood"`
	// Noise is the variance of a row of weight 1, or its mean over the rows if it differs among them.
	// Add it to a prediction's for that of a new observation.
	Noise float64 `json:"noise"`
	// Beta and BetaVariance are the posterior means and variances of the basis coefficients.
	Beta         []float64 `json:"beta"`
	BetaVariance []float64 `json:"beta_var"`

	// Under any Likelihood but Gaussian, the posterior is the Laplace approximation, and so is LogMarginalLikelihood.
	// Noise is then as in [Model], or 1 where there is none.
	Likelihood       Likelihood `json:"likelihood,omitzero"`
	DegreesOfFreedom float64    `json:"degrees_of_freedom,omitzero"`

	Solver     Solver      `json:"solver"`
	Inducing   graph.Array `json:"inducing,omitzero"`   // The sparse solver's points.
	Neighbours int         `json:"neighbours,omitzero"` // The Vecchia solver's number.
	Jitter     float64     `json:"jitter"`              // What had to be added to the diagonal for it to factorise.

	summary
	solver    solver.Solver
	given     solver.Conditioned
	objective objective                     // Of the fit's last stage.
	heldOut   func() ([]graph.Array, error) // See solveHeldOut. It runs once, when first needed.
	watched   context.Context               // The fit's, for the progress of what follows from it. It cancels nothing.
}

// summary is what predictions need of the data.
type summary struct {
	trend      *trend
	rows       rows
	gram       graph.Array   // Of rows.Columns, with the prior.
	statistics []graph.Array // As in reduced.
	scales     []float64     // As in nearest.
	extents    []extent
	// draws is nil unless variances are averaged over the hyperparameters. The first variance asked for makes them.
	draws func() (*draws, error)
}

func (t task) posterior(fit *optim.Result) (*Posterior, error) {
	s, at := t.system(), fit.Assignments()
	r := t.solver.Likelihood(s)
	loss, _ := t.trend.integrate(r)
	wanted := []graph.Expr{loss, t.rowNoise(), array.Plus(graph.Const(0), s.Jitter), t.trend.withPrior(r.Gram), array.Plus(graph.Const(0), r.TraceTerm), solver.MeanVariance(t.Kernel, t.rows.X)}
	values, err := graph.EvalAll(append(wanted, r.Statistics...), at...)
	if err != nil {
		return nil, err
	}
	p := &Posterior{
		Fit: fit, Kernel: covariance.At(t.Kernel, at...), Warnings: slices.Clone(fit.Warnings), Notes: slices.Clone(t.notes), Solver: t.Solver, solver: t.solver,
		LogMarginalLikelihood: -values[0].Scalar(), Noise: stat.Mean(values[1].Data, nil), Jitter: values[2].Scalar(),
		trend: t.trend, rows: t.rows, gram: values[3], statistics: values[len(wanted):],
	}
	p.heldOut = sync.OnceValues(p.solveHeldOut)
	if len(values[1].Shape) > 0 {
		p.rows.Weights = weightsFor(p.Noise, values[1].Data, slices.Clone(p.rows.Weights))
	}
	for _, c := range t.columns {
		p.extents = append(p.extents, c().extent)
	}
	switch z := t.solver.(type) {
	case solver.Vecchia:
		p.Neighbours, p.scales = z.Neighbours, z.Scales
	case solver.Sparse:
		if p.Inducing, err = fit.Value(z.Points); err != nil {
			return nil, err
		}
		p.Inducing.Data = slices.Clone(p.Inducing.Data)
		p.solver = solver.Sparse{Points: p.Inducing.Expr()}
		const notable = 0.01
		if missed := values[4].Scalar() / float64(t.rows.count()); missed > notable {
			p.warn("the %d inducing points miss a variance of %.2g times the noise, and detail finer than they resolve is "+
				"taken for noise; more of them, or the vecchia solver, would fit better", p.Inducing.Shape.Rows(), missed)
		}
	}
	const vast = 1e6
	if ratio := values[5].Scalar() / t.level; ratio > vast && t.trend.size() > 0 && len(fit.X) > 0 {
		p.warn("the kernel's variance is %.1g times y's, as it imitates something simpler, such as a line. The predictions hold, "+
			"but the constant's coefficient means nothing; a linear or quadratic basis may do as well", ratio)
	}
	if p.Jitter > 0 && !t.expectsJitter {
		p.Notes = append(p.Notes, fmt.Sprintf("the covariance is singular to rounding, so a jitter of %.3g was added to its diagonal", p.Jitter))
	}
	if p.given, err = p.solver.Condition(p.system(), p.statistics); err != nil {
		return nil, err
	}
	return p, p.findCoefficients()
}

func (p *Posterior) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// weightsFor restates each row's noise, under any weights, as a weight on the mean noise.
func weightsFor(mean float64, noises, weights []float64) []float64 {
	if weights == nil {
		weights = slices.Repeat([]float64{1}, len(noises))
	}
	for i, noise := range noises {
		if noise != mean {
			weights[i] = min(weights[i]*mean/noise, math.MaxFloat64) // JSON has no infinity.
		}
	}
	return weights
}

// system is the task's, at the fitted values.
func (p *Posterior) system() solver.System {
	s := solver.System{Kernel: p.Kernel, Jitter: graph.Const(p.Jitter)}
	if p.rows.X.Data != nil {
		s.X, s.Columns, s.Noise = p.rows.X, p.rows.Columns.Expr(), perRow(graph.Const(p.Noise), p.rows.Weights)
	}
	return s
}

func (p *Posterior) findCoefficients() error {
	if p.trend.size() == 0 {
		return nil
	}
	precision, information := p.trend.normalEquations(p.gram.Expr())
	transform := p.trend.Transform.Expr()
	values, err := graph.EvalAll([]graph.Expr{
		transform.MatMul(graph.Solve(precision, information)).Add(graph.Vector(p.trend.Shift)),
		graph.SolveLower(graph.Cholesky(precision), transform.T()), // Its rows' outer products sum to the covariance.
	})
	if err != nil {
		return err
	}
	p.Beta, p.BetaVariance = p.trend.original(values[0].Data), make([]float64, p.trend.size())
	for i := range p.BetaVariance {
		factor := p.trend.original(values[1].Row(i))
		floats.Mul(factor, factor)
		floats.Add(p.BetaVariance, factor)
	}
	return nil
}

// Terms names each of kernel.Terms(p.Kernel) as its parameters are named, such as "rbf_2 * periodic".
func (p *Posterior) Terms() []string { return covariance.Titles(p.Kernel) }

// Averaged reports whether variances and samples include the uncertainty in the hyperparameters.
func (p *Posterior) Averaged() bool { return p.draws != nil }

// Relevance sets the standard deviation of each column that the kernel sees against its shortest lengthscale.
// It is 0 for a column that has none, and nil for a posterior that has kept no rows.
func (p *Posterior) Relevance() []float64 {
	if p.rows.X.Data == nil {
		return nil
	}
	relevance := make([]float64, p.rows.X.Shape.Cols())
	for _, slot := range covariance.Slots(p.Kernel) {
		if slot.Argument != covariance.Lengthscale || slot.Type == "periodic" {
			continue
		}
		lengths, _ := slot.Value.Value() // A fitted kernel's arguments are constants.
		for i, j := range slot.Reads(len(relevance)) {
			relevance[j] = max(relevance[j], stat.PopStdDev(array.Column(p.rows.X, j), nil)/lengths.Data[i%len(lengths.Data)])
		}
	}
	return relevance
}
