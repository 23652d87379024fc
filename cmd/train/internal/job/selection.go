package job

import (
	"strings"

	"github.com/gradfit/gradfit/table"
)

// selection is some rows of a table, in order. A run of rows needs no list, and its columns no copy.
type selection struct {
	from, to int
	list     []int // If not nil, it stands in place of from and to.
}

func (s selection) len() int {
	if s.list != nil {
		return len(s.list)
	}
	return s.to - s.from
}

// at is the table's row behind the selection's row i.
func (s selection) at(i int) int {
	if s.list != nil {
		return s.list[i]
	}
	return s.from + i
}

func (s selection) of(c table.Column) table.Column {
	switch {
	case s.list != nil:
		return c.Take(s.list)
	case c.Kind == table.Text:
		c.Codes = c.Codes[s.from:s.to:s.to]
	default:
		c.Values = c.Values[s.from:s.to:s.to]
	}
	return c
}

func (s selection) filter(keep func(i int) bool) selection {
	list := []int{}
	for i := range s.len() {
		if keep(i) {
			list = append(list, s.at(i))
		}
	}
	if len(list) == s.len() {
		return s
	}
	return selection{list: list}
}

// group is the rows that share their values in the group_by columns.
type group struct {
	key  []string
	rows selection
}

func groupName(key []string) string { return strings.Join(key, "/") }

// groupRows lists the groups in order of first appearance. With no fields the whole table is one group.
func groupRows(t *table.Table, fields []int) []group {
	if len(fields) == 0 {
		return []group{{rows: selection{to: t.Rows}}}
	}
	codes := t.Columns[fields[0]].Codes
	for _, field := range fields[1:] {
		codes = pairCodes(codes, t.Columns[field].Codes)
	}
	var groups []group
	var sizes []int
	var index []int32 // From a code to its group, plus 1.
	for row, code := range codes {
		for int(code) >= len(index) {
			index = append(index, 0)
		}
		if index[code] == 0 {
			g := group{rows: selection{from: row}}
			for _, field := range fields {
				g.key = append(g.key, t.Columns[field].Labels[t.Columns[field].Codes[row]])
			}
			groups, sizes, index[code] = append(groups, g), append(sizes, 0), int32(len(groups)+1)
		}
		i := index[code] - 1
		groups[i].rows.to, sizes[i] = row+1, sizes[i]+1
	}
	for i := range groups {
		if rows := &groups[i].rows; rows.len() != sizes[i] {
			rows.list = make([]int, 0, sizes[i])
		}
	}
	for row, code := range codes {
		if rows := &groups[index[code]-1].rows; rows.list != nil {
			rows.list = append(rows.list, row)
		}
	}
	return groups
}

// pairCodes gives each distinct pair of codes a code.
func pairCodes(a, b []int32) []int32 {
	codes, known := make([]int32, len(a)), map[[2]int32]int32{}
	for row := range a {
		pair := [2]int32{a[row], b[row]}
		code, ok := known[pair]
		if !ok {
			code = int32(len(known))
			known[pair] = code
		}
		codes[row] = code
	}
	return codes
}
