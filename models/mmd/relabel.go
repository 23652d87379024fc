package mmd

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

// labelBudget is the most labels held at once: 128 MB of them.
const labelBudget = 1 << 24

// relabellings are ways to split m+n pooled units into m that count as x and n
// that count as y. The first is the observed one.
type relabellings struct {
	m, n  int
	count int
	exact bool // They are all the ways there are.
	seed  uint64
}

func newRelabellings(m, n, permutations int, seed uint64) relabellings {
	r := relabellings{m: m, n: n, count: permutations + 1, seed: seed}
	if ways := math.Round(combin.GeneralizedBinomial(float64(m+n), float64(m))); ways <= float64(r.count) {
		r.count, r.exact = int(ways), true
	}
	return r
}

// labels holds relabellings, one to a row, in the form in which the unbiased MMD²
// of each is a single quadratic form in the pooled kernel matrix.
type labels struct {
	simd.Matrix
	x, y         float64 // The entry for a unit that counts as x, and as y.
	form, offset float64 // MMD² is form·uᵀKu + offset·1ᵀK1, where K has a zero diagonal.
}

// newLabels completes the square in the weight that the estimate gives a pair of units.
func newLabels(m, n float64) labels {
	withinX, withinY, between := 1/(m*(m-1)), 1/(n*(n-1)), 1/(m*n)
	form := withinX + withinY + 2*between
	y := -(withinY + between) / form
	return labels{x: 1 + y, y: y, form: form, offset: withinY - form*y*y}
}

func (l labels) unbiased(quadratic, total float64) float64 {
	return l.form*quadratic + l.offset*total
}

// batches yields every relabelling, in as few batches as labelBudget allows.
func (r relabellings) batches(yield func(labels) bool) {
	units := r.m + r.n
	size := min(r.count, max(1, labelBudget/units))
	batch := newLabels(float64(r.m), float64(r.n))
	buffer := newMatrix(size, units)
	for from := 0; from < r.count; from += size {
		batch.Matrix = buffer.Slice(0, min(size, r.count-from), 0, units)
		parallel.Run(parallel.Workers(), batch.Rows, func(_, i int) {
			r.write(batch.Row(i), from+i, batch.x, batch.y)
		})
		if !yield(batch) {
			return
		}
	}
}

// write puts relabelling number index into row.
func (r relabellings) write(row []float64, index int, x, y float64) {
	simd.Fill(row, y)
	switch {
	case index == 0:
		simd.Fill(row[:r.m], x)
	case r.exact:
		for _, unit := range combin.IndexToCombination(nil, index, len(row), r.m) {
			row[unit] = x
		}
	default:
		random := rand.New(rand.NewPCG(r.seed, uint64(index)))
		// Floyd's algorithm, which draws a subset in one step for each member.
		for last := r.n; last < len(row); last++ {
			unit := random.IntN(last + 1)
			if row[unit] == x {
				unit = last
			}
			row[unit] = x
		}
	}
}
