package mmd

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/table"
)

// measuredColumns picks the columns that are compared when data.X is left out. A row counter or a
// clock would always tell two tables apart, and that is not the difference in question.
func measuredColumns(columns []table.Column) (names, warnings []string) {
	var text, rising []string
	for _, c := range columns {
		switch {
		case c.Kind == table.Text:
			text = append(text, c.Name)
		case countsRows(c):
			rising = append(rising, c.Name)
		default:
			names = append(names, c.Name)
		}
	}
	if names == nil && len(rising) == 1 { // Then it is the measurement, in order.
		names, rising = rising, nil
	}
	if text != nil {
		warnings = append(warnings, fmt.Sprintf("left out the text columns %q; list them in data.X to compare them as categories", text))
	}
	if rising != nil {
		warnings = append(warnings, fmt.Sprintf("left out %q, as row counters or dates that only rise; list them in data.X to compare them", rising))
	}
	return names, warnings
}

var clockName = regexp.MustCompile(`(?i)(^|[_. ])(id|index|time|timestamp|ts|epoch|date)$`)

// countsRows tells a counter or a clock from a measurement that is merely sorted. Either may
// start again, as it does when tables are stacked.
func countsRows(c table.Column) bool {
	const rowsPerRestart = 5
	restarts, isEven, isWhole := 0, true, true
	for i := 1; i < len(c.Values); i++ {
		step := c.Values[i] - c.Values[i-1]
		if step < 0 && c.Values[i] == c.Values[0] {
			restarts++
			continue
		}
		if !(step > 0 || step == 0 && c.Kind == table.Date) {
			return false
		}
		isEven, isWhole = isEven && step == c.Values[1]-c.Values[0], isWhole && c.Values[i] == math.Floor(c.Values[i])
	}
	const longRun = 30 // Of whole numbers that never fall or repeat.
	looksLikeOne := c.Kind == table.Date || isWhole && (isEven || len(c.Values) >= longRun) || task.CounterName.MatchString(c.Name) || clockName.MatchString(c.Name)
	return looksLikeOne && len(c.Values) > 2 && restarts*rowsPerRestart < len(c.Values)
}

// defaultX refuses a measurement that only the second file has.
func defaultX(first, second *table.Table) (_ input.Choice, faults error) {
	names, warnings := measuredColumns(first.Columns)
	if second == nil {
		return input.Choice{X: names, Warnings: warnings}, nil
	}
	for _, c := range second.Columns {
		switch {
		case slices.Contains(first.Names(), c.Name):
		case c.Kind != table.Number || task.CounterName.MatchString(c.Name):
			warnings = append(warnings, fmt.Sprintf("left out %q, which only %s has", c.Name, second.Name))
		default:
			faults = errors.Join(faults, fmt.Errorf("%s has a column %q that %s lacks; list the columns to compare in data.x", second.Name, c.Name, first.Name))
		}
	}
	return input.Choice{X: names, Warnings: warnings}, faults
}
