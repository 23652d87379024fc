package regress_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

var notNegative = graph.Bounds(0, inf)

func saturating(noise float64) *table.Table {
	return generated("x y", 10, func(random *rand.Rand, i int) []float64 {
		x := 0.2 * float64(i+1)
		return []float64{x, 10*x/(3+x) + noise*random.NormFloat64()}
	})
}

// At each end of a profile interval, a fit with the parameter fixed there fails the F test exactly.
func TestProfileEndsAreThoseOfTheFTest(t *testing.T) {
	m := regress.Model{Y: "y", Predict: "top*x/(half + x)", Params: starts(2, "top half", notNegative), Derived: []regress.Term{{Name: "twice", Formula: "exp(log(2*half))"}}}
	for _, noise := range []float64{0.02, 0.2, 0.6} {
		f := fit(t, m, saturating(noise))
		half, twice := estimate(t, f, "half"), estimate(t, f, "twice")
		near(t, "a function's interval", 1e-4, numbers(twice), 2*half.Value, 2*half.StdError, 2*half.Lower, 2*half.Upper)
		critical := f.Fit.Loss * (1 + distuv.F{D1: 1, D2: 8}.Quantile(0.95)/8)
		for _, end := range []float64{half.Lower, half.Upper} {
			held := regress.Model{Y: "y", Predict: m.Predict, Params: append(starts(2, "top"), graph.NewParam("half", min(end, 1e9), graph.Fixed))}
			if loss := fit(t, held, saturating(noise)).Fit.Loss; end < inf {
				near(t, "the loss at an end", 1e-4, []float64{loss}, critical)
			} else if loss > critical {
				t.Errorf("at noise %g the interval has no end, yet the loss rises to %g, past %g", noise, loss, critical)
			}
		}
		if (half.Upper == inf) != (noise == 0.6) {
			t.Errorf("at noise %g: %v", noise, half)
		}
	}
}

func TestNoIntervalLeavesItsRange(t *testing.T) {
	for _, kind := range []regress.Intervals{regress.Profile, regress.Wald, regress.Sandwich, regress.Bootstrap} {
		f := fit(t, regress.Model{
			Y: "z", Predict: logit, Loss: "logistic", Params: append(starts(0, "a"), graph.NewParam("b", 1, graph.Bounds(0.5, 1.5))), Intervals: kind, Resamples: 99,
			Derived: []regress.Term{{Name: "odds", Formula: "exp(a)"}, {Name: "chance", Formula: "sigmoid(a)"}},
		}, small())
		near(t, string(kind), 0, numbers(estimate(t, f, "b"))[2:], 0.5, 1.5)
		answers := predict(t, f, table.Numbers("x", []float64{-1000, 0, 6, 1000}))
		ends := slices.Concat(column(t, answers, "lower"), column(t, answers, "upper"), numbers(estimate(t, f, "chance")))
		if odds := estimate(t, f, "odds"); !(slices.Min(ends) >= 0 && slices.Max(ends) <= 1 && odds.Lower > 0) {
			t.Errorf("%s: probabilities %g, and %v", kind, ends, odds)
		}
	}
}

func TestABoundLeavesTheOthersTheirErrors(t *testing.T) {
	f := fit(t, regress.Model{Loss: "(mu + 1)^2/2 + (t - 1 - mu)^2/2", Likelihood: true, Params: append(starts(1, "mu", notNegative), starts(0, "t")...)}, nil)
	const z = 1.959964
	near(t, "mu", 1e-4, numbers(estimate(t, f, "mu")), 0, nan, 0, math.Hypot(1, z)-1)
	// Upwards, t takes mu off its bound.
	near(t, "t", 1e-4, numbers(estimate(t, f, "t")), 1, 1, 1-z, math.Sqrt(2*(z*z+1)))
	mentions(t, strings.Join(f.Warnings, "\n"), "on a bound, so without a standard error: mu")
}

func TestABoundHidesNoRedundancy(t *testing.T) {
	for _, loss := range []string{"squared", "gaussian", "huber"} {
		params := []graph.Expr{graph.NewParam("a", 0), graph.NewParam("b", 1, graph.Bounds(1, 5)), graph.NewParam("c", 9, graph.Bounds(0, 9))}
		f := fit(t, regress.Model{Y: "y", Predict: "a + b*c*x", Loss: loss, Params: params, Derived: []regress.Term{{Name: "slope", Formula: "b*c"}}}, small())
		want := fit(t, regress.Model{Y: "y", Predict: line, Loss: loss}, small())
		near(t, loss, 0, []float64{estimate(t, f, "b").StdError, estimate(t, f, "c").StdError, estimate(t, f, "c").Lower}, nan, nan, nan)
		near(t, loss, 1e-3, append(numbers(estimate(t, f, "slope")), f.AIC), append(numbers(estimate(t, want, "b")), want.AIC)...)
	}
}

