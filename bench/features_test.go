package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
	"github.com/gradfit/gradfit/table/genome"
)

// These are gradfit's side of peers/features.py, from a table to the intervals.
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
			if err == nil && (fit.Result.Status != optim.Converged || fit.Intervals == "") {
				b.Fatal(fit.Result.Reason, fit.Warnings)
			}
			return err
		})
	}
	feature("groups", func(b *testing.B, data *table.Table) error {
		_, err := curve(regress.Model{Intervals: regress.Wald}).FitGroups(b.Context(), data, optim.Options{}, "level")
		return err
	})
	feature("breaks", func(b *testing.B, data *table.Table) error {
		x, y := graph.Vector(data.Columns[0].Values), graph.Vector(data.Columns[1].Values)
		fit, err := pwlr.Model{Segments: 3}.Fit(b.Context(), x, y, optim.Options{})
		if err == nil {
			_, err = fit.Uncertainty(0.95)
		}
		return err
	})
	feature("drift", func(b *testing.B, data *table.Table) error {
		batches, err := data.GroupBy("batch")
		if err == nil {
			_, err = mmd.Model{Exclude: []string{"batch"}}.Compare(b.Context(), data.Select(batches[0].Rows), data.Select(batches[1].Rows))
		}
		return err
	})
	feature("vecchia", func(b *testing.B, data *table.Table) error {
		column := func(j int) graph.Expr { return graph.Vector(data.Columns[j].Values) }
		_, err := gp.Model{Kernel: kernel.Matern32{}, Solver: gp.Vecchia}.Fit(b.Context(), graph.Columns(column(0), column(1)), column(2), optim.Options{})
		return err
	})
	for name, path := range map[string]string{"workbook": "data.xlsx", "parquet": "data.parquet", "parts": "parts"} {
		reading(name, func() (*table.Table, error) { return table.Load(supplied(path), table.Options{}) })
	}
	reading("encoded", func() (*table.Table, error) {
		return table.Load(supplied("data.csv"), table.Options{Encoding: "windows-1252"})
	})
	reading("bedgraph", func() (*table.Table, error) {
		return genome.Coverage(supplied("genes.bed"), []string{supplied("depth.bedGraph")}, genome.Options{})
	})
}

// supplied is the path of a file that peers/compare.py has written.
func supplied(name string) string { return filepath.Join(os.Getenv("GRADFIT_FEATURE"), name) }

func reading(name string, read func() (*table.Table, error)) {
	workload("feature_"+name, func(b *testing.B) {
		for b.Loop() {
			if _, err := read(); err != nil {
				b.Skip("peers/compare.py supplies this data: ", err)
			}
		}
	})
}

func feature(name string, run func(b *testing.B, data *table.Table) error) {
	workload("feature_"+name, func(b *testing.B) {
		data, err := table.Load(supplied("data.csv"), table.Options{})
		if err != nil {
			b.Skip("peers/compare.py supplies this data: ", err)
		}
		for b.Loop() {
			if err := run(b, data); err != nil {
				b.Fatal(err)
			}
		}
	})
}
