package mmd_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
)

// everyTest lists the ways to test. ExactRows sends small samples down the path for large ones.
var everyTest = map[string]mmd.Model{
	"default":       {},
	"aggregated":    {Aggregated: true},
	"rbf":           {Kernel: kernel.RBF{}},
	"energy":        {Kernel: kernel.Energy{}},
	"large default": {ExactRows: 10},
	"large energy":  {ExactRows: 10, Kernel: kernel.Energy{}},
}

func TestExactNullIsTheEstimateOfEverySplit(t *testing.T) {
	z := must(normal(newRandom(1), 8, 1, 0).Value()).Data
	var want []float64
	for _, chosen := range combin.Combinations(8, 3) {
		var x, y graph.Array
		for i, v := range z {
			if slices.Contains(chosen, i) {
				x.Data = append(x.Data, v)
			} else {
				y.Data = append(y.Data, v)
			}
		}
		x.Shape, y.Shape = graph.Shape{3, 1}, graph.Shape{5, 1}
		want = append(want, meanKernel(x, x, false)+meanKernel(y, y, false)-2*meanKernel(x, y, true))
	}
	slices.Sort(want)
	for _, exactRows := range []int{0, 4} {
		test := must(mmd.Model{Kernel: unitRBF, ExactRows: exactRows}.Test(t.Context(), graph.Vector(z[:3]), graph.Vector(z[3:])))
		got := append(test.Null, test.Statistic)
		slices.Sort(got)
		wantClose(t, "statistics", got, want, 1e-6*float64(exactRows)+1e-12, 0)
		if !test.Exact {
			t.Error("56 relabellings were not enumerated")
		}
	}
}

func TestIdenticalTablesGiveOne(t *testing.T) {
	random := newRandom(2)
	for _, x := range []graph.Expr{
		normal(random, 5, 2, 0),
		normal(random, 60, 3, 1e9),
		draw(40, 2, func(_, _ int) float64 { return float64(random.IntN(2)) * 1e-9 }),
		draw(30, 2, func(_, _ int) float64 { return 7 }),
	} {
		for name, model := range everyTest {
			if test := must(model.Test(t.Context(), x, x)); test.PValue != 1 || test.Reject {
				t.Errorf("%s on %v: p is %g", name, x.Shape(), test.PValue)
			}
		}
	}
}

func TestShiftIsFoundBesideTiedAndConstantColumns(t *testing.T) {
	random := newRandom(3)
	sample := func(rows int, share float64) graph.Expr {
		return draw(rows, 2, func(_, column int) float64 { return float64(column) * math.Floor(random.Float64()+share) })
	}
	x, y := sample(300, 0.02), sample(200, 0.2)
	for name, model := range everyTest {
		model.Permutations = 99
		if test := must(model.Test(t.Context(), x, y)); test.PValue != 0.01 || !test.Reject || test.Exact {
			t.Errorf("%s: p is %g, want 1/(99+1)", name, test.PValue)
		}
		columns := must(model.Columns(t.Context(), x, y))
		wantClose(t, name+" columns", []float64{columns[0].PValue, columns[1].PValue}, []float64{1, 0.01}, 0, 0)
	}
}

func TestLevelHolds(t *testing.T) {
	const trials, level = 100, 0.25 // A high level shows a fault in few trials.
	for name, model := range everyTest {
		random, rejected := newRandom(4), 0.0
		model.Permutations, model.Level = 19, level
		for model.Seed = range uint64(trials) {
			if must(model.Test(t.Context(), normal(random, 6, 2, 0), normal(random, 25, 2, 0))).Reject {
				rejected++
			}
		}
		wantClose(t, name+" rejection rate", []float64{rejected / trials}, []float64{level}, 3*math.Sqrt(level*(1-level)/trials), 0)
	}
}

