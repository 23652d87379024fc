// Package epoch turns dates into the numbers that models see: days since 1970-01-01 UTC.
package epoch

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Days has the time of day as its fraction.
func Days(t time.Time) float64 {
	return (float64(t.Unix()) + float64(t.Nanosecond())/1e9) / secondsPerDay
}

// ParseDays reads an ISO 8601 date, with or without a time, as formulas write them.
func ParseDays(text string) (float64, error) {
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return Days(t), nil
		}
	}
	return 0, fmt.Errorf("%q is not a date such as 2020-03-04 or 2020-03-04 12:30", text)
}

// Time is the moment of a Date value: the roundest one that gives that value, down to a microsecond.
func Time(days float64) time.Time {
	whole, fraction := math.Modf(days)
	t := time.Unix(int64(whole)*secondsPerDay, int64(fraction*secondsPerDay*1e9)).UTC()
	if round := t.Round(time.Millisecond); Days(round) == days {
		return round
	}
	return t.Round(time.Microsecond)
}

// Format writes days since 1970-01-01 as an ISO 8601 date, with the time if it has one.
func Format(days float64) string {
	if math.IsNaN(days) || math.IsInf(days, 0) {
		return ""
	}
	return Time(days).Format(Layout([]float64{days}))
}

// Layout is the shortest layout that loses nothing of any value.
func Layout(days []float64) string {
	const clock = time.TimeOnly + ".999999"
	switch {
	case !slices.ContainsFunc(days, func(d float64) bool { return d > math.Floor(d) }):
		return time.DateOnly
	case !slices.ContainsFunc(days, func(d float64) bool { return d < 0 || d >= 1 }):
		return clock
	}
	return time.DateOnly + " " + clock
}
