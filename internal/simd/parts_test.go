package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func applied(f func(dst, x []float64), x []float64) []float64 {
	dst := make([]float64, len(x))
	f(dst, x)
	return dst
}

func TestPartsGiveTheBitsOfTheWhole(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		x := append(fenced(t, rng, longest, awkward), specials...)
		decay, tail, bell := applied(Decay, x), applied(ScaledTail, x), applied(Bell, x)
		for name, c := range map[string]struct{ whole, finish func(dst, x []float64) }{
			"sigmoid":       {Sigmoid, func(dst, x []float64) { SigmoidGiven(dst, x, decay) }},
			"softplus":      {Softplus, func(dst, x []float64) { SoftplusGiven(dst, x, decay) }},
			"log CDF":       {NormalLogCDF, func(dst, x []float64) { NormalLogCDFGiven(dst, x, tail, bell) }},
			"inverse Mills": {InverseMills, func(dst, x []float64) { InverseMillsGiven(dst, x, tail, bell) }},
		} {
			if got, want := applied(c.finish, x), applied(c.whole, x); !slices.EqualFunc(got, want, identical) {
				t.Errorf("%s of %v: got %v, want %v", name, x, got, want)
			}
		}
	})
}

func TestLowerPowHoldsWhereThePowerLeavesTheRange(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		x := append(fenced(t, rng, longest, awkward), append(specials, 1e-160, 1e200)...)
		for _, y := range []float64{0, 1, 2, 5, -1, 0.5, 1.25, -2.5} {
			power := applied(func(dst, x []float64) { Pow(dst, x, []float64{y}) }, x)
			got := applied(func(dst, x []float64) { LowerPow(dst, x, []float64{y}, power) }, x)
			want := applied(func(dst, x []float64) { Pow(dst, x, []float64{y - 1}) }, x)
			for i := range x {
				if !same(got[i], want[i]) && !(math.Abs(got[i]-want[i]) <= 1000*ulp(want[i])) { // as for Pow's twin
					t.Errorf("%v^(%v - 1) = %v, want %v", x[i], y, got[i], want[i])
				}
			}
		}
	})
}
