package gp

import (
	"math"
	"sync"

	"github.com/gradfit/gradfit/optim"
)

// A tally counts the work of a search that runs on several cores, and tells the caller of the best point so far.
type tally struct {
	callback func(optim.Progress) // It may be nil.

	mutex               sync.Mutex
	starts, evaluations int
	loss                float64
	x                   []float64 // Nil until some loss is finite.
}

func (t *tally) addStart() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.starts++
}

// add notes some evaluations, and the point that they reached.
func (t *tally) add(evaluations int, loss float64, x []float64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.evaluations += evaluations; loss < t.loss || t.x == nil && loss < math.Inf(1) {
		t.loss, t.x = loss, append(t.x[:0], x...)
	}
	if t.callback != nil && t.x != nil {
		t.callback(optim.Progress{Evaluations: t.evaluations, Loss: t.loss, HeldOut: math.NaN(), Screened: t.starts, X: t.x})
	}
}
