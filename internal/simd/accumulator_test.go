package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// stretched has lengths that reach every size of stretch, alone and together.
var stretched = []int{1, 2, 3, 7, 8, 9, 16, 31, 32, 47, 48, 64, 95, 128, 255, 257, 510}

func TestInstructionsGiveTheBitsOfTheirRoutines(t *testing.T) {
	routines := map[AccOp]func(dst, a, x []float64){
		AccAdd: Add, AccSub: Sub, AccMul: Mul, AccChain: Chain, AccDiv: Div, AccMin: Min, AccMax: Max, AccLess: Less, AccLessEqual: LessEqual,
		AccSubFrom: func(dst, a, x []float64) { Sub(dst, x, a) },
		AccDivInto: func(dst, a, x []float64) { Div(dst, x, a) },
		AccSquare:  func(dst, a, _ []float64) { Mul(dst, a, a) },
		AccNeg:     func(dst, a, _ []float64) { Neg(dst, a) },
		AccAbs:     func(dst, a, _ []float64) { Abs(dst, a) },
		AccSqrt:    func(dst, a, _ []float64) { Sqrt(dst, a) },
	}
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for op := AccMul; op <= AccLessEqual; op++ {
			for _, n := range stretched {
				for k, lengths := range [][2]int{{n, n}, {n, n}, {n, 1}, {1, n}} {
					if op == AccSum || op == AccDot {
						continue
					}
					value := awkward
					if k == 0 { // zeros of both signs, with no NaN beside them
						value = whole
					}
					a, x := fenced(t, rng, lengths[0], value), fenced(t, rng, lengths[1], value)
					got, want := fenced(t, rng, n, whole), make([]float64, n)
					Execute([]AccStep{{Op: AccLoad}, {Op: op, Tile: 1}, {Op: AccStore, Tile: 2}}, [][]float64{a, x, got}, nil, n)
					if routines[op](want, a, x); !slices.EqualFunc(got, want, identical) {
						t.Fatalf("opcode %d of %v and %v: got %v, want %v", op, a, x, got, want)
					}
				}
			}
		}
	})
}

func TestSumsSkipUnusedLanesAndKeepTheAccumulator(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range stretched {
			x, sums := fenced(t, rng, n, whole), []LaneSums{{1}, {2}, {}, {}}
			guarded := slices.Clone(x) // NaN wherever x is 0
			for i := range x {
				guarded[i] += 1/x[i] - 1/x[i]
			}
			code := []AccStep{
				{Op: AccLoad}, {Op: AccDot, Tile: 2, Sum: 2}, {Op: AccAdd, Tile: 1}, {Op: AccSum, Sum: 1},
				{Op: AccDot, Tile: 1, Sum: 3}, {Op: AccMul}, {Op: AccSum},
			}
			Execute(code, [][]float64{x, {3}, guarded}, sums, n)
			for i, want := range []float64{1 + Dot(x, x) + 3*Sum(x), 2 + Sum(x) + 3*float64(n), Dot(x, x), 3*Sum(x) + 9*float64(n)} {
				if got := sums[i].Take(); got != want {
					t.Fatalf("length %d, sum %d: got %v, want %v", n, i, got, want)
				}
			}
		}
	})
}
