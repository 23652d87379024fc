package exec

import "github.com/gradfit/gradfit/internal/simd"

// A loop reads a tile and then works on it for a long while, so left alone it would use the memory
// and the arithmetic in turn. Instead each instruction fetches a little of the next band.

const (
	streamed    = 64 << 10 // the size, 512 KiB, above which a value does not stay in L2 between runs
	mostFetched = 512      // at a time; more would fill the queue of misses, and wait
)

// prefetcher is what remains to be fetched of the next band.
type prefetcher struct {
	pending [][]float64
	quota   int // numbers for each instruction
}

// findStreams lists the large values that the sweep reads or writes by bands.
func (b *sweepBuilder) findStreams(members []*value) {
	listed := map[*value]bool{}
	list := func(v *value) {
		if !listed[v] && v.shape.Size() > streamed && !b.mirrored {
			listed[v], b.streams = true, append(b.streams, v)
		}
	}
	for _, v := range members {
		if v.stored && !v.reduces {
			list(v)
		}
		for i, arg := range v.args {
			if v.splits(i) && !b.member[arg] {
				list(arg)
			}
		}
	}
}

// aim sets the prefetcher on the band after the worker's.
func (s *sweep) aim(w *worker) {
	w.pending = w.pending[:0]
	from, size := w.top+w.height, 0
	for _, v := range s.streams {
		if next := v.data[from*v.shape.Cols : min(from+s.band, s.rows)*v.shape.Cols]; len(next) > 0 {
			w.pending, size = append(w.pending, next), size+len(next)
		}
	}
	w.quota = min(aligned(size/max(s.instructions, 1)+1), mostFetched)
}

func (p *prefetcher) fetch() {
	last := len(p.pending) - 1
	part := p.pending[last]
	if len(part) > p.quota {
		part, p.pending[last] = part[:p.quota], part[p.quota:]
	} else {
		p.pending = p.pending[:last]
	}
	simd.Prefetch(part)
}
