package exec

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

// sweep takes bands of rows through its stages. The bands are dealt into chunks, each with sums of
// its own that are added in order, so the result does not depend on which thread took which.
type sweep struct {
	rows, band, chunks int
	stages             []func(*worker)
	members, stores    []*value
	mirrored           bool     // some loop visits one triangle
	feeder             *sweep   // it runs on each band first
	passed             []*value // by a feeder, in windows
	finishers          []func(sums []float64)

	locals      []int // the width of each buffer that holds a band
	slots, sums int
	registers   int
	partialSize int
	dealer
	partials          []float64
	errs              []error
	workers           []*worker
	runChunk, addPart func(worker, task int)
}

// worker is one thread's place in a sweep, and its scratch memory.
type worker struct {
	top, height int // the band
	tile
	slots     [][]float64     // the current tile of each value in a loop
	sums      []simd.LaneSums // the machine's, over a band
	registers []float64
	locals    [][]float64
	windows   [][]float64 // shared with the feeder's worker
	partial   []float64
	in        []ir.Matrix
	err       error
}

// place is where to find a band of a value: in a worker's buffer or, if local is negative, in the value.
type place struct {
	*value
	local int
}

// from returns p's data from the top of the band on.
func (w *worker) from(p place) []float64 {
	if p.local >= 0 {
		return w.locals[p.local]
	}
	if p.window != nil {
		return w.windows[p.window.index][p.window.lag*p.shape.Cols:]
	}
	return p.data[w.top*p.shape.Cols:]
}

func (w *worker) band(p place) ir.Matrix {
	return ir.ShapeOf(w.height, p.shape.Cols).View(w.from(p))
}

// sweepBuilder turns values into stages.
type sweepBuilder struct {
	*sweep
	member   map[*value]bool
	visible  map[*value]place // the members whose band is in memory by now
	computed map[*value]bool
}

// newSweep plans the members, which come arguments first. They run level by level: a new level
// begins where a value needs a whole band of another, and not just the tile in hand.
func newSweep(members []*value, rows int) *sweep {
	b := sweepBuilder{
		sweep: &sweep{rows: rows, members: members}, visible: map[*value]place{},
		member: make(map[*value]bool, len(members)), computed: make(map[*value]bool, len(members)),
	}
	level, wantsBand := make(map[*value]int, len(members)), map[*value]bool{}
	for _, v := range members {
		b.member[v] = true
		for i, arg := range v.args {
			if b.member[arg] && v.inTile(i) && arg.role == tiled {
				level[v] = max(level[v], level[arg])
			} else if b.member[arg] {
				level[v], wantsBand[arg] = max(level[v], level[arg]+1), true
			}
		}
		if v.stored {
			b.stores = append(b.stores, v)
		}
	}
	roots := slices.DeleteFunc(slices.Clone(members), func(v *value) bool { return v.role == tiled && !v.stored && !wantsBand[v] })
	slices.SortStableFunc(roots, func(u, v *value) int { return cmp.Compare(level[u], level[v]) })
	for len(roots) > 0 {
		first := roots[0]
		if first.role == banded {
			b.addKernel(first)
			roots = roots[1:]
			continue
		}
		halves := func(v *value) bool { return v.symmetric() && !wantsBand[v] }
		var together []*value
		roots = slices.DeleteFunc(roots, func(v *value) bool {
			joins := v.role != banded && level[v] == level[first] && v.width() == first.width() && halves(v) == halves(first)
			if joins {
				together = append(together, v)
			}
			return joins
		})
		b.addLoop(together, halves(first))
	}
	b.divide(members)
	return b.sweep
}

// width is the column count of the loop that yields v.
func (v *value) width() int {
	if v.role == total {
		return v.in[0].Cols
	}
	return v.shape.Cols
}

// home makes v's band visible to later stages.
func (b *sweepBuilder) home(v *value) place {
	p := place{v, -1}
	if !v.stored {
		p.local = len(b.locals)
		b.locals = append(b.locals, v.shape.Cols)
	}
	b.visible[v] = p
	return p
}

// find locates the band of a value that is stored or visible. Unless the reader keeps to the
// lower triangle, that must be all of it.
func (b *sweepBuilder) find(v *value, lower bool) place {
	v.lowerOnly = v.lowerOnly && lower
	if p, ok := b.visible[v]; ok {
		return p
	}
	return place{v, -1}
}

// reserve sets aside part of each chunk's sums, and has finish read their total when the sweep ends.
func (b *sweepBuilder) reserve(size int, finish func(sums []float64)) (offset int) {
	offset = b.partialSize
	b.partialSize += aligned(size)
	b.finishers = append(b.finishers, func(sums []float64) { finish(sums[offset:][:size]) })
	return offset
}

