package mmd

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
)

func TestRelabellingsAreEquallyLikely(t *testing.T) {
	for _, u := range []units{{m: 3, n: 3}, {m: 7, n: 2}, {m: 4, n: 3, pairs: 2}, {m: 3, n: 5, pairs: 1}, {m: 3, n: 3, pairs: 3}} {
		r, counts := newRelabellings(u, 1000), map[uint64]float64{}
		for index := range r.count {
			counts[r.marks(index)[0]] = 0
		}
		if !r.exact || len(counts) != r.count {
			t.Fatalf("%+v lists %d distinct relabellings", r, len(counts))
		}
		const each = 400
		r.exact = false
		for index := range each * r.count {
			counts[r.marks(index + 1)[0]]++
		}
		for marks, count := range counts {
			if math.Abs(count-each) > 4*math.Sqrt(each) {
				t.Errorf("%+v draws %b %g times, want about %d", r, marks, count, each)
			}
		}
	}
}

// Over all relabellings, each part has a mean of zero and the deviation that it claims.
func TestMomentsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	sample := func(rows int) graph.Array {
		a := graph.Array{Shape: graph.Shape{rows, 2}}
		for range rows {
			a.Data = append(a.Data, random.ExpFloat64(), float64(random.IntN(4)))
		}
		return a
	}
	m := Model{Categories: []int{1}}
	trial := m.newTrial(m.encode([2]graph.Array{sample(7), sample(4)}))
	for l := range trial.relabellings.batches {
		for i, s := range append(trial.momentParts(weights{}, l), trial.categoryParts(1, l)...) {
			if mean, sd := stat.PopMeanStdDev(s.values, nil); math.Abs(mean) > 1e-12 || math.Abs(sd-s.sd) > 1e-9*sd {
				t.Errorf("part %d has mean %g and deviation %g, want 0 and %g", i, mean, sd, s.sd)
			}
		}
	}
}
