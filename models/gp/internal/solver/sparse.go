package solver

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/kernel"
)

// Sparse takes C to be Kxz·Kzz⁻¹·Kzx plus the noise, for the inducing points z, plus the offsets of any grouping.
type Sparse struct{ Points graph.Expr }

// PlainStatistics is their number where there is no grouping.
const PlainStatistics = 2

// Likelihood inverts C by Woodbury's identity. Its statistics are the posterior precision at the points,
// in whitened coordinates, and the information vector of each column. With a grouping, its offsets follow.
func (z Sparse) Likelihood(s System) (r Reduced) {
	g := offsetGrouping(s.Kernel, s.X)
	k, variance := g.split(s.Kernel)
	x, factor := s.X.Expr(), graph.Cholesky(z.covariance(k, s))
	scale := graph.Const(1).Div(graph.Sqrt(s.Noise))
	if len(scale.Shape()) > 0 {
		scale = scale.AsColumn()
	}
	across, columns := k.Matrix(x, z.Points).Mul(scale), s.Columns.Mul(scale)
	explained := whitenedGram(factor, across)
	precision, information := graph.AddDiagonal(explained, graph.Const(1)), graph.SolveLower(factor, across.T().MatMul(columns))
	r = Reduced{
		Gram:      columns.T().MatMul(columns),
		LogDet:    graph.Mean(graph.Log(s.Noise)).Mul(x.RowCount()),
		TraceTerm: graph.Sum(graph.Diagonal(k.Matrix(x, x)).Div(s.Noise)).Sub(graph.Trace(explained)),
	}
	if g != nil { // The identity again, with a diagonal precision. The trace term stays a bound.
		places := array.Indices(g.PlacesOf(s.X))
		weights := g.sums(graph.Broadcast(graph.Square(scale), x.Col(0).AsColumn()), places)
		data, features := g.sums(columns.Mul(scale), places), graph.SolveLower(factor, g.sums(across.Mul(scale), places).T())
		variances := variance.Div(weights.Mul(variance).Plus(1))
		means, loadings := data.Mul(variances), features.T().Mul(variances)
		precision, information = precision.Sub(features.MatMul(loadings)), information.Sub(features.MatMul(means))
		r.Gram, r.LogDet = r.Gram.Sub(data.T().MatMul(means)), r.LogDet.Add(graph.Sum(graph.Log1p(weights.Mul(variance))))
		r.Statistics = []graph.Expr{variances, means, loadings}
	}
	r.Gram, r.LogDet = r.Gram.Sub(graph.QuadForm(precision, information)), r.LogDet.Add(graph.LogDet(precision))
	r.Statistics = slices.Insert(r.Statistics, 0, precision, information)
	return r
}

func (z Sparse) covariance(k kernel.Kernel, s System) graph.Expr {
	return selfCovariance(k, z.Points, array.Plus(graph.Const(0), s.Jitter))
}

// Condition implements [Solver].
func (z Sparse) Condition(s System, statistics []graph.Array) (_ Conditioned, err error) {
	f := factors{points: z.Points}
	if more := statistics[PlainStatistics:]; len(more) > 0 {
		f.offsets = offsets{offsetGrouping(s.Kernel, s.X), more[0].Expr(), more[1].Expr(), more[2].Expr()}
	}
	k, _ := f.offsets.split(s.Kernel)
	if f.outer, err = factorise(z.covariance(k, s)); err != nil {
		return nil, err
	}
	inner := graph.Cholesky(statistics[0].Expr())
	values, err := graph.EvalAll([]graph.Expr{inner, graph.SolveLower(inner, statistics[1].Expr())})
	if err != nil {
		return nil, err
	}
	f.inner, f.whitened = values[0].Expr(), values[1].Expr()
	return f, nil
}

// PickPoints picks count of the candidates, each the one that those before it explain worst.
// It also gives the mean variance that is left at the other candidates after each pick.
func PickPoints(k kernel.Kernel, candidates graph.Array, count int) (picked []int, left []float64, err error) {
	const rounding = 1e-14
	x, n := candidates.Expr(), candidates.Shape.Rows()
	gram, err := k.Matrix(x, x).Value()
	if err != nil {
		return nil, nil, err
	}
	factor, picked := linalg.PivotedCholesky(ir.ShapeOf(n, n).View(gram.Data), count, rounding)
	left, total := make([]float64, min(count, n)), 0.0
	for i := range n {
		total += gram.At(i, i)
	}
	for m := range picked {
		total -= floats.Dot(factor.Row(m), factor.Row(m))
		left[m] = max(total, 0) / float64(max(n-m-1, 1))
	}
	for i := 0; len(picked) < len(left); i++ { // Nothing is left to explain, so any will do.
		vec.IndexOrAdd(&picked, i)
	}
	return picked, left, nil
}

// whitenedGram returns aᵀ·a, where a = rows·l⁻ᵀ and l is a [graph.Cholesky] factor, whose gradient
// counts only below the diagonal. It takes the rows a band at a time, so a lazy matrix of them is
// never stored. Whitening rowsᵀ·rows instead would square l's condition number.
func whitenedGram(l, rows graph.Expr) graph.Expr {
	inverse := func(l graph.Expr) graph.Expr {
		return graph.SolveLower(l, graph.Diag(graph.Broadcast(graph.Const(1), graph.Diagonal(l))))
	}
	whiten := func(l, rows graph.Expr) graph.Expr { return rows.MatMul(inverse(l).T()) }
	a := whiten(l, rows)
	return graph.WithGradient(a.T().MatMul(a), []graph.Expr{l, rows}, func(in []graph.Expr, gram, g graph.Expr) []graph.Expr {
		byWhitened := g.Add(g.T()).MatMul(inverse(in[0]))
		return []graph.Expr{byWhitened.T().MatMul(gram).Neg(), whiten(in[0], in[1]).MatMul(byWhitened)}
	})
}
