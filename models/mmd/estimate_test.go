package mmd_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
)

var unitRBF = kernel.RBF{Lengthscale: graph.Const(1)}

// meanKernel is the mean of the unit RBF kernel over pairs of rows, by plain loops.
func meanKernel(a, b graph.Array, withDiagonal bool) float64 {
	var sum, count float64
	for i := range a.Shape.Rows() {
		for j := range b.Shape.Rows() {
			if withDiagonal || i != j {
				distance := floats.Distance(a.Row(i), b.Row(j), 2)
				sum, count = sum+math.Exp(-distance*distance/2), count+1
			}
		}
	}
	return sum / count
}

func TestEstimateMatchesPlainLoops(t *testing.T) {
	random := newRandom(1)
	for _, size := range [][3]int{{2, 2, 1}, {3, 70, 2}, {301, 257, 5}} {
		x, y := normal(random, size[0], size[2], 0), normal(random, size[1], size[2], 0.3)
		a, b := must(x.Value()), must(y.Value())
		want := func(biased bool) float64 {
			return meanKernel(a, a, biased) + meanKernel(b, b, biased) - 2*meanKernel(a, b, true)
		}
		model := mmd.Model{Kernel: unitRBF, Permutations: 19}
		e, test := must(model.Estimate(t.Context(), x, y)), must(model.Test(t.Context(), x, y))
		wantClose(t, "unbiased, biased and tested", []float64{e.Unbiased, e.Biased, test.Statistic}, []float64{want(false), want(true), want(false)}, 1e-12, 0)
	}
}

func TestMedianIsThatOfTheSortedDistances(t *testing.T) {
	random := newRandom(2)
	for rows := 4; rows < 40; rows++ {
		z := draw(rows, 1, func(_, _ int) float64 { return math.Round(4 * random.NormFloat64()) })
		var sorted []float64
		cells := must(z.Value()).Data
		for i, a := range cells {
			for _, b := range cells[:i] {
				if a != b {
					sorted = append(sorted, math.Abs(a-b))
				}
			}
		}
		slices.Sort(sorted)
		e := must(mmd.Model{Scaling: mmd.Raw}.Estimate(t.Context(), z.Slice(0, 2), z.Slice(2, graph.End)))
		wantClose(t, "median", e.Lengthscale, []float64{(sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2}, 0, 0)
	}
}

func TestNegativeEstimateIsKeptAndExplained(t *testing.T) {
	x := normal(newRandom(3), 30, 2, 0)
	e := must(mmd.Model{}.Estimate(t.Context(), x, x))
	if e.Unbiased >= 0 || math.Abs(e.Biased) > 1e-15 {
		t.Errorf("unbiased is %g and biased %g, want below zero and zero", e.Unbiased, e.Biased)
	}
	wantNote(t, e.Notes, "negative")
}

func TestBlocksAgreeWithAllPairs(t *testing.T) {
	random := newRandom(4)
	// Sorted rows would mislead blocks that were taken in order.
	x := graph.Vector(slices.Sorted(slices.Values(must(normal(random, 4500, 1, 0).Value()).Data)))
	y := normal(random, 4200, 1, 0.5)
	exact := must(mmd.Model{Kernel: unitRBF}.Estimate(t.Context(), x, y))
	blocks := must(mmd.Model{Kernel: unitRBF, ExactRows: 2000}.Estimate(t.Context(), x, y))
	wantClose(t, "unbiased", []float64{blocks.Unbiased}, []float64{exact.Unbiased}, 0, 0.02)
	wantClose(t, "bias", []float64{blocks.Biased - blocks.Unbiased}, []float64{exact.Biased - exact.Unbiased}, 0, 0.02)
	wantNote(t, blocks.Notes, "blocks")

	a, b, sum := must(x.Value()).Data, must(y.Value()).Data, 0.0
	k := func(s, t float64) float64 { return math.Exp(-(s - t) * (s - t) / 2) }
	for i := 0; i < len(b); i += 2 {
		sum += k(a[i], a[i+1]) + k(b[i], b[i+1]) - k(a[i], b[i+1]) - k(a[i+1], b[i])
	}
	wantClose(t, "linear time", []float64{blocks.LinearTime}, []float64{sum / 2100}, 1e-12, 0)
}

func TestWitnessOnLandmarksIsCloseToTheFullOne(t *testing.T) {
	random := newRandom(5)
	x, y, at := normal(random, 900, 2, 0), normal(random, 700, 2, 0.5), normal(random, 20, 2, 0)
	for _, k := range []kernel.Kernel{unitRBF, kernel.Energy{}, kernel.Linear{}} {
		full := must(must(mmd.Model{Kernel: k}.Witness(t.Context(), x, y)).At(at))
		short := must(must(mmd.Model{Kernel: k, ExactRows: 1000}.Witness(t.Context(), x, y)).At(at))
		wantClose(t, "witness", short, full, 0.005, 0)
	}
}

func TestWitnessRoundTripsThroughJSON(t *testing.T) {
	random := newRandom(6)
	x, y := normal(random, 40, 2, 0), normal(random, 50, 2, 1)
	learned := must(mmd.Model{Hidden: 3}.Learn(t.Context(), x, y, optim.Options{MaxIterations: 5}))
	for _, w := range []*mmd.Witness{must(mmd.Model{}.Test(t.Context(), x, y)).Witness, learned.Test.Witness} {
		var loaded mmd.Witness
		if err := json.Unmarshal(must(json.Marshal(w)), &loaded); err != nil {
			t.Fatal(err)
		}
		wantClose(t, "witness", must(loaded.At(y)), must(w.At(y)), 0, 0)
		_, err := loaded.At(normal(random, 4, 3, 0))
		wantError(t, err, "has 3 columns and the samples had 2")
	}
	wantError(t, json.Unmarshal([]byte(`{"weights": [1]}`), new(mmd.Witness)), "damaged")
}

func TestBadInputIsRefusedByName(t *testing.T) {
	good := graph.Rows([][]float64{{1, 2}, {3, 5}, {0, 1}})
	for _, c := range []struct {
		cause string
		model mmd.Model
		y     graph.Expr
	}{
		{"y has one row", mmd.Model{}, graph.Rows([][]float64{{1, 2}})},
		{"y is not given", mmd.Model{}, graph.Expr{}},
		{"x has 2 columns and y has 1", mmd.Model{}, graph.Vector([]float64{1, 2})},
		{"y row 2, column 1 is missing", mmd.Model{}, graph.Rows([][]float64{{1, 2}, {math.NaN(), 1}})},
		{"y row 1, column 2 is infinite", mmd.Model{}, graph.Rows([][]float64{{1, math.Inf(1)}, {2, 1}})},
		{"level is 5", mmd.Model{Level: 5}, good},
		{"must not be negative", mmd.Model{Permutations: -1}, good},
		{"Categories is [2]", mmd.Model{Categories: []int{2}}, good},
		{"leave Kernel nil", mmd.Model{Aggregated: true, Kernel: unitRBF}, good},
		{"reads columns [4]", mmd.Model{Kernel: kernel.RBF{Columns: []int{4}}}, good},
		{"must be above 0", mmd.Model{Kernel: kernel.RBF{Lengthscale: graph.Const(0)}}, good},
		{"not finite", mmd.Model{Kernel: kernel.Linear{}}, good.Times(1e200)},
	} {
		_, err := c.model.Test(t.Context(), good, c.y)
		wantError(t, err, c.cause)
		_, err = c.model.Estimate(t.Context(), good, c.y)
		wantError(t, err, c.cause)
	}
}
