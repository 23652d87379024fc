package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRowRoutinesMatchTheirTwins(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
	for level := range Levels {
		for cols := range 35 {
			for _, rows := range []int{0, 1, 7, 8, 19} {
				a := Matrix{rows, cols, cols + 1, make([]float64, rows*(cols+1))}
				for i := range a.Data {
					if a.Data[i] = r.NormFloat64() - 3; r.IntN(100) == 0 {
						a.Data[i] = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[r.IntN(3)]
					}
				}
				got, want := make([]float64, rows*(cols+1)+MaxLanes), make([]float64, rows*(cols+1)+MaxLanes)
				RowMax(got[:rows], a)
				rowMaxPlain(want[:rows], a)
				RepeatEach(got[rows:], got[:rows], cols)
				for i := range rows * cols {
					want[rows+i] = want[i/cols]
				}
				if !slices.EqualFunc(got, want, same) {
					t.Fatalf("%v, %d by %d: got %v, want %v", level, rows, cols, got, want)
				}
			}
		}
	}
}

func TestAllWhole(t *testing.T) {
	for level := range Levels {
		for _, odd := range []float64{0.5, -1e-300, 3 + 0x1p-51, math.NaN(), math.Inf(1)} {
			for at := range 41 {
				x := slices.Repeat([]float64{-7}, 41)
				if x[at] = odd; AllWhole(x) || !AllWhole(x[:at]) {
					t.Errorf("%v: wrong with %g at %d", level, odd, at)
				}
			}
		}
	}
}

func TestGatherAndScatterRows(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for cols := range longest {
			rows := slices.Repeat([]int{3, 0, 3, 3, 4, 1}, 1+cols%5)
			table, picked := fenced(t, rng, 5*cols, whole), fenced(t, rng, len(rows)*cols, whole)
			want := slices.Clone(table)
			matrix := Matrix{5, cols, cols, table}
			if !GatherRows(picked, matrix, rows) || GatherRows(picked, matrix, []int{5}) || ScatterRows(picked, matrix, []int{0, -1}) {
				t.Fatalf("%d columns: the rows are misjudged", cols)
			}
			for k, value := range picked {
				at := rows[k/cols]*cols + k%cols
				if want[at] += value; value != table[at] {
					t.Fatalf("%d columns: gathered %v at %d, want %v", cols, value, k, table[at])
				}
			}
			if !ScatterRows(picked, matrix, rows) || !slices.Equal(table, want) {
				t.Fatalf("%d columns: scattered to %v, want %v", cols, table, want)
			}
		}
	})
}
