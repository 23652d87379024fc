package bench

import (
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// These are gradfit's side of peers/features_regress.py.
func init() {
	p := graph.NewParam
	curve := func(m regress.Model) regress.Model {
		m.Y, m.Predict, m.Params = "y", "a*exp(-k*x) + c", []graph.Expr{p("a", 1), p("k", 1), p("c", 0)}
		return m
	}
	linear := func(y, inverseLink, loss string, intervals regress.Intervals) regress.Model {
		return regress.Model{Y: y, Predict: inverseLink + "(a + b*x + c*z)", Loss: loss, Intervals: intervals, Params: []graph.Expr{p("a", 0), p("b", 0), p("c", 0)}}
	}
	for name, m := range map[string]regress.Model{
		"search":            {Y: "y", Predict: "a*exp(-k*x)*sin(w*x + p)", Params: regress.Unknowns("a", "k", "w", "p"), Intervals: regress.Wald},
		"levels":            curve(regress.Model{Per: map[string]string{"a": "level"}}),
		"profile":           curve(regress.Model{Intervals: regress.Profile}),
		"bootstrap":         curve(regress.Model{Intervals: regress.Bootstrap, Resamples: 999}),
		"constraints":       curve(regress.Model{Intervals: regress.Wald, Constraints: []string{"a + c == 4.1", "a*k <= 1.4"}}),
		"sandwich":          linear("amount", "", "squared", regress.Sandwich),
		"negative_binomial": linear("count", "exp", "negative_binomial", regress.Wald),
		"gamma":             linear("amount", "exp", "gamma", regress.Wald),
		"binomial":          linear("successes", "sigmoid", "binomial(20)", regress.Wald),
		"responses": {
			Y: "[y, z]", Predict: "[a*exp(-k*x) + c, a - a*exp(-k*x)]", Intervals: regress.Wald, Params: []graph.Expr{p("a", 1), p("k", 1), p("c", 0)},
		},
	} {
		feature(name, func(b *testing.B, data *table.Table) error {
			fit, err := m.Fit(b.Context(), data, optim.Options{})
			if err == nil && (fit.Fit.Status != optim.Converged || fit.Intervals == "") {
				b.Fatal(fit.Fit.Reason, fit.Warnings)
			}
			return err
		})
	}
	feature("groups", func(b *testing.B, data *table.Table) error {
		_, err := curve(regress.Model{Intervals: regress.Wald}).FitGroups(b.Context(), data, optim.Options{}, "level")
		return err
	})
}
