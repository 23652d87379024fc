package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQuantileIsThatOfTheSortedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for n := 1; n < 200; n++ {
		values, kinds := make([]float64, n), 1+random.IntN(2*n)
		for i := range values {
			values[i] = float64(random.IntN(kinds))
		}
		sorted, k := slices.Sorted(slices.Values(values)), random.IntN(n)
		if got := Quantile(values, float64(k)/float64(max(n-1, 1))); math.Abs(got-sorted[k]) > 1e-9 {
			t.Errorf("value %d of %v is given as %g", k, sorted, got)
		}
	}
}