func TestGroupsOfSortedRowsKeepTheLevelAndThePower(t *testing.T) {
	const trials = 20
	random, model, sum := newRandom(5), mmd.Model{Kernel: unitRBF, Permutations: 19, ExactRows: 1000}, 0.0
	sorted := func(rows int, mean float64) graph.Expr {
		return graph.Vector(slices.Sorted(slices.Values(must(normal(random, rows, 1, mean).Value()).Data)))
	}
	for model.Seed = range uint64(trials) {
		sum += must(model.Test(t.Context(), sorted(1501, 0), sorted(3003, 0))).PValue
	}
	wantClose(t, "mean p-value", []float64{sum / trials}, []float64{0.525}, 3/math.Sqrt(12*trials), 0)
	test := must(mmd.Model{Permutations: 99, ExactRows: 1000}.Test(t.Context(), sorted(4200, 0), sorted(4200, 0.13)))
	if wantNote(t, test.Notes, "groups of 3 rows"); !test.Reject {
		t.Errorf("p is %g for a shift of 6 standard errors", test.PValue)
	}
}

func TestDefaultFindsWhatTheMedianMisses(t *testing.T) {
	random := newRandom(6)
	clusters := func(sd float64) graph.Expr {
		return draw(400, 1, func(row, _ int) float64 {
			return 40*float64(row%4) + random.NormFloat64()*[]float64{sd, 1, 1, 1}[row%4]
		})
	}
	x, y := clusters(1), clusters(3)
	median, test := must(mmd.Model{Kernel: kernel.RBF{}}.Test(t.Context(), x, y)), must(mmd.Model{}.Test(t.Context(), x, y))
	if median.Reject || !test.Reject {
		t.Errorf("p is %g at the median and %g by default", median.PValue, test.PValue)
	}
	if row := floats.MaxIdx(must(test.Witness.At(x))); row%4 != 0 {
		t.Errorf("the witness is highest in cluster %d, want 0", row%4)
	}
}

func TestResultIgnoresUnitsAndCores(t *testing.T) {
	random := newRandom(7)
	x, y := normal(random, 300, 2, 0), normal(random, 280, 2, 0.1)
	units := graph.Vector([]float64{0x1p-600, 0x1p600})
	for _, model := range []mmd.Model{{Permutations: 49}, {Permutations: 49, Kernel: kernel.RBF{}}} {
		want := must(model.Test(t.Context(), x, y))
		cores := runtime.GOMAXPROCS(7)
		got := must(model.Test(t.Context(), x.Mul(units), y.Mul(units)))
		runtime.GOMAXPROCS(cores)
		wantClose(t, "null", got.Null, want.Null, 0, 0)
		if model.Seed++; slices.Equal(must(model.Test(t.Context(), x, y)).Null, want.Null) {
			t.Error("another seed gave the same relabellings")
		}
	}
}

func TestFewRowsAgainstMany(t *testing.T) {
	random := newRandom(8)
	test := must(mmd.Model{Permutations: 99}.Test(t.Context(), normal(random, 3, 2, 4), normal(random, 90_000, 2, 0)))
	if wantNote(t, test.Notes, "2000 of its 90000 rows"); !test.Reject {
		t.Errorf("p is %g", test.PValue)
	}
}

func TestTooFewRelabellingsAreNoted(t *testing.T) {
	test := must(mmd.Model{}.Test(t.Context(), graph.Vector([]float64{0, 1}), graph.Vector([]float64{50, 51})))
	wantNote(t, test.Warnings, "only 6 relabellings")
}

func TestCategoriesHaveNoOrder(t *testing.T) {
	random := newRandom(9)
	sample := func(labels ...float64) graph.Expr {
		return draw(150, 2, func(row, column int) float64 {
			return []float64{random.NormFloat64(), labels[row%len(labels)]}[column]
		})
	}
	// As numbers, 0 and 1e-6 would be all but the same.
	x, y := sample(0, 0, 1e-6, 5, 9), sample(0, 1e-6, 1e-6, 5, 9)
	model := mmd.Model{Categories: []int{1}}
	wantClose(t, "differing columns", differing(must(model.Columns(t.Context(), x, y))), []float64{1}, 0, 0)
	model.Kernel = kernel.RBF{Lengthscale: graph.Vector([]float64{100, 1})}
	if test := must(model.Test(t.Context(), x, y)); !test.Reject {
		t.Errorf("p is %g", test.PValue)
	}
}

func TestCancelledTestReturnsTheCause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	x := normal(newRandom(10), 50, 2, 0)
	for name, model := range everyTest {
		if _, err := model.Test(ctx, x, x); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
