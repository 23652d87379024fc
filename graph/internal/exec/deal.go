package exec

import "sync/atomic"

// dealer hands out a sweep's chunks so that their data is often still in cache from the last run. Each worker
// has a share of its own, which it takes in the opposite order each time, and then it helps the others.
type dealer struct {
	claimed []atomic.Uint64 // the last run in which each chunk was
	runs    uint64
	shares  int
}

// deal begins a run.
func (d *dealer) deal(workers int) { d.runs, d.shares = d.runs+1, workers }

// claim may be called once for each chunk in a run.
func (d *dealer) claim(worker int) int {
	for k := range d.shares {
		share := (worker + k) % d.shares
		first, last := share*len(d.claimed)/d.shares, (share+1)*len(d.claimed)/d.shares-1
		backward := (d.runs%2 == 0) == (k == 0) // a helper starts from the other end
		for chunk := first; chunk <= last; chunk++ {
			next := chunk
			if backward {
				next = first + last - chunk
			}
			if flag := &d.claimed[next]; flag.Load() != d.runs && flag.Swap(d.runs) != d.runs {
				return next
			}
		}
	}
	panic("exec: no chunk is left")
}
