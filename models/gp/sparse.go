package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
)

// sparse takes C to be Kxz·Kzz⁻¹·Kzx plus the noise, for the inducing points z, plus the offsets of any grouping.
type sparse struct{ points graph.Expr }

// plainStatistics is their number where there is no grouping.
const plainStatistics = 2

// likelihood inverts C by Woodbury's identity. Its statistics are the posterior precision at the points,
// in whitened coordinates, and the information vector of each column. With a grouping, its offsets follow.
func (z sparse) likelihood(s system) (r reduced) {
	g := offsetGrouping(s.kernel, s.x)
	k, variance := g.split(s.kernel)
	x, factor := s.x.Expr(), graph.Cholesky(z.covariance(k, s))
	scale := graph.Const(1).Div(graph.Sqrt(s.noise))
	if len(scale.Shape()) > 0 {
		scale = scale.AsColumn()
	}
	across, columns := k.Matrix(x, z.points).Mul(scale), s.columns.Mul(scale)
	explained := whitenedGram(factor, across)
	precision, information := graph.AddDiagonal(explained, graph.Const(1)), graph.SolveLower(factor, across.T().MatMul(columns))
	r = reduced{
		gram:      columns.T().MatMul(columns),
		logDet:    graph.Mean(graph.Log(s.noise)).Mul(x.RowCount()),
		traceTerm: graph.Sum(graph.Diagonal(k.Matrix(x, x)).Div(s.noise)).Sub(graph.Trace(explained)),
	}
	if g != nil { // The identity again, with a diagonal precision. The trace term stays a bound.
		places := indices(g.placesOf(s.x))
		weights := g.sums(graph.Broadcast(graph.Square(scale), x.Col(0).AsColumn()), places)
		data, features := g.sums(columns.Mul(scale), places), graph.SolveLower(factor, g.sums(across.Mul(scale), places).T())
		variances := variance.Div(weights.Mul(variance).Plus(1))
		means, loadings := data.Mul(variances), features.T().Mul(variances)
		precision, information = precision.Sub(features.MatMul(loadings)), information.Sub(features.MatMul(means))
		r.gram, r.logDet = r.gram.Sub(data.T().MatMul(means)), r.logDet.Add(graph.Sum(graph.Log1p(weights.Mul(variance))))
		r.statistics = []graph.Expr{variances, means, loadings}
	}
	r.gram, r.logDet = r.gram.Sub(graph.QuadForm(precision, information)), r.logDet.Add(graph.LogDet(precision))
	r.statistics = slices.Insert(r.statistics, 0, precision, information)
	return r
}

func (z sparse) covariance(k kernel.Kernel, s system) graph.Expr {
	return selfCovariance(k, z.points, plus(graph.Const(0), s.jitter))
}

