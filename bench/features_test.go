package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gradfit/gradfit/table"
)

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
