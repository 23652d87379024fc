package table

import (
	"time"

	"github.com/gradfit/gradfit/internal/epoch"
)

const (
	secondsPerDay = 24 * 60 * 60
	oneDay        = secondsPerDay * time.Second
	daysPerMonth  = 365.2425 / 12 // The Gregorian mean, for a duration in months.
)

// ticksToDays converts a count of units since 1970 to the value that the same moment has in a text file.
func ticksToDays(ticks int64, unit time.Duration) float64 {
	if unit >= time.Second {
		return float64(ticks) * unit.Seconds() / secondsPerDay
	}
	perSecond := int64(time.Second / unit)
	return epoch.Days(time.Unix(ticks/perSecond, ticks%perSecond*int64(unit)))
}

// monthsToDays gives the first day of a month, counted from January 1970.
func monthsToDays(months int64) float64 {
	return epoch.Days(time.Unix(0, 0).UTC().AddDate(0, int(months), 0))
}
