package genome_test

import (
	"log"
	"os"

	"github.com/gradfit/gradfit/table"
	"github.com/gradfit/gradfit/table/genome"
)

func ExampleCoverage() {
	curves := []string{"testdata/min5.bedGraph", "testdata/min10.bedGraph"}
	t, err := genome.Coverage("testdata/genes.bed", curves, genome.Options{Bin: 100})
	if err != nil {
		log.Fatal(err)
	}
	if err := table.WriteCSV(os.Stdout, t.Columns...); err != nil {
		log.Fatal(err)
	}
	// Output:
	// region,position,min5,min10
	// actb,50,8,8
	// actb,150,4,8
	// actb,250,0,6
	// myc,50,3,3
	// myc,150,0,3
}
