package gp

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
)

func (t task) system() system {
	s := system{kernel: t.Kernel, x: t.rows.X, columns: t.rows.Columns.Expr(), noise: perRow(t.rowNoise(), t.rows.Weights)}
	if t.jitter > 0 {
		s.jitter = meanVariance(t.Kernel, t.rows.X).Times(t.jitter)
	}
	return s
}

// rowNoise is the noise at a weight of 1: a scalar, or a vector in the order of the task's rows.
func (t task) rowNoise() graph.Expr {
	if len(t.Noise.Shape()) == 0 {
		return t.Noise
	}
	return t.Noise.Flatten().Gather(indices(t.rows.index))
}

func perRow(noise graph.Expr, weights []float64) graph.Expr {
	if weights == nil {
		return noise
	}
	return noise.Div(graph.Vector(weights))
}

// meanVariance is the kernel's, over enough of the rows to give its size.
func meanVariance(k kernel.Kernel, x graph.Array) graph.Expr {
	const mostRows = 1000
	some := takeRows(x, evenly(x.Shape.Rows(), mostRows)).Expr()
	return graph.Mean(graph.Diagonal(k.Matrix(some, some)))
}

// withPrior adds the coefficients' prior to a Gram matrix of rows.Columns.
func (t *trend) withPrior(gram graph.Expr) graph.Expr {
	if t.PriorGram.Data == nil {
		return gram
	}
	return gram.Add(t.PriorGram.Expr())
}

// normalEquations splits such a matrix, so that the features' coefficients are precision⁻¹·information.
func (t *trend) normalEquations(gram graph.Expr) (precision, information graph.Expr) {
	top := gram.Slice(0, t.size())
	return firstColumns(top, t.size()), top.Col(t.size())
}

// integrate takes the coefficients out, and gives the negative log likelihood and the quadratic form in it.
func (t *trend) integrate(r reduced) (loss, misfit graph.Expr) {
	gram := t.withPrior(r.gram)
	misfit, logDet := gram.At(t.size()).At(t.size()), r.logDet
	if t.size() > 0 {
		precision, information := t.normalEquations(gram)
		misfit, logDet = misfit.Sub(graph.QuadForm(precision, information)), logDet.Add(graph.LogDet(precision))
	}
	return plus(misfit.Add(logDet), r.traceTerm).Plus(t.constant).Times(0.5), misfit
}

func (t task) loss() graph.Expr {
	loss, _ := t.lossAndMisfit(t.toMode())
	return loss
}

// lossAndMisfit also gives the quadratic form in the loss, or 0 if the likelihood has none.
func (t task) lossAndMisfit(toMode modeSearch) (loss, misfit graph.Expr) {
	if t.Likelihood != Gaussian {
		loss, _ = t.newLaplace().solve(toMode)
		return t.withPenalties(loss), graph.Const(0)
	}
	loss, misfit = t.trend.integrate(t.solver.likelihood(t.system()))
	return t.withPenalties(loss), misfit
}

// withPenalties adds the prior. It also makes the loss undefined where a formula gives some row a negative noise,
// as the covariance might still factorise.
func (t task) withPenalties(loss graph.Expr) graph.Expr {
	const negligible = 1e-200 // Only a NaN shows. A comparison would be taken for a kink.
	if len(t.Noise.Shape()) > 0 {
		loss = loss.Add(graph.Sum(graph.Root(t.rowNoise())).Times(negligible))
	}
	return plus(loss, t.Prior)
}

func (t task) freeParams() []graph.Param {
	x := rowRange(t.rows.X, 0, 1).Expr()
	return freeOf(t.Kernel.Matrix(x, x), t.Noise)
}

func freeOf(exprs ...graph.Expr) []graph.Param {
	return slices.DeleteFunc(graph.Params(exprs...), func(p graph.Param) bool { return p.Fixed })
}
