package table

import (
	"bytes"
	"math"
	"strings"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/table/internal/plain"
)

// A transcript is what it takes to write a column's numbers or dates again as the file has them.
// That is one byte for most cells, so it costs far less than reading them as text too.
type transcript struct {
	shapes []plain.Shape
	others []byte // A line for each cell that has no shape.
}

func (t *transcript) add(shape plain.Shape, cell string) {
	if t.shapes = append(t.shapes, shape); shape == 0 {
		t.others = append(append(t.others, cell...), '\n')
	}
}

// truncate takes back the last cell, if it is beyond so many rows.
func (t *transcript) truncate(rows int) {
	if len(t.shapes) <= rows {
		return
	}
	if t.shapes[rows] == 0 {
		t.others = t.others[:bytes.LastIndexByte(t.others[:len(t.others)-1], '\n')+1]
	}
	t.shapes = t.shapes[:rows]
}

// spell gives a column the labels that it would have if it were read as Text. A missing value stays missing.
func (t transcript) spell(c Column, mark byte) Column {
	return frame.WithSpelling(c, func() Column {
		type cell struct {
			bits  uint64
			shape plain.Shape
		}
		text, others, codes := builder{Kind: Text, rows: c.Len()}, string(t.others), map[cell]int32{}
		for row, v := range c.Values {
			key, label := cell{math.Float64bits(v), t.shapes[row]}, ""
			if key.shape == 0 {
				label, others, _ = strings.Cut(others, "\n")
			} else if code, known := codes[key]; known {
				text.Codes = append(text.Codes, code)
				continue
			}
			switch {
			case math.IsNaN(v):
				label = ""
			case key.shape == 0:
			case c.Kind == Date:
				label = key.shape.Date(epoch.Time(v))
			default:
				label = key.shape.Number(v, mark)
			}
			text.addLabel(tidyLabel(label))
			codes[key] = text.Codes[row]
		}
		return text.Column
	})
}

// spelledAs is [transcript.spell] for a column whose text has been read too.
func (o Options) spelledAs(c, text Column) Column {
	return frame.WithSpelling(o.blankOut(c), func() Column {
		cells := text.Cells()
		for row := range cells {
			if c.Missing(row) {
				cells[row] = ""
			}
		}
		return Strings(c.Name, cells)
	})
}

// findMeasurements marks the columns of numbers in which most of the first rows have more decimals than codes do.
func (t *textFile) findMeasurements(rows []row) {
	const mostDecimals = 4
	t.measured = make([]bool, len(t.Fields))
	for i, field := range t.Fields {
		long := 0
		for _, r := range rows {
			if _, decimals, _ := strings.Cut(r.cell(t.positions[i]), string(t.notations[i].plain)); len(decimals) > mostDecimals {
				long++
			}
		}
		t.measured[i] = field.Kind == Number && 2*long > len(rows)
	}
}

// transcribes reports whether a column's spelling is to be kept.
func (t *textFile) transcribes(r request) bool {
	return t.keepsSpelling && r.Kind.IsNumeric() && !t.measured[r.index]
}

// isRounded reports whether a number may stand for several integers of a binary file.
func isRounded(v float64) bool { return math.Abs(v) >= 1<<53 }
