package bench

import (
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// These are gradfit's side of peers/features_gp.py.
func init() {
	feature("vecchia", func(b *testing.B, data *table.Table) error {
		column := func(j int) graph.Expr { return graph.Vector(data.Columns[j].Values) }
		_, err := gp.Model{Kernel: kernel.Matern32{}, Solver: gp.Vecchia}.Fit(b.Context(), graph.Columns(column(0), column(1)), column(2), optim.Options{})
		return err
	})
}
