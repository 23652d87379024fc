package regress_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

func TestFaultsNameTheirFields(t *testing.T) {
	for want, m := range map[string]regress.Model{
		`predict: 1:7: unknown name "q"; if it is to be fitted, list it under params`: {Y: "y", Predict: "a + b*q*x"},
		"for each level with per: class":                                              {Y: "y", Predict: "a + b*class"},
		`params.b.prior: 1:1: unknown prior "norml(0, 1)"`:                            {Y: "y", Predict: line, Priors: map[string]string{"b": "norml(0, 1)"}},
		`params.b: no part of the loss uses`:                                          {Y: "y", Predict: "a"},
		`let.x: "x" is already a column`:                                              {Y: "y", Predict: line, Terms: regress.Terms{Let: []regress.Term{{Name: "x", Formula: "1"}}}},
		"derived.d: a derived quantity is a number":                                   {Y: "y", Predict: line, Derived: []regress.Term{{Name: "d", Formula: "a*x"}}},
		`derived.d: 1:3: column "class" has no level "elk"; did you mean "elm"`:       {Y: "y", Predict: line, Per: map[string]string{"a": "class"}, Derived: []regress.Term{{Name: "d", Formula: `a["elk"]`}}},
		"predict: y lists 2 responses":                                                {Y: "[y, k]", Predict: line},
		"sigma: sigma needs a named loss":                                             {Y: "k", Predict: logLinear, Loss: "poisson", Sigma: "w"},
		"y: the column \"class\" holds text":                                          {Y: "class", Predict: line},
		"row 4: sigma is 0":                                                           {Y: "y", Predict: line, Sigma: "times"},
		"row 1: the weight is -1":                                                     {Y: "y", Predict: line, Weight: "-w"},
		"row 2: k is 3, but the binomial loss needs a count":                          {Y: "k", Predict: logit, Loss: "binomial(w)"},
		`params.a.random: a varies by "class" twice`:                                  {Y: "y", Predict: line, Per: map[string]string{"a": "class"}, Random: map[string][]string{"a": {"class"}}},
		"correlated: correlated needs two":                                            {Y: "y", Predict: line, Random: map[string][]string{"a": {"class"}}, Correlated: true},
		"a model needs predict":                                                       {},
	} {
		m.Params = starts(0, "a b")
		_, err := m.Fit(t.Context(), small(), optim.Options{})
		mentions(t, fmt.Sprint(err), want)
	}
	_, err := regress.Model{Y: "y", Predict: "a + zz", Penalty: "1 + + *", Params: starts(0, "a")}.Compile(small())
	if fault, ok := errors.AsType[*regress.FieldError](err); !ok || fault.Field != "predict" || formula.Errors(fault.Err)[0].Offset != 4 || !strings.Contains(err.Error(), "penalty: 1:") {
		t.Errorf("got %v", err)
	}
	_, err = regress.Model{Y: "y", Predict: "a", Params: starts(0, "a")}.Fit(t.Context(), tableOf(table.Numbers("y", []float64{1, nan})), optim.Options{})
	mentions(t, fmt.Sprint(err), `row 2: column "y" has no value`)
}

func TestTextComparesAlikeInFittingAndPredicting(t *testing.T) {
	data := tableOf(table.Strings("site", strings.Fields("west east north south")), table.Numbers("y", []float64{5, 1, 1, 5}))
	f := fit(t, regress.Model{Y: "y", Predict: `a + b*(site > "north")`}, data)
	near(t, "the fit", 1e-9, column(t, predict(t, f, table.Strings("site", []string{"south", "east"})), "fit"), 5, 1)
}

func TestSoftmaxNamesItsClasses(t *testing.T) {
	f := fit(t, regress.Model{Y: "class", Predict: "[0, a + b*x, c + d*x]", Loss: "softmax", Params: starts(0, "a b c d")}, small())
	answers := predict(t, f, table.Numbers("x", []float64{-5, 50}))
	if got := append(answers.Names(), answers.Columns[0].Cells()...); !slices.Equal(got, strings.Fields("fit p_ash p_elm p_oak ash oak")) {
		t.Errorf("got %q", got)
	}
}

// An option changes a model of y = 1 + 2x, and not its answer.
type option struct {
	key    string // The word by which a refusal names it. Two options with one key are never paired.
	change func(*regress.Model)
}

