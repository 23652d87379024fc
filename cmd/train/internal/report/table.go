package report

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

// Table is a small table of text for people to read.
type Table struct {
	Title  string
	Header []string // May be nil.
	Rows   [][]string
}

// missing stands for NaN in a Table.
const missing = "-"

// Number formats a value for a Table: six significant digits, or all those before the point.
func Number(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return missing
	case size >= 1e5 && size < 1e15:
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v+0, 'g', 6, 64) // Adding 0 turns -0 into 0.
}

// A cell is ready to show. Its fields are exported for the page's template.
type cell struct {
	Text    string
	Numeric bool // Its column holds only numbers, and is aligned to the right.
}

// cells returns the header, if there is one, and the rows, all of one length.
func (t Table) cells() [][]cell {
	rows := t.Rows
	if t.Header != nil {
		rows = slices.Concat([][]string{t.Header}, rows)
	}
	cells := make([][]cell, len(rows))
	for column := 0; slices.ContainsFunc(rows, func(row []string) bool { return column < len(row) }); column++ {
		numeric := column > 0 && !slices.ContainsFunc(t.Rows, func(row []string) bool { return !isNumber(entry(row, column)) })
		for i, row := range rows {
			cells[i] = append(cells[i], cell{printable(entry(row, column)), numeric})
		}
	}
	return cells
}

func entry(row []string, column int) string {
	if column < len(row) {
		return row[column]
	}
	return ""
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil || text == "" || text == missing
}

// WriteText prints tables in aligned columns, with a blank line between them.
func WriteText(w io.Writer, tables ...Table) error {
	var blocks []string
	for _, t := range tables {
		if len(t.Rows) > 0 {
			blocks = append(blocks, t.text())
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// text measures by what a terminal shows, where text/tabwriter would count runes.
func (t Table) text() string {
	var text strings.Builder
	indent := ""
	if t.Title != "" {
		text.WriteString(printable(t.Title) + "\n")
		indent = "  "
	}
	rows := t.cells()
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(c.Text))
		}
	}
	for _, row := range rows {
		padded := make([]string, len(row))
		for i, c := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(c.Text))
			if padded[i] = c.Text + padding; c.Numeric {
				padded[i] = padding + c.Text
			}
		}
		text.WriteString(strings.TrimRight(indent+strings.Join(padded, "  "), " ") + "\n")
	}
	return text.String()
}
