package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// wholeNumbers fills a matrix with numbers whose sums are exact, and fences its rows with NaN.
func wholeNumbers(random *rand.Rand, rows, cols int) Matrix {
	m := Matrix{rows, cols, cols + 3, slices.Repeat([]float64{math.NaN()}, rows*(cols+3))}
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = float64(random.IntN(2000) - 1000)
		}
	}
	return m
}

func TestSubsetSumsMatchPlainLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for level := range Levels {
		for _, rows := range []int{1, 7, 8, 9, 63, 64} {
			for _, cols := range []int{1, 3, 4, 8, 13, 31, 32, 33, 75} {
				masks := []uint64{0, math.MaxUint64 >> (MaskRows - rows)}
				for range 9 {
					masks = append(masks, random.Uint64()>>(MaskRows-rows))
				}
				a, got := wholeNumbers(random, rows, cols), wholeNumbers(random, len(masks), cols)
				want := slices.Clone(got.Data)
				for i, mask := range masks {
					for k := range rows {
						for j, v := range a.Row(k) {
							want[i*got.Stride+j] += v * float64(mask>>k&1)
						}
					}
				}
				AddSubsetSums(got, a, masks)
				if slices.Compare(got.Data, want) != 0 {
					t.Fatalf("%v, %d by %d: got %v, want %v", level, rows, cols, got.Data, want)
				}
			}
		}
	}
}

func BenchmarkAddSubsetSums(b *testing.B) {
	const count, cols = 1000, 64
	random, masks := rand.New(rand.NewPCG(1, 0)), make([]uint64, count)
	for i := range masks {
		masks[i] = random.Uint64()
	}
	a, dst := wholeNumbers(random, MaskRows, cols), Matrix{count, cols, cols, make([]float64, count*cols)}
	for level := range Levels {
		b.Run(level.String(), func(b *testing.B) {
			for b.Loop() {
				AddSubsetSums(dst, a, masks)
			}
		})
	}
}