func options() (all []option) {
	for _, loss := range []string{"huber", "quantile", "gaussian", "student_t", "(y - fit)^2"} {
		all = append(all, option{"loss", func(m *regress.Model) { m.Loss = loss }})
	}
	for _, kind := range []regress.Intervals{regress.Profile, regress.Wald, regress.Sandwich, regress.Bootstrap} {
		all = append(all, option{"intervals", func(m *regress.Model) { m.Intervals = kind }})
	}
	return append(all,
		option{"weight", func(m *regress.Model) { m.Weight = "w" }},
		option{"sigma", func(m *regress.Model) { m.Sigma = "0.05*w" }},
		option{"frequency", func(m *regress.Model) { m.Frequency = "times" }},
		option{"penalty", func(m *regress.Model) { m.Penalty = "0.001*b^2" }},
		option{"prior", func(m *regress.Model) { m.Priors = map[string]string{"a": "normal(0, 10)"} }},
		option{"per", func(m *regress.Model) { m.Per = map[string]string{"a": "g"} }},
		option{"per", func(m *regress.Model) { m.Per = map[string]string{"a": "many"} }},
		option{"params", func(m *regress.Model) { m.Params = regress.Unknowns("a", "b") }},
		option{"params", func(m *regress.Model) { m.Params[1] = graph.NewParam("b", 1, graph.Bounds(0, 1.98)) }},
		option{"params", func(m *regress.Model) { m.Params[1] = graph.NewParam("b", 2, graph.Fixed) }},
		option{"let", func(m *regress.Model) { m.Let[0].Formula = "b*(x - mean(x)) + b*mean(x)" }},
		option{"derived", func(m *regress.Model) { m.Derived = []regress.Term{{Name: "end", Formula: "a + b"}} }},
		option{"responses", func(m *regress.Model) { m.Y, m.Predict = "[y, twin]", "[a + rise, rise]" }},
		option{"constraint", func(m *regress.Model) { m.Constraints = []string{"b*b <= 4"} }},
		option{"ode", func(m *regress.Model) {
			m.Series = "some"
			m.ODE, m.Let[0].Formula = &regress.ODE{Time: "x", From: "0", States: []regress.State{{Name: "u", Initial: "0", Rate: "b"}}}, "u"
		}},
		option{"recur", func(m *regress.Model) {
			m.Recur, m.Series, m.Let[0].Formula = []regress.Recurrence{{Name: "v", Initial: "b", Next: "(v + b)/2"}}, "some", "v*x"
		}},
		option{"random", func(m *regress.Model) { m.Random = map[string][]string{"b": {"some"}} }},
		option{"std_errors", func(m *regress.Model) { m.StdErrors = new(false) }},
		option{"level", func(m *regress.Model) { m.Level = 0.8 }},
	)
}

func TestEveryPairOfOptionsWorksOrIsRefusedByName(t *testing.T) {
	data := generated("x y twin w times g many some", 200, func(random *rand.Rand, i int) []float64 {
		x := random.Float64()
		rise := (2 + 0.05*math.Sin(float64(i%10))) * x
		return []float64{x, 1 + rise + 0.05*random.NormFloat64(), rise + 0.05*random.NormFloat64(), 1 + random.Float64(), float64(1 + i%3), float64(i % 2), float64(i % 50), float64(i % 10)}
	})
	all := options()
	for i, first := range all {
		for j, second := range all[:i+1] {
			if j < i && (first.key == second.key || testing.Short() && j%7 != i%7) {
				continue
			}
			m := regress.Model{Y: "y", Predict: "a + rise", Params: starts(1, "a b"), Let: []regress.Term{{Name: "rise", Formula: "b*x"}}, Resamples: 20}
			first.change(&m)
			second.change(&m)
			if fault := pairFault(t, m, data, first.key, second.key); fault != "" {
				t.Errorf("%s (%d) with %s (%d): %s", first.key, i, second.key, j, fault)
			}
		}
	}
}

