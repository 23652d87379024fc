// Package solver is the linear algebra of a Gaussian process: five ways to find its likelihood and to condition it on rows.
// They know nothing of the basis or of the data's distribution. Those come as columns, and as a noise that may differ on each row.
package solver

import (
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/kernel"
)

// A Solver is one of those ways.
type Solver interface {
	Likelihood(s System) Reduced
	// Condition takes a system with no parameters left, and the values of its Reduced.Statistics.
	Condition(s System, statistics []graph.Array) (Conditioned, error)
}

// Conditioned is a process given the rows.
type Conditioned interface {
	// Marginals gives a part's mean at the rows of x, were each of the columns the data, and its variance.
	Marginals(of Part, x graph.Array) (means graph.Array, variance []float64, err error)
	// Covariance gives the part's covariance between the rows of x, times right unless that is zero.
	Covariance(of Part, x graph.Array, right graph.Expr) (graph.Expr, error)
}

// A System is the rows' covariance C, and the columns to be solved against it.
type System struct {
	Kernel  kernel.Kernel
	X       graph.Array
	Columns graph.Expr
	Noise   graph.Expr // A scalar, or a vector over the rows.
	Jitter  graph.Expr // On the diagonal of the matrix that is factorised; zero if there is none.
}

// Diagonal is what is added to the kernel between the rows.
func (s System) Diagonal() graph.Expr { return array.Plus(s.Noise, s.Jitter) }

// Reduced is all that the likelihood needs from a solver.
type Reduced struct {
	Gram, LogDet graph.Expr // columnsᵀ·C⁻¹·columns and log|C|.
	// TraceTerm is Titsias' penalty: the variance that inducing points miss, over the noise. It may be zero.
	TraceTerm graph.Expr
	// Statistics stand in for the rows, if the solver can predict without them.
	Statistics []graph.Expr
}

// integrateFirst takes out the coefficients of the first columns, by Woodbury's identity. Their prior has the given
// variances, or is flat if those are zero.
func (r Reduced) integrateFirst(count int, variances graph.Expr) Reduced {
	rest, precision := r.Gram.SelectCols(vec.Sequence(r.Gram.Shape().Cols())[count:]...), array.FirstColumns(r.Gram.Slice(0, count), count)
	if !variances.IsZero() {
		precision, r.LogDet = graph.AddDiagonal(precision, graph.Const(1).Div(variances)), r.LogDet.Add(graph.Sum(graph.Log(variances)))
	}
	r.Gram, r.LogDet = rest.Slice(count, graph.End).Sub(graph.QuadForm(precision, rest.Slice(0, count))), r.LogDet.Add(graph.LogDet(precision))
	return r
}

// A Part is the sum of the wanted terms of a kernel that also has the others.
type Part struct {
	Wanted, Others []kernel.Kernel
}

// Whole wants every term.
func Whole(k kernel.Kernel) Part { return Part{Wanted: kernel.Terms(k)} }

// Kernel is that sum.
func (p Part) Kernel() kernel.Kernel { return kernel.Sum(p.Wanted...) }

// MeanVariance is the kernel's, over enough of the rows to give its size.
func MeanVariance(k kernel.Kernel, x graph.Array) graph.Expr {
	const mostRows = 1000
	some := array.TakeRows(x, array.Evenly(x.Shape.Rows(), mostRows)).Expr()
	return graph.Mean(graph.Diagonal(k.Matrix(some, some)))
}
