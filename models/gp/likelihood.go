package gp

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

func (t task) system() solver.System {
	s := solver.System{Kernel: t.Kernel, X: t.rows.X, Columns: t.rows.Columns.Expr(), Noise: perRow(t.rowNoise(), t.rows.Weights)}
	if t.jitter > 0 {
		s.Jitter = solver.MeanVariance(t.Kernel, t.rows.X).Times(t.jitter)
	}
	return s
}

// rowNoise is the noise at a weight of 1: a scalar, or a vector in the order of the task's rows.
func (t task) rowNoise() graph.Expr {
	if len(t.Noise.Shape()) == 0 {
		return t.Noise
	}
	return t.Noise.Flatten().Gather(array.Indices(t.rows.index))
}

func perRow(noise graph.Expr, weights []float64) graph.Expr {
	if weights == nil {
		return noise
	}
	return noise.Div(graph.Vector(weights))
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
	return array.FirstColumns(top, t.size()), top.Col(t.size())
}

// integrate takes the coefficients out, and gives the negative log likelihood and the quadratic form in it.
func (t *trend) integrate(r solver.Reduced) (loss, misfit graph.Expr) {
	gram := t.withPrior(r.Gram)
	misfit, logDet := gram.At(t.size()).At(t.size()), r.LogDet
	if t.size() > 0 {
		precision, information := t.normalEquations(gram)
		misfit, logDet = misfit.Sub(graph.QuadForm(precision, information)), logDet.Add(graph.LogDet(precision))
	}
	return array.Plus(misfit.Add(logDet), r.TraceTerm).Plus(t.constant).Times(0.5), misfit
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
	loss, misfit = t.trend.integrate(t.solver.Likelihood(t.system()))
	return t.withPenalties(loss), misfit
}

// withPenalties adds the prior. It also makes the loss undefined where a formula gives some row a negative noise,
// as the covariance might still factorise.
func (t task) withPenalties(loss graph.Expr) graph.Expr {
	const negligible = 1e-200 // Only a NaN shows. A comparison would be taken for a kink.
	if len(t.Noise.Shape()) > 0 {
		loss = loss.Add(graph.Sum(graph.Root(t.rowNoise())).Times(negligible))
	}
	return array.Plus(loss, t.Prior)
}

func (t task) freeParams() []graph.Param {
	x := array.RowRange(t.rows.X, 0, 1).Expr()
	return freeOf(t.Kernel.Matrix(x, x), t.Noise)
}

func freeOf(exprs ...graph.Expr) []graph.Param {
	return slices.DeleteFunc(graph.Params(exprs...), func(p graph.Param) bool { return p.Fixed })
}
