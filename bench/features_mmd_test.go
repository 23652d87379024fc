package bench

import (
	"testing"

	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/table"
)

// These are gradfit's side of peers/features_mmd.py.
func init() {
	for _, name := range []string{"drift", "mixed_table", "blocks"} {
		feature(name, compareBatches(mmd.Model{}))
	}
	feature("clusters", compareBatches(mmd.Model{Cluster: "user"}))
	feature("windows", func(b *testing.B, data *table.Table) error {
		reference, current := batchesOf(b, data)
		_, err := mmd.Model{Exclude: []string{"batch"}}.CompareWindows(b.Context(), reference, current, "week")
		return err
	})
}

func compareBatches(m mmd.Model) func(*testing.B, *table.Table) error {
	m.Exclude = []string{"batch"}
	return func(b *testing.B, data *table.Table) error {
		first, second := batchesOf(b, data)
		_, err := m.Compare(b.Context(), first, second)
		return err
	}
}

func batchesOf(b *testing.B, data *table.Table) (first, second *table.Table) {
	batches, err := data.GroupBy("batch")
	if err != nil {
		b.Fatal(err)
	}
	return data.Select(batches[0].Rows), data.Select(batches[1].Rows)
}
