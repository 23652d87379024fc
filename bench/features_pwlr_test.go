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
	feature("breaks", func(b *testing.B, data *table.Table) error {
		x, y := graph.Vector(data.Columns[0].Values), graph.Vector(data.Columns[1].Values)
		fit, err := pwlr.Model{Segments: 3}.Fit(b.Context(), x, y, optim.Options{})
		if err == nil {
			_, err = fit.Uncertainty(0.95)
		}
		return err
	})
}