func (z sparse) condition(s system, statistics []graph.Array) (_ conditioned, err error) {
	f := factors{points: z.points}
	if more := statistics[plainStatistics:]; len(more) > 0 {
		f.offsets = offsets{offsetGrouping(s.kernel, s.x), more[0].Expr(), more[1].Expr(), more[2].Expr()}
	}
	k, _ := f.offsets.split(s.kernel)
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

// inducingJitter keeps the covariance of points that are not the caller's own from turning singular.
const inducingJitter = 1e-8

func (t task) inducingCount() int {
	const manyRows = 100_000
	if t.rows.count() > manyRows {
		return cmp.Or(t.InducingCount, 256)
	}
	return min(cmp.Or(t.InducingCount, 512), t.rows.count())
}

func (t task) checkSparse() error {
	count, width := t.InducingCount, t.rows.X.Shape.Cols()
	switch {
	case t.isNoiseless():
		return errors.New("gp: the sparse solver needs noise above 0")
	case count < 0 || count > 0 && !t.Inducing.IsZero():
		return errors.New("gp: give either inducing points or a count of them above 0")
	case !t.Inducing.IsZero():
		if err := t.Inducing.Err(); err != nil {
			return fmt.Errorf("gp: the inducing points: %w", err)
		}
		if count = t.Inducing.Shape().Rows(); count == 0 || t.Inducing.Shape().Cols() != width {
			return fmt.Errorf("gp: the inducing points have shape %v; each must be a row of %d columns, like x", t.Inducing.Shape(), width)
		}
	}
	if err := checkMemory(count, t.MemoryLimit, "inducing points"); err != nil {
		return fmt.Errorf("gp: %w", err)
	}
	return nil
}

// arrangeSparse takes the caller's points, or else chooses some among the rows that a fit may move.
func (t task) arrangeSparse(at start) (task, error) {
	if !t.Inducing.IsZero() {
		t.solver = sparse{t.Inducing.AsColumn()}
		return t, nil
	}
	const candidatesPerPoint = 3
	// The bound is far flatter in a move than in a hyperparameter's logarithm. On five trial problems this
	// scale took a quarter of the steps that 1 did, and ended as high or higher.
	const moveScale = 20
	count, order := t.inducingCount(), rand.New(rand.NewPCG(0, 0)).Perm(t.rows.count())
	candidates := takeRows(t.rows.X, order[:min(len(order), candidatesPerPoint*count)])
	k, _ := offsetGrouping(t.Kernel, t.rows.X).split(covariance.At(t.Kernel, at...))
	pivots, _, err := pickPoints(k, candidates, count)
	if err != nil {
		return t, err
	}
	points, width := takeRows(candidates, pivots), candidates.Shape.Cols()

	// The parameter is each point's move, in units of the distance between neighbouring points. Labels stay.
	spacing := make([]float64, width)
	for _, j := range t.trend.measured() {
		spacing[j] = stat.PopStdDev(column(candidates, j), nil) * math.Pow(float64(count), -1/float64(width))
	}
	moves := graph.NewArrayParam("inducing", newMatrix(len(pivots), width).Expr(), graph.Scale(moveScale))
	return t.withInducing(points.Expr().Add(moves.Mul(graph.Vector(spacing)))), nil
}

func (t task) withInducing(points graph.Expr) task {
	t.Solver, t.solver, t.jitter, t.expectsJitter = Sparse, sparse{points}, max(t.jitter, inducingJitter), true
	return t
}

// pickPoints picks count of the candidates, each the one that those before it explain worst.
// It also gives the mean variance that is left at the other candidates after each pick.
func pickPoints(k kernel.Kernel, candidates graph.Array, count int) (picked []int, left []float64, err error) {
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

// learnSparse fits the inducing points together with the other parameters, and then holds them.
// The bound is nearly flat in their places, so a rough fit to some of the rows gains nearly all there is.
func (f *fitter) learnSparse(t task) (task, error) {
	const (
		rowsPerPoint, leastRows = 20, 5000
		gainPerRow              = 1e-7
		work                    = 1e11 // Rows × points² × steps: some seconds.
	)
	t, err := t.arrangeSparse(f.starts[0])
	if err != nil {
		return t, err
	}
	if !t.Inducing.IsZero() {
		return t, f.descend(t)
	}
	some, err := t.subset(max(leastRows, rowsPerPoint*t.inducingCount()), f.random)
	if err != nil {
		return t, err
	}
	n, m := float64(some.rows.count()), float64(t.inducingCount())
	f.starts = f.starts[:1]
	opts := f.rough(int(min(max(work/(n*m*m), 50), 1000)))
	if f.isQuasiNewton() { // A test for a minimum would take an evaluation for each coordinate of each point.
		opts.Method = f.racer(nil, nil)
	}
	if err := f.run(newObjective(some), opts, gainPerRow*n); err != nil {
		return t, err
	}
	points, err := f.last().Value(t.solver.(sparse).points)
	if err != nil {
		return t, err
	}
	t = t.withInducing(points.Expr())
	return t, f.descend(t)
}
