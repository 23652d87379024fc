// Package epoch turns dates into the numbers that models see: days since 1970-01-01 UTC.
package epoch

import (
	"fmt"
	"strings"
	"time"
)

// Days has the time of day as its fraction.
func Days(t time.Time) float64 {
	const secondsPerDay = 24 * 60 * 60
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
