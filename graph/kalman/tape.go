package kalman

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

// chunk is how many rows a tape holds. It makes a track one cache line short of 4 KiB,
// so that the tracks of one row fall in different cache sets.
const chunk = 503

func chunks(rows int) int { return (rows + chunk - 1) / chunk }

// track holds one quantity for each row of a chunk.
type track [chunk + 1]float64

// tape records the sweeps over one chunk. Matrices are row-major, and a symmetric one
// keeps its upper triangle. h is 1 at the observed entries of the state and 0 elsewhere.
type tape struct {
	*system
	first, rows int

	a []track // The transition A.
	g []track // The prior covariance of the state with the signal.
	v *track  // The noise variance.
	y []track

	// Written by the filter. Entry i of d and f is from before row i.
	d     []track // D, the covariance of the state that the rows so far explain.
	f     []track // F, the state's mean given each column; width×size.
	pivot *track  // The variance of a row given those before it.
	w     []track // The gain.
	z     []track // A row less its prediction.

	// Written by the smoother, from this row and those after it.
	n     []track // N, such that they explain uᵀNu of a quantity whose covariance with the state is u.
	r     []track // r, such that they move its mean by uᵀr; width×size.
	nw    []track // N·w, with the N of the later rows alone.
	kappa *track  // The diagonal of C⁻¹.
	alpha []track // C⁻¹·columns.

	work    []track
	scratch scratch
}

func (s *system) newTape(work int) *tape {
	tracks := func(n int) []track { return make([]track, n) }
	square, oblong := s.size*s.size, s.width*s.size
	return &tape{
		system: s, a: tracks(square), g: tracks(s.size), v: new(track), y: tracks(s.width),
		d: tracks(square), f: tracks(oblong), pivot: new(track), w: tracks(s.size), z: tracks(s.width),
		n: tracks(square), r: tracks(oblong), nw: tracks(s.size), kappa: new(track), alpha: tracks(s.width),
		work: tracks(work), scratch: newScratch(s.size),
	}
}

// stateSize counts the numbers in D and F, or in N and r.
func (s *system) stateSize() int { return s.size * (s.size + s.width) }

// upper indexes a symmetric matrix.
func (s *system) upper(p, q int) int { return min(p, q)*s.size + max(p, q) }

// addProduct adds a·b to dst, row by row.
func (t *tape) addProduct(dst, a, b *track) {
	simd.MulAdd(dst[:t.rows], a[:t.rows], b[:t.rows], dst[:t.rows])
}

// addScaled adds scale·a to dst.
func (t *tape) addScaled(dst *track, scale float64, a *track) {
	t.scratch.scalar[0] = scale
	simd.MulAdd(dst[:t.rows], a[:t.rows], t.scratch.scalar, dst[:t.rows])
}

// filterChunk runs the filter over chunk k from the given state.
func (t *tape) filterChunk(in []graph.Array, k int, state []float64) {
	t.first = k * chunk
	t.rows = min(chunk, in[0].Shape.Rows()-t.first)
	for i, input := range t.transition {
		t.load(&t.a[i], in, input)
	}
	for i, input := range t.covariance {
		t.load(&t.g[i], in, input)
	}
	t.load(t.v, in, t.noise)
	t.loadColumns(in[0].Data[t.first*t.width:])
	for i := range t.d {
		t.d[i][0] = state[i]
	}
	for i := range t.f {
		t.f[i][0] = state[len(t.d)+i]
	}
	t.sweeps.filter(t)
}

func (t *tape) load(dst *track, in []graph.Array, input int) {
	switch {
	case input == absent:
	case len(in[input].Shape) == 0:
		simd.Fill(dst[:t.rows], in[input].Data[0])
	default:
		copy(dst[:t.rows], in[input].Data[t.first:])
	}
}

func (t *tape) loadColumns(rowMajor []float64) {
	for j := range t.y {
		y := t.y[j][:t.rows]
		for i := range y {
			y[i] = rowMajor[i*len(t.y)+j]
		}
	}
}

func (t *tape) saveState(state []float64) {
	for i := range t.d {
		state[i] = t.d[i][t.rows]
	}
	for i := range t.f {
		state[len(t.d)+i] = t.f[i][t.rows]
	}
}

func (s *system) filterKernel() graph.Kernel {
	t, state := s.newTape(1), make([]float64, s.stateSize())
	return func(out graph.Array, in []graph.Array) error {
		clear(out.Data[:s.results()])
		clear(state)
		for k := range chunks(in[0].Shape.Rows()) {
			copy(s.checkpoint(out, k), state)
			t.filterChunk(in, k, state)
			t.saveState(state)
			t.addResults(&out.Data[0], out.Data[1:])
		}
		if !(out.Data[0] > math.Inf(-1)) {
			return fmt.Errorf("the covariance of the series: %w", graph.ErrNotPositiveDefinite)
		}
		return nil
	}
}

func (s *system) checkpoint(filtered graph.Array, k int) []float64 {
	return filtered.Data[s.results()+k*s.stateSize():][:s.stateSize()]
}

func (t *tape) addResults(logDet *float64, gram []float64) {
	work, pivot := t.work[0][:t.rows], t.pivot[:t.rows]
	simd.Log(work, pivot)
	*logDet += simd.Sum(work)
	for j := range t.z {
		simd.Div(work, t.z[j][:t.rows], pivot)
		for k := range j + 1 {
			gram[j*t.width+k] += simd.Dot(work, t.z[k][:t.rows])
			gram[k*t.width+j] = gram[j*t.width+k]
		}
	}
}

// backward smooths the chunks from last to first, and hands each finished tape to use.
// Only the smoothing itself waits for its turn; recomputing the filter and using the tape overlap it.
type backward struct {
	*system
	use   func(*tape)
	tapes []*tape
	task  func(worker, task int)

	in    []graph.Array // The system's inputs, then the filter's output.
	carry []float64     // N and r between chunks.
	turn  atomic.Int64
}

func (s *system) newBackward(work int, use func(*tape)) *backward {
	// The smoother is a third of the work, so more workers than this would only wait.
	const maxWorkers = 3
	b := &backward{system: s, use: use, tapes: make([]*tape, min(maxWorkers, parallel.Workers())), carry: make([]float64, s.stateSize())}
	b.task = func(worker, task int) {
		if b.tapes[worker] == nil {
			b.tapes[worker] = s.newTape(work)
		}
		t, k := b.tapes[worker], chunks(b.in[0].Shape.Rows())-1-task
		t.filterChunk(b.in, k, s.checkpoint(b.in[len(s.inputs)], k))
		for b.turn.Load() != int64(task) {
			runtime.Gosched()
		}
		s.sweeps.smooth(t, b.carry)
		b.turn.Add(1)
		b.use(t)
	}
	return b
}

func (b *backward) run(in []graph.Array) {
	b.in = in
	b.turn.Store(0)
	clear(b.carry)
	parallel.Run(len(b.tapes), chunks(in[0].Shape.Rows()), b.task)
}
