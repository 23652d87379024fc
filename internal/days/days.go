// Package days reads the dates that formulas compare date columns with.
package days

import (
	"fmt"
	"strings"
	"time"
)

// Parse reads an ISO 8601 date, with or without a time, as days since 1970-01-01 UTC.
func Parse(text string) (float64, error) {
	const secondsPerDay = 24 * 60 * 60
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return (float64(t.Unix()) + float64(t.Nanosecond())/float64(time.Second)) / secondsPerDay, nil
		}
	}
	return 0, fmt.Errorf("%q is not a date such as 2020-03-04 or 2020-03-04 12:30", text)
}
