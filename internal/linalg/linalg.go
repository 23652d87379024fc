// Package linalg has dense matrix products, Cholesky factors and triangular
// solves, on all cores.
//
// The routines work in place, with under a megabyte of pooled workspace for each
// core. The order of every sum follows from the shapes alone, so a result has the
// same bits for any number of workers. They may be called inside parallel.Run.
package linalg

import (
	"sync"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

// Matrix is a row-major view.
type Matrix = simd.Matrix

// An operand is a matrix or its transpose.
type operand struct {
	Matrix
	trans bool
}

func (o *operand) dims() (rows, cols int) {
	if o.trans {
		return o.Cols, o.Rows
	}
	return o.Rows, o.Cols
}

// steps returns the distances in Data from one row to the next, and from one column to the next.
func (o *operand) steps() (row, col int) {
	if o.trans {
		return 1, o.Stride
	}
	return o.Stride, 1
}

func (o *operand) slice(r0, r1, c0, c1 int) operand {
	if o.trans {
		return operand{o.Slice(c0, c1, r0, r1), true}
	}
	return operand{o.Slice(r0, r1, c0, c1), false}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }

// evenSize returns the size, a multiple of unit, of the fewest near-equal blocks of at most limit that cover n.
func evenSize(n, limit, unit int) int {
	if n <= limit {
		return n
	}
	return roundUp(ceilDiv(n, ceilDiv(n, limit)), unit)
}

// workPerWorker is about five microseconds of multiply-adds, the least that repays sharing.
const workPerWorker = 1 << 18

// memoryCost is roughly how many multiply-adds fit in the time to move one number.
const memoryCost = 8

// workersFor returns how many workers that many multiply-adds can keep busy.
func workersFor(work int) int {
	if work < 2*workPerWorker {
		return 1
	}
	return min(work/workPerWorker, parallel.Workers())
}

// A loop runs tasks over a copy of a T. It pools the closures, so it does not allocate.
type loop[T any] struct {
	task  func(state *T, task int)
	calls sync.Pool
}

type call[T any] struct {
	state T
	work  func(worker, task int)
}

func (l *loop[T]) run(workers, tasks int, state T) {
	c, ok := l.calls.Get().(*call[T])
	if !ok {
		c = l.newCall()
	}
	c.state = state
	parallel.Run(workers, tasks, c.work)
	c.state = *new(T) // Or the pool would keep the matrices alive.
	l.calls.Put(c)
}

func (l *loop[T]) newCall() *call[T] {
	c := new(call[T])
	c.work = func(_, task int) { l.task(&c.state, task) }
	return c
}

// A buffer is workspace. Go starts so large an object on a page, so its vectors do not straddle cache lines.
type buffer [maxDepth * maxStrips * simd.MaxStripWidth]float64

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func getBuffer() *buffer { return buffers.Get().(*buffer) }

// matrix lays out a matrix whose rows are an odd number of cache lines apart, so that they spread over the cache's sets.
func (b *buffer) matrix(rows, cols int) Matrix {
	const line = 8
	return Matrix{Rows: rows, Cols: cols, Stride: (ceilDiv(cols, line) | 1) * line, Data: b[:]}
}
