package kalman

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

const (
	// leastSegment is the fewest chunks that repay a core, as the first one or two are filtered twice.
	leastSegment = 8
	// serialRuns is how many runs stay on one core after the filter has shown a long memory.
	serialRuns = 10
)

// forward filters the chunks in segments, side by side, each starting from the prior. A chunk that
// did not start where the one before it ended is then filtered again. A filter forgets its start, so few
// chunks are, and the results have the same bits as those of one pass.
type forward struct {
	*system
	tapes   []*tape   // For each segment.
	records []float64 // For each chunk, its share of the results and then its last state.
	pause   int       // Runs left before segments are tried again.

	out      graph.Array
	in       []graph.Array
	segments int
}

func (s *system) filterKernel(rows int) graph.Kernel {
	count := chunks(rows)
	f := &forward{
		system: s, tapes: make([]*tape, max(min(parallel.Workers(), count/leastSegment), 1)),
		records: make([]float64, count*(s.results()+s.stateSize())),
	}
	task := func(_, segment int) { f.filterSegment(segment, segment*count/f.segments, (segment+1)*count/f.segments) }
	return func(out graph.Array, in []graph.Array) error {
		f.out, f.in, f.segments = out, in, len(f.tapes)
		if f.pause > 0 {
			f.pause, f.segments = f.pause-1, 1
		}
		parallel.Run(f.segments, f.segments, task)
		if redone := f.correct(count); redone > count/4 {
			f.pause = serialRuns
		}
		total := out.Data[:s.results()]
		clear(total)
		for k := range count {
			results, _ := f.record(k)
			simd.Add(total, total, results)
		}
		if !(total[0] > math.Inf(-1)) {
			return fmt.Errorf("the covariance of the series: %w", graph.ErrNotPositiveDefinite)
		}
		return nil
	}
}

func (f *forward) record(k int) (results, end []float64) {
	size := f.results() + f.stateSize()
	record := f.records[k*size:][:size]
	return record[:f.results()], record[f.results():]
}

func (f *forward) filterSegment(segment, from, to int) {
	if f.tapes[segment] == nil {
		f.tapes[segment] = f.newTape(1)
	}
	var end []float64
	for k := from; k < to; k++ {
		start := f.checkpoint(f.out, k)
		clear(start)
		copy(start, end)
		end = f.filterFromCheckpoint(f.tapes[segment], k)
	}
}

// correct joins the segments, and counts the chunks that it had to filter again.
func (f *forward) correct(count int) (redone int) {
	sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	for k := 1; k < count; k++ {
		_, end := f.record(k - 1)
		if start := f.checkpoint(f.out, k); !slices.EqualFunc(start, end, sameBits) {
			copy(start, end)
			f.filterFromCheckpoint(f.tapes[0], k)
			redone++
		}
	}
	return redone
}

func (f *forward) filterFromCheckpoint(t *tape, k int) (end []float64) {
	results, end := f.record(k)
	t.filterChunk(f.in, k, f.checkpoint(f.out, k))
	t.saveResults(&results[0], results[1:])
	t.saveState(end)
	return end
}

func (s *system) checkpoint(filtered graph.Array, k int) []float64 {
	return filtered.Data[s.results()+k*s.stateSize():][:s.stateSize()]
}

func (t *tape) saveResults(logDet *float64, gram []float64) {
	work, pivot := t.work[0][:t.rows], t.pivot[:t.rows]
	simd.Log(work, pivot)
	*logDet = simd.Sum(work)
	for j := range t.z {
		simd.Div(work, t.z[j][:t.rows], pivot)
		for k := range j + 1 {
			gram[j*t.width+k] = simd.Dot(work, t.z[k][:t.rows])
			gram[k*t.width+j] = gram[j*t.width+k]
		}
	}
}
