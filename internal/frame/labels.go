package frame

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph/formula"
)

// Respelled gives the column as labels, where a number, a boolean or a date takes the spelling that it has among the
// known ones. Files differ in that: pandas writes 4 as 4.0 in a column that has a gap, and True is 1 in a workbook.
// A label that is known as it stands never changes. It is an error if the match hangs on an unsettled order of dates.
func (c Column) Respelled(known []string) (Column, error) {
	c = c.AsText()
	isKnown := make(map[string]bool, len(known))
	for _, label := range known {
		isKnown[label] = true
	}
	used := c.usedCodes()
	unknown := slices.DeleteFunc(slices.Clone(used), func(code int32) bool { return isKnown[c.Labels[code]] })
	if len(unknown) == 0 || len(known) == 0 {
		return c, nil
	}
	var readings, whole [][]string // What the unknown labels become in each order of dates, and where all become known.
	for _, order := range c.dateOrders(unknown, known) {
		spellings, labels := newSpellings(known, order.known), make([]string, len(unknown))
		for i, code := range unknown {
			labels[i] = spellings.of(c.Labels[code], order.own)
		}
		if slices.ContainsFunc(readings, func(other []string) bool { return slices.Equal(labels, other) }) {
			continue
		}
		if readings = append(readings, labels); !slices.ContainsFunc(labels, func(label string) bool { return !isKnown[label] && label != "" }) {
			whole = append(whole, labels)
		}
	}
	if len(readings) == 1 {
		return c.relabelled(unknown, readings[0]), nil
	}
	var doubts []int // One date may fit the wrong order by chance, but hardly all of several.
	for i := range unknown {
		if slices.ContainsFunc(readings, func(labels []string) bool { return labels[i] != readings[0][i] }) {
			doubts = append(doubts, i)
		}
	}
	if len(whole) == 1 && len(doubts) > 1 {
		return c.relabelled(unknown, whole[0]), nil
	}
	label := c.Labels[unknown[doubts[0]]]
	match := readings[slices.IndexFunc(readings, func(labels []string) bool { return labels[doubts[0]] != label })][doubts[0]]
	return c, fmt.Errorf("in column %q, whether %q is the known %q depends on the order of day and month; set data.date_order to dmy, mdy or ymd", c.Name, label, match)
}

// SpelledAs gives a second table's column as labels, which match those of the first table's whatever the two formats.
func SpelledAs(c, first Column) (Column, error) {
	c = MergeBooleans(c)
	c.dateOrder = cmp.Or(c.dateOrder, first.dateOrder)
	return c.Respelled(first.AsText().Labels)
}

// Pool sets the labels of a second table's column below those of the first's. A missing value is the empty label.
func Pool(first, second Column) (Column, error) {
	first = MergeBooleans(first.AsText())
	second, err := SpelledAs(second, first)
	return Strings(first.Name, slices.Concat(first.Cells(), second.Cells())), err
}

// MergeBooleans gives true and false one spelling each in a column of text: the first that it has.
// That is for fitting. Rows to predict stay as they are written, since a stored model may know both True and TRUE.
func MergeBooleans(c Column) Column {
	if c.Kind != Text {
		return c
	}
	var first [2]string
	var codes []int32
	var labels []string
	for _, code := range c.usedCodes() {
		if value, ok := formula.Truth(c.Labels[code]); ok {
			first[int(value)] = cmp.Or(first[int(value)], c.Labels[code])
			codes, labels = append(codes, code), append(labels, first[int(value)])
		}
	}
	return c.relabelled(codes, labels)
}

// WithBooleansMerged applies [MergeBooleans] to each column.
func WithBooleansMerged(t *Table) *Table {
	columns := make([]Column, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = MergeBooleans(c)
	}
	return t.With(columns...)
}

// usedCodes lists the rows' own codes in order of first appearance, since the labels may be those of a far larger table.
func (c Column) usedCodes() (used []int32) {
	seen := make([]bool, len(c.Labels))
	for _, code := range c.Codes {
		if !seen[code] {
			seen[code], used = true, append(used, code)
		}
	}
	return used
}

// relabelled gives some codes other labels.
func (c Column) relabelled(codes []int32, labels []string) Column {
	if slices.EqualFunc(codes, labels, func(code int32, label string) bool { return c.Labels[code] == label }) {
		return c
	}
	c.Labels = slices.Clone(c.Labels)
	for i, code := range codes {
		c.Labels[code] = labels[i]
	}
	return c.withCells(c.Cells())
}

// withCells gives the column other text.
func (c Column) withCells(cells []string) Column {
	c.Kind, c.Values, c.spelling = Text, nil, nil
	c.Codes, c.Labels = encode(cells)
	return c
}

// comparedWith orders labels against a text by their bytes, or by value if the text is a boolean and so is the label.
// The labels of a Verbatim column always go by their bytes.
func comparedWith(text string, kind Kind) func(label string) int {
	truth := func(label string) (value float64, ok bool) {
		if label == "0" || label == "1" { // As a workbook or a binary file has them.
			return float64(label[0] - '0'), true
		}
		return formula.Truth(label)
	}
	wanted, isBoolean := truth(text)
	return func(label string) int {
		if value, ok := truth(label); ok && isBoolean && kind != Verbatim {
			return cmp.Compare(value, wanted)
		}
		return strings.Compare(label, text)
	}
}
