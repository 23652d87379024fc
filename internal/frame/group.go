package frame

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gradfit/gradfit/internal/epoch"
)

// Key is a group's value in each of the columns that the rows were grouped by.
type Key []string

func (k Key) String() string { return strings.Join(k, "/") }

// ID differs for any two keys that differ, as their strings may not.
func (k Key) ID() string { return fmt.Sprintf("%q", []string(k)) }

// Group is the rows that share a key. [Table.Select] makes a table of them.
type Group struct {
	Key  Key
	Rows Selection
}

// GroupBy lists the groups in order of first appearance. With no names the whole table is one group.
func (t *Table) GroupBy(names ...string) ([]Group, error) {
	by := make([]Column, len(names))
	for i, name := range names {
		c, err := t.Column(name)
		if err != nil {
			return nil, err
		}
		by[i] = MergeBooleans(c)
	}
	return Groups(t.Rows, by...), nil
}

// Groups is [Table.GroupBy] for columns in hand, whose labels are taken as they stand.
func Groups(rows int, by ...Column) []Group {
	if len(by) == 0 {
		return []Group{{Rows: All(rows)}}
	}
	labelled := make([]Column, len(by))
	for i, c := range by {
		labelled[i] = c.AsText()
	}
	codes := labelled[0].Codes
	for _, c := range labelled[1:] {
		codes = pairCodes(codes, c.Codes)
	}
	var groups []Group
	var sizes []int
	var index []int32 // From a code to its group, plus 1.
	for row, code := range codes {
		for int(code) >= len(index) {
			index = append(index, 0)
		}
		if index[code] == 0 {
			g := Group{Rows: Selection{from: row}}
			for _, c := range labelled {
				g.Key = append(g.Key, c.Labels[c.Codes[row]])
			}
			groups, sizes, index[code] = append(groups, g), append(sizes, 0), int32(len(groups)+1)
		}
		i := index[code] - 1
		groups[i].Rows.to, sizes[i] = row+1, sizes[i]+1
	}
	for i := range groups {
		if rows := &groups[i].Rows; rows.Len() != sizes[i] {
			rows.list = make([]int, 0, sizes[i])
		}
	}
	for row, code := range codes {
		if rows := &groups[index[code]-1].Rows; rows.list != nil {
			rows.list = append(rows.list, row)
		}
	}
	return groups
}

// pairCodes gives each distinct pair of codes a code.
func pairCodes(a, b []int32) []int32 {
	pairs := make([][2]int32, len(a))
	for row := range a {
		pairs[row] = [2]int32{a[row], b[row]}
	}
	codes, _ := encode(pairs)
	return codes
}

// AsText gives the column as labels, of which equal ones share a code. A missing number is empty.
// Numbers and dates that table.Load read are spelled as in the file.
func (c Column) AsText() Column {
	switch c.Kind {
	case Text:
		return c
	case Verbatim:
		return c.withCells(c.Cells())
	}
	if text, ok := c.asWritten(); ok {
		return text
	}
	cells := make([]string, len(c.Values))
	for row, v := range c.Values {
		switch {
		case math.IsNaN(v):
		case c.Kind == Date && c.zone != nil:
			cells[row] = epoch.Time(v).In(c.zone).Format(time.DateTime + ".999999Z07:00")
		case c.Kind == Date:
			cells[row] = epoch.Format(v)
		default:
			cells[row] = strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return c.withCells(cells)
}
