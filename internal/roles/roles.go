// Package roles judges what each column of a table is for, by its name and its values. Identifiers and dates tell
// any two tables apart, so a comparison leaves them out, and keeps the measurements and the codes.
package roles

import (
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/lazy"
	"github.com/gradfit/gradfit/internal/vec"
)

// A role is what a column is for.
type role string

const (
	measurement role = "measurements"
	code        role = "codes"
	identifier  role = "identifiers"
	date        role = "dates"
)

var (
	identifierName = lazy.Regexp(`(?i:(^|[_. -])(id|uid|uuid|guid)$|^id[_. -]|^(user|customer|session|order)id$)|[a-z](Id|ID)$`)
	entityName     = lazy.Regexp(`(?i)^(user(_?name)?|customer|client|session|patient|subject|account|member|visitor|e?_?mail)$`)
	counterName    = lazy.Regexp(`(?i)^(|index|idx|row|key|order|invoice|transaction|record|ticket|serial|unnamed: \d+|__index_level_\d+__)$|[_. -](no|nr|number|key)$`)
	clockName      = lazy.Regexp(`(?i)(^|[_. -])(time|timestamp|datetime|ts|epoch|date|at|created|updated)($|[_. -])|[a-z](?-i:At|Time|Date)$`)
	writtenDate    = lazy.Regexp(`(?i)^(\d{1,2}[/.-]\d{1,2}[/.-](19|20)\d\d|\d{1,2}/\d{1,2}/\d\d|(19|20)\d\d[/.-]\d{1,2}[/.-]\d{1,2}|(19|20)\d\d-[01]\d|` +
		`(\w{3,9},? )?(\d{1,2}[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -](\d{1,2},? )?(19|20)\d\d)($|[ T,])`)
)

// NamesEntity reports whether a column's name, such as user or order_id, is that of an identifier.
func NamesEntity(name string) bool {
	return identifierName().MatchString(name) || entityName().MatchString(name)
}

// IsCode reports whether a column that is named as an identifier, such as store_id, holds labels of a few kinds.
func IsCode(parts [2]frame.Column) bool {
	return NamesEntity(parts[0].Name) && roleOf(parts[:]) == code
}

// roleOf judges a column by its name, and by its part in each table.
func roleOf(parts []frame.Column) role {
	name := parts[0].Name
	parts = slices.DeleteFunc(slices.Clone(parts), IsEmpty)
	all := func(holds func(frame.Column) bool) bool {
		return !slices.ContainsFunc(parts, func(c frame.Column) bool { return !holds(c) })
	}
	switch {
	case len(parts) == 0:
		return measurement
	case all(isDate):
		return date
	case all(countsRows):
		return identifier
	case !all(isDiscrete):
		return measurement
	case NamesEntity(name):
		if hasFewKinds(parts) {
			return code
		}
		return identifier
	case all(neverRepeats) && (counterName().MatchString(name) || all(isTooDenseForChance)), hasTurnedOver(parts):
		return identifier
	}
	return measurement
}

// IsEmpty reports whether every value is missing.
func IsEmpty(c frame.Column) bool {
	for row := range c.Len() {
		if !c.Missing(row) {
			return false
		}
	}
	return true
}

// every reports whether a column holds numbers, and something holds for each one that is there.
func every(c frame.Column, holds func(v float64) bool) bool {
	return c.Kind.IsNumeric() && !slices.ContainsFunc(c.Values, func(v float64) bool { return !math.IsNaN(v) && !holds(v) })
}

func isWhole(v float64) bool { return v == math.Floor(v) }

func isDiscrete(c frame.Column) bool { return !c.Kind.IsNumeric() || every(c, isWhole) }

// isDate also knows dates that a reader takes for text or numbers: 31/12/2024, 20241231, and times since 1970.
func isDate(c frame.Column) bool {
	if !c.Kind.IsNumeric() {
		return !slices.ContainsFunc(c.Codes, func(code int32) bool { return c.Labels[code] != "" && !writtenDate().MatchString(c.Labels[code]) })
	}
	isCalendar := func(v float64) bool {
		month, day := int(v)/100%100, int(v)%100
		return isWhole(v) && v > 1900_00_00 && v < 2100_00_00 && month >= 1 && month <= 12 && day >= 1 && day <= 31
	}
	isUnixTime := func(v float64) bool {
		const year2000, year2040 = 9.4e8, 2.2e9
		return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(unit float64) bool { return v > year2000*unit && v < year2040*unit })
	}
	isSpreadsheetDay := func(v float64) bool {
		const year1950, year2100 = 18_264, 73_051
		return v > year1950 && v < year2100
	}
	switch word := clockName().FindString(c.Name); {
	case c.Kind == frame.Date || every(c, isCalendar):
		return true
	case word == "":
		return false
	case every(c, isUnixTime) || strings.Contains(strings.ToLower(word), "date") && every(c, isSpreadsheetDay):
		return true
	default: // A bare name such as time is a clock if it only rises. One such as response_time may be a sorted measurement.
		return word == c.Name && c.Len() > 2 && slices.IsSorted(c.Values)
	}
}

