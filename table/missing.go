package table

import (
	"math"
	"slices"
	"strings"
)

// missingSpellings are those of R, pandas, Excel, SQL, SAS and Stata, in any case.
var missingSpellings = []string{"", "NA", "N/A", "NaN", "-NaN", "NaT", "<NA>", "#N/A", "null", "None", `\N`, "."}

// missing reports whether a cell that is not a number or a date stands for a missing one.
func (n *notation) missing(cell string) bool {
	same := func(spelling string) bool { return len(cell) == len(spelling) && strings.EqualFold(cell, spelling) }
	return slices.ContainsFunc(missingSpellings, same) || slices.ContainsFunc(n.na, same)
}

// blankOut makes missing the labels, numbers and dates that NA lists, such as "unknown", -999 or 1900-01-01.
func (o Options) blankOut(c Column) Column {
	listed := func(label string) bool { return slices.Contains(o.NA, label) }
	if c.Kind == Text && slices.ContainsFunc(c.Labels, listed) {
		var kept dictionary
		recoded := make([]int32, len(c.Labels))
		for code, label := range c.Labels {
			if listed(label) {
				label = ""
			}
			recoded[code], _ = kept.code(label) // It was checked when it was read.
		}
		codes := make([]int32, len(c.Codes))
		for row, code := range c.Codes {
			codes[row] = recoded[code]
		}
		c.Codes, c.Labels = codes, kept.labels
	}
	for _, spelling := range o.NA {
		n := notation{plain: '.', dates: o.notation(0, "").dates} // The list is typed in a config, so 1.234 has decimals.
		sentinel, err := n.value(spelling, c.Kind)
		if err != nil {
			continue
		}
		for row, v := range c.Values {
			if v == sentinel {
				c.Values[row] = math.NaN()
			}
		}
	}
	return c
}
