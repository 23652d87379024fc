package kalman

import (
	"runtime"
	"sync"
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

	// These point into the inputs where they can, so that fetching them overlaps the filter, and otherwise into copies.
	a      []*track // The transition A.
	g      []*track // The prior covariance of the state with the signal.
	v      *track   // The noise variance.
	y      []*track
	copies struct{ a, g, v, y []track }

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
	t := &tape{
		system: s, a: make([]*track, square), g: make([]*track, s.size), y: make([]*track, s.width),
		d: tracks(square), f: tracks(oblong), pivot: new(track), w: tracks(s.size), z: tracks(s.width),
		n: tracks(square), r: tracks(oblong), nw: tracks(s.size), kappa: new(track), alpha: tracks(s.width),
		work: tracks(work), scratch: newScratch(s.size),
	}
	t.copies.a, t.copies.g, t.copies.v, t.copies.y = tracks(square), tracks(s.size), tracks(1), tracks(s.width)
	return t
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
		t.a[i] = t.load(&t.copies.a[i], in, input)
	}
	for i, input := range t.covariance {
		t.g[i] = t.load(&t.copies.g[i], in, input)
	}
	t.v = t.load(&t.copies.v[0], in, t.noise)
	t.loadColumns(in)
	for i := range t.d {
		t.d[i][0] = state[i]
	}
	for i := range t.f {
		t.f[i][0] = state[len(t.d)+i]
	}
	t.sweeps.filter(t)
}

// load returns the chunk's rows of an input, in dst unless they can be read where they lie.
func (t *tape) load(dst *track, in []graph.Array, input int) *track {
	switch {
	case input == absent:
	case len(in[input].Shape) == 0:
		simd.Fill(dst[:t.rows], in[input].Data[0])
	case t.first+len(dst) <= len(in[input].Data):
		return (*track)(in[input].Data[t.first:])
	default:
		copy(dst[:t.rows], in[input].Data[t.first:])
	}
	return dst
}

func (t *tape) loadColumns(in []graph.Array) {
	if t.width == 1 {
		t.y[0] = t.load(&t.copies.y[0], in, 0)
		return
	}
	rowMajor := in[0].Data[t.first*t.width:]
	for j := range t.y {
		t.y[j] = &t.copies.y[j]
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

// backward smooths the chunks from last to first, and hands each finished tape to use.
// Only the smoothing itself waits for its turn; recomputing the filter and using the tape overlap it.
type backward struct {
	*system
	use   func(*tape)
	tapes []*tape
	task  func(worker, task int)

	in     []graph.Array // The system's inputs, then the filter's output.
	carry  []float64     // N and r between chunks.
	turn   atomic.Int64
	turned *sync.Cond
}

func (s *system) newBackward(work int, use func(*tape)) *backward {
	// The smoother is a third of the work, so more workers than this would only wait.
	const maxWorkers = 3
	b := &backward{system: s, use: use, tapes: make([]*tape, min(maxWorkers, parallel.Workers())), carry: make([]float64, s.stateSize())}
	b.turned = sync.NewCond(new(sync.Mutex))
	b.task = func(worker, task int) {
		if b.tapes[worker] == nil {
			b.tapes[worker] = s.newTape(work)
		}
		t, k := b.tapes[worker], chunks(b.in[0].Shape.Rows())-1-task
		t.filterChunk(b.in, k, s.checkpoint(b.in[len(s.inputs)], k))
		b.await(task)
		s.sweeps.smooth(t, b.carry)
		b.passTurn()
		b.use(t)
	}
	return b
}

// await yields for a few times the cost of waking a thread, and then sleeps: on a busy machine
// the worker whose turn it is may need this core.
func (b *backward) await(task int) {
	const yields = 1000
	for range yields {
		if b.turn.Load() == int64(task) {
			return
		}
		runtime.Gosched()
	}
	b.turned.L.Lock()
	defer b.turned.L.Unlock()
	for b.turn.Load() != int64(task) {
		b.turned.Wait()
	}
}

func (b *backward) passTurn() {
	b.turned.L.Lock()
	defer b.turned.L.Unlock()
	b.turn.Add(1)
	b.turned.Broadcast()
}

func (b *backward) run(in []graph.Array) {
	b.in = in
	b.turn.Store(0)
	clear(b.carry)
	parallel.Run(len(b.tapes), chunks(in[0].Shape.Rows()), b.task)
}
