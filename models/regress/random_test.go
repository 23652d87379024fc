package regress_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// A balanced one-way layout has closed forms, which are 0 for the spread if the means vary too little.
func TestARandomInterceptHasTheTextbookAnswer(t *testing.T) {
	const levels, each = 8, 5
	for _, spread := range []float64{2, 0} {
		data := generated("g y", levels*each, func(random *rand.Rand, i int) []float64 {
			return []float64{float64(i / each), spread*math.Sin(float64(i/each)) + float64(i%each) + 0.2*random.NormFloat64()}
		})
		y := column(t, data, "y")
		var means []float64
		within := 0.0
		for level := range slices.Chunk(y, each) {
			means, within = append(means, stat.Mean(level, nil)), within+stat.Variance(level, nil)/levels
		}
		between := stat.PopVariance(means, nil) - within/each
		if between < 0 {
			between, within = 0, stat.PopVariance(y, nil)
		}
		f := fit(t, regress.Model{
			Y: "y", Predict: "a", Params: regress.Unknowns("a"), Random: map[string][]string{"a": {"g"}},
			Derived: []regress.Term{{Name: "share", Formula: "`a.sd.g`^2/(`a.sd.g`^2 + `gaussian.sd`^2)"}},
		}, data)
		mean, kept := stat.Mean(y, nil), between/(between+within/each)
		first := f.Effects[0].Entries[0]
		got := []float64{estimate(t, f, "a").Value, estimate(t, f, "a").StdError, 1 + estimate(t, f, "a.sd.g").Value, 1 + estimate(t, f, "share").Value, 1 + first.Value, 1 + first.StdError}
		near(t, fmt.Sprint("spread ", spread), 1e-5, got,
			mean, math.Sqrt((between+within/each)/levels), 1+math.Sqrt(between), 1+between/(between+within), 1+kept*(means[0]-mean), 1+math.Sqrt(kept*within/each))
		if sd := estimate(t, f, "a.sd.g"); f.Fit.Status != optim.Converged || (sd.Lower == 0) != (spread == 0) || !(sd.Upper > sd.Value && sd.Upper < 5) {
			t.Errorf("%s: %v", f.Fit.Reason, sd)
		}
	}
}

// The marginal likelihood of a linear model is a multivariate normal density.
func TestCorrelatedAndCrossedEffectsGiveTheMarginalLikelihood(t *testing.T) {
	const rows = 120
	data := generated("g h x y", rows, func(random *rand.Rand, i int) []float64 {
		g, h, x := float64(i%12), float64(i%7), random.NormFloat64()
		return []float64{g, h, x, math.Sin(g) + math.Cos(2*h) + (2+math.Sin(g+0.7))*x + 0.3*random.NormFloat64()}
	})
	f := fit(t, regress.Model{Y: "y", Predict: line, Random: map[string][]string{"a": {"g", "h"}, "b": {"g"}}, Correlated: true, Intervals: regress.Wald}, data)
	value := func(name string) float64 { return estimate(t, f, name).Value }
	g, h, x, a, b := column(t, data, "g"), column(t, data, "h"), column(t, data, "x"), value("a.sd.g"), value("b.sd.g")
	means, covariance := make([]float64, rows), mat.NewSymDense(rows, nil)
	for i := range rows {
		means[i] = value("a") + value("b")*x[i]
		for j := range i + 1 {
			if g[i] == g[j] {
				covariance.SetSym(i, j, a*a+a*b*value("a.cor.b.g")*(x[i]+x[j])+b*b*x[i]*x[j])
			}
			if h[i] == h[j] {
				covariance.SetSym(i, j, covariance.At(i, j)+math.Pow(value("a.sd.h"), 2))
			}
		}
		covariance.SetSym(i, i, covariance.At(i, i)+math.Pow(value("gaussian.sd"), 2))
	}
	normal, _ := distmv.NewNormal(means, covariance, nil)
	want := normal.LogProb(column(t, data, "y"))
	near(t, "the likelihood", 1e-9, []float64{f.LogLikelihood, f.AIC}, want, 14-2*want)
	near(t, "the correlation", 0.2, []float64{value("a.cor.b.g")}, math.Cos(0.7))
}

