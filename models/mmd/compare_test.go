package mmd_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/table"
)

// numbersOf fills a column row by row.
func numbersOf(name string, rows int, cell func(row int) float64) table.Column {
	return table.Numbers(name, must(draw(rows, 1, func(row, _ int) float64 { return cell(row) }).Value()).Data)
}

func textOf(name string, rows int, cell func(row int) string) table.Column {
	cells := make([]string, rows)
	for row := range cells {
		cells[row] = cell(row)
	}
	return table.Strings(name, cells)
}

func noiseOf(random *rand.Rand, name string, rows int, mean float64) table.Column {
	return numbersOf(name, rows, func(int) float64 { return mean + random.NormFloat64() })
}

func tableOf(columns ...table.Column) *table.Table { return must(table.New(columns...)) }

func wantNames(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s are %q, want %q", what, got, want)
	}
}

func TestOnlyIdentifiersAndDatesAreLeftOut(t *testing.T) {
	const rows = 200
	random := newRandom(1)
	sample := func(side int) *table.Table {
		order := random.Perm(rows)
		whole := func(name string, from, span int) table.Column {
			return numbersOf(name, rows, func(int) float64 { return float64(from + random.IntN(span)) })
		}
		salary, response := whole("salary", 30_000, 1_000_000), whole("response_time", 0, 100_000)
		slices.Sort(salary.Values)
		slices.Sort(response.Values)
		return tableOf(
			salary, response, whole("age", 18, 60), whole("uv_index", 0, 11), whole("store_id", 100, 5), whole("bytes", 1e9, 1e9), whole("paid", 0, 2),
			textOf("sku", rows, func(int) string { return fmt.Sprint("s", random.IntN(300)) }),
			numbersOf("n", rows, func(i int) float64 { return float64(side*rows + i) }),
			numbersOf("slot", rows, func(i int) float64 { return float64(side*rows + order[i]) }),
			whole("orderId", side*1e6, 1e6), whole("created_at", 17e8+side*1e6, 1e6), whole("day", 2024_01_01+100*side, 28),
			textOf("token", rows, func(int) string { return fmt.Sprint("t", random.Uint64()) }),
			textOf("user", rows, func(i int) string { return fmt.Sprint("u", side, "_", order[i]/4) }),
			textOf("when", rows, func(int) string { return fmt.Sprintf("%d/%d/2024 10:00", 1+random.IntN(28), 1+side) }),
		)
	}
	first, second := sample(0), sample(1)
	choice := must(mmd.Model{Exclude: []string{"paid"}}.Choose(first, second))
	wantNames(t, "the columns", choice.X, "salary", "response_time", "age", "uv_index", "store_id", "bytes", "sku")
	wantNames(t, "the entities", []string{choice.Entity}, "user")
	wantNames(t, "the columns for a fit", must(mmd.Model{}.Choose(first, nil)).X, "salary", "response_time", "age", "uv_index", "bytes", "paid")
	if store := must(mmd.Model{X: []string{"store_id"}}.Measure(t.Context(), first, second)).Columns[0]; len(store.Categories) != 5 {
		t.Errorf("store_id has the categories %v", store.Categories)
	}
}

func TestNewCategoriesAreFoundAmongHundreds(t *testing.T) {
	const rows = 1000
	random := newRandom(2)
	for _, fresh := range []int{200, 1e9} { // New labels that repeat as the old do, and ones that never repeat.
		sample := func(share float64) *table.Table {
			return tableOf(noiseOf(random, "v", rows, 0), textOf("sku", rows, func(int) string {
				if random.Float64() < share {
					return fmt.Sprint("new", random.IntN(fresh))
				}
				return fmt.Sprint("old", random.IntN(700))
			}))
		}
		c := must(mmd.Model{Permutations: 99, ExactRows: 1000}.Compare(t.Context(), sample(0), sample(0.3)))
		wantNames(t, "the differing columns", c.Differing(), "sku")
	}
}

func TestEffectsDoNotSaturate(t *testing.T) {
	const rows = 2000
	random := newRandom(3)
	sample := func(shift float64, labels ...string) *table.Table {
		return tableOf(noiseOf(random, "near", rows, shift), noiseOf(random, "far", rows, 10*shift), textOf("kind", rows, func(i int) string { return labels[i%4] }))
	}
	first, second := sample(0, "a", "a", "b", "b"), sample(1, "a", "c", "", "b")
	first.Columns[0].Values[7] = -999999
	columns := must(mmd.Model{}.Measure(t.Context(), first, second)).Columns
	wantClose(t, "the effects", []float64{columns[0].Effect, columns[1].Effect, columns[2].Effect}, []float64{1, 10, 0.5}, 0.1, 0.05)
	wantClose(t, "the means", columns[1].Mean[:], []float64{0, 10}, 0.15, 0)
	wantClose(t, "unseen and missing", []float64{columns[2].Unseen, columns[2].Missing[1]}, []float64{0.25, 0.25}, 0, 0)
}

