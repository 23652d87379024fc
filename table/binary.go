package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// binaryTable makes a table of columns in the kinds that a binary file stores, converted to those requested.
func (f *File) binaryTable(rows int, stored []Column, requests []request) (*Table, error) {
	t := &Table{Name: f.Name, Rows: rows}
	for i, r := range requests {
		column, row, err := f.convert(stored[i], r.Field)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row+1, err)
		}
		t.Columns = append(t.Columns, column)
	}
	return t, nil
}

// convert changes a column's kind, or gives the first row that cannot be changed.
func (f *File) convert(from Column, to Field) (_ Column, row int, err error) {
	n := f.opts.notation(0, "")
	switch {
	case from.Kind.IsNumeric() && to.Kind.IsNumeric():
		if from.Kind != to.Kind {
			return from, 0, fmt.Errorf("column %q holds a %s where a %s is needed", to.Name, from.Kind, to.Kind)
		}
		for row, v := range from.Values {
			if math.IsInf(v, 0) {
				if from.Values[row], err = n.value(strings.TrimPrefix(fmt.Sprint(v), "+"), Number); err != nil {
					return from, row, cellError(to.Name, strings.TrimPrefix(fmt.Sprint(v), "+"), err)
				}
			}
		}
		return Column{Field: to, Values: from.Values}, 0, nil
	case from.Kind.IsNumeric():
		var labels dictionary
		var cell []byte
		codes, appendCell := make([]int32, from.Len()), cellAppender(from)
		for row := range codes {
			cell = appendCell(cell[:0], row)
			codes[row], _ = labels.code(string(cell)) // Digits are UTF-8.
		}
		return Column{Field: to, Codes: codes, Labels: labels.labels}, 0, nil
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
