package bench

import (
	"github.com/gradfit/gradfit/table"
	"github.com/gradfit/gradfit/table/genome"
)

// These are gradfit's side of peers/features_files.py.
func init() {
	for name, path := range map[string]string{
		"csv": "data.csv", "gzipped": "data.csv.gz", "workbook": "data.xlsx", "parquet": "data.parquet", "parts": "parts",
	} {
		reading(name, func() (*table.Table, error) { return table.Load(supplied(path), table.Options{}) })
	}
	reading("encoded", func() (*table.Table, error) {
		return table.Load(supplied("data.csv"), table.Options{Encoding: "windows-1252"})
	})
	reading("bedgraph", func() (*table.Table, error) {
		return genome.Coverage(supplied("genes.bed"), []string{supplied("depth.bedGraph")}, genome.Options{})
	})
}
