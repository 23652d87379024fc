package table

import (
	"errors"
	"strings"
	"time"

	"github.com/gradfit/gradfit/internal/epoch"
)

const (
	secondsPerDay = 24 * 60 * 60
	oneDay        = secondsPerDay * time.Second
	daysPerMonth  = 365.2425 / 12 // The Gregorian mean, for a duration in months.
)

var (
	errNotDate        = errors.New("is not a date")
	errAmbiguousOrder = errors.New("could have the day or the month first; set data.date_order to dmy or mdy")
	errShortYear      = errors.New("has a two-digit year; set data.date_order to dmy, mdy or ymd to read it as 1969 to 2068")
)

// Layouts for time.Parse. No country writes a dotted date with the month first.
var (
	clearDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2006-01", "2006/01", "2 Jan 2006", "2-Jan-2006", "2Jan2006", "2 January 2006",
		"Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "January 2 2006", "Jan 2006", "Jan-2006", "January 2006",
	}
	orderedDates = map[string][]string{
		"dmy": {"2/1/2006", "2-1-2006", "2.1.2006"},
		"mdy": {"1/2/2006", "1-2-2006"},
	}
	shortYearDates = map[string][]string{
		"dmy": {"2/1/06", "2-1-06", "2.1.06", "2-Jan-06", "2 Jan 06"},
		"mdy": {"1/2/06", "1-2-06"},
		"ymd": {"06/1/2", "06-1-2", "06.1.2"},
	}
	clocks = []string{
		"15:04:05", "15:04:05Z07:00", "15:04", "15:04Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05 Z07:00", "15:04:05 Z0700",
		"15:04:05 UTC", "15:04:05 GMT", "3:04:05 PM", "3:04 PM", "3:04PM",
	}
)

// A dateReader reads the dates of one column.
type dateReader struct {
	order  string // "" if nothing has settled it.
	stated bool   // The user gave the order, which also admits two-digit years.

	// Successive rows tend to share their day and their clock's layout.
	day      string
	midnight time.Time
	clock    int
}

// read returns days since 1970. A time with no zone is taken as UTC, and one with no date falls on day 0.
func (r *dateReader) read(cell string) (float64, error) {
	if moment, ok := plainDate(cell); ok {
		return epoch.Days(moment), nil
	}
	day, clock := splitClock(cell)
	moment := time.Unix(0, 0)
	if day != "" || clock == "" {
		if day != r.day || day == "" {
			midnight, err := r.readDay(day)
			if err != nil {
				return 0, err
			}
			r.day, r.midnight = strings.Clone(day), midnight
		}
		moment = r.midnight
	}
	if clock == "" {
		return epoch.Days(moment), nil
	}
	for range clocks {
		if t, err := time.Parse(clocks[r.clock], strings.ToUpper(clock)); err == nil {
			return epoch.Days(moment.Add(t.Sub(clockOrigin))), nil
		}
		r.clock = (r.clock + 1) % len(clocks)
	}
	return 0, errNotDate
}

// plainDate reads a date as a program writes it, 2024-01-31 or 2024-01-31 14:30:05, several times as fast as time.Parse.
func plainDate(cell string) (_ time.Time, ok bool) {
	const layout = "0000-00-00 00:00:00"
	if len(cell) != len(time.DateOnly) && len(cell) != len(layout) {
		return time.Time{}, false
	}
	var parts [6]int
	for i, part := 0, 0; i < len(cell); i++ {
		switch c := cell[i]; {
		case layout[i] == '0' && c-'0' < 10:
			parts[part] = 10*parts[part] + int(c-'0')
		case c == layout[i] || c == 'T' && layout[i] == ' ':
			part++
		default:
			return time.Time{}, false
		}
	}
	year, month, day, hour, minute, second := parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5]
	t := time.Date(year, month, day, hour, minute, second, 0, time.UTC)
	return t, 1 <= month && month <= 12 && (1 <= day && day <= 28 || t.Day() == day) && hour < 24 && minute < 60 && second < 60
}

// clockOrigin is the day on which time.Parse puts a time with no date.
var clockOrigin = time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)

func splitClock(cell string) (day, clock string) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return cell, ""
	}
	start := strings.LastIndexAny(cell[:colon], " T") + 1
	return strings.TrimRight(cell[:max(start-1, 0)], ", "), cell[start:]
}

func (r *dateReader) readDay(day string) (time.Time, error) {
	digits := 0
	for i := range len(day) {
		if day[i]-'0' < 10 {
			digits++
		}
	}
	if digits < 3 || digits > 8 { // From 2-Jan-06 to 2006-01-02. Trying every layout is slow.
		return time.Time{}, errNotDate
	}
	if t, ok := parseAny(day, orderedDates[r.order], clearDates); ok {
		return t, nil
	}
	if r.stated {
		if t, ok := parseAny(day, shortYearDates[r.order]); ok {
			return t, nil
		}
		return time.Time{}, errors.New("is not a date in the order " + r.order)
	}
	dayFirst, isDayFirst := parseAny(day, orderedDates["dmy"])
	monthFirst, isMonthFirst := parseAny(day, orderedDates["mdy"])
	switch {
	case isDayFirst && isMonthFirst && dayFirst.Equal(monthFirst):
		return dayFirst, nil
	case isDayFirst || isMonthFirst:
		return time.Time{}, errAmbiguousOrder
	}
	if _, ok := parseAny(day, shortYearDates["dmy"], shortYearDates["mdy"], shortYearDates["ymd"]); ok {
		return time.Time{}, errShortYear
	}
	return time.Time{}, errNotDate
}

func parseAny(text string, lists ...[]string) (time.Time, bool) {
	for _, layouts := range lists {
		for _, layout := range layouts {
			if t, err := time.Parse(layout, text); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// provenOrder is the order of a cell that is a date under only one, or "".
func provenOrder(cell string) string {
	if _, plain := plainDate(cell); plain {
		return ""
	}
	day, _ := splitClock(cell)
	_, dayFirst := parseAny(day, orderedDates["dmy"])
	_, monthFirst := parseAny(day, orderedDates["mdy"])
	switch {
	case dayFirst == monthFirst:
		return ""
	case dayFirst:
		return "dmy"
	}
	return "mdy"
}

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