// countsRows reports whether numbers go up in even steps. They may start again, as when tables are stacked.
func countsRows(c frame.Column) bool {
	const rowsPerRestart, rounding = 10, 1e-6
	if len(c.Values) < 3 {
		return false
	}
	first, restarts := c.Values[1]-c.Values[0], 0
	for i := 1; i < len(c.Values); i++ {
		if c.Values[i] == c.Values[0] {
			restarts++
		} else if step := c.Values[i] - c.Values[i-1]; !(first > 0 && math.Abs(step-first) <= rounding*first) {
			return false
		}
	}
	return restarts == 0 || restarts*rowsPerRestart < len(c.Values) && c.Values[0] <= 1 && counterName().MatchString(c.Name)
}

// tally counts the rows of each value that is there.
func tally(c frame.Column) (counts map[string]int, rows int) {
	c, counts = c.AsText(), map[string]int{}
	for _, code := range c.Codes {
		if label := c.Labels[code]; label != "" {
			counts[label]++
			rows++
		}
	}
	return counts, rows
}

// neverRepeats allows for a few rows that were entered twice.
func neverRepeats(c frame.Column) bool {
	const leastRows, rowsPerRepeat = 5, 50
	values, repeats := map[float64]bool{}, 0
	for row := 0; row < c.Len() && repeats*rowsPerRepeat <= c.Len(); row++ {
		if c.Missing(row) {
			continue
		}
		if values[valueOf(c, row)] {
			repeats++
		}
		values[valueOf(c, row)] = true
	}
	return len(values) >= leastRows && repeats*rowsPerRepeat <= len(values)+repeats
}

func valueOf(c frame.Column, row int) float64 {
	if c.Kind.IsNumeric() {
		return c.Values[row]
	}
	return float64(c.Codes[row])
}

// isTooDenseForChance reports whether measured values as close together as these would have repeated. That is
// the birthday problem: with one whole number in g taken, about one row in 2g repeats another.
func isTooDenseForChance(c frame.Column) bool {
	const leastRepeats = 7 // To have none of as many has a chance of 0.001.
	if !c.Kind.IsNumeric() {
		return true
	}
	values := slices.DeleteFunc(slices.Clone(c.Values), math.IsNaN)
	counts, rows := tally(c)
	gap := (vec.Quantile(values, 0.75) - vec.Quantile(values, 0.25)) / (float64(rows) / 2)
	return float64(rows)/(2*gap) >= leastRepeats+4*float64(rows-len(counts))
}

// hasFewKinds tells a label of a few kinds, such as a store's, from one of a row or of a person: its values
// each have many rows, and are mostly the same in both tables.
func hasFewKinds(parts []frame.Column) bool {
	const rowsPerValue, rowsOfClearCode = 10, 25 // With the second, any value in common will do.
	first, firstRows := tally(parts[0])
	last, lastRows := tally(parts[len(parts)-1])
	known := 0
	for label, count := range last {
		if first[label] > 0 {
			known += count
		}
	}
	if entityName().MatchString(parts[0].Name) && max(len(first), len(last)) < leastClusters { // A flag, such as member.
		return true
	}
	const fewPeople = 50 // So few, as of agents or doctors, are a code even under a name such as user_id.
	isFew := len(first) <= fewPeople || !entityName().MatchString(identifierName().ReplaceAllString(parts[0].Name, ""))
	isFamiliar := 2*known > lastRows || known > 0 && len(first)*rowsOfClearCode <= firstRows
	return isFew && len(first)*rowsPerValue <= firstRows && isFamiliar
}

// hasTurnedOver knows the identifier of a person or a device under any name. It is text with digits in it,
// each table has many values with few rows each, and next to none of them is in both.
func hasTurnedOver(parts []frame.Column) bool {
	const leastValues, rowsPerValue, rowsPerKnown = 20, 25, 20
	if len(parts) != 2 || parts[0].Kind.IsNumeric() || parts[1].Kind.IsNumeric() {
		return false
	}
	first, firstRows := tally(parts[0])
	last, lastRows := tally(parts[1])
	known, wordy := 0, 0
	for label, count := range last {
		if first[label] > 0 {
			known += count
		}
		if !strings.ContainsAny(label, "0123456789") {
			wordy += count
		}
	}
	isMany := min(len(first), len(last)) >= leastValues && firstRows < rowsPerValue*len(first) && lastRows < rowsPerValue*len(last)
	return isMany && rowsPerKnown*(known+wordy) < lastRows
}

// leastClusters are the fewest values of an identifier that are taken, unasked, to mark clusters.
const leastClusters = 10

// isShared reports whether an identifier marks clusters: some rows share it, and there are enough values to relabel.
func isShared(parts []frame.Column) bool {
	const leastRowsPerValue = 1.1
	values, rows := 0, 0
	for _, c := range parts {
		counts, count := tally(c)
		if values, rows = values+len(counts), rows+count; len(counts) < leastClusters {
			return false
		}
	}
	return float64(rows) >= leastRowsPerValue*float64(values)
}