// aligned rounds a length up to whole cache lines.
func aligned(size int) int { return (size + 7) &^ 7 }

func (b *sweepBuilder) addKernel(v *value) {
	kernel, in := v.kernel(), make([]place, len(v.args))
	for i, arg := range v.args {
		in[i] = b.find(arg, false)
	}
	var out place
	var offset int
	if v.reduces {
		offset = b.reserve(v.shape.Size(), func(sums []float64) {
			if copy(v.data, sums); v.node.Parity == ir.Even {
				v.mirror()
			}
		})
	} else {
		out = b.home(v)
	}
	if s := b.sweep; v.carries != nil {
		b.finishers = append(b.finishers, func([]float64) { v.carry(s.band) })
	}
	b.computed[v] = true
	b.stages = append(b.stages, func(w *worker) {
		w.in = w.in[:0]
		for i, p := range in {
			if v.splits(i) {
				w.in = append(w.in, w.band(p))
			} else {
				w.in = append(w.in, p.matrix())
			}
		}
		var dst ir.Matrix
		if v.reduces {
			dst = v.shape.View(w.partial[offset:])
		} else {
			dst = w.band(out)
		}
		if err := kernel(dst, w.in); err != nil && w.err == nil {
			w.err = v.failure(err)
		}
	})
}

// allocate gives the sweep its memory, and returns its step.
func (s *sweep) allocate() func() error {
	for _, v := range s.stores {
		v.allocate()
	}
	s.partials, s.errs = make([]float64, s.chunks*s.partialSize), make([]error, s.chunks)
	s.claimed = make([]atomic.Uint64, s.chunks)
	s.runChunk, s.addPart = s.chunk, s.addSums
	if s.feeder != nil {
		s.feeder.allocate()
	}
	return s.run
}

func (s *sweep) run() error {
	workers := 1
	if s.chunks > 1 {
		workers = min(s.chunks, parallel.Workers())
	}
	for len(s.workers) < workers {
		s.addWorker()
	}
	s.deal(workers)
	parallel.Run(workers, s.chunks, s.runChunk)
	if s.feeder != nil {
		if err := s.feeder.finish(workers); err != nil {
			return err
		}
	}
	return s.finish(workers)
}

// finish adds up the chunks' sums, and hands them out.
func (s *sweep) finish(workers int) error {
	if err := cmp.Or(s.errs...); err != nil {
		return err
	}
	parallel.Run(workers, ceilDiv(s.partialSize, sumsPart), s.addPart)
	for _, finish := range s.finishers {
		finish(s.partials[:s.partialSize])
	}
	return nil
}

// addSums adds a part of each chunk's sums to the first's.
func (s *sweep) addSums(_, part int) {
	sums := s.partials[part*sumsPart : min((part+1)*sumsPart, s.partialSize)]
	for chunk := 1; chunk < s.chunks; chunk++ {
		simd.Add(sums, sums, s.partials[chunk*s.partialSize+part*sumsPart:][:len(sums)])
	}
}

func (s *sweep) addWorker() *worker {
	w := &worker{slots: make([][]float64, s.slots), registers: make([]float64, s.registers)}
	w.sums = make([]simd.LaneSums, s.sums)
	for _, cols := range s.locals {
		w.locals = append(w.locals, make([]float64, aligned(min(s.band, s.rows)*cols)))
	}
	for _, v := range s.passed {
		w.windows = append(w.windows, make([]float64, (v.window.lag+s.band)*v.shape.Cols))
	}
	if s.feeder != nil {
		w.windows = s.feeder.addWorker().windows
	}
	s.workers = append(s.workers, w)
	return w
}

func (s *sweep) chunk(worker, task int) {
	chunk := s.chunks - 1 - task // the last rows of a triangle are the longest
	if !s.mirrored {
		chunk = s.claim(worker)
	}
	from, to := chunk*s.bands()/s.chunks*s.band, min((chunk+1)*s.bands()/s.chunks*s.band, s.rows)
	if s.feeder != nil {
		s.fedChunk(worker, chunk, from, to)
		return
	}
	w := s.begin(worker, chunk)
	for top := from; top < to && w.err == nil; top += s.band {
		s.runBand(w, top, min(s.band, to-top))
	}
	s.errs[chunk] = w.err
}

// begin sets a worker to a chunk, whose sums it clears.
func (s *sweep) begin(worker, chunk int) *worker {
	w := s.workers[worker]
	w.partial, w.err = s.partials[chunk*s.partialSize:][:s.partialSize], nil
	clear(w.partial)
	return w
}

func (s *sweep) runBand(w *worker, top, height int) {
	w.top, w.height = top, height
	for _, stage := range s.stages {
		stage(w)
	}
}

func (s *sweep) bands() int { return ceilDiv(s.rows, s.band) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