func TestOneSentinelDoesNotHideTheDifference(t *testing.T) {
	random := newRandom(4)
	x, y := must(normal(random, 300, 2, 0).Value()), normal(random, 300, 2, 0.5)
	clean := must(mmd.Model{}.Estimate(t.Context(), x.Expr(), y)).Unbiased
	x.Data[0] = -999999
	wantClose(t, "MMD²", []float64{must(mmd.Model{}.Estimate(t.Context(), x.Expr(), y)).Unbiased}, []float64{clean}, 0, 0.05)
}

func TestNoColumnIsNamedWithoutTheVerdict(t *testing.T) {
	random, kept := newRandom(5), 0
	for seed := range uint64(20) {
		sample := func(shift float64) *table.Table {
			return tableOf(noiseOf(random, "a", 40, shift), noiseOf(random, "b", 40, 0))
		}
		// This kernel does not see the column that moved.
		c := must(mmd.Model{Seed: seed, Permutations: 99, Kernel: kernel.RBF{Columns: []int{1}}}.Compare(t.Context(), sample(0), sample(2)))
		if c.Test.Reject != (c.Differing() != nil) {
			t.Errorf("p is %g, and %q differ", c.Test.PValue, c.Differing())
		} else if !c.Test.Reject {
			kept++
		}
	}
	if kept == 0 {
		t.Error("every trial rejected")
	}
}

func TestIntervalCovers(t *testing.T) {
	const trials = 150
	random := newRandom(6)
	for _, shift := range []float64{0, 0.4, 1.5} {
		truth, covered, width := -2/math.Sqrt(3)*math.Expm1(-shift*shift/6), 0.0, 0.0
		for range trials {
			e := must(mmd.Model{Kernel: unitRBF}.Estimate(t.Context(), normal(random, 60, 1, 0), normal(random, 40, 1, shift)))
			if width += (e.Upper - e.Lower) / trials; e.Lower <= truth && truth <= e.Upper {
				covered++
			}
		}
		if covered/trials < 0.9 || width > 0.15+truth {
			t.Errorf("around %g, intervals %g wide cover %g", truth, width, covered/trials)
		}
	}
}

func TestWindowsShareTheLevel(t *testing.T) {
	random := newRandom(7)
	week := numbersOf("week", 200, func(i int) float64 { return float64(i / 40) })
	v := numbersOf("v", 200, func(i int) float64 { return random.NormFloat64() + 2*float64(i/160) })
	for i, w := range must(mmd.Model{}.CompareWindows(t.Context(), tableOf(noiseOf(random, "v", 60, 0)), tableOf(v, week), "week")) {
		if differs := i == 4; w.Test.Reject != differs || w.Columns[0].Differs != differs || w.AdjustedPValue < w.Test.PValue {
			t.Errorf("week %s has p = %g, adjusted to %g", w.Key, w.Test.PValue, w.AdjustedPValue)
		}
	}
}

func TestBadTablesAreRefusedByName(t *testing.T) {
	random := newRandom(8)
	good := tableOf(noiseOf(random, "v", 6, 0), textOf("site", 6, func(int) string { return "north" }))
	for _, c := range []struct {
		cause  string
		model  mmd.Model
		second *table.Table
	}{
		{"a table is nil", mmd.Model{}, nil},
		{"has one row", mmd.Model{}, good.Take([]int{0})},
		{`lacks the column "v"`, mmd.Model{}, good.With(good.Columns[1])},
		{`no column "w"`, mmd.Model{X: []string{"w"}}, good},
		{`no column "w" to exclude`, mmd.Model{Exclude: []string{"w"}}, good},
		{"no column to compare", mmd.Model{Exclude: good.Names()}, good},
		{"does not go with X", mmd.Model{X: []string{"v"}, Exclude: []string{"site"}}, good},
		{"two clusters in each sample", mmd.Model{Cluster: "site"}, good},
		{"give one of them", mmd.Model{Cluster: "site", Block: 2}, good},
		{"fewer than two blocks", mmd.Model{Block: 4}, good},
		{"row 1 is infinite", mmd.Model{}, tableOf(table.Numbers("v", []float64{math.Inf(1), 0}))},
	} {
		_, err := c.model.Compare(t.Context(), good, c.second)
		wantError(t, err, c.cause)
	}
}

