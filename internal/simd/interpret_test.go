package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCodeMatchesTheElementwiseRoutines(t *testing.T) {
	const vectors = 40
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, length := range []int{8, 16, 24, 32} {
			got, product := fenced(t, rng, vectors*length, awkward), make([]float64, length)
			want := slices.Clone(got)
			var code Code
			for i := range vectors / 2 {
				pick := func() int { return rng.IntN(vectors) * length }
				in := Instruction{Opcode(i) % (OpDiv + 1), pick(), pick(), pick(), pick()}
				code.Append(in)
				dst, a, b, c := want[in.Dst:][:length], want[in.A:][:length], want[in.B:][:length], want[in.C:][:length]
				routine := [...]func(dst, a, b []float64){Mul, Chain, Mul, Chain, Add, Sub, Div}[in.Op]
				if in.Op <= OpAddChain {
					routine(product, b, c)
					routine, b = Add, product
				}
				routine(dst, a, b)
			}
			if code.Run(got, length); !slices.EqualFunc(got, want, identical) {
				t.Errorf("length %d: got %v, want %v", length, got, want)
			}
		}
	})
}
