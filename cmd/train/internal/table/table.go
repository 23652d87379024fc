// Package table reads data files as people save them, and writes CSV.
//
// [Open] looks at the start of a file and reports its columns; [File.Read] then
// makes one pass and keeps the columns asked for. Where a file could be read in
// two ways, the error names the field of [Options] that settles it.
package table

import (
	"fmt"
	"math"
	"sort"
)

// Kind says what a column holds.
type Kind uint8

const (
	// Number is a finite number, or NaN where the cell is missing.
	Number Kind = iota
	// Date is a number of days since 1970-01-01 UTC; the time of day is its fraction.
	Date
	// Text is a label. Any column can be read as Text; equal labels share a code.
	Text
	// Verbatim is Text without the search for equal labels, for cells that are only copied out.
	Verbatim
)

func (k Kind) String() string { return [...]string{"number", "date", "text", "text"}[k] }

// Field names a column and its kind.
type Field struct {
	Name string
	Kind Kind
}

// Column holds Values for a Number or Date, and otherwise Codes into Labels.
type Column struct {
	Field
	Values []float64
	Codes  []int32
	Labels []string // In order of first appearance.
}

// Numbers makes a column of numbers.
func Numbers(name string, values []float64) Column {
	return Column{Field: Field{name, Number}, Values: values}
}

// Strings makes a column of text.
func Strings(name string, cells []string) Column {
	codes := make([]int32, len(cells))
	for i := range codes {
		codes[i] = int32(i)
	}
	return Column{Field: Field{name, Verbatim}, Codes: codes, Labels: cells}
}

func (k Kind) numeric() bool { return k == Number || k == Date }

// Len is the number of rows.
func (c Column) Len() int { return len(c.Values) + len(c.Codes) }

// Missing reports whether a row has no value: NaN, or empty text.
func (c Column) Missing(row int) bool {
	if c.Kind.numeric() {
		return math.IsNaN(c.Values[row])
	}
	return c.Labels[c.Codes[row]] == ""
}

// Take returns the given rows, in that order.
func (c Column) Take(rows []int) Column {
	c.Values, c.Codes = take(c.Values, rows), take(c.Codes, rows)
	return c
}

func take[T any](from []T, rows []int) []T {
	if from == nil {
		return nil
	}
	taken := make([]T, len(rows))
	for i, row := range rows {
		taken[i] = from[row]
	}
	return taken
}

// Table is the columns that were read from a file, in the order asked for.
type Table struct {
	Name    string // The file, as messages name it.
	Rows    int
	Columns []Column

	jumps []jump // Empty for a binary file.
}

// A jump gives the line of a row that is not on the line after the row before it.
type jump struct{ row, line int }

// Position says where a row came from: "a.csv:17", or "a.parquet, row 16".
func (t *Table) Position(row int) string {
	after := sort.Search(len(t.jumps), func(i int) bool { return t.jumps[i].row > row })
	if after == 0 {
		return fmt.Sprintf("%s, row %d", t.Name, row+1)
	}
	last := t.jumps[after-1]
	return fmt.Sprintf("%s:%d", t.Name, last.line+row-last.row)
}
