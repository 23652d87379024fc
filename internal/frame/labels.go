package frame

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/epoch"
)

// A meaning is what a label stands for, however a file spells it. That of a mere name is zero.
type meaning struct {
	isValue, isDate bool
	value           float64
}

// meaningOf also says whether the label is a numeral, which could be a name, as the version 1.10 is.
func meaningOf(label string) (_ meaning, isNumeral bool) {
	if value, ok := formula.Truth(label); ok {
		return meaning{isValue: true, value: value}, false
	}
	if label == "" || label[0] > '9' { // Failing to parse is slow.
		return meaning{}, false
	}
	if value, ok := labelValue(label); ok {
		return meaning{isValue: true, value: value}, true
	}
	if strings.Contains(label, ":") || strings.Count(label, "-") == 2 {
		if days, err := parseMoment(label); err == nil {
			return meaning{isValue: true, isDate: true, value: days}, false
		}
	}
	return meaning{}, false
}

// parseMoment reads a date, or a time alone, which falls on day 0 as it does in a file.
func parseMoment(text string) (days float64, err error) {
	if days, err := epoch.ParseDays("1970-01-01 " + text); err == nil {
		return days, nil
	}
	return epoch.ParseDays(text)
}

// Respelled gives the column as labels, where a number, a boolean or a date takes the spelling that it has among the
// known ones. Files differ in that: pandas writes 4 as 4.0 in a column that has a gap, and True is 1 in a workbook.
// One numeral stands for another only if the known labels are all different values, since otherwise they
// are names, such as the versions 1.1 and 1.10.
func (c Column) Respelled(known []string) Column {
	c = c.AsText()
	spellings, areNames := map[meaning]string{}, false // A meaning that has several has the empty one.
	for _, label := range known {
		m, _ := meaningOf(label)
		switch other, taken := spellings[m]; {
		case !m.isValue:
			areNames = areNames || label != ""
		case taken && other != label:
			spellings[m], areNames = "", true
		default:
			spellings[m] = label
		}
	}
	if len(spellings) == 0 {
		return c
	}
	return c.relabelled(func(label string) string {
		m, isNumeral := meaningOf(label)
		if _, bothAre := meaningOf(spellings[m]); areNames && isNumeral && bothAre {
			return label
		}
		return cmp.Or(spellings[m], label)
	})
}

// MergeBooleans gives true and false one spelling each in a column of text: the first that it has.
func MergeBooleans(c Column) Column {
	first, mixed := map[float64]string{}, false
	for _, label := range c.Labels {
		if value, ok := formula.Truth(label); ok {
			mixed = mixed || first[value] != ""
			first[value] = cmp.Or(first[value], label)
		}
	}
	if !mixed {
		return c
	}
	return c.relabelled(func(label string) string {
		if value, ok := formula.Truth(label); ok {
			return first[value]
		}
		return label
	})
}

// relabelled reads only the rows' own labels, since the list may be that of a far larger table.
func (c Column) relabelled(spell func(string) string) Column {
	labels, seen, changed := slices.Clone(c.Labels), make([]bool, len(c.Labels)), false
	for _, code := range c.Codes {
		if !seen[code] {
			seen[code], labels[code] = true, spell(labels[code])
			changed = changed || labels[code] != c.Labels[code]
		}
	}
	if !changed {
		return c
	}
	c.Labels = labels
	return Strings(c.Name, c.Cells())
}

// comparedWith orders labels against a text by their bytes, or by value if the text is a boolean and so is the label.
func comparedWith(text string) func(label string) int {
	truth := func(label string) (value float64, ok bool) {
		if label == "0" || label == "1" { // As a workbook or a binary file has them.
			return float64(label[0] - '0'), true
		}
		return formula.Truth(label)
	}
	wanted, isBoolean := truth(text)
	return func(label string) int {
		if value, ok := truth(label); ok && isBoolean {
			return cmp.Compare(value, wanted)
		}
		return strings.Compare(label, text)
	}
}

// labelValue reads a label as a number, unless it is too long for a float or its comma could mark thousands.
func labelValue(label string) (value float64, isNumber bool) {
	if whole, decimals, found := strings.Cut(label, ","); found && len(decimals) != len("000") {
		label = whole + "." + decimals
	}
	value, err := strconv.ParseFloat(label, 64)
	return value, err == nil && math.Abs(value) < 1<<53 && !strings.ContainsAny(label, "_xX")
}
