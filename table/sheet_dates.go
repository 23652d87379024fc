package table

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/gradfit/gradfit/internal/epoch"
)

// showsDate looks at a cell's format, which is all that tells a date from a number.
func (s *sheet) showsDate(cell string) (bool, error) {
	id, err := s.book.GetCellStyle(s.name, cell)
	if date, known := s.dateStyles[id]; known || err != nil || id == 0 {
		return date, err
	}
	style, err := s.book.GetStyle(id)
	if err != nil {
		return false, err
	}
	s.dateStyles[id] = isDateFormat(style)
	return s.dateStyles[id], nil
}

var (
	// builtInDates are the ranges of ECMA-376's number formats that show a date or a time of day.
	builtInDates = [][2]int{{14, 22}, {27, 36}, {45, 45}, {47, 47}, {50, 58}, {71, 78}, {80, 81}}
	// elapsedTime marks a duration, which stays a number of days.
	elapsedTime = regexp.MustCompile(`(?i)\[(h+|m+|s+)\]`)
	// formatLiterals are the parts of a format whose letters stand for no part of a date.
	formatLiterals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
)

func isDateFormat(style *excelize.Style) bool {
	if code := style.CustomNumFmt; code != nil {
		return !elapsedTime.MatchString(*code) && strings.ContainsAny(formatLiterals.ReplaceAllString(*code, ""), "ymdhsYMDHS")
	}
	return slices.ContainsFunc(builtInDates, func(ids [2]int) bool { return ids[0] <= style.NumFmt && style.NumFmt <= ids[1] })
}

// date writes a serial date to the millisecond, which is all that a spreadsheet keeps.
func (s *sheet) date(serial float64) string {
	const (
		serialOf1970     = 25569
		daysFrom1900     = 1462    // To 1904, by Excel's count.
		fictiveLeapDay   = 60      // Excel counts a 29 February 1900.
		serialOfYear9999 = 2958466 // At its end.
	)
	days := serial - serialOf1970
	switch {
	case math.Abs(serial) >= serialOfYear9999:
		return strconv.FormatFloat(serial, 'g', -1, 64)
	case 0 <= serial && serial < 1: // A time with no date.
		return epoch.Time(serial).Round(time.Millisecond).Format("15:04:05.999")
	case s.from1904:
		days += daysFrom1900
	case 0 < serial && serial < fictiveLeapDay:
		days++
	}
	return strings.TrimSuffix(epoch.Time(days).Round(time.Millisecond).Format("2006-01-02 15:04:05.999"), " 00:00:00")
}
