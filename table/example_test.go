package table_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/gradfit/gradfit/table"
)

// This file has a title, semicolons, decimal commas and a missing value.
func ExampleLoad() {
	t, err := table.Load("testdata/doses.csv", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, note := range t.Notes {
		fmt.Println(note)
	}
	response, err := t.Column("response")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Names(), response.Values)
	// Output:
	// testdata/doses.csv: passed over the title "Dose response, plate 3", up to line 1; data.skip sets where the table starts
	// [site dose response] [1.25 NaN 4.5]
}

func ExampleLoad_workbook() {
	t, err := table.Load("testdata/book.xlsx", table.Options{Sheet: "Growth"}, "site", "height (cm)")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Columns[0].Cells()[0], t.Columns[1].Values[0], t.Position(0))
	// Output: north 1.23456 testdata/book.xlsx:4
}

// Plates are numbered here, but the numbers are labels, so they are read as Text.
func ExampleOpen() {
	f, err := table.Open("-", strings.NewReader("plate,y\n01,2.5\n02,-999\n"), table.Options{NA: []string{"-999"}})
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	fmt.Println(f.Fields)
	t, err := f.Read(table.Field{Name: "plate", Kind: table.Text}, table.Field{Name: "y", Kind: table.Number})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Columns[0].Cells(), t.Columns[1].Values)
	// Output:
	// [{plate number} {y number}]
	// [01 02] [2.5 NaN]
}

func ExampleWriteCSV() {
	site, y := table.Strings("site", []string{"north", "south, upper"}), table.Numbers("y", []float64{0.1, 2})
	if err := table.WriteCSV(os.Stdout, site, y); err != nil {
		log.Fatal(err)
	}
	// Output:
	// site,y
	// north,0.1
	// "south, upper",2
}
