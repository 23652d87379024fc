package parallel

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"
)

const (
	maxHelpers = 255

	// spinTime is a few times the cost of waking a thread, so the short serial
	// stretches between the loops of a training step do not pay that cost.
	spinTime = 200 * time.Microsecond

	// pollsPerYield makes a waiting goroutine yield every few microseconds.
	pollsPerYield = 4096
)

// A helper is a seat for one goroutine.
type helper struct {
	job atomic.Pointer[job] // nil without a goroutine; else idle, busy or an offer.
	_   cpu.CacheLinePad
}

var (
	helpers    [maxHelpers]helper
	idle, busy = new(job), new(job)
	sleepers   atomic.Int32 // Callers asleep in Run, whose cores are spare.

	// serve holds each seat's loop, because a go statement with arguments allocates.
	serve [maxHelpers]func()
)

func init() {
	for i := range helpers {
		serve[i] = helpers[i].serve
	}
}

// offer hands j to at most want helpers, and returns the seats it looked at.
func offer(j *job, want int) []helper {
	seats := helpers[:min(Workers()-1+int(sleepers.Load()), maxHelpers)]
	for i := range seats {
		h := &seats[i]
		state := h.job.Load()
		if state != nil && state != idle {
			continue
		}
		j.enter()
		if !h.job.CompareAndSwap(state, j) {
			j.leave()
			continue
		}
		if state == nil {
			go serve[i]()
		}
		if want--; want == 0 {
			return seats[:i+1]
		}
	}
	return seats
}

// serve takes up offers until none has come for spinTime.
func (h *helper) serve() {
	for {
		offered := spin(func() bool { return h.job.Load() != idle })
		if !offered && h.job.CompareAndSwap(idle, nil) {
			return
		}
		if j := h.job.Load(); j != idle && h.job.CompareAndSwap(j, busy) {
			j.help()
			h.job.Store(idle)
			j.leave()
		}
	}
}

// spin polls ready for about spinTime, and reports whether it came true.
func spin(ready func() bool) bool {
	var start time.Time
	for {
		for range pollsPerYield {
			if ready() {
				return true
			}
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > spinTime {
			return false
		}
		runtime.Gosched()
	}
}