func TestRandomEffectsInAnODEMatchItsClosedForm(t *testing.T) {
	data := generated("g x y", 48, func(random *rand.Rand, i int) []float64 {
		g, x := float64(i/6), float64(i%6)
		return []float64{g, x, 5*math.Exp(-math.Exp(0.3*math.Sin(g)-1)*x) + 0.1*random.NormFloat64()}
	})
	m := regress.Model{Y: "y", Predict: "a*exp(-k*x)", Params: append(starts(0, "b c"), graph.NewParam("a", 3)), Random: map[string][]string{"b": {"g"}}, Intervals: regress.Wald}
	m.Let = []regress.Term{{Name: "k", Formula: "exp(b + c*(g - mean(g)))"}}
	answers := func() []float64 {
		f := fit(t, m, data)
		return append(summary(t, f), column(t, predict(t, f, data.Columns...), "upper")...)
	}
	want := answers()
	m.Predict, m.Series, m.ODE = "u", "g", &regress.ODE{Time: "x", States: []regress.State{{Name: "u", Initial: "a", Rate: "-k*u"}}}
	near(t, "the fit", 1e-3, answers(), want...)
}

func BenchmarkRandomIntercepts(b *testing.B) {
	for _, levels := range []int{18, 100_000} {
		data := plates(levels, 10)
		data.Columns[0] = data.Columns[0].AsText()
		b.Run(fmt.Sprint(levels), func(b *testing.B) {
			for b.Loop() {
				f, err := regress.Model{Y: "y", Predict: line, Params: starts(0, "a b"), Random: map[string][]string{"a": {"plate"}}}.Fit(b.Context(), data, optim.Options{})
				if err != nil || f.Uncertainty == nil {
					b.Fatal(f.Fit.Reason, err)
				}
			}
		})
	}
}

func TestASaturatedMixedModelNeverConverges(t *testing.T) {
	data := func(rows int, level func(i int) int) *table.Table {
		return generated("g x z y", rows, func(random *rand.Rand, i int) []float64 {
			g, x, z := float64(level(i)), random.NormFloat64(), random.NormFloat64()
			return []float64{g, x, z, math.Sin(g) + math.Cos(g)*x + math.Sin(3*g)*z + 0.3*random.NormFloat64()}
		})
	}
	pairs := data(8, func(i int) int { return i / 2 })
	m := regress.Model{Y: "y", Predict: line + " + c*z", Params: starts(0, "a b c"), Random: map[string][]string{"a": {"g"}, "b": {"g"}, "c": {"g"}}, Intervals: regress.Wald}
	for _, m.Loss = range []string{"", "student_t"} {
		_, err := m.Fit(t.Context(), pairs, optim.Options{})
		mentions(t, fmt.Sprint(err), "12 random deviations for 8 rows")
	}
	formula := m
	formula.Loss, formula.Likelihood, formula.Params = "(y - fit)^2/(2*s^2) + log(s)", true, append(m.Params, starts(1, "s", graph.Positive)...)
	_, err := formula.Fit(t.Context(), pairs, optim.Options{})
	mentions(t, fmt.Sprint(err), "12 random deviations for 8 rows")

	// A known scale bounds the likelihood, and so does a level with rows to spare.
	for loss, rows := range map[string]*table.Table{"gaussian(0.3)": pairs, "(y - fit)^2/0.18": pairs, "gaussian": data(40, func(i int) int { return min(i, 19) })} {
		if m.Loss, m.Likelihood = loss, strings.Contains(loss, "fit"); fit(t, m, rows).Fit.Status != optim.Converged {
			t.Errorf("%s did not converge", loss)
		}
	}
}

// With as many deviations as rows, these data lead the fit to where there is no noise.
func TestAMixedModelWhoseNoiseVanishesStalls(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds to give up")
	}
	exact := generated("g x y", 8, func(random *rand.Rand, i int) []float64 {
		g, x := float64(i/2), random.NormFloat64()
		return []float64{g, x, math.Sin(g) * (1 + x)}
	})
	result := fit(t, regress.Model{Y: "y", Predict: line, Random: map[string][]string{"a": {"g"}, "b": {"g"}}, Correlated: true}, exact).Fit
	mentions(t, string(result.Status)+result.Reason, "stalled", "noise has shrunk")
}