func TestWitnessOfAWideTableKeepsAShift(t *testing.T) {
	random := newRandom(9)
	x, y, at := normal(random, 300, 400, 0), normal(random, 300, 400, 0.1), normal(random, 40, 400, 0.05)
	k := kernel.RBF{Lengthscale: graph.Const(28)}
	want := must(graph.RowSums(k.Matrix(at, x)).Sub(graph.RowSums(k.Matrix(at, y))).Value()).Data
	if r := stat.Correlation(must(must(mmd.Model{Kernel: k}.Witness(t.Context(), x, y)).At(at)), want, nil); r < 0.99 {
		t.Errorf("the short witness has a correlation of %g with the full one", r)
	}
}

func TestBrokenIdentifiersAndMovedCodesAreDrift(t *testing.T) {
	const rows = 120
	sample := func(side int) *table.Table {
		random := newRandom(uint64(side))
		id := func(name, lost string, share float64) table.Column {
			return textOf(name, rows, func(int) string {
				if side == 1 && random.Float64() < share {
					return lost
				}
				return fmt.Sprint(random.Uint64())
			})
		}
		return tableOf(id("order_id", "", 0), id("customer_id", "", 0.6), id("email", "unknown", 1),
			numbersOf("store_id", rows, func(int) float64 { return float64(3*side + random.IntN(4)) }))
	}
	c := must(mmd.Model{Permutations: 99}.Compare(t.Context(), sample(0), sample(1)))
	wantNames(t, "the differing columns", c.Differing(), "customer_id", "email", "store_id")
}

func TestADateThatIsLostInOneWindowAlarmsThereAlone(t *testing.T) {
	const rows = 100
	random := newRandom(10)
	sample := func(weeks, month int) *table.Table {
		return tableOf(noiseOf(random, "v", weeks*rows, 0), textOf("shipped", weeks*rows, func(i int) string {
			if i/rows == 2 && i%5 != random.IntN(5) {
				return ""
			}
			return fmt.Sprintf("2024-%02d-%02d", month, 1+random.IntN(28))
		}))
	}
	current := sample(3, 2)
	current = current.With(append(current.Columns, numbersOf("week", 3*rows, func(i int) float64 { return float64(i / rows) }))...)
	for i, w := range must(mmd.Model{Permutations: 199}.CompareWindows(t.Context(), sample(2, 1), current, "week")) {
		if w.Test.Reject != (i == 2) {
			t.Errorf("week %d has an adjusted p of %g, and names %q", i, w.AdjustedPValue, w.Differing())
		}
	}
}

func TestAnIdentifierOfPeopleIsKnownUnderAnyName(t *testing.T) {
	const rows = 200
	random := newRandom(11)
	sample := func(side int) *table.Table {
		order := random.Perm(rows)
		return tableOf(
			textOf("who", rows, func(i int) string { return fmt.Sprint("p", side*rows+order[i]/4) }),
			textOf("town", rows, func(int) string { return fmt.Sprintf("%c%c", 'A'+side, 'a'+random.IntN(26)) }),
			textOf("sku", rows, func(int) string { return fmt.Sprint("s", 30*side+random.IntN(50)) }),
		)
	}
	choice := must(mmd.Model{}.Choose(sample(0), sample(1)))
	wantNames(t, "the columns and the entity", append(choice.X, choice.Entity), "town", "sku", "who")
}

func TestAFewSentinelsAreDrift(t *testing.T) {
	for seed := range uint64(5) {
		random := newRandom(seed)
		sample := func() *table.Table { return tableOf(noiseOf(random, "a", 400, 0), noiseOf(random, "b", 400, 0)) }
		first, second := sample(), sample()
		for _, row := range random.Perm(400)[:16] {
			second.Columns[0].Values[row] = -999
		}
		wantNames(t, "the differing columns", must(mmd.Model{Permutations: 199}.Compare(t.Context(), first, second)).Differing(), "a")
	}
}

func TestSpellingsOfABooleanAreNoDrift(t *testing.T) {
	spelled := func(labels ...string) *table.Table {
		return tableOf(noiseOf(newRandom(9), "v", 60, 0), textOf("ok", 60, func(i int) string { return labels[i*i%7%2] }))
	}
	result, err := mmd.Model{}.Compare(t.Context(), spelled("False", "True"), spelled("FALSE", "TRUE"))
	if err != nil || result.Test.Reject {
		t.Errorf("got %+v, %v", result, err)
	}
}
