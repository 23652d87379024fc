package table

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/parallel"
)

// WriteCSV writes a header and the rows. Numbers keep every bit, dates are in
// ISO 8601, a missing value is an empty cell, and text cannot run as a formula.
func WriteCSV(w io.Writer, columns ...Column) error {
	if len(columns) == 0 {
		return nil
	}
	rows := columns[0].Len()
	names, cells := make([]appender, len(columns)), make([]appender, len(columns))
	for i, column := range columns {
		if column.Len() != rows {
			return fmt.Errorf("column %q has %d rows and %q has %d", column.Name, column.Len(), columns[0].Name, rows)
		}
		names[i] = func(line []byte, _ int) []byte { return appendText(line, column.Name) }
		cells[i] = cellAppender(column)
	}
	if _, err := w.Write(appendRows(nil, names, 0, 1)); err != nil {
		return err
	}
	const cellsPerTask = 1 << 15
	step := max(cellsPerTask/len(columns), 1)
	buffers := make([][]byte, 4*parallel.Workers())
	for start := 0; start < rows; start += step * len(buffers) {
		tasks := min(len(buffers), (rows-start+step-1)/step)
		parallel.Run(parallel.Workers(), tasks, func(_, task int) {
			from := start + task*step
			buffers[task] = appendRows(buffers[task][:0], cells, from, min(from+step, rows))
		})
		for _, buffer := range buffers[:tasks] {
			if _, err := w.Write(buffer); err != nil {
				return err
			}
		}
	}
	return nil
}

// An appender appends one row's cell to a line.
type appender func(line []byte, row int) []byte

func appendRows(text []byte, cells []appender, from, to int) []byte {
	for row := from; row < to; row++ {
		start := len(text)
		for _, appendCell := range cells {
			text = append(appendCell(text, row), ',')
		}
		if text = text[:len(text)-1]; len(text) == start+len(cells)-1 {
			text = append(text, `""`...) // A line of bare commas would not count as a row.
		}
		text = append(text, '\n')
	}
	return text
}

func cellAppender(c Column) appender {
	switch c.Kind {
	case Number:
		return func(line []byte, row int) []byte { return appendNumber(line, c.Values[row]) }
	case Date:
		layout := epoch.Layout(c.Values)
		return func(line []byte, row int) []byte {
			if days := c.Values[row]; !math.IsNaN(days) && !math.IsInf(days, 0) {
				return epoch.Time(days).AppendFormat(line, layout)
			}
			return line
		}
	}
	return func(line []byte, row int) []byte { return appendText(line, c.Labels[c.Codes[row]]) }
}

func appendNumber(line []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return line
	case size < 1<<53 && v == math.Trunc(v):
		return strconv.AppendInt(line, int64(v), 10)
	case 1e-4 <= size && size < 1<<53:
		return strconv.AppendFloat(line, v, 'f', -1, 64)
	}
	return strconv.AppendFloat(line, v, 'g', -1, 64)
}

// appendText puts an apostrophe before text that a spreadsheet would run, and quotes where a reader needs them.
func appendText(line []byte, text string) []byte {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.IndexByte("=+-@", trimmed[0]) >= 0 {
		if _, err := plainNumber(trimmed, '.'); err != nil && len(trimmed) > 1 {
			text = "'" + text
		}
	}
	if !strings.ContainsAny(text, ",;\t\"\r\n#") {
		return append(line, text...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