// Under squared the classical interval covers 65% here.
func TestIntervalsCoverWhenTheSpreadGrows(t *testing.T) {
	for _, c := range []struct {
		loss         string
		groups, rows int
		truth, least float64 // The least coverage is three standard errors below what bench/coverage finds.
	}{{"squared", 500, 30, 1, 0.88}, {"huber", 200, 50, 1, 0.89}, {"quantile(0.9)", 100, 150, 1 + distuv.UnitNormal.Quantile(0.9), 0.89}} {
		data := generated("g x y", c.groups*c.rows, func(random *rand.Rand, i int) []float64 {
			x := random.ExpFloat64()
			return []float64{float64(i / c.rows), x, x + (0.2+x)*random.NormFloat64()}
		})
		fits, err := regress.Model{Y: "y", Predict: line, Loss: c.loss, Params: starts(0, "a b")}.FitGroups(t.Context(), data, optim.Options{}, "g")
		if err != nil {
			t.Fatal(err)
		}
		covered := 0
		for _, g := range fits {
			if b := estimate(t, g.Regression, "b"); b.Lower < c.truth && c.truth < b.Upper {
				covered++
			}
		}
		if float64(covered) < c.least*float64(c.groups) || covered == c.groups {
			t.Errorf("%s covers %d of %d", c.loss, covered, c.groups)
		}
	}
}

func TestTheBootstrapIsSeededAndNearTheSandwich(t *testing.T) {
	data := generated("x y times", 200, func(random *rand.Rand, i int) []float64 {
		x := random.Float64()
		return []float64{x, x + x*random.NormFloat64(), float64(1 + i%3)}
	})
	m := regress.Model{Y: "y", Predict: line, Frequency: "times", Intervals: regress.Sandwich}
	want := estimate(t, fit(t, m, data), "b")
	m.Intervals, m.Resamples = regress.Bootstrap, 999
	got := estimate(t, fit(t, m, data), "b")
	near(t, "the width", 0.1, []float64{got.Upper - got.Lower}, want.Upper-want.Lower)
	near(t, "again", 0, numbers(estimate(t, fit(t, m, data), "b")), numbers(got)...)
}

func TestHoldoutIsJudgedOnAllRows(t *testing.T) {
	data := generated("x y", 400, func(random *rand.Rand, i int) []float64 { return []float64{float64(i), random.NormFloat64()} })
	f, err := regress.Model{Y: "y", Predict: "a + b*(x - mean(x))", Params: starts(0, "a b")}.Fit(t.Context(), data, optim.Options{Holdout: 0.5})
	if err != nil {
		t.Fatal(err)
	}
	if f.RSquared > 0.02 || f.Uncertainty != nil {
		t.Errorf("noise has an R² of %g, and the uncertainty %v", f.RSquared, f.Uncertainty)
	}
	near(t, "the fit at the mean", 1e-9, column(t, predict(t, f, table.Numbers("x", []float64{199.5})), "fit"), estimate(t, f, "a").Value)
}

func TestAHeldParameterHasAnIntervalInAnyUnits(t *testing.T) {
	for _, unit := range []float64{1e-9, 1, 1e9} {
		data := generated("y", 3, func(_ *rand.Rand, i int) []float64 { return []float64{unit * float64(i-2)} })
		f := fit(t, regress.Model{Y: "y", Predict: "a", Params: starts(0, "a", notNegative)}, data)
		end := math.Sqrt(1+math.Pow(distuv.StudentsT{Sigma: 1, Nu: 3}.Quantile(0.975), 2)*5/9) - 1
		near(t, "on a bound", 1e-4, numbers(estimate(t, f, "a"))[2:], 0, end*unit)
		f = fit(t, regress.Model{Y: "y", Predict: "a", Params: starts(0, "a"), Constraints: []string{fmt.Sprintf("a/%g >= 0", unit)}}, data)
		near(t, "on a constraint", 1e-4, numbers(estimate(t, f, "a"))[3:], end*unit)
	}
}

func TestAFitOnItsBoundHasNoBand(t *testing.T) {
	data := tableOf(table.Strings("g", []string{"none", "some"}), table.Numbers("k", []float64{0, 5}), table.Numbers("n", []float64{20, 20}))
	f := fit(t, regress.Model{Y: "k", Predict: "p", Loss: "binomial(n)", Params: starts(0.5, "p", graph.Bounds(0, 1)), Per: map[string]string{"p": "g"}}, data)
	near(t, "the interval", 1e-4, numbers(estimate(t, f, `p["none"]`)), 0, nan, 0, -math.Expm1(-3.841459/40))
	near(t, "the band", 0, column(t, predict(t, f, table.Strings("g", []string{"none"})), "upper"), nan)
}

func TestQuantilesOfTiedRowsHaveErrors(t *testing.T) {
	for rows := 5; rows < 100; rows += 7 {
		data := generated("x y", rows, func(random *rand.Rand, i int) []float64 {
			return []float64{float64(i % 3), float64(i%3 + random.IntN(3))}
		})
		for _, loss := range []string{"absolute", "quantile(0.9)"} {
			if b := estimate(t, fit(t, regress.Model{Y: "y", Predict: line, Loss: loss}, data), "b"); !(b.StdError > 1e-3 && b.StdError < 10) {
				t.Errorf("%s on %d rows: %v", loss, rows, b)
			}
		}
	}
}

func TestAnExactFitHasNoWarning(t *testing.T) {
	for _, m := range []regress.Model{{Y: "y", Predict: "top*x/(half + x) + c"}, {Loss: "(y - top*x/(half + x) - c)^2"}} {
		m.Params = starts(1, "top half c")
		f := fit(t, m, saturating(0))
		near(t, "half", 1e-9, numbers(estimate(t, f, "half"))[2:], 3, 3)
		if f.Warnings != nil {
			t.Error(f.Warnings)
		}
	}
}
