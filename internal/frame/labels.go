package frame

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Respelled gives the column as labels, where a number takes the spelling that it has among the known ones.
// Files differ in that: pandas writes 4 as 4.0 in a column that has a gap. Nothing changes unless the
// known labels are all different numbers, since otherwise they are names, such as the versions 1.1 and 1.10.
func (c Column) Respelled(known []string) Column {
	c = c.AsText()
	spellings := make(map[float64]string, len(known))
	for _, label := range known {
		value, isNumber := labelValue(label)
		if other, taken := spellings[value]; !isNumber || taken && other != label {
			return c
		}
		spellings[value] = label
	}
	// The labels may be those of a far larger table, so only the rows' own are read.
	labels, seen, changed := slices.Clone(c.Labels), make([]bool, len(c.Labels)), false
	for _, code := range c.Codes {
		if seen[code] {
			continue
		}
		seen[code] = true
		value, isNumber := labelValue(labels[code])
		if spelling, found := spellings[value]; isNumber && found && spelling != labels[code] {
			labels[code], changed = spelling, true
		}
	}
	if !changed {
		return c
	}
	c.Labels = labels
	return Strings(c.Name, c.Cells())
}

// labelValue reads a label as a number, unless it is too long for a float or its comma could mark thousands.
func labelValue(label string) (value float64, isNumber bool) {
	if whole, decimals, found := strings.Cut(label, ","); found && len(decimals) != len("000") {
		label = whole + "." + decimals
	}
	value, err := strconv.ParseFloat(label, 64)
	return value, err == nil && math.Abs(value) < 1<<53 && !strings.ContainsAny(label, "_xX")
}
