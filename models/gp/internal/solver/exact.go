package solver

import (
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/kernel"
)

// Exact factorises the covariance of all the rows.
type Exact struct{}

// Dense conditions a system that may have variables. It gives the Gram matrix, and at x the part's means and covariance.
func Dense(s System, of Part, x graph.Expr) (gram, means, between graph.Expr) {
	f := factors{points: s.X.Expr()}
	f.outer = graph.Cholesky(selfCovariance(s.Kernel, f.points, s.Diagonal()))
	f.whitened = graph.SolveLower(f.outer, s.Columns)
	means, between = f.at(of.Kernel(), x)
	return f.whitened.T().MatMul(f.whitened), means, between
}

// Likelihood implements [Solver].
func (Exact) Likelihood(s System) Reduced {
	c := selfCovariance(s.Kernel, s.X.Expr(), s.Diagonal())
	return Reduced{Gram: graph.QuadForm(c, s.Columns), LogDet: graph.LogDet(c)}
}

// Condition implements [Solver].
func (Exact) Condition(s System, _ []graph.Array) (Conditioned, error) {
	x := s.X.Expr()
	outer, err := factorise(selfCovariance(s.Kernel, x, s.Diagonal()))
	if err != nil {
		return nil, err
	}
	whitened, err := graph.SolveLower(outer, s.Columns).Value()
	return factors{points: x, outer: outer, whitened: whitened.Expr()}, err
}

func selfCovariance(k kernel.Kernel, points, diagonal graph.Expr) graph.Expr {
	return graph.AddDiagonal(k.Matrix(points, points), diagonal)
}

// factorise evaluates a Cholesky factor.
func factorise(c graph.Expr) (graph.Expr, error) {
	const rounding = 1e-13 // A pivot below this share of its variance only happened to be positive.
	values, err := graph.EvalAll([]graph.Expr{graph.Cholesky(c), graph.Diagonal(c)})
	if err != nil {
		return graph.Expr{}, err
	}
	for i, variance := range values[1].Data {
		if values[0].At(i, i) < math.Sqrt(rounding*variance) {
			return graph.Expr{}, graph.ErrNotPositiveDefinite
		}
	}
	return values[0].Expr(), nil
}

// factors are what the exact and sparse solvers predict from.
type factors struct {
	points   graph.Expr // The rows, or the inducing points.
	outer    graph.Expr // The Cholesky factor of their covariance.
	inner    graph.Expr // That of the inducing points' whitened precision; zero for the exact solver.
	whitened graph.Expr // The columns, in the coordinates that the last of those gives.
	offsets  offsets    // Of the sparse solver, if it has a grouping.
}

// at gives the mean of the process k at x, were each of the columns the data, and its covariance.
// If there are offsets, x is as located gives it.
func (f factors) at(k kernel.Kernel, x graph.Expr) (means, between graph.Expr) {
	k, variance := f.offsets.split(k)
	width := f.points.Shape().Cols()
	points := array.FirstColumns(x, width)
	a := graph.SolveLower(f.outer, k.Matrix(f.points, points))
	between = k.Matrix(points, points).Sub(a.T().MatMul(a))
	if o := f.offsets; !variance.IsZero() {
		places := x.Col(width)
		sd := graph.Sqrt(o.variances.Gather(places))
		between = between.Add(kernel.Group{Columns: []int{o.column}}.Matrix(points, points).Mul(graph.DotProducts(sd, sd)))
		a, means = a.Sub(o.loadings.Gather(places).T()), o.means.Gather(places)
	}
	if !f.inner.IsZero() {
		a = graph.SolveLower(f.inner, a)
		between = between.Add(a.T().MatMul(a))
	}
	return array.Plus(a.T().MatMul(f.whitened), means), between
}

// located adds a column for each row's place among the offsets, if there are any.
func (f factors) located(x graph.Array) graph.Array {
	if f.offsets.Grouping == nil {
		return x
	}
	wider := array.Zeros(x.Shape.Rows(), x.Shape.Cols()+1)
	for i, place := range f.offsets.PlacesOf(x) {
		wider.Row(i)[copy(wider.Row(i), x.Row(i))] = float64(place)
	}
	return wider
}

// Block is how many points to predict at once from so many rows: enough for fast products, in a few megabytes.
func Block(rows int) int {
	const elements, least, most = 1 << 19, 512, 1 << 14
	return min(max(elements/rows, least), most)
}

func (f factors) Marginals(of Part, x graph.Array) (graph.Array, []float64, error) {
	values, err := array.InBlocks(f.located(x), Block(f.points.Shape().Rows()), func(x graph.Expr) []graph.Expr {
		means, between := f.at(of.Kernel(), x)
		return []graph.Expr{means, graph.Diagonal(between)}
	})
	if err != nil {
		return graph.Array{}, nil, err
	}
	return graph.Array{Shape: graph.Shape{x.Shape.Rows(), f.whitened.Shape().Cols()}, Data: values[0]}, values[1], nil
}

func (f factors) Covariance(of Part, x graph.Array, right graph.Expr) (graph.Expr, error) {
	_, between := f.at(of.Kernel(), f.located(x).Expr())
	return array.Times(between, right), nil
}
