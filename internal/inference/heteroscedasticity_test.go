package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestTheTestsOfEvenNoiseKeepTheirLevelAndHavePower(t *testing.T) {
	const trials, rows = 2000, 40
	random, counts := rand.New(rand.NewPCG(1, 2)), slices.Repeat([]float64{1}, rows)
	for name, test := range map[string]func(fitted, squares, counts []float64) float64{
		"White": WhiteTest, "Harvey": func(fitted, squares, counts []float64) float64 { return HarveyTest(fitted, squares, counts, rows) },
	} {
		for growth, want := range map[float64][2]float64{0: {0.025, 0.07}, 3: {0.6, 1}} {
			rejected, fitted, squares := make([]float64, trials), make([]float64, rows), make([]float64, rows)
			for trial := range rejected {
				for i := range fitted {
					fitted[i] = float64(random.IntN(10)) / 10
					squares[i] = math.Pow(math.Exp(growth*fitted[i])*random.NormFloat64(), 2)
				}
				if test(fitted, squares, counts) < 0.05 {
					rejected[trial] = 1
				}
			}
			if rate := stat.Mean(rejected, nil); rate < want[0] || rate > want[1] {
				t.Errorf("%s's test rejects %g at a growth of %g", name, rate, growth)
			}
		}
	}
}
