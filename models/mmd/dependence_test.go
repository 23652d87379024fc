package mmd_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/table"
)

// autoregressive has standard normal columns whose neighbouring rows correlate.
func autoregressive(random *rand.Rand, rows, columns int, correlation float64) graph.Expr {
	state := must(normal(random, 1, columns, 0).Value()).Data
	return draw(rows, columns, func(_, j int) float64 {
		state[j] = correlation*state[j] + math.Sqrt(1-correlation*correlation)*random.NormFloat64()
		return state[j]
	})
}

// wantLevel checks that p-values are about uniform, which shows a fault in fewer trials than their tail would.
func wantLevel(t *testing.T, pValue func(seed uint64) float64) {
	t.Helper()
	const trials = 40
	sum := 0.0
	for seed := range uint64(trials) {
		sum += pValue(seed)
	}
	wantClose(t, "the mean p-value", []float64{sum / trials}, []float64{0.5}, 3/math.Sqrt(12*trials), 0)
}

func TestSerialDependenceKeepsTheLevel(t *testing.T) {
	random := newRandom(1)
	wantLevel(t, func(seed uint64) float64 {
		test := must(mmd.Model{Seed: seed, Permutations: 99}.Test(t.Context(), autoregressive(random, 100, 3, 0.7), autoregressive(random, 100, 3, 0.7)))
		wantNote(t, test.Notes, fmt.Sprintf("blocks of %d rows", test.Block))
		return test.PValue
	})
}

func TestInterleavedSeriesAreTakenInBlocks(t *testing.T) {
	random := newRandom(3)
	for _, count := range []int{3, 7, 20} {
		sample := func() graph.Expr { return autoregressive(random, 40, count, 0.5).Reshape(40*count, 1) }
		if test := must(mmd.Model{Permutations: 9}.Test(t.Context(), sample(), sample())); test.Block < 2*count {
			t.Errorf("%d series are taken in blocks of %d", count, test.Block)
		}
	}
}

func TestOrderThatIsNoDependenceNeedsNoBlocks(t *testing.T) {
	const rows = 200
	random := newRandom(2)
	sorted := slices.Sorted(slices.Values(must(normal(random, rows, 1, 0).Value()).Data))
	for name, cells := range map[string]func(row int) [2]float64{
		"sorted": func(i int) [2]float64 { return [2]float64{sorted[i], sorted[i] * sorted[i]} },
		"falling, with ties": func(i int) [2]float64 {
			return [2]float64{-math.Round(3 * sorted[i]), sorted[i] + random.NormFloat64()}
		},
		"by two keys":   func(i int) [2]float64 { return [2]float64{sorted[i%50*4+i/50], float64(i / 50)} },
		"alternating":   func(i int) [2]float64 { return [2]float64{random.NormFloat64(), float64(i % 2)} },
		"a fixed cycle": func(i int) [2]float64 { return [2]float64{float64(i*3%7) + random.NormFloat64(), float64(i * 2 % 5)} },
		"a step": func(i int) [2]float64 {
			return [2]float64{random.NormFloat64(), float64(3*(i/120)) + random.NormFloat64()}
		},
	} {
		cell := func(row, column int) float64 { return cells(row)[column] }
		x, y := draw(rows, 2, cell), draw(rows, 2, cell)
		if test := must(mmd.Model{Permutations: 9}.Test(t.Context(), x, y)); test.Block != 1 {
			t.Errorf("%s: blocks of %d", name, test.Block)
		}
	}
	clocked := graph.Columns(draw(rows, 1, func(row, _ int) float64 { return float64(row) }), autoregressive(random, rows, 1, 0.8))
	if must(mmd.Model{Permutations: 9}.Test(t.Context(), clocked, clocked)).Block == 1 {
		t.Error("a clock was taken for a sort key")
	}
}

