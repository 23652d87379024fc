package bench

import (
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// These are gradfit's side of peers/features_pwlr.py.
func init() {
	feature("breaks", estimateBreaks(pwlr.Model{Segments: 3}))
	feature("segment_count", estimateBreaks(pwlr.Model{MaxSegments: 5}))
	feature("break_covariates", estimateBreaks(pwlr.Model{Segments: 3}))
	feature("break_counts", estimateBreaks(pwlr.Model{Segments: 3, Loss: "poisson"}))
	feature("jumps", estimateBreaks(pwlr.Model{Segments: 3, Jumps: true}))
	feature("rates", func(b *testing.B, data *table.Table) error {
		genes, err := data.GroupBy("gene")
		for i := 0; i < len(genes) && err == nil; i++ {
			var columns []graph.Expr
			for _, c := range data.Select(genes[i].Rows).Columns[1:] {
				columns = append(columns, graph.Vector(c.Values))
			}
			_, err = pwlr.TimeCourse{Gap: 2, Monotone: true, Times: []float64{5, 10, 15}}.Fit(b.Context(), columns[0], columns[1:], optim.Options{})
		}
		return err
	})
}

// estimateBreaks takes the columns for x, y and then any covariates.
func estimateBreaks(model pwlr.Model) func(*testing.B, *table.Table) error {
	return func(b *testing.B, data *table.Table) error {
		m := model
		for _, c := range data.Columns[2:] {
			m.Covariates = append(m.Covariates, pwlr.Covariate{Name: c.Name, Values: graph.Vector(c.Values)})
		}
		curve, err := m.Fit(b.Context(), graph.Vector(data.Columns[0].Values), graph.Vector(data.Columns[1].Values), optim.Options{})
		if err == nil {
			_, err = curve.Estimates(0.95)
		}
		return err
	}
}