func pairFault(t *testing.T, m regress.Model, data *table.Table, keys ...string) string {
	f, err := m.Fit(t.Context(), data, optim.Options{})
	if err != nil {
		if keys[0] != keys[1] && strings.Contains(err.Error(), keys[0]) && strings.Contains(err.Error(), keys[1]) {
			return ""
		}
		return err.Error()
	}
	zero := []float64{0}
	got := predict(t, f, table.Numbers("x", []float64{0.5}), table.Numbers("g", zero), table.Numbers("many", zero), table.Numbers("some", zero)).Columns[0].Values[0]
	if !f.Fit.Status.OK() || math.Abs(got-2) > 0.08 {
		return fmt.Sprintf("%s; it predicts %g for 2", f.Fit.Reason, got)
	}
	a := f.Params[0].Entries[0]
	if f.Intervals == "" && m.StdErrors == nil && f.Notes == nil && f.Warnings == nil {
		return "no intervals, and no word of why"
	} else if f.Intervals != "" && !(a.Lower < a.Value && a.Value < a.Upper && a.Upper-a.Lower < 0.3 && a.StdError > 1e-3) {
		return fmt.Sprint(a, f.Warnings)
	}
	return ""
}

func TestAwkwardFormulasAreExplained(t *testing.T) {
	f := fit(t, regress.Model{Y: "z", Predict: line, Loss: "logistic", Params: []graph.Expr{graph.NewParam("a", 0.5), graph.NewParam("b", 0)}}, small())
	mentions(t, f.Fit.Reason, "the end of its range", "sigmoid(a + b*x)")
	f = fit(t, regress.Model{Y: "y", Predict: "a + b*(x > at)", Params: starts(2.5, "a b at")}, small())
	mentions(t, strings.Join(f.Warnings, "\n"), "only by steps in at")
}

// The default's cost over Wald's is what profiles add.
func BenchmarkIntervals(b *testing.B) {
	for _, shape := range [][2]int{{2000, 30}, {1, 300_000}, {1, 1_000_000}} {
		data := generated("g x y", shape[0]*shape[1], func(random *rand.Rand, i int) []float64 {
			x := 10 * random.Float64()
			return []float64{float64(i / shape[1]), x, 3*math.Exp(-0.5*x) + 1 + 0.1*random.NormFloat64()}
		})
		data.Columns[0] = data.Columns[0].AsText()
		for _, m := range []regress.Model{{}, {Intervals: regress.Wald}, {Loss: "huber"}, {Loss: "huber", StdErrors: new(false)}} {
			m.Y, m.Predict, m.Params = "y", "a*exp(-k*x) + c", starts(1, "a k c")
			b.Run(fmt.Sprint(shape, m.Loss, m.Intervals, m.StdErrors == nil), func(b *testing.B) {
				for b.Loop() {
					if groups, err := m.FitGroups(b.Context(), data, optim.Options{}, "g"); err != nil || groups[0].Err != nil {
						b.Fatal(err, groups[0].Err)
					}
				}
			})
		}
	}
}

func TestAMistypedEstimateIsAnError(t *testing.T) {
	f := fit(t, regress.Model{Y: "y", Predict: "offset + slope*x", Params: starts(0, "offset slope")}, small())
	for name, advice := range map[string]string{"slop": `did you mean "slope"?`, "km": "the fit has offset, slope"} {
		_, err := f.Estimates().Named(name)
		mentions(t, fmt.Sprint(err), name, advice)
	}
}

// Predictors of one form share what is compiled, and nothing else.
func TestPredictionsDoNotDependOnEarlierOnes(t *testing.T) {
	m := regress.Model{Y: "y", Predict: "a + b*x*(z == 1)", Params: starts(0, "a b"), Per: map[string]string{"a": "class"}}
	first, second := fit(t, m, small()), fit(t, m, small().Take([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}))
	upper := func(f *regress.Regression, rows ...int) []float64 {
		return column(t, predict(t, f, small().Take(rows).Columns...), "upper")
	}
	want := slices.Concat(upper(second, 2), upper(second, 4), upper(second, 13)) // A lone row has a form of its own.
	upper(first, 0, 1)
	near(t, "after another fit's", 1e-12, upper(second, 2, 4, 13), want...)

	strange := small()
	strange.Columns[7] = table.Strings("class", slices.Repeat([]string{"yew"}, strange.Rows))
	_, err := second.Predict(strange)
	mentions(t, fmt.Sprint(err), m.Predict, `"yew"`)
}