func TestClustersKeepTheLevel(t *testing.T) {
	const users, rows = 20, 80
	random := newRandom(3)
	for _, offset := range []int{users, users / 2, 0} { // No user is in both tables, some are, or all are.
		wantLevel(t, func(seed uint64) float64 {
			means := must(normal(random, 2*users, 1, 0).Value()).Data
			sample := func(first int) *table.Table {
				return tableOf(numbersOf("v", rows, func(i int) float64 { return means[first+i%users] + 0.3*random.NormFloat64() }),
					textOf("who", rows, func(i int) string { return fmt.Sprint(first + i%users) }))
			}
			return must(mmd.Model{Cluster: "who", Seed: seed, Permutations: 99, Kernel: unitRBF}.Compare(t.Context(), sample(0), sample(offset))).Test.PValue
		})
	}
}

func TestAFewDaysWithLevelsOfTheirOwn(t *testing.T) {
	random := newRandom(4)
	days := func(other float64, levels ...float64) graph.Expr {
		return draw(40*len(levels), 2, func(row, j int) float64 { return [2]float64{levels[row/40], other}[j] + random.NormFloat64() })
	}
	reference := days(0, -4, 0, -2)
	for name, c := range map[string]struct {
		current graph.Expr
		differ  [2]bool
	}{
		"every day is higher, as happens once in ten": {days(0, 2, 6, 4), [2]bool{}},
		"the days are far higher":                     {days(0, 20, 24, 22), [2]bool{true, false}},
		"another column has changed":                  {days(2, 2, 6, 4), [2]bool{false, true}},
	} {
		test, columns := must(mmd.Model{}.Test(t.Context(), reference, c.current)), must(mmd.Model{}.Columns(t.Context(), reference, c.current))
		if wantNote(t, test.Warnings, "3 and 3 spells"); test.Reject != (c.differ != [2]bool{}) || [2]bool{columns[0].Differs, columns[1].Differs} != c.differ {
			t.Errorf("%s: p is %g, and the columns' are %g and %g", name, test.PValue, columns[0].PValue, columns[1].PValue)
		}
	}
}

func TestFewBlocksSayWhatTheyCanShow(t *testing.T) {
	random := newRandom(5)
	test := must(mmd.Model{Permutations: 9}.Test(t.Context(), autoregressive(random, 80, 3, 0.6), autoregressive(random, 80, 3, 0.6)))
	wantNote(t, test.Warnings, "a shift of less than about 1.")
}

func TestWhenAStepInOneSampleIsDrift(t *testing.T) {
	random := newRandom(6)
	days := func(levels ...float64) graph.Expr {
		return draw(50*len(levels), 1, func(row, _ int) float64 { return levels[row/50] + random.NormFloat64() })
	}
	for _, c := range []struct {
		reference, current graph.Expr
		reject             bool
		warning            string
	}{
		{days(0, 0, 0), days(1, 1, 2.3), false, "spells"},
		{days(0, 0, 0, 0), days(4, 4, 12, 12), true, "cannot decide"},
		{days(0, 0, 0), days(0, 0, 3), true, "cannot decide"},
		{days(0, 0, 0, 0, 0, 0, 0, 0), days(1, 1, 3), true, ""},
	} {
		test := must(mmd.Model{Permutations: 99}.Test(t.Context(), c.reference, c.current))
		if wantNote(t, test.Warnings, c.warning); test.Reject != c.reject || c.warning == "" && test.Warnings != nil {
			t.Errorf("p is %g, with the warnings %q", test.PValue, test.Warnings)
		}
	}
}

// The twenty relabellings tie in pairs, so the least p-value is 0.1.
func TestThreeClustersASideCannotDecide(t *testing.T) {
	random := newRandom(7)
	sample := func(first int) *table.Table {
		return tableOf(noiseOf(random, "v", 30, float64(first)), textOf("day", 30, func(i int) string { return fmt.Sprint(first + i%3) }))
	}
	c := must(mmd.Model{Cluster: "day"}.Compare(t.Context(), sample(0), sample(10)))
	if wantNote(t, c.Warnings, "3 and 3 clusters are too few to decide"); !c.Test.Undecided || c.Test.PValue != 0.1 {
		t.Errorf("got %+v", c.Test)
	}
}
