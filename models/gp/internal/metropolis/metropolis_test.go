package metropolis_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/models/gp/internal/metropolis"
)

// The first variable is exponential, and the second lies within a thousandth of it.
func TestAChainFollowsANarrowRidgeToItsEdge(t *testing.T) {
	chain := metropolis.New(func(x []float64) float64 {
		if x[0] < 0 {
			return math.Inf(1)
		}
		miss := (x[1] - x[0]) / 1e-3
		return x[0] + miss*miss/2
	}, []float64{1, 1}, [][]float64{{1, 1}, {0, 1}})
	random := rand.New(rand.NewPCG(1, 0))
	var along, across []float64
	for range 20_000 {
		x := chain.Sweep(random)
		along, across = append(along, x[0]), append(across, (x[1]-x[0])/1e-3)
	}
	if mean, sd := stat.Mean(along, nil), stat.StdDev(across, nil); math.Abs(mean-1) > 0.08 || math.Abs(sd-1) > 0.04 {
		t.Errorf("the mean along the ridge is %.3f, and the deviation across it %.3f", mean, sd)
	}
}
