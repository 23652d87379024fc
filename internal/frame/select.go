package frame

import (
	"slices"

	"github.com/gradfit/gradfit/internal/vec"
)

// Selection is some rows of a table, in order. A run of rows needs no list, and its columns no copy.
type Selection struct {
	from, to int
	list     []int // If not nil, it stands in place of from and to.
}

// All selects the first n rows.
func All(n int) Selection { return Selection{to: n} }

// Len is the number of rows.
func (s Selection) Len() int {
	if s.list != nil {
		return len(s.list)
	}
	return s.to - s.from
}

// At is the table's row behind the selection's row i.
func (s Selection) At(i int) int {
	if s.list != nil {
		return s.list[i]
	}
	return s.from + i
}

// Of gives a column's selected rows, which may share its memory.
func (s Selection) Of(c Column) Column {
	c.Values, c.Codes, c.spelling = selected(c.Values, s), selected(c.Codes, s), c.spelling.at(s)
	return c
}

func selected[T any](cells []T, s Selection) []T {
	if s.list != nil || cells == nil {
		return vec.Take(cells, s.list)
	}
	return cells[s.from:s.to:s.to]
}

// Filter keeps the rows for whose place in the selection keep is true.
func (s Selection) Filter(keep func(i int) bool) Selection {
	list := []int{}
	for i := range s.Len() {
		if keep(i) {
			list = append(list, s.At(i))
		}
	}
	if len(list) == s.Len() {
		return s
	}
	return Selection{list: list}
}

// Select gives a table of some rows, which keep their positions in the file.
func (t *Table) Select(rows Selection) *Table {
	part := &Table{Name: t.Name, Rows: rows.Len(), Columns: make([]Column, len(t.Columns)), parent: t, picked: rows}
	for j, c := range t.Columns {
		part.Columns[j] = rows.Of(c)
	}
	return part
}

// Filter gives a table of the rows for which keep is true.
func (t *Table) Filter(keep func(row int) bool) *Table { return t.Select(All(t.Rows).Filter(keep)) }

// Take gives a table of the listed rows, in that order.
func (t *Table) Take(rows []int) *Table { return t.Select(Selection{list: slices.Clone(rows)}) }
