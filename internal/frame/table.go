// Package frame holds named columns, picks and groups their rows, and puts them in the scope of
// formulas. Fitting and predicting share it, so that both read a formula alike.
package frame

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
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
	// Verbatim is Text without the search for equal labels, for cells that are copied out or compared just as they are written.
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

	dateOrder string         // See [WithDateOrder].
	spelling  *spelling      // See [WithSpelling].
	zone      *time.Location // See [WithZone].
}

// Numbers makes a column of numbers.
func Numbers(name string, values []float64) Column {
	return Column{Field: Field{name, Number}, Values: values}
}

// Strings makes a column of text.
func Strings(name string, cells []string) Column {
	return Column{Name: name}.withCells(cells)
}

// encode numbers the distinct items in order of first appearance.
func encode[T comparable](items []T) (codes []int32, distinct []T) {
	codes, known := make([]int32, len(items)), map[T]int32{}
	for i, item := range items {
		code, ok := known[item]
		if !ok {
			code, distinct = int32(len(distinct)), append(distinct, item)
			known[item] = code
		}
		codes[i] = code
	}
	return codes, distinct
}

// IsNumeric reports whether a column of this kind has Values.
func (k Kind) IsNumeric() bool { return k == Number || k == Date }

// Len is the number of rows.
func (c Column) Len() int { return len(c.Values) + len(c.Codes) }

// Missing reports whether a row has no value: NaN, or empty text.
func (c Column) Missing(row int) bool {
	if c.Kind.IsNumeric() {
		return math.IsNaN(c.Values[row])
	}
	return c.Labels[c.Codes[row]] == ""
}

// FirstMissing is the first row that has no value, or -1.
func (c Column) FirstMissing() int {
	if c.Kind.IsNumeric() {
		return slices.IndexFunc(c.Values, math.IsNaN)
	}
	return slices.IndexFunc(c.Codes, func(code int32) bool { return c.Labels[code] == "" })
}

// Cells lists the text on each row.
func (c Column) Cells() []string {
	cells := make([]string, len(c.Codes))
	for row, code := range c.Codes {
		cells[row] = c.Labels[code]
	}
	return cells
}

// Take returns the given rows, in that order.
func (c Column) Take(rows []int) Column {
	c.Values, c.Codes = vec.Take(c.Values, rows), vec.Take(c.Codes, rows)
	if c.spelling != nil {
		c.spelling = c.spelling.at(Selection{list: append([]int{}, rows...)})
	}
	return c
}

// Table is columns of equal length.
type Table struct {
	Name    string // The file, as messages name it.
	Rows    int
	Columns []Column
	Notes   []string // What the reader passed over or assumed, such as a title above the header.

	jumps  []jump    // Empty for a binary file.
	parent *Table    // The table that these rows were selected from, if any.
	picked Selection // Of the parent's rows.
}

// New makes a table of columns that have the same length.
func New(columns ...Column) (*Table, error) {
	t := &Table{Name: "the table", Columns: columns}
	for i, c := range columns {
		if i == 0 {
			t.Rows = c.Len()
		} else if c.Len() != t.Rows {
			return nil, fmt.Errorf("column %q has %d rows and column %q has %d", c.Name, c.Len(), columns[0].Name, t.Rows)
		}
	}
	return t, nil
}

// Names lists the columns.
func (t *Table) Names() []string { return Names(t.Columns) }

// Names lists the names of some columns.
func Names(columns []Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// Column finds a column by its exact name.
func (t *Table) Column(name string) (Column, error) {
	for _, c := range t.Columns {
		if c.Name == name {
			return c, nil
		}
	}
	return Column{}, fmt.Errorf("%s has no column %q%s", t.Name, name, suggest.Hint(name, t.Names()))
}

// With is the same rows with other columns.
func (t *Table) With(columns ...Column) *Table {
	other := *t
	other.Columns = columns
	return &other
}

// A jump gives the line of a row that is not on the line after the row before it.
type jump struct{ row, line int }

// MarkLine tells t the line of the file that a row is on. The rows after it are taken to follow line by line.
func MarkLine(t *Table, row, line int) { t.jumps = append(t.jumps, jump{row, line}) }

// Position says where a row came from: "a.csv:17", or "a.parquet, row 16".
func (t *Table) Position(row int) string {
	if t.parent != nil {
		return t.parent.Position(t.picked.At(row))
	}
	after := sort.Search(len(t.jumps), func(i int) bool { return t.jumps[i].row > row })
	if after == 0 {
		return fmt.Sprintf("%s, row %d", t.Name, row+1)
	}
	last := t.jumps[after-1]
	return fmt.Sprintf("%s:%d", t.Name, last.line+row-last.row)
}
