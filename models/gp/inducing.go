package gp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

func (t task) learnsInducing() bool { return t.Solver == Sparse && t.Inducing.IsZero() }

func (t *task) checkInducing() error {
	const manyRows = 100_000
	count, width := t.InducingCount, t.rows.X.Shape.Cols()
	switch {
	case !t.Noise.IsZero() && t.isNoiseless():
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
	case t.rows.count() > manyRows:
		t.InducingCount = cmp.Or(count, 256)
	default:
		t.InducingCount = min(cmp.Or(count, 512), t.rows.count())
	}
	if err := checkMemory(count, t.MemoryLimit, "inducing points"); err != nil {
		return fmt.Errorf("gp: %w", err)
	}
	return nil
}

// chooseInducing gives inducing points that a fit may move. They start at rows, each
// the one that those before it explain worst, as a pivoted Cholesky factorisation finds them.
func (t task) chooseInducing(at start) (graph.Expr, error) {
	const candidatesPerPoint = 3
	order := rand.New(rand.NewPCG(0, 0)).Perm(t.rows.count())
	candidates := takeRows(t.rows.X, order[:min(len(order), candidatesPerPoint*t.InducingCount)])
	x := candidates.Expr()
	gram, err := graph.Eval(t.Kernel.Matrix(x, x), at...)
	if err != nil {
		return graph.Expr{}, err
	}
	n := gram.Shape.Rows()
	pivots := sequence(n)
	lapack64.Pstrf(blas64.Symmetric{N: n, Stride: n, Data: gram.Data, Uplo: blas.Upper}, pivots, -1, make([]float64, 2*n))
	points := takeRows(candidates, pivots[:min(n, t.InducingCount)])

	// The parameter is each point's move, in units of the distance between neighbouring points.
	width := points.Shape.Cols()
	spacing := make([]float64, width)
	for j := range spacing {
		spacing[j] = stat.PopStdDev(column(candidates, j), nil) * math.Pow(float64(t.InducingCount), -1/float64(width))
	}
	moves := graph.NewArrayParam("inducing", newMatrix(points.Shape.Rows(), width).Expr(), graph.Scale(1))
	return points.Expr().Add(moves.Mul(graph.Vector(spacing))), nil
}

// learnInducing fits the inducing points together with the other parameters, and returns them fixed.
// The bound is nearly flat in their places, so a rough fit to some of the rows gains nearly all there is.
func (t task) learnInducing(ctx context.Context, opts optim.Options, f *findings) (_ graph.Expr, err error) {
	const rowsPerPoint, leastRows, gainPerRow, work = 20, 5000, 1e-7, 1e11
	if t.Inducing, err = t.chooseInducing(f.starts[0]); err != nil {
		return graph.Expr{}, err
	}
	if t, err = t.subset(max(leastRows, rowsPerPoint*t.InducingCount), rand.New(rand.NewPCG(opts.Seed, 1))); err != nil {
		return graph.Expr{}, err
	}
	n, m := float64(t.rows.count()), float64(t.InducingCount)
	steps := int(min(max(work/(n*m*m), 50), 1000))
	opts.Starts, opts.Restarts, opts.Tolerance = nil, 0, t.share(gainPerRow*n, f.loss*n/searchRows)
	opts.MaxIterations = min(cmp.Or(opts.MaxIterations, steps), steps)
	fit, err := optim.NewProblem(t.loss()).Fit(ctx, opts, f.starts[0]...)
	if err != nil {
		return graph.Expr{}, err
	}
	f.starts, f.evaluations = []start{slices.Concat(f.starts[0], fit.Assignments())}, f.evaluations+fit.Evaluations
	points, err := fit.Value(t.Inducing)
	return points.Expr(), err
}
