package plain

import (
	"strconv"
	"strings"
	"time"
)

// A Shape tells how a value was written, so that the two give back its text. It is 0 where they would not.
type Shape uint8

// A number's shape counts the digits before its mark, in this base, and the bytes after those digits.
// The one shape that overflows, of 15 digits and a bare mark, comes to 0.
const shapeBase = 17

// Number writes a value that [ShapedNumber] read.
func (s Shape) Number(v float64, mark byte) string {
	width, tail := int(s/shapeBase), int(s%shapeBase)
	digits, negative := strings.CutPrefix(strconv.FormatFloat(v, 'f', max(tail-1, 0), 64), "-")
	whole, decimals, _ := strings.Cut(digits, ".")
	text := strings.Repeat("0", width) + whole
	if text = text[len(text)-width:]; tail > 0 {
		text += string(mark) + decimals
	}
	if negative {
		return "-" + text
	}
	return text
}

// A date's shape is its length without a zone, and these flags.
const (
	withT Shape = 32 << iota
	withZ
)

// DateShape is that of a cell that [Date] reads whole.
func DateShape(cell string) (s Shape) {
	if cell[len(cell)-1] == 'Z' {
		s, cell = withZ, cell[:len(cell)-1]
	}
	if len(cell) > len(time.DateTime) {
		return 0
	}
	if len(cell) > len(time.DateOnly) && cell[len(time.DateOnly)] == 'T' {
		s |= withT
	}
	return s | Shape(len(cell))
}

// Date writes a moment that [Date] read.
func (s Shape) Date(t time.Time) string {
	text := t.Round(time.Second).Format(time.DateTime)[:s%withT]
	if s&withT != 0 {
		text = strings.Replace(text, " ", "T", 1)
	}
	if s&withZ != 0 {
		text += "Z"
	}
	return text
}
