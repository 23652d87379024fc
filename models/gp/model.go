package gp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// Model describes a Gaussian process. Its zero value learns a Matérn 5/2 kernel and the noise, about a constant.
type Model struct {
	// Kernel may leave arguments out, which are then learned: a lengthscale for each column, and in
	// a product the variance of the first factor alone. Nil means Matern52. A column that a
	// kernel.Group names is a label, which polynomials, and kernels that name no columns, pass over.
	Kernel kernel.Kernel
	// Noise is the variance of a row of weight 1: a constant, which may be 0, or an expression
	// of parameters. It may be a vector with an entry for each row. Left out, it is learned.
	Noise graph.Expr
	// Weights divide the noise on each row. Rows of weight 0 are left out.
	Weights graph.Expr

	// Likelihood is the distribution of y. Under Bernoulli and Poisson there is no Noise, and Weights count each row
	// so many times. Under StudentT, Noise is the square of the scale, and DegreesOfFreedom is 4 if left out.
	Likelihood       Likelihood
	DegreesOfFreedom float64

	Basis Basis // Nil means [Constant].
	// Covariates counts the last columns of x that join the basis as they are. Neither
	// Kernel nor Basis sees them.
	Covariates int
	// BasisMean and BasisVariance give the coefficients a Gaussian prior. Each has one number, or one
	// for each basis function. Without a variance the prior is vague, or under Bernoulli weak.
	BasisMean, BasisVariance []float64

	// Search lists parameters whose starts are to be chosen from the data, like those left
	// out. Each must be an argument of a built-in kernel, or be positive and add to the noise.
	Search []graph.Expr
	// Prior is added to the loss. It is an expression of the parameters, such as a loss.GammaPrior.
	Prior graph.Expr

	// PlugIn takes the fitted hyperparameters as known. Otherwise, with fewer than 40 rows for each of them and
	// at most 500 rows, variances are averaged over their posterior. Under Bernoulli and Poisson the second limit
	// alone applies, and under StudentT they never are.
	PlugIn bool

	Solver Solver
	// Neighbours is the number that the Vecchia solver conditions each row on. Zero means 30.
	Neighbours int
	// Inducing holds the points of the sparse solver, one to a row. Left out, InducingCount points
	// are learned; zero means 512, or 256 beyond 100,000 rows.
	Inducing      graph.Expr
	InducingCount int
	// MemoryLimit is the most bytes that a covariance matrix may take. Zero means 1 GiB.
	MemoryLimit float64

	// Position names a row in a warning, counting from 0, as a table's method of that name does. Nil gives "row 1" and so on.
	Position func(row int) string

	labels []int // The columns that label groups, if not just those of Kernel.
}

// Fit learns the parameters from y at the rows of x, and conditions on those rows.
// The options apply to the last descent, except that Restarts widens the search for its start.
func (m Model) Fit(ctx context.Context, x, y graph.Expr, opts optim.Options) (*Posterior, error) {
	if opts.Batch != 0 || opts.Holdout != 0 {
		return nil, errors.New("gp: the marginal likelihood is no sum over rows, so it takes no batch or holdout")
	}
	t, err := m.prepare(x, y)
	if err != nil {
		return nil, err
	}
	// Rounding can make a covariance singular, or the loss too rough to descend. The least jitter that
	// cures it is kept, and if none does, the least that gave any answer.
	var fallback *Posterior
	f := newFitter(ctx, opts)
	for _, t.jitter = range jitters {
		var post *Posterior
		switch post, err = f.fit(t); {
		case err == nil && post.Fit.Status != optim.Stalled:
			return post, post.warnOfOutliers(m.Position)
		case errors.Is(err, errUnsettled) && m.Solver == Auto && m.Neighbours == 0:
			m.Solver = Sparse
			return m.Fit(ctx, x, y, opts)
		case errors.Is(err, errUnsettled):
			return nil, errUnsettled
		case errors.Is(err, errNoMode):
			return nil, errNoMode
		case err != nil && !isNumerical(err):
			return nil, err
		case err != nil:
			f = newFitter(ctx, opts) // What it found is beyond rounding, so it must search again.
		case fallback == nil:
			fallback = post
		}
	}
	if fallback == nil {
		return nil, fmt.Errorf("gp: the kernel is no covariance of these rows, even with jitter: %w", err)
	}
	return fallback, nil
}

// jitters are those to try, as shares of the kernel's mean variance.
var jitters = []float64{0, 1e-12, 1e-10, 1e-8, 1e-6}

func isNumerical(err error) bool {
	_, notFinite := errors.AsType[*graph.NotFiniteError](err)
	return notFinite || errors.Is(err, graph.ErrNotPositiveDefinite)
}

// Objective is what Fit lowers: the negative log marginal likelihood, plus Prior. Parameters
// that were left out start in the middle of the range that Fit would search. Where Fit would choose
// among approximations, it is the Vecchia solver's.
func (m Model) Objective(x, y graph.Expr) graph.Expr {
	t, err := m.prepare(x, y)
	if err == nil && t.Solver == Auto && t.checkExact() == nil {
		t.Solver = Exact
	}
	if err == nil {
		t, err = methods[t.Solver].arrange(t, t.centre())
	}
	if err != nil {
		return graph.Invalid(err)
	}
	return t.loss()
}

// A task is a model with nothing left out, and its data.
type task struct {
	Model
	rows       rows
	trend      *trend
	columns    []func() *columnScale
	level      float64  // The mean square of y about the trend.
	forms      []string // Of each term of the kernel; see formOf.
	unknowns   starts.Unknowns
	noiseStart start // For the signed parameters of the noise that have none.

	solver        solver.Solver // Nil until the task is arranged.
	sampled       float64       // The share of the rows' densities that the solver sums. Zero means all.
	jitter        float64       // As a share of the kernel's mean variance.
	expectsJitter bool          // The solver always has one.
	notes         []string
}

func (t *task) note(format string, args ...any) {
	t.notes = append(slices.Clip(t.notes), fmt.Sprintf(format, args...))
}

// newTask reads the data, and checks the kernel against it.
func (m Model) newTask(x, y graph.Expr) (t task, err error) {
	if m.Kernel == nil {
		m.Kernel = kernel.Matern52{}
	}
	if m.Basis == nil {
		m.Basis = Constant
	}
	if m.labels == nil {
		m.labels = covariance.Labels(m.Kernel)
	}
	t.Model = m
	if t.rows, t.trend, err = t.read(x, y); err != nil {
		return t, err
	}
	if len(m.labels) > 0 {
		t.Kernel = covariance.Reading(t.Kernel, t.trend.measured())
	}
	t.columns, t.level = t.rows.columnScales(), max(t.rows.level(), distributions[m.Likelihood].level)
	if m.Likelihood == StudentT && m.DegreesOfFreedom == 0 {
		df, _ := m.Likelihood.family().DF.Value() // It is a constant.
		t.DegreesOfFreedom = df.Scalar()
	}
	if !m.Likelihood.hasNoise() {
		t.Noise = graph.Const(1)
	}
	return t, t.checkKernel()
}

func (m Model) prepare(x, y graph.Expr) (t task, err error) {
	if t, err = m.newTask(x, y); err != nil {
		return t, err
	}
	if t.noiseStart, err = t.startNoise(); err == nil {
		err = t.checkNoise()
	}
	if err == nil {
		err = t.complete()
	}
	if err == nil {
		err = t.checkRows()
	}
	if err == nil {
		err = t.chooseSolver()
	}
	return t, err
}
