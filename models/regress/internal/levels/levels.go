// Package levels reads a column as a factor: its levels in order, each row's place among them, and crossings of several.
package levels

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
)

// Of lists the labels that a column's rows have: in numerical order if all are numbers, and otherwise as text.
func Of(c frame.Column) (levels []string) {
	c = c.AsText()
	type level struct {
		label  string
		number float64
	}
	var all []level
	seen, isNumeric := make([]bool, len(c.Labels)), true
	for _, code := range c.Codes {
		if !seen[code] {
			number, err := strconv.ParseFloat(strings.TrimSpace(c.Labels[code]), 64)
			seen[code], all, isNumeric = true, append(all, level{c.Labels[code], number}), isNumeric && err == nil
		}
	}
	slices.SortFunc(all, func(a, b level) int {
		if order := cmp.Compare(a.number, b.number); isNumeric && order != 0 {
			return order
		}
		return cmp.Compare(a.label, b.label)
	})
	for _, l := range all {
		levels = append(levels, l.label)
	}
	return levels
}

// Index is the input that gives each row's place among the levels. A new level is an error, or else comes after them all.
func Index(columns *frame.Scope, name string, levels []string, allowsNew bool) graph.Expr {
	return columns.Input(name, fmt.Sprint("level ", allowsNew), func(c frame.Column) ([]float64, error) {
		c, err := c.Respelled(levels)
		if err != nil {
			return nil, err
		}
		places := make(map[string]float64, len(levels))
		for i, label := range levels {
			places[label] = float64(i + 1)
		}
		byCode, index := make([]float64, len(c.Labels)), make([]float64, len(c.Codes))
		for row, code := range c.Codes {
			if label := c.Labels[code]; byCode[code] == 0 {
				if byCode[code] = places[label]; byCode[code] == 0 && allowsNew {
					byCode[code] = float64(len(levels) + 1)
				} else if byCode[code] == 0 {
					return nil, fmt.Errorf("column %q has the level %q, which was not among those fitted%s", name, label, suggest.Hint(label, levels))
				}
			}
			index[row] = byCode[code] - 1
		}
		return index, nil
	})
}

// DescribeNew says how many rows have none of a random effect's levels, or is empty if all have one.
// It leaves any fault of the column to [Index].
func DescribeNew(data *frame.Table, name string, levels []string) string {
	data, err := WithCrossing(data, name, levels)
	if err != nil {
		return ""
	}
	c, err := data.Find(name, false)
	if err != nil {
		return fmt.Sprintf("there is no column %q, so its random effect is 0 on %s, as for a new level", name, suggest.Count(data.Rows, "row"))
	}
	c, _ = c.Respelled(levels)
	known := make(map[string]bool, len(levels))
	for _, label := range levels {
		known[label] = true
	}
	rows := frame.All(data.Rows).Filter(func(row int) bool { return !known[c.Labels[c.Codes[row]]] })
	if rows.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("column %q has a level that was not fitted on %s, such as %q at %s; its random effect there is 0",
		name, suggest.Count(rows.Len(), "row"), c.Labels[c.Codes[rows.At(0)]], data.Position(rows.At(0)))
}
