package relabel

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func TestRelabellingsAreEquallyLikely(t *testing.T) {
	for _, u := range []Design{{M: 3, N: 3}, {M: 7, N: 2}, {M: 4, N: 3, Pairs: 2}, {M: 3, N: 5, Pairs: 1}, {M: 3, N: 3, Pairs: 3}} {
		r, counts := New(u, 1000), map[uint64]float64{}
		for index := range r.Count {
			counts[r.marks(index)[0]] = 0
		}
		if !r.Exact || len(counts) != r.Count {
			t.Fatalf("%+v lists %d distinct relabellings", r, len(counts))
		}
		const each = 400
		r.Exact = false
		for index := range each * r.Count {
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
	const units = 11
	random, features, categories := rand.New(rand.NewPCG(1, 0)), newMatrix(3, units), make([]Category, 3)
	for i := range features.Rows {
		row := features.Row(i)
		for unit := range row {
			row[unit] = random.ExpFloat64()
		}
		floats.AddConst(-stat.Mean(row, nil), row)
	}
	for unit := range units {
		c := &categories[unit*unit%7%4]
		c.Units, c.Shares = append(c.Units, unit), append(c.Shares, 1)
	}
	for l := range New(Design{M: 7, N: 4}, 999).batches {
		for i, s := range append(l.Parts(features, features.Slice(0, 1, 0, units)), l.ChiSquare(categories, true)) {
			if mean, sd := stat.PopMeanStdDev(s.Values, nil); math.Abs(mean) > 1e-12 || math.Abs(sd-s.sd) > 1e-9*sd {
				t.Errorf("part %d has mean %g and deviation %g, want 0 and %g", i, mean, sd, s.sd)
			}
		}
	}
}

func TestBlocksTakeNeighboursForAnAveragePair(t *testing.T) {
	const m, n = 70, 59
	random, features := rand.New(rand.NewPCG(2, 0)), newMatrix(1, m+n)
	for unit := range features.Data {
		features.Data[unit] = random.NormFloat64()
	}
	f := features.Data
	floats.AddConst(-stat.Mean(f, nil), f)
	r, average := New(Design{M: m, N: n, Blocks: true}, 9), -floats.Dot(f, f)/((m+n)*(m+n-1))
	for l := range r.batches {
		for index, got := range l.Linear(features)[0].Values {
			marks, sums := r.marks(index), map[[2]bool]float64{}
			for a := range f {
				for b := range a {
					kernel := f[a] * f[b]
					if a == b+1 {
						kernel = average
					}
					sums[[2]bool{marks.has(a) && marks.has(b), marks.has(a) != marks.has(b)}] += kernel
				}
			}
			if want := l.Unbiased(2*sums[[2]bool{true, false}], 2*sums[[2]bool{}], sums[[2]bool{false, true}]); math.Abs(got-want) > 1e-12 {
				t.Errorf("relabelling %d has %g, want %g", index, got, want)
			}
		}
	}
}
