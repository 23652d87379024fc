package job

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/table"
)

func csvOutput(name string, columns []table.Column) store.Output {
	return store.Output{Name: name, Write: func(w io.Writer) error { return table.WriteCSV(w, distinctNames(columns)...) }}
}

// distinctNames renames an input column that has the name of an answer, which comes after it.
func distinctNames(columns []table.Column) []table.Column {
	columns, taken := slices.Clone(columns), map[string]bool{}
	for i := range slices.Backward(columns) {
		for taken[columns[i].Name] {
			columns[i].Name += "_input"
		}
		taken[columns[i].Name] = true
	}
	return columns
}

// groupCSV writes columns after those of the group's key.
func groupCSV(by, key []string, columns []table.Column) (header []string, rows []byte, err error) {
	if len(columns) == 0 {
		return nil, nil, nil
	}
	var labelled []table.Column
	for i, name := range by {
		field := table.Field{Name: name, Kind: table.Text}
		labelled = append(labelled, table.Column{Field: field, Codes: make([]int32, columns[0].Len()), Labels: key[i : i+1]})
	}
	labelled = distinctNames(append(labelled, columns...))
	rows, err = rowsCSV(labelled)
	return frame.Names(labelled), rows, err
}

func writeHeader(w io.Writer, names []string) error {
	empty := make([]table.Column, len(names))
	for j, name := range names {
		empty[j].Name = name
	}
	return table.WriteCSV(w, empty...)
}

// rowsCSV leaves out the header.
func rowsCSV(columns []table.Column) ([]byte, error) {
	var head, whole bytes.Buffer
	if err := errors.Join(writeHeader(&head, frame.Names(columns)), table.WriteCSV(&whole, columns...)); err != nil {
		return nil, err
	}
	return whole.Bytes()[head.Len():], nil
}

// joinCSV stacks the groups' rows under every column that any has. A group without standard errors has no bands, say.
func (g *groupResults) joinCSV(name string, part int) store.Output {
	var all []string
	for _, r := range g.groups {
		if header := r.record.Headers[part]; !slices.Equal(header, all) {
			all = union(header, all)
		}
	}
	return store.Output{Name: name, Write: func(w io.Writer) error {
		if err := writeHeader(w, all); err != nil {
			return err
		}
		return g.each(part, func(r *groupResult, p store.Parts) error {
			rows, err := widen(p[part], r.record.Headers[part], all)
			if err == nil {
				_, err = w.Write(rows)
			}
			return err
		})
	}}
}

// union keeps the order of the longer list.
func union(a, b []string) []string {
	if len(a) <= len(b) {
		a, b = b, a
	}
	all := slices.Clone(a)
	for _, name := range b {
		vec.IndexOrAdd(&all, name)
	}
	return all
}

// widen moves rows of CSV from one header to another, with empty cells in the columns that they lack.
func widen(rows []byte, from, to []string) ([]byte, error) {
	if slices.Equal(from, to) {
		return rows, nil
	}
	records, err := csv.NewReader(bytes.NewReader(rows)).ReadAll()
	if err != nil {
		return nil, err
	}
	columns := make([]table.Column, len(to))
	for j, name := range to {
		cells := make([]string, len(records))
		for i, k := 0, slices.Index(from, name); i < len(cells) && k >= 0; i++ {
			cells[i] = records[i][k]
		}
		columns[j] = table.Strings(name, cells)
	}
	return rowsCSV(columns)
}
