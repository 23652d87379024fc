package epoch

import (
	"slices"
	"time"
)

// IsWeekend reports whether a date falls on a Saturday or a Sunday.
func IsWeekend(days float64) bool {
	weekday := Time(days).Weekday()
	return weekday == time.Saturday || weekday == time.Sunday
}

// SkipsWeekends reports whether one or more dates keep to weekdays for too long to do so by chance.
func SkipsWeekends(days []float64) bool {
	const leastDays = 10 // They must span a weekend, and more.
	return slices.Max(days)-slices.Min(days) >= leastDays && !slices.ContainsFunc(days, IsWeekend)
}
