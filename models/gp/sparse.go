package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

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
		t.solver = solver.Sparse{Points: t.Inducing.AsColumn()}
		return t, nil
	}
	const candidatesPerPoint = 3
	// The bound is far flatter in a move than in a hyperparameter's logarithm. On five trial problems this
	// scale took a quarter of the steps that 1 did, and ended as high or higher.
	const moveScale = 20
	count, order := t.inducingCount(), rand.New(rand.NewPCG(0, 0)).Perm(t.rows.count())
	candidates := array.TakeRows(t.rows.X, order[:min(len(order), candidatesPerPoint*count)])
	k, _ := solver.WithoutOffsets(covariance.At(t.Kernel, at...), t.rows.X)
	pivots, _, err := solver.PickPoints(k, candidates, count)
	if err != nil {
		return t, err
	}
	points, width := array.TakeRows(candidates, pivots), candidates.Shape.Cols()

	// The parameter is each point's move, in units of the distance between neighbouring points. Labels stay.
	spacing := make([]float64, width)
	for _, j := range t.trend.measured() {
		spacing[j] = stat.PopStdDev(array.Column(candidates, j), nil) * math.Pow(float64(count), -1/float64(width))
	}
	moves := graph.NewArrayParam("inducing", array.Zeros(len(pivots), width).Expr(), graph.Scale(moveScale))
	return t.withInducing(points.Expr().Add(moves.Mul(graph.Vector(spacing)))), nil
}

func (t task) withInducing(points graph.Expr) task {
	t.Solver, t.solver, t.jitter, t.expectsJitter = Sparse, solver.Sparse{Points: points}, max(t.jitter, inducingJitter), true
	return t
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
	points, err := f.last().Value(t.solver.(solver.Sparse).Points)
	if err != nil {
		return t, err
	}
	t = t.withInducing(points.Expr())
	return t, f.descend(t)
}
