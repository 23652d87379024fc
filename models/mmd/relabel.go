package mmd

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

// batchSize is the most relabellings held at once.
const batchSize = 1 << 13

// relabellings are ways to split m+n pooled units into m that count as x and n
// that count as y. The first is the observed one.
type relabellings struct {
	m, n  int
	pairs int // The first units of each sample are paired, and only ever trade places.
	count int
	exact bool // They are all the ways there are.
	seed  uint64
}

func newRelabellings(u units, permutations int) relabellings {
	r := relabellings{m: u.m, n: u.n, pairs: u.pairs, count: permutations + 1, seed: u.seed}
	if ways := math.Ldexp(splits(r.m-r.pairs, r.n-r.pairs), r.pairs); ways <= float64(r.count) {
		r.count, r.exact = int(ways), true
	}
	return r
}

// splits counts the ways to split m+n things into m and n.
func splits(m, n int) float64 {
	return math.Round(combin.GeneralizedBinomial(float64(m+n), float64(m)))
}

// labels holds a batch of relabellings as bits. A set bit marks a unit that counts as the
// smaller sample, since the larger one's sums lose less by being found as a difference.
type labels struct {
	masks         [][]uint64 // For each 64 units, a mask for each relabelling.
	marked, other float64    // The sizes of the two samples.
}

func (l labels) count() int { return len(l.masks[0]) }

// of gives the masks that hold a unit, and the place of its bit.
func (l labels) of(unit int) (masks []uint64, bit uint) {
	return l.masks[unit/simd.MaskRows], uint(unit) % simd.MaskRows
}

// unbiased is MMD², from the kernel's sums over the ordered pairs of distinct units within each
// sample, and over the pairs between them.
func (l labels) unbiased(marked, other, between float64) float64 {
	return marked/(l.marked*(l.marked-1)) + other/(l.other*(l.other-1)) - 2*between/(l.marked*l.other)
}

// addSums adds to each relabelling's row of sums the rows of its marked units. The rows
// are those of the units from first on, which is a multiple of simd.MaskRows.
func (l labels) addSums(sums, rows simd.Matrix, first int) {
	for from := 0; from < rows.Rows; from += simd.MaskRows {
		masks, _ := l.of(first + from)
		simd.AddSubsetSums(sums, rows.Slice(from, min(from+simd.MaskRows, rows.Rows), 0, rows.Cols), masks)
	}
}

// batches yields every relabelling.
func (r relabellings) batches(yield func(labels) bool) {
	for from := 0; from < r.count; from += batchSize {
		size := min(batchSize, r.count-from)
		batch := labels{masks: make([][]uint64, wordsFor(r.m+r.n)), marked: float64(min(r.m, r.n)), other: float64(max(r.m, r.n))}
		for word := range batch.masks {
			batch.masks[word] = make([]uint64, size)
		}
		parallel.Run(parallel.Workers(), size, func(_, i int) {
			for word, mask := range r.marks(from + i) {
				batch.masks[word][i] = mask
			}
		})
		if !yield(batch) {
			return
		}
	}
}

// marks gives the marked units of relabelling number index.
func (r relabellings) marks(index int) bitSet {
	size, first := r.m, 0
	if r.n < r.m {
		size, first = r.n, r.m
	}
	set := make(bitSet, wordsFor(r.m+r.n))
	if index == 0 {
		for i := range size {
			set.flip(first + i)
		}
		return set
	}
	single, wanted := r.m+r.n-2*r.pairs, size-r.pairs
	chosen, swapped := make(bitSet, wordsFor(single)), bitSet{uint64(index)}
	if r.exact {
		// Combination 0 is the observed one, so the units are counted from the marked sample's first.
		for _, i := range combin.IndexToCombination(nil, index>>r.pairs, single, wanted) {
			chosen.flip((i + max(0, first-r.pairs)) % single)
		}
	} else {
		random := rand.New(rand.NewPCG(r.seed, uint64(index)))
		chosen, swapped = randomSubset(random, single, wanted), randomBits(random, r.pairs)
	}
	if r.pairs == 0 {
		return chosen
	}
	for i := range r.pairs {
		if swapped.has(i) {
			set.flip(r.m - first + i)
		} else {
			set.flip(first + i)
		}
	}
	for i := range single {
		if unit := r.pairs + i; chosen.has(i) && unit < r.m {
			set.flip(unit)
		} else if chosen.has(i) {
			set.flip(r.pairs + unit)
		}
	}
	return set
}

type bitSet []uint64

func wordsFor(size int) int { return (size + simd.MaskRows - 1) / simd.MaskRows }

func (s bitSet) has(i int) bool { return s[i/simd.MaskRows]>>(i%simd.MaskRows)&1 == 1 }
func (s bitSet) flip(i int)     { s[i/simd.MaskRows] ^= 1 << (i % simd.MaskRows) }

func randomBits(random *rand.Rand, size int) bitSet {
	set := make(bitSet, wordsFor(size))
	for word := range set {
		set[word] = random.Uint64() >> max(0, (word+1)*simd.MaskRows-size)
	}
	return set
}

// randomSubset picks wanted of size members. It starts from coin tosses if they come nearer than
// nothing does, and flips random members until the count is right. No step favours a member, so
// every subset is as likely as any other.
func randomSubset(random *rand.Rand, size, wanted int) bitSet {
	set, count := make(bitSet, wordsFor(size)), 0
	if 4*wanted > size {
		set = randomBits(random, size)
	}
	for _, word := range set {
		count += bits.OnesCount64(word)
	}
	for count != wanted {
		switch i := random.IntN(size); {
		case count > wanted && set.has(i):
			set.flip(i)
			count--
		case count < wanted && !set.has(i):
			set.flip(i)
			count++
		}
	}
	return set
}
