// Package relabel is the machinery of a two-sample permutation test. It lists the ways to relabel some units, gives MMD²
// under all of them at once from the units' features, and pools the evidence of several such statistics.
package relabel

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

// A Design is the units of two samples: M of x, and then N of y.
type Design struct {
	M, N   int
	Pairs  int  // The first units of each sample are paired, and only ever trade places.
	Blocks bool // The units are stretches of a series, in order.
	Seed   uint64
}

// A Set is ways to split the pooled units into M that count as x and N that count as y. The first is the observed one.
type Set struct {
	Design
	Count int
	Exact bool // They are all the ways there are.
}

// New has the observed labelling and so many random ones, or else all if they are no more.
func New(d Design, permutations int) Set {
	r := Set{Design: d, Count: permutations + 1}
	if ways := math.Ldexp(Splits(r.M-r.Pairs, r.N-r.Pairs), r.Pairs); ways <= float64(r.Count) {
		r.Count, r.Exact = int(ways), true
	}
	return r
}

// LeastPValue is the smallest that the relabellings can give. Between samples of one size, each ties with its mirror image.
func (r Set) LeastPValue() float64 {
	if r.Exact && r.M == r.N {
		return 2 / float64(r.Count)
	}
	return 1 / float64(r.Count)
}

// Splits counts the ways to split m+n things into m and n.
func Splits(m, n int) float64 {
	return math.Round(combin.GeneralizedBinomial(float64(m+n), float64(m)))
}

// Labels holds a batch of relabellings as bits. A set bit marks a unit that counts as the
// smaller sample, since the larger one's sums lose less by being found as a difference.
type Labels struct {
	masks         [][]uint64 // For each 64 units, a mask for each relabelling.
	marked, other float64    // The sizes of the two samples.
	blocks        bool       // As in Design.
}

// Count is the number of relabellings in the batch.
func (l Labels) Count() int { return len(l.masks[0]) }

// Of gives the masks that hold a unit, and the place of its bit.
func (l Labels) Of(unit int) (masks []uint64, bit uint) {
	return l.masks[unit/simd.MaskRows], uint(unit) % simd.MaskRows
}

// Unbiased is MMD², from the kernel's sums over the ordered pairs of distinct units within each
// sample, and over the pairs between them.
func (l Labels) Unbiased(marked, other, between float64) float64 {
	return marked/(l.marked*(l.marked-1)) + other/(l.other*(l.other-1)) - 2*between/(l.marked*l.other)
}

// AddSums adds to each relabelling's row of sums the rows of its marked units. The rows
// are those of the units from first on, which is a multiple of simd.MaskRows.
func (l Labels) AddSums(sums, rows simd.Matrix, first int) {
	for from := 0; from < rows.Rows; from += simd.MaskRows {
		masks, _ := l.Of(first + from)
		simd.AddSubsetSums(sums, rows.Slice(from, min(from+simd.MaskRows, rows.Rows), 0, rows.Cols), masks)
	}
}

// withNextMarked keeps the marks of the units whose next is marked too.
func (l Labels) withNextMarked() Labels {
	kept := make([][]uint64, len(l.masks))
	for word, masks := range l.masks {
		kept[word] = make([]uint64, len(masks))
		for i, mask := range masks {
			next := mask >> 1
			if word+1 < len(l.masks) {
				next |= l.masks[word+1][i] << (simd.MaskRows - 1)
			}
			kept[word][i] = mask & next
		}
	}
	l.masks = kept
	return l
}

// batches yields every relabelling.
func (r Set) batches(yield func(Labels) bool) {
	for from := 0; from < r.Count; from += batchSize {
		size := min(batchSize, r.Count-from)
		batch := Labels{masks: make([][]uint64, wordsFor(r.M+r.N)), marked: float64(min(r.M, r.N)), other: float64(max(r.M, r.N)), blocks: r.Blocks}
		for word := range batch.masks {
			batch.masks[word] = make([]uint64, size)
		}
		const run = 128 // Of relabellings, so that no two cores write to one cache line.
		parallel.Run(parallel.Workers(), (size+run-1)/run, func(_, task int) {
			for i := task * run; i < min((task+1)*run, size); i++ {
				for word, mask := range r.marks(from + i) {
					batch.masks[word][i] = mask
				}
			}
		})
		if !yield(batch) {
			return
		}
	}
}

// marks gives the marked units of relabelling number index.
func (r Set) marks(index int) bitSet {
	size, first := r.M, 0
	if r.N < r.M {
		size, first = r.N, r.M
	}
	if index == 0 {
		set := make(bitSet, wordsFor(r.M+r.N))
		for i := range size {
			set.flip(first + i)
		}
		return set
	}
	single, wanted := r.M+r.N-2*r.Pairs, size-r.Pairs
	var chosen, swapped bitSet
	if r.Exact {
		chosen, swapped = make(bitSet, wordsFor(single)), bitSet{uint64(index)}
		// Combination 0 is the observed one, so the units are counted from the marked sample's first.
		for _, i := range combin.IndexToCombination(nil, index>>r.Pairs, single, wanted) {
			chosen.flip((i + max(0, first-r.Pairs)) % single)
		}
	} else {
		random := rand.New(rand.NewPCG(r.Seed, uint64(index)))
		chosen, swapped = randomSubset(random, single, wanted), randomBits(random, r.Pairs)
	}
	if r.Pairs == 0 {
		return chosen
	}
	set := make(bitSet, wordsFor(r.M+r.N))
	for i := range r.Pairs {
		if swapped.has(i) {
			set.flip(r.M - first + i)
		} else {
			set.flip(first + i)
		}
	}
	for i := range single {
		if unit := r.Pairs + i; chosen.has(i) && unit < r.M {
			set.flip(unit)
		} else if chosen.has(i) {
			set.flip(r.Pairs + unit)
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
	var set bitSet
	if 4*wanted > size {
		set = randomBits(random, size)
	} else {
		set = make(bitSet, wordsFor(size))
	}
	count := 0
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
