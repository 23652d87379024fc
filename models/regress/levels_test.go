package regress_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

func plates(levels, each int) *table.Table {
	return generated("plate x y k", levels*each, func(random *rand.Rand, i int) []float64 {
		plate, x := float64(i%levels), 3*random.Float64()
		mean := 10 + plate/float64(levels) + (5+math.Mod(plate, 3))*math.Exp(-0.8*x)
		return []float64{plate, x, mean + 0.1*random.NormFloat64(), math.Round(mean + 3*random.NormFloat64())}
	})
}

// The same model with a scalar for each level has no blocks, and so checks them.
func TestLevelsMatchIndicators(t *testing.T) {
	const levels = 17
	var terms, names []string
	for level := range levels {
		terms, names = append(terms, fmt.Sprintf("(plate == %d)*(a%[1]d + b%[1]d*exp(-rate*x))", level)), append(names, fmt.Sprintf("a%d b%[1]d", level))
	}
	data, at := plates(levels, 12), []table.Column{table.Numbers("plate", []float64{3, 16}), table.Numbers("x", []float64{0.5, 2})}
	for _, loss := range []string{"squared", "gaussian"} {
		got := fit(t, regress.Model{
			Y: "y", Predict: "a + b*exp(-rate*x)", Loss: loss, Params: starts(1, "a b rate"), Per: map[string]string{"a": "plate", "b": "plate"}, Intervals: regress.Wald,
			Derived: []regress.Term{{Name: "gap", Formula: `a["3"] - a[4]`}, {Name: "relative", Formula: `b/b["0"]`}, {Name: "start", Formula: "a + b"}},
		}, data)
		want := fit(t, regress.Model{
			Y: "y", Predict: strings.Join(terms, " + "), Loss: loss, Params: starts(1, strings.Join(names, " ")+" rate"), Intervals: regress.Wald,
			Derived: []regress.Term{{Name: "gap", Formula: "a3 - a4"}, {Name: "relative", Formula: "b5/b0"}, {Name: "start", Formula: "a5 + b5"}},
		}, data)
		if got.Uncertainty.Blocks == nil || want.Uncertainty.Blocks != nil {
			t.Fatal("only the model with levels should have blocks")
		}
		for name, twin := range map[string]string{`a["10"]`: "a10", `b["2"]`: "b2", "rate": "rate", "gap": "gap", `relative["5"]`: "relative", `start["5"]`: "start"} {
			near(t, loss+" "+name, 1e-5, numbers(estimate(t, got, name)), numbers(estimate(t, want, twin))...)
		}
		near(t, loss+" aic", 1e-9, []float64{got.AIC}, want.AIC)

		predictor, _ := got.Predictor()
		text, _ := json.Marshal(predictor)
		var loaded regress.Predictor
		if err := json.Unmarshal(text, &loaded); err != nil {
			t.Fatal(err)
		}
		answers, err := loaded.Predict(tableOf(at...))
		if err != nil {
			t.Fatal(err)
		}
		near(t, loss+" band", 1e-6, column(t, answers, "upper"), column(t, predict(t, want, at...), "upper")...)
		_, err = loaded.Predict(tableOf(table.Numbers("plate", []float64{99}), table.Numbers("x", []float64{1})))
		mentions(t, fmt.Sprint(err), `"plate" has the level "99"`)
	}
}

func TestALevelWithTooFewRowsSpoilsNoOther(t *testing.T) {
	const levels = 40
	data := plates(levels, 6).Filter(func(row int) bool { return row < levels || row%levels != 7 })
	f := fit(t, regress.Model{Y: "y", Predict: "a + b*exp(-rate*x)", Params: regress.Unknowns("a", "b", "rate"), Per: map[string]string{"a": "plate", "b": "plate"}}, data)
	if !slices.Equal(f.Uncertainty.Unidentified, []string{`a["7"]`, `b["7"]`}) || f.DegreesOfFreedom != float64(data.Rows-2*levels) {
		t.Errorf("unidentified: %q, with %g degrees of freedom", f.Uncertainty.Unidentified, f.DegreesOfFreedom)
	}
	if rate := estimate(t, f, "rate"); !(math.Abs(rate.Value-0.8) < 4*rate.StdError) {
		t.Error(rate)
	}
}

func TestAnInterceptBesideLevelsIsRedundant(t *testing.T) {
	f := fit(t, regress.Model{
		Y: "k", Predict: "exp(c + a + b*x)", Loss: "poisson", Params: starts(0, "a b c"), Per: map[string]string{"a": "plate"},
		Derived: []regress.Term{{Name: "gap", Formula: "a[1] - a[0]"}},
	}, plates(300, 4))
	if len(f.Uncertainty.Unidentified) != 301 || !(estimate(t, f, "b").StdError > 0 && estimate(t, f, "gap").StdError > 0) {
		t.Errorf("%d are unidentified; %v, %v", len(f.Uncertainty.Unidentified), estimate(t, f, "b"), estimate(t, f, "gap"))
	}
	mentions(t, f.Warnings[0], `a constraint such as a["0"] == 0`)
}

func TestEachGroupHasItsOwnLevels(t *testing.T) {
	data := tableOf(table.Strings("g", strings.Fields("u u u u v v v")), table.Strings("site", strings.Fields("s n s n w w e")), table.Numbers("y", []float64{1, 5, 3, 7, 10, 12, 4}))
	groups, err := regress.Model{Y: "y", Predict: "a", Params: starts(0, "a"), Per: map[string]string{"a": "site"}}.FitGroups(t.Context(), data, optim.Options{}, "g")
	if err != nil {
		t.Fatal(err)
	}
	u, v := groups[0].Regression, groups[1].Regression
	near(t, "the means", 1e-9, []float64{estimate(t, u, `a["n"]`).Value, estimate(t, u, `a["s"]`).Value, estimate(t, v, `a["w"]`).Value}, 6, 2, 11)
	if e, err := v.Estimates().Named(`a["n"]`); err == nil {
		t.Errorf("a group has another's level: %v", e)
	}
}

func BenchmarkTenThousandLevels(b *testing.B) {
	data := plates(10_000, 100)
	for _, m := range []regress.Model{
		{Y: "y", Predict: "a + b*exp(-rate*x)", Params: starts(1, "a b rate"), Per: map[string]string{"a": "plate"}},
		{Y: "y", Predict: "a + b*exp(-rate*x)", Params: starts(1, "a b rate"), Per: map[string]string{"a": "plate", "b": "plate"}},
		{Y: "abs(k)", Predict: "exp(a + b*x)", Loss: "poisson", Params: starts(0, "a b"), Per: map[string]string{"a": "plate"}},
	} {
		data.Columns[0] = data.Columns[0].AsText()
		b.Run(fmt.Sprint(m.Loss, len(m.Per)), func(b *testing.B) {
			for b.Loop() {
				f, err := m.Fit(b.Context(), data, optim.Options{})
				if err != nil || f.Uncertainty == nil {
					b.Fatal(f.Fit.Reason, err)
				}
				b.ReportMetric(float64(f.Fit.Evaluations), "evaluations")
			}
		})
	}
}
