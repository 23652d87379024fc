package mmd

import (
	"context"
	"errors"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/models/kernel"
)

// tileRows keeps a tile of kernel values in the second-level cache.
const tileRows = 256

// A tiler evaluates a kernel on one block of rows against another. It serves one goroutine.
type tiler struct {
	a, b    graph.Expr
	program *graph.Program
	binding *graph.Binding // It is made on first use, when the shapes are known.
	points  []float64      // Room for a block of encoded rows.
	sums    []float64
}

// zeros is a matrix that is valid until the next call.
func (t *tiler) zeros(rows, cols int) simd.Matrix {
	t.sums = append(t.sums[:0], make([]float64, rows*cols)...)
	return simd.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: t.sums}
}

// tile is the kernel between the given rows and the points b. It is valid until the next call.
func (t *tiler) tile(s samples, rows []int, b graph.Array) (simd.Matrix, error) {
	a := s.pointsInto(t.points, rows)
	t.points = a.Data
	return t.between(a, b)
}

func (t *tiler) between(a, b graph.Array) (_ simd.Matrix, err error) {
	if data := []graph.Assignment{t.a.To(a.Expr()), t.b.To(b.Expr())}; t.binding == nil {
		t.binding, err = t.program.Bind(data...)
	} else {
		err = t.binding.Set(data...)
	}
	if err != nil {
		return simd.Matrix{}, err
	}
	if err := t.binding.Run(nil); err != nil {
		return simd.Matrix{}, err
	}
	return asMatrix(t.binding.Output(0)), nil
}

// eachTask compiles k once and runs the tasks on all cores, each with a tiler to itself.
func (s samples) eachTask(ctx context.Context, k kernel.Kernel, tasks int, work func(t *tiler, task int) error) error {
	a, b := s.points(s.x[:1]).Expr(), s.points(s.x[:1]).Expr()
	program, err := graph.Compile(nil, k.Matrix(a, b))
	if err != nil {
		return err
	}
	tilers := slices.Repeat([]tiler{{a: a, b: b, program: program}}, min(tasks, parallel.Workers()))
	errs := make([]error, len(tilers))
	progress := stage.Begin(ctx, "tiles of pairs", tasks)
	defer progress.End()
	parallel.Run(len(tilers), tasks, func(worker, task int) {
		defer progress.Advance()
		defer s.work.Advance()
		if errs[worker] == nil && ctx.Err() == nil {
			errs[worker] = work(&tilers[worker], task)
		}
	})
	return errors.Join(append(errs, ctx.Err())...)
}

func countBands(rows int) int { return (rows + tileRows - 1) / tileRows }

// bandSpan makes the bands equally tall where it can, since a new shape costs a new plan.
func bandSpan(band, rows int) (from, to int) {
	height := (rows + countBands(rows) - 1) / countBands(rows)
	return band * height, min(rows, (band+1)*height)
}

func asMatrix(a graph.Array) simd.Matrix {
	return simd.Matrix{Rows: a.Shape.Rows(), Cols: a.Shape.Cols(), Stride: a.Shape.Cols(), Data: a.Data}
}

func newMatrix(rows, cols int) simd.Matrix {
	return simd.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: make([]float64, rows*cols)}
}
