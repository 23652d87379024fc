package xlsx

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/lazy"
)

func (b *Book) readStyles(part string) error {
	if !b.has(part) {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	err := b.unmarshal(part, &styles)
	codes := map[int]string{}
	for _, f := range styles.Custom {
		codes[f.ID] = f.Code
	}
	for _, f := range styles.Cells {
		b.dateStyles = append(b.dateStyles, isDateFormat(f.ID, codes[f.ID]))
	}
	return err
}

// showsDate looks at a cell's style, which is all that tells a date from a number.
func (b *Book) showsDate(style string) bool {
	if style == "" {
		return false
	}
	i, _ := strconv.Atoi(style)
	return uint(i) < uint(len(b.dateStyles)) && b.dateStyles[i]
}

var (
	// builtInDates are the ranges of ECMA-376's number formats that show a date or a time of day.
	builtInDates = [][2]int{{14, 22}, {27, 36}, {45, 45}, {47, 47}, {50, 58}, {71, 78}, {80, 81}}
	// elapsedTime marks a duration, which stays a number of days.
	elapsedTime = lazy.Regexp(`(?i)\[(h+|m+|s+)\]`)
	// formatLiterals are the parts of a format whose letters stand for no part of a date.
	formatLiterals = lazy.Regexp(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
)

func isDateFormat(id int, code string) bool {
	if code != "" {
		return !elapsedTime().MatchString(code) && strings.ContainsAny(formatLiterals().ReplaceAllString(code, ""), "ymdhsYMDHS")
	}
	return slices.ContainsFunc(builtInDates, func(ids [2]int) bool { return ids[0] <= id && id <= ids[1] })
}

// date writes a serial date to the millisecond, which is all that a spreadsheet keeps.
func (b *Book) date(serial float64) string {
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
	case b.from1904:
		days += daysFrom1900
	case 0 < serial && serial < fictiveLeapDay:
		days++
	}
	if days == math.Trunc(days) && serial > 0 { // This layout is several times as fast as any other.
		return epoch.Time(days).Format(time.RFC3339)[:len(time.DateOnly)]
	}
	return strings.TrimSuffix(epoch.Time(days).Round(time.Millisecond).Format("2006-01-02 15:04:05.999"), " 00:00:00")
}
