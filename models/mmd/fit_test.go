package mmd_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
)

// On a line the energy distance is least at evenly spaced quantiles, and it has a corner at every row.
func TestCompressingALineGivesItsQuantiles(t *testing.T) {
	noise := mmd.Noise{Rows: 999}
	for _, count := range []int{1, 6} {
		match, err := mmd.Model{}.Compress(t.Context(), noise.Uniform(), count, optim.Options{})
		if err != nil || match.Fit.Status != optim.Converged {
			t.Fatalf("%d points: %+v, %v", count, match.Fit.Reason, err)
		}
		for i, point := range slices.Sorted(slices.Values(match.Sample.Data)) {
			if want := (float64(i) + 0.5) / float64(count); math.Abs(point-want) > 2e-3 {
				t.Errorf("point %d of %d is %v, want %v", i, count, point, want)
			}
		}
	}
}

func TestLearningKeepsTheLevelAndFindsTheColumn(t *testing.T) {
	trials, rejected := [2]uint64{40, 12}, [2]int{}
	for i, spread := range []float64{1, 3} {
		for seed := range trials[i] {
			learned, err := mmd.Model{Seed: seed, Permutations: 99}.Learn(t.Context(), normalRows(2*seed, 100, 1), normalRows(2*seed+1, 100, spread), optim.Options{})
			if err != nil || !learned.Fit.Status.OK() {
				t.Fatalf("seed %d: %v, %+v", seed, err, learned.Fit.Reason)
			}
			if learned.Test.Reject {
				rejected[i]++
			}
		}
	}
	if rejected[0] > 5 || rejected[1] < 10 {
		t.Errorf("of %d true and false nulls, %d were rejected", trials, rejected)
	}
}

// normalRows has five independent columns, of which the last has the given spread.
func normalRows(seed uint64, rows int, spread float64) graph.Expr {
	random, table := rand.New(rand.NewPCG(seed, 9)), make([][]float64, rows)
	for i := range table {
		table[i] = []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), spread * random.NormFloat64()}
	}
	return graph.Rows(table)
}

func TestFitsIgnoreUnits(t *testing.T) {
	noise := mmd.Noise{Rows: 200}
	observed := graph.Columns(noise.Normal().Times(1e4).Plus(5e4), noise.Normal().Times(0.05).Plus(0.3))
	sd := graph.NewParam("sd", 0.1, graph.Positive)
	simulated := graph.Columns(noise.Normal().Times(1e4).Plus(5e4), noise.Normal().Mul(sd).Plus(0.3))
	estimates := must(mmd.Model{}.Fit(t.Context(), observed, simulated, optim.Options{})).Estimates()
	wantClose(t, "the rate's deviation", []float64{must(estimates.Named("sd")).Value}, []float64{0.05}, 0, 0.05)

	// The rate has two clusters, which the income would drown.
	x := graph.Columns(noise.Normal().Times(1e4), draw(200, 1, func(row, _ int) float64 { return float64(row%2) / 10 }))
	points := must(mmd.Model{}.Compress(t.Context(), x, 8, optim.Options{})).Sample
	for i := range 8 {
		if rate := points.Row(i)[1]; math.Abs(rate-0.05) < 0.035 {
			t.Errorf("point %d has a rate of %g, between the clusters", i, rate)
		}
	}
}
