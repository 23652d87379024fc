package regress_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// Deviations of one number for each level, times 1 + k·x, are the case of a correlation of 1 or -1. Moving the
// origin of x changes the spreads and their correlation, but not the model.
func TestCorrelatedEffectsReachTheBestLikelihood(t *testing.T) {
	for _, seed := range []uint64{0, 12, 16, 22, 28} { // All but the first have a false minimum at a spread of 0.
		random := rand.New(rand.NewPCG(seed, 3))
		data := generated("g x y", 40, func(_ *rand.Rand, i int) []float64 {
			g, x := float64(i/5), float64(i%5)
			return []float64{g, x, 1.5*math.Sin(g) + x + random.NormFloat64()}
		})
		m := regress.Model{Y: "y", Predict: line, Random: map[string][]string{"a": {"g"}, "b": {"g"}}, Correlated: true, Intervals: regress.Wald}
		full := fit(t, m, data)
		singular := fit(t, regress.Model{
			Y: "y", Predict: line + " + u*(1 + k*x)", Params: append(starts(0, "a b k"), starts(0, "u", graph.Fixed)...), Random: map[string][]string{"u": {"g"}}, Intervals: regress.Wald,
		}, data)
		if !(full.LogLikelihood > singular.LogLikelihood-1e-6) {
			t.Errorf("seed %d: the likelihood is %g, but a special case has %g", seed, full.LogLikelihood, singular.LogLikelihood)
		}
		m.Predict = "a + b*(x + 2000)"
		near(t, fmt.Sprint("seed ", seed), 1e-4, []float64{fit(t, m, data).LogLikelihood, full.AIC}, full.LogLikelihood, 12-2*full.LogLikelihood)
	}
}

func TestACovarianceOfRankOneLeavesStdErrors(t *testing.T) {
	for _, seed := range []uint64{1, 5, 8} {
		random := rand.New(rand.NewPCG(seed, 4))
		data := generated("g x z y", 60, func(_ *rand.Rand, i int) []float64 {
			g, x, z := float64(i/6), float64(i%6), random.NormFloat64()
			return []float64{g, x, z, 0.3*math.Sin(g)*z + x + random.NormFloat64()}
		})
		f := fit(t, regress.Model{
			Y: "y", Predict: line + " + c*z", Params: starts(0, "a b c"), Random: map[string][]string{"a": {"g"}, "b": {"g"}, "c": {"g"}}, Correlated: true, Intervals: regress.Wald,
		}, data)
		if slope := estimate(t, f, "b"); !(slope.StdError > 0.05 && slope.StdError < 0.2) {
			t.Errorf("seed %d: %v, with %q", seed, slope, f.Warnings)
		}
	}
}

func TestNestedLevelsMayShareTheirLabels(t *testing.T) {
	data := generated("g h both y", 48, func(random *rand.Rand, i int) []float64 {
		g, both := float64(i/6), float64(i/2)
		return []float64{g, float64(i / 2 % 3), both, 3*math.Sin(g) + math.Sin(5*both) + 0.3*random.NormFloat64()}
	})
	var answers [2][]float64
	for i, inner := range []string{"both", "g:h"} {
		f := fit(t, regress.Model{Y: "y", Predict: "a", Params: starts(0, "a"), Random: map[string][]string{"a": {"g", inner}}, Intervals: regress.Wald}, data)
		rows := predict(t, f, table.Strings("g", []string{"1.0", "1", "99"}), table.Numbers("h", []float64{2, 7, 2}), table.Numbers("both", []float64{5, 98, 99}))
		answers[i] = append(column(t, rows, "fit"), f.LogLikelihood, estimate(t, f, "a.sd."+inner).Value)
	}
	near(t, "the fit", 1e-6, answers[1], answers[0]...)
}

// A profile interval is the same on any scale.
func TestTheSquareOfAVanishedSpreadHasAnInterval(t *testing.T) {
	const levels, each = 8, 5
	data := generated("g y", levels*each, func(random *rand.Rand, i int) []float64 {
		return []float64{float64(i / each), float64(i%each) + 0.2*random.NormFloat64()}
	})
	f := fit(t, regress.Model{
		Y: "y", Predict: "a", Params: starts(0, "a"), Random: map[string][]string{"a": {"g"}},
		Derived: []regress.Term{{Name: "variance", Formula: "`a.sd.g`^2"}},
	}, data)
	got := estimate(t, f, "variance")
	near(t, "the variance", 1e-2, []float64{got.StdError, 1 + got.Lower, got.Upper}, nan, 1, math.Pow(estimate(t, f, "a.sd.g").Upper, 2))
}

func TestAParameterOfTheScaleNeedsNoStart(t *testing.T) {
	data := generated("g x y", 60, func(random *rand.Rand, i int) []float64 {
		g, x := float64(i/10), float64(i%10)
		return []float64{g, x, math.Sin(g) + x + math.Exp(0.3*x-2)*random.NormFloat64()}
	})
	for _, random := range []map[string][]string{nil, {"a": {"g"}}} {
		m := regress.Model{Y: "y", Predict: line, Loss: "gaussian(sd = exp(c + d*x))", Params: starts(0, "a b c d"), Random: random, Intervals: regress.Wald}
		want := fit(t, m, data).AIC
		m.Params = regress.Unknowns("a", "b", "c", "d")
		near(t, "the fit", 1e-7, []float64{fit(t, m, data).AIC}, want)
	}
}

func TestDeviationsThatReachTheEndOfARangeAreNamed(t *testing.T) {
	data := generated("g y", 30, func(_ *rand.Rand, i int) []float64 { return []float64{float64(i), min(5, float64(1+i%9))} })
	m := regress.Model{Y: "y", Predict: "p", Loss: "binomial(5)", Params: starts(0.5, "p", graph.Bounds(0, 1)), Random: map[string][]string{"p": {"g"}}}
	f := fit(t, m, data)
	if mentions(t, f.Fit.Reason, "deviations", "sigmoid"); f.Fit.Status != optim.Stalled {
		t.Errorf("the status is %s", f.Fit.Status)
	}
}
