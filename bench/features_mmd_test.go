package bench

import (
	"testing"

	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/table"
)

// These are gradfit's side of peers/features_mmd.py.
func init() {
	feature("drift", func(b *testing.B, data *table.Table) error {
		batches, err := data.GroupBy("batch")
		if err == nil {
			_, err = mmd.Model{Exclude: []string{"batch"}}.Compare(b.Context(), data.Select(batches[0].Rows), data.Select(batches[1].Rows))
		}
		return err
	})
}
