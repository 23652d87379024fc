package vecchia

import (
	"cmp"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/parallel"
)

// Kernel gives the covariance between each row of a and each row of b.
type Kernel func(a, b graph.Expr) graph.Expr

// A batch is the formula for one block in each lane.
type batch struct {
	layout
	points, noise          graph.Expr // Its inputs, over the rows.
	coefficients, variance graph.Expr
}

func newBatch(k Kernel, size, width int) batch {
	b := batch{layout: layout(size)}
	b.points, b.noise = input(b.rows(), width), input(b.rows())
	matrix := k(b.points, b.points)
	if matrix.Err() == nil {
		matrix = graph.Broadcast(b.newPairing().entries(ir.Ref(matrix).Node(), down), input(b.pairs()))
	}
	b.coefficients, b.variance = b.condition(matrix, b.noise)
	return b
}

func input(shape ...int) graph.Expr {
	return graph.Array{Shape: shape, Data: make([]float64, graph.Shape(shape).Size())}.Expr()
}

// A runner takes blocks through a program of a batch. The program's variables are the points, the noise,
// and any others.
type runner struct {
	Blocks
	program *graph.Program
	workers []*worker
}

// A worker has the program's variables end to end, and the rows of the batch in hand.
type worker struct {
	*graph.Binding
	point []float64
	rows  []int32 // In the layout of a vector over the rows. Lanes beyond the last block repeat it.
	first int     // The block in the first lane.
	used  int     // The number of lanes that hold blocks of their own.
}

func newRunner(b Blocks, program *graph.Program) *runner {
	return &runner{b, program, make([]*worker, parallel.Workers())}
}

func (b Blocks) batches() int { return (b.Count() + lanes - 1) / lanes }

// run does the batches in a range, side by side. fill sets the other variables, and use reads the outputs.
func (r *runner) run(from, to int, x graph.Array, noise []float64, fill func(w *worker, others []float64), use func(w *worker)) error {
	errs := make([]error, len(r.workers))
	parallel.Run(len(r.workers), to-from, func(i, task int) {
		if r.workers[i] == nil && errs[i] == nil {
			r.workers[i], errs[i] = r.newWorker()
		}
		if errs[i] != nil {
			return
		}
		w := r.workers[i]
		w.load(r.Blocks, (from+task)*lanes)
		if others := w.gather(x, noise); fill != nil {
			fill(w, others)
		}
		if errs[i] = w.Run(w.point); errs[i] == nil {
			use(w)
		}
	})
	return cmp.Or(errs...)
}

func (r *runner) newWorker() (*worker, error) {
	binding, err := r.program.Bind()
	if err != nil {
		return nil, err
	}
	return &worker{Binding: binding, point: binding.Start(), rows: make([]int32, r.Size*lanes)}, nil
}

func (w *worker) load(b Blocks, first int) {
	w.first, w.used = first, min(lanes, b.Count()-first)
	for lane := range lanes {
		for place, row := range b.At(first + min(lane, w.used-1)) {
			w.rows[place*lanes+lane] = row
		}
	}
}

// gather sets the points and the noise, and returns the rest of the variables.
// An absent row is any point at which the kernel is defined, with infinite noise.
func (w *worker) gather(x graph.Array, noise []float64) (others []float64) {
	width := x.Shape.Cols()
	points, noises := w.point, w.point[len(w.rows)*width:]
	for i, row := range w.rows {
		if row == Absent {
			row, noises[i] = 0, math.Inf(1)
		} else {
			noises[i] = noise[min(int(row), len(noise)-1)]
		}
		for j := range width {
			points[i*width+j] = x.Data[int(row)*width+j]
		}
	}
	return noises[len(w.rows):]
}

// Krige predicts the last row of each block from the others, which have the given noise. It calls use, from
// several goroutines, with the weight of each of those and the variance that is left.
// The noise may be shorter than x, and its last number then serves for the rest.
func Krige(k Kernel, x graph.Array, noise []float64, blocks Blocks, use func(block int, weights []float64, variance float64)) error {
	b := newBatch(k, blocks.Size, x.Shape.Cols())
	program, err := graph.Compile([]graph.Expr{b.points, b.noise}, b.coefficients.Reshape(blocks.Size, lanes).T().Neg(), b.variance)
	if err != nil {
		return err
	}
	return newRunner(blocks, program).run(0, blocks.batches(), x, noise, nil, func(w *worker) {
		weights, variances := w.Output(0), w.Output(1)
		for lane := range w.used {
			use(w.first+lane, weights.Row(lane)[:blocks.Size-1], variances.Data[lane])
		}
	})
}

// Check says why a kernel of points of the given width cannot be taken a pair at a time.
func Check(k Kernel, width int) error { return newBatch(k, 2, width).variance.Err() }
