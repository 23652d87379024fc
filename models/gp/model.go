package gp

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// Model describes a Gaussian process. Its zero value learns an RBF kernel and the noise, about a constant.
type Model struct {
	// Kernel may leave arguments out, which are then learned: a lengthscale for each column, and in
	// a product the variance of the first factor alone. Nil means RBF.
	Kernel kernel.Kernel
	// Noise is the variance of a row of weight 1: a constant, which may be 0, or an expression
	// of parameters. Left out, it is learned.
	Noise graph.Expr
	// Weights divide the noise on each row. Rows of weight 0 are left out.
	Weights graph.Expr

	Basis Basis // Nil means [Constant].
	// Covariates counts the last columns of x that join the basis as they are. Neither
	// Kernel nor Basis sees them.
	Covariates int
	// BasisMean and BasisVariance give the coefficients a Gaussian prior. Each has one number, or one
	// for each basis function. Without a variance the prior is vague.
	BasisMean, BasisVariance []float64

	// Search lists parameters whose starts are to be chosen from the data, like those left
	// out. Each must be the noise or an argument of a built-in kernel.
	Search []graph.Expr
	// Prior is added to the loss. It is an expression of the parameters, such as a loss.GammaPrior.
	Prior graph.Expr

	Solver Solver // Empty chooses an exact solver if one fits in MemoryLimit.
	// Inducing holds the points of the sparse solver, one to a row. Left out, InducingCount points
	// are learned; zero means 512, or 256 beyond 100,000 rows.
	Inducing      graph.Expr
	InducingCount int
	// MemoryLimit is the most bytes that a covariance matrix may take. Zero means 1 GiB.
	MemoryLimit float64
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
	for _, t.jitter = range t.jitters() {
		var post *Posterior
		switch post, err = t.fit(ctx, opts); {
		case err == nil && post.Fit.Status != optim.Stalled:
			return post, nil
		case err != nil && !isNumerical(err):
			return nil, err
		case err == nil && fallback == nil:
			fallback = post
		}
	}
	if fallback == nil {
		return nil, fmt.Errorf("gp: the kernel is no covariance of these rows, even with jitter: %w", err)
	}
	return fallback, nil
}

// Objective is what Fit lowers: the negative log marginal likelihood, plus Prior. Parameters
// that were left out start in the middle of the range that Fit would search.
func (m Model) Objective(x, y graph.Expr) graph.Expr {
	t, err := m.prepare(x, y)
	if err != nil {
		return graph.Invalid(err)
	}
	if t.jitter = t.jitters()[0]; t.learnsInducing() {
		if t.Inducing, err = t.chooseInducing(t.centre()); err != nil {
			return graph.Invalid(err)
		}
	}
	return t.loss()
}

// A task is a model with nothing left out, and its data.
type task struct {
	Model
	rows     rows
	trend    *trend
	unknowns []unknown
	jitter   float64 // As a share of the kernel's mean variance.
	notes    []string
}

func (m Model) withDefaults() Model {
	if m.Kernel == nil {
		m.Kernel = kernel.RBF{}
	}
	if m.Basis == nil {
		m.Basis = Constant
	}
	return m
}

func (m Model) prepare(x, y graph.Expr) (t task, err error) {
	t.Model = m.withDefaults()
	if t.rows, t.trend, err = t.read(x, y); err != nil {
		return t, err
	}
	if err := errors.Join(t.checkKernel(), t.checkNoise()); err != nil {
		return t, err
	}
	if err := t.chooseSolver(); err != nil {
		return t, err
	}
	if t.Solver == StateSpace {
		t.rows = t.rows.sortedBy(seriesColumn(t.Kernel, t.rows.X))
	}
	return t, t.complete()
}

func (t task) checkKernel() error {
	if err := covariance.Check(t.Kernel, t.rows.X); err != nil {
		return fmt.Errorf("gp: %w", err)
	}
	for _, slot := range covariance.Slots(t.Kernel) {
		if slot.Type == "energy" {
			return errors.New("gp: the energy kernel is no covariance; brownian and matern12 are its nearest kin")
		}
	}
	return nil
}

func (t task) checkNoise() error {
	if t.Noise.IsZero() {
		return nil
	}
	noise, err := t.Noise.Value()
	switch {
	case err != nil:
		return fmt.Errorf("gp: the noise: %w", err)
	case len(noise.Shape) > 0:
		return errors.New("gp: the noise must be one number; weights make it differ by row")
	case !(noise.Scalar() >= 0) || math.IsInf(noise.Scalar(), 1):
		return fmt.Errorf("gp: the noise is %g; it is a variance, so it must be finite and not negative", noise.Scalar())
	}
	return nil
}

func (t task) isNoiseless() bool {
	noise, err := t.Noise.Value()
	return err == nil && noise.Scalar() == 0
}

// jitters lists the jitters to try. Zero is left out where a failure could pass unseen, or is certain.
func (t task) jitters() []float64 {
	all := []float64{0, 1e-12, 1e-10, 1e-8, 1e-6}
	switch {
	case t.learnsInducing():
		return all[3:]
	case t.Solver == StateSpace && t.isNoiseless():
		return all[1:]
	}
	return all
}

func isNumerical(err error) bool {
	_, notFinite := errors.AsType[*graph.NotFiniteError](err)
	return notFinite || errors.Is(err, graph.ErrNotPositiveDefinite)
}
