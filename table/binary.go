package table

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
)

// A decoder reads a binary format's values of one type.
type decoder[T any] struct {
	kind     Kind
	number   func(T) float64 // Nil for Text.
	label    func(T) string  // For Text, and for numbers that have more digits than a float64 keeps.
	duration bool            // The number is in days.
	zone     *time.Location  // In which the file shows its dates, unless that is UTC.
}

func signed[T any](value func(T) int64) decoder[T] {
	return decoder[T]{
		number: func(v T) float64 { return float64(value(v)) },
		label:  func(v T) string { return strconv.FormatInt(value(v), 10) },
	}
}

func unsigned[T any](value func(T) uint64) decoder[T] {
	return decoder[T]{
		number: func(v T) float64 { return float64(value(v)) },
		label:  func(v T) string { return strconv.FormatUint(value(v), 10) },
	}
}

// bytesLabel reads bytes as text if they are text, as older writers store it, and otherwise writes them in hexadecimal.
func bytesLabel(b []byte) string {
	control := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if utf8.Valid(b) && !bytes.ContainsFunc(b, control) {
		return tidyLabel(string(b))
	}
	return "0x" + hex.EncodeToString(b)
}

// A builder collects a column of a binary file.
type builder struct {
	Column
	dictionary
	rows int // To make room for.
}

// newBuilder keeps labels if that is what the file holds, or if they are wanted and exact.
func (d decoder[T]) newBuilder(wanted Kind, rows int) *builder {
	b := &builder{Column: frame.WithZone(Column{}, d.zone), rows: rows}
	if b.Kind = d.kind; d.label != nil && !wanted.IsNumeric() {
		b.Kind = Text
	}
	return b
}

func (d decoder[T]) add(b *builder, v T) {
	switch {
	case b.Kind != Text:
		b.Values = append(reserve(b.Values, b.rows), d.number(v))
	case d.label != nil:
		b.addLabel(d.label(v))
	default: // An earlier part of the table had integers here.
		b.addLabel(string(appendNumber(nil, d.number(v))))
	}
}

func (b *builder) addMissing() {
	if b.Kind == Text {
		b.addLabel("")
	} else {
		b.Values = append(reserve(b.Values, b.rows), math.NaN())
	}
}

func (b *builder) addLabel(label string) {
	code, _ := b.code(label) // A decoder's labels are UTF-8.
	b.Codes, b.Labels = append(reserve(b.Codes, b.rows), code), b.labels
}

func (b *builder) repeatLast(times int) {
	if b.Kind == Text {
		b.Codes = repeatLast(b.Codes, times)
	} else {
		b.Values = repeatLast(b.Values, times)
	}
}

func repeatLast[T any](s []T, times int) []T {
	for last, length := len(s)-1, len(s)+times; len(s) < length; {
		s = append(s, s[last:min(len(s), last+length-len(s))]...)
	}
	return s
}

func builtColumns(builders []*builder) []Column {
	columns := make([]Column, len(builders))
	for i, b := range builders {
		columns[i] = b.Column
	}
	return columns
}

func (f *File) noteDuration(r request) {
	f.note("column %q holds durations, which are read in days", r.Name)
}

// numbered names one of the columns that a list is spread over.
func numbered(name string, element int) string { return fmt.Sprintf("%s_%d", name, element) }

// binaryTable makes a table of columns in the kinds that a binary file stores, converted to those requested.
func (f *File) binaryTable(rows int, stored []Column, requests []request) (*Table, error) {
	t := &Table{Name: f.Name, Rows: rows}
	n, infinite := f.opts.notation(0, ""), make([]bool, len(stored))
	parallel.Run(parallel.Workers(), len(stored), func(_, i int) { infinite[i] = hasInfinity(stored[i].Values) })
	for i, r := range requests {
		column, row, err := convert(stored[i], r.Field, n)
		if err == nil && infinite[i] {
			row, err = blankInfinities(column, n)
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row+1, err)
		}
		if f.keepsSpelling && stored[i].Kind == Text && r.Kind.IsNumeric() { // As the names of a table's folders are.
			column = f.opts.spelledAs(column, stored[i])
		}
		t.Columns = append(t.Columns, column)
	}
	return t, nil
}

func hasInfinity(values []float64) bool {
	return !vec.Finite(floats.Sum(values)) && // Far quicker than a look at each.
		slices.ContainsFunc(values, func(v float64) bool { return math.IsInf(v, 0) })
}

// blankInfinities makes missing those that the notation lists as such, and gives the first row that has another.
func blankInfinities(c Column, n notation) (row int, err error) {
	for row, v := range c.Values {
		if math.IsInf(v, 0) {
			cell := strings.TrimPrefix(fmt.Sprint(v), "+")
			if c.Values[row], err = n.value(cell, Number); err != nil {
				return row, cellError(c.Name, cell, err)
			}
		}
	}
	return 0, nil
}

// convert changes a column's kind, or gives the first row that cannot be changed.
func convert(from Column, to Field, n notation) (_ Column, row int, err error) {
	switch {
	case from.Kind.IsNumeric() && to.Kind.IsNumeric():
		if from.Kind != to.Kind {
			return from, 0, fmt.Errorf("column %q holds a %s where a %s is needed", to.Name, from.Kind, to.Kind)
		}
	case from.Kind.IsNumeric() && frame.HasZone(from):
		from = from.AsText()
	case from.Kind.IsNumeric():
		labels, appendCell := builder{rows: from.Len()}, cellAppender(from)
		var cell []byte
		for row := range from.Values {
			cell = appendCell(cell[:0], row)
			labels.addLabel(string(cell))
		}
		from = labels.Column
	case to.Kind.IsNumeric():
		byCode := make([]float64, len(from.Labels))
		for code, label := range from.Labels {
			if byCode[code], err = n.value(label, to.Kind); err != nil {
				return from, slices.Index(from.Codes, int32(code)), cellError(to.Name, label, err)
			}
		}
		values := make([]float64, from.Len())
		for row, code := range from.Codes {
			values[row] = byCode[code]
		}
		return Column{Field: to, Values: values}, 0, nil
	}
	from.Field = to
	return from, 0, nil
}
