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

// Each subject's clock starts at another time, and its rows are not together.
func TestAnODEMatchesItsClosedForm(t *testing.T) {
	data := generated("subject dose hours y", 40, func(random *rand.Rand, i int) []float64 {
		subject, since := float64(i%4), 0.5*float64(i/4)
		dose, hours := 5+subject, subject+since
		return []float64{subject, dose, hours, dose*math.Exp(-0.1*(hours*hours-subject*subject)) + 0.05*random.NormFloat64()}
	})
	half := []regress.Term{{Name: "half", Formula: "sqrt(log(2)/k)"}}
	got := fit(t, regress.Model{Y: "y", Predict: "c*seen", Params: starts(0.5, "k c"), Derived: half, Terms: regress.Terms{
		Let: []regress.Term{{Name: "speed", Formula: "2*k*hours"}, {Name: "loss", Formula: "speed*u"}, {Name: "seen", Formula: "u"}},
		ODE: &regress.ODE{Time: "hours", States: []regress.State{{Name: "u", Initial: "dose", Rate: "-loss"}}}, Series: "subject",
	}}, data)
	want := fit(t, regress.Model{Y: "y", Predict: "c*dose*exp(-k*(hours^2 - subject^2))", Params: starts(0.5, "k c"), Derived: half}, data)
	for _, name := range []string{"k", "c", "half"} {
		near(t, name, 1e-5, numbers(estimate(t, got, name)), numbers(estimate(t, want, name))...)
	}
	// A fitted subject goes on from its own start, and a new one begins at its least time.
	at := []table.Column{table.Numbers("subject", []float64{2, 7, 7}), table.Numbers("dose", []float64{7, 1, 1}), table.Numbers("hours", []float64{4, 7.5, 7})}
	near(t, "the band", 1e-5, column(t, predict(t, got, at...), "upper"), column(t, predict(t, want, at...), "upper")...)
}

func TestARecurrenceStartsAfreshInEachSeries(t *testing.T) {
	level := map[float64]float64{}
	data := generated("g series x y", 90, func(random *rand.Rand, i int) []float64 {
		g, x := float64(min(i/30, 1)), random.NormFloat64()
		series := 2*g + float64(i%2)
		y := level[series]
		level[series] = 0.6*y + 2*x
		return []float64{g, series, x, y}
	})
	groups, err := regress.Model{Y: "y", Predict: "v", Params: starts(0.1, "a b"), Terms: regress.Terms{
		Let: []regress.Term{{Name: "kept", Formula: "a*v"}}, Recur: []regress.Recurrence{{Name: "v", Initial: "0", Next: "kept + b*x"}}, Series: "series",
	}}.FitGroups(t.Context(), data, optim.Options{}, "g")
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range groups {
		near(t, "the estimates", 1e-9, g.Regression.Fit.X, 0.6, 2)
		near(t, "the fit", 1e-9, column(t, predict(t, g.Regression, table.Numbers("series", []float64{9, 9, 9}), table.Numbers("x", []float64{1, 0, 0})), "fit"), 0, 2, 1.2)
	}
}

func TestFaultsOfLoopsNameTheirFields(t *testing.T) {
	ode := func(time, initial, rate string) regress.Terms {
		return regress.Terms{ODE: &regress.ODE{Time: time, States: []regress.State{{Name: "u", Initial: initial, Rate: rate}}}}
	}
	for want, terms := range map[string]regress.Terms{
		`ode.states.u.rate: 1:4: unknown name "q"`:    ode("x", "a", "-b*q"),
		`ode.states.u.initial: 1:1: unknown name "u"`: ode("x", "u", "-b*a"),
		"ode.time: the time must be a column":         ode("3", "a", "-b*u"),
		"ode: ":                                       ode("x", "a", "-b*cumsum(u)"),
		"series: ":                                    {Recur: []regress.Recurrence{{Name: "u", Initial: "a", Next: "b*u"}}, Series: "nobody"},
	} {
		_, err := regress.Model{Y: "y", Predict: "u", Params: starts(1, "a b"), Terms: terms}.Fit(t.Context(), small(), optim.Options{})
		mentions(t, fmt.Sprint(err), want)
	}
}

func TestAnEqualityIsAParameterEliminated(t *testing.T) {
	for _, loss := range []string{"squared", "gaussian", "huber", "student_t"} {
		got := fit(t, regress.Model{Y: "y", Predict: line, Loss: loss, Params: starts(1, "a b"), Constraints: []string{"a + 2*b == 5.5", "b >= 0"}}, small())
		want := fit(t, regress.Model{Y: "y", Predict: "5.5 - 2*b + b*x", Loss: loss, Params: starts(1, "b"), Derived: []regress.Term{{Name: "a", Formula: "5.5 - 2*b"}}}, small())
		near(t, loss, 1e-3, summary(t, got), summary(t, want)...)
	}
	// On a curve, the Lagrangian's second derivatives are those of the eliminated form.
	got := fit(t, regress.Model{Y: "k", Predict: logLinear, Loss: "poisson", Params: starts(1, "a b"), Constraints: []string{"a*b == 0.5"}}, small())
	want := fit(t, regress.Model{Y: "k", Predict: "exp(0.5/b + b*x)", Loss: "poisson", Params: []graph.Expr{graph.NewParam("b", estimate(t, got, "b").Value)}}, small())
	near(t, "on a curve", 1e-3, numbers(estimate(t, got, "b")), numbers(estimate(t, want, "b"))...)
}

func TestAnInequalityActsAsABound(t *testing.T) {
	for _, limit := range []float64{1.8, 2.2} { // One holds the fit, and the other only cuts its interval short.
		got := fit(t, regress.Model{Y: "y", Predict: line, Constraints: []string{fmt.Sprint("0 <= b <= ", limit)}}, small())
		want := fit(t, regress.Model{Y: "y", Predict: line, Params: append(starts(0, "a"), graph.NewParam("b", 0, graph.Bounds(0, limit)))}, small())
		near(t, fmt.Sprint("below ", limit), 1e-3, summary(t, got), summary(t, want)...)
	}
	f := fit(t, regress.Model{Y: "y", Predict: line, Constraints: []string{"a >= b + 1", "b >= a"}}, small())
	mentions(t, f.Fit.Reason, "cannot be met")
	_, err := regress.Model{Y: "y", Predict: line, Params: starts(0, "a b"), Constraints: []string{"a != b"}}.Compile(small())
	mentions(t, fmt.Sprint(err), "constraints.0: 1:1: a constraint compares")
}

func TestInfiniteEstimatesNameTheirCause(t *testing.T) {
	f := fit(t, regress.Model{Y: "x > 2.1", Predict: logit, Loss: "binomial"}, small())
	mentions(t, f.Fit.Reason, "infinity", "separation makes")
	for _, levels := range []int{3, 100} {
		data := generated("site x k", 4*levels, func(_ *rand.Rand, i int) []float64 {
			site := float64(10 + i/4)
			return []float64{site, float64(i % 4), math.Min(math.Abs(site-11), 1) * float64(2+i%3)}
		})
		for _, loss := range []string{"poisson", "negative_binomial"} {
			f = fit(t, regress.Model{Y: "k", Predict: logLinear, Loss: loss, Per: map[string]string{"a": "site"}}, data)
			mentions(t, f.Fit.Reason, `a["11"] goes to minus infinity`, "zero counts give 4 rows a mean of 0, the first at the table, row 5")
		}
	}
}
