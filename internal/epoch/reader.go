package epoch

import (
	"errors"
	"strings"
	"time"
)

// ErrNotDate is the error for text that is a date in no order.
var ErrNotDate = errors.New("is not a date")

var (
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

// A Reader reads the dates of one column, in the forms that people and programs write.
type Reader struct {
	Order  string // "dmy", "mdy" or "ymd", or "" if nothing has settled it.
	Stated bool   // The user gave the order, which also admits two-digit years.

	IgnoresZone bool // A time is read as its clock shows it.

	// Successive rows tend to share their day and their clock's layout.
	day      string
	midnight time.Time
	clock    int
}

// Read returns days since 1970. A time with no zone is taken as UTC, and one with no date falls on day 0.
func (r *Reader) Read(cell string) (float64, error) {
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
		return Days(moment), nil
	}
	for range clocks {
		if t, err := time.Parse(clocks[r.clock], strings.ToUpper(clock)); err == nil {
			if _, offset := t.Zone(); r.IgnoresZone {
				t = t.Add(time.Duration(offset) * time.Second)
			}
			return Days(moment.Add(t.Sub(clockOrigin))), nil
		}
		r.clock = (r.clock + 1) % len(clocks)
	}
	return 0, ErrNotDate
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

func (r *Reader) readDay(day string) (time.Time, error) {
	digits := 0
	for i := range len(day) {
		if day[i]-'0' < 10 {
			digits++
		}
	}
	// From 2-Jan-06 to 2006-01-02, and no name such as gene001. Trying every layout is slow.
	if digits < 3 || digits > 8 || day[0] > '9' && !isMonth(day[:3]) {
		return time.Time{}, ErrNotDate
	}
	if t, ok := parseAny(day, orderedDates[r.Order], clearDates); ok {
		return t, nil
	}
	if r.Stated {
		if t, ok := parseAny(day, shortYearDates[r.Order]); ok {
			return t, nil
		}
		return time.Time{}, errors.New("is not a date in the order " + r.Order)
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
	return time.Time{}, ErrNotDate
}

func isMonth(abbreviation string) bool {
	for month := time.January; month <= time.December; month++ {
		if strings.EqualFold(abbreviation, month.String()[:3]) {
			return true
		}
	}
	return false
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

// ProvenOrder is the order of a cell that is a date under only one, or "".
func ProvenOrder(cell string) string {
	if len(cell) < len("1/2/2006") || cell[1]-'0' < 10 && cell[2]-'0' < 10 { // It starts with its year. Failing to parse is slow.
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
