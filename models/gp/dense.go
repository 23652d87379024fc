package gp

import (
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
)

// factors are what the exact and sparse solvers predict from.
type factors struct {
	points   graph.Expr // The rows, or the inducing points.
	outer    graph.Expr // The Cholesky factor of their covariance.
	inner    graph.Expr // That of summary.precision; zero for the exact solver.
	whitened graph.Expr // rows.Columns, in the coordinates that the last of those gives.
}

func (p *Posterior) factorise() error {
	if p.Solver == StateSpace {
		return nil
	}
	s := p.system()
	outer := graph.Cholesky(s.covariance())
	wanted := []graph.Expr{outer, graph.Diagonal(s.covariance())}
	if p.Solver == Sparse {
		inner := graph.Cholesky(p.precision.Expr())
		wanted = append(wanted, graph.SolveLower(inner, p.pull.Expr()), inner)
	} else {
		wanted = append(wanted, graph.SolveLower(outer, s.columns))
	}
	values, err := graph.EvalAll(wanted)
	if err != nil {
		return err
	}
	// A pivot this small is rounding that happened to be positive.
	for i, variance := range values[1].Data {
		if values[0].At(i, i) < math.Sqrt(1e-13*variance) {
			return graph.ErrNotPositiveDefinite
		}
	}
	if p.factors = (factors{points: s.points(), outer: values[0].Expr(), whitened: values[2].Expr()}); p.Solver == Sparse {
		p.factors.inner = values[3].Expr()
	}
	return nil
}

// condition gives the mean of the process k at x, were each of rows.Columns the data, and its covariance.
func (f factors) condition(k kernel.Kernel, x graph.Expr) (means, covariance graph.Expr) {
	a := graph.SolveLower(f.outer, k.Matrix(f.points, x))
	covariance = k.Matrix(x, x).Sub(a.T().MatMul(a))
	if !f.inner.IsZero() {
		a = graph.SolveLower(f.inner, a)
		covariance = covariance.Add(a.T().MatMul(a))
	}
	return a.T().MatMul(f.whitened), covariance
}
