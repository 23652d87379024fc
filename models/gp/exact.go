package gp

import (
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
)

// exact factorises the covariance of all the rows.
type exact struct{}

func (t task) checkExact() error {
	if err := checkMemory(t.rows.count(), t.MemoryLimit, "rows"); err != nil {
		return fmt.Errorf("gp: the exact solver is refused: %w; use another solver, or raise the limit", err)
	}
	return nil
}

func (t task) arrangeExact(start) (task, error) {
	t.Solver, t.solver = Exact, exact{}
	return t, nil
}

func (f *fitter) learnExact(t task) (task, error) {
	t.Solver, t.solver = Exact, exact{}
	return t, f.descend(t)
}

func (exact) likelihood(s system) reduced {
	c := selfCovariance(s.kernel, s.x.Expr(), s.diagonal())
	return reduced{gram: graph.QuadForm(c, s.columns), logDet: graph.LogDet(c)}
}

func (exact) condition(s system, _ []graph.Array) (conditioned, error) {
	x := s.x.Expr()
	outer, err := factorise(selfCovariance(s.kernel, x, s.diagonal()))
	if err != nil {
		return nil, err
	}
	whitened, err := graph.SolveLower(outer, s.columns).Value()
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
	points := firstColumns(x, width)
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
	return plus(a.T().MatMul(f.whitened), means), between
}

// located adds a column for each row's place among the offsets, if there are any.
func (f factors) located(x graph.Array) graph.Array {
	if f.offsets.grouping == nil {
		return x
	}
	wider := newMatrix(x.Shape.Rows(), x.Shape.Cols()+1)
	for i, place := range f.offsets.placesOf(x) {
		wider.Row(i)[copy(wider.Row(i), x.Row(i))] = float64(place)
	}
	return wider
}

// block is how many points to predict at once: enough for fast products, in a few megabytes.
func (f factors) block() int {
	const elements, least, most = 1 << 19, 512, 1 << 14
	return min(max(elements/f.points.Shape().Rows(), least), most)
}

func (f factors) marginals(of part, x graph.Array) (graph.Array, []float64, error) {
	values, err := inBlocks(f.located(x), f.block(), func(x graph.Expr) []graph.Expr {
		means, between := f.at(of.kernel(), x)
		return []graph.Expr{means, graph.Diagonal(between)}
	})
	if err != nil {
		return graph.Array{}, nil, err
	}
	return graph.Array{Shape: graph.Shape{x.Shape.Rows(), f.whitened.Shape().Cols()}, Data: values[0]}, values[1], nil
}

func (f factors) covariance(of part, x graph.Array, right graph.Expr) (graph.Expr, error) {
	_, between := f.at(of.kernel(), f.located(x).Expr())
	return times(between, right), nil
}
