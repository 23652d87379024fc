package xlsx

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/gradfit/gradfit/internal/lazy"
)

// A Cell is a number, or else text as a CSV file would have it: dates in ISO 8601, booleans as 1 and 0, and errors as #N/A.
type Cell struct {
	Text     string
	Number   float64
	IsNumber bool
}

// readCell reads the c element just started. It gives the saved value, and the formula if there is one.
func (b *Book) readCell(s *scanner) (_ Cell, formula string, saved savedValue) {
	cellType, style := s.attribute("t"), s.attribute("s")
	var value string
	for name := range s.children() {
		switch name {
		case "v":
			value = s.text()
		case "is":
			return Cell{Text: richText(s)}, formula, present
		case "f":
			formula = "=" + s.text()
		}
	}
	switch {
	case cellType == "s" && value != "":
		if i, err := strconv.Atoi(strings.TrimSpace(value)); err == nil && uint(i) < uint(len(b.shared)) {
			return Cell{Text: b.shared[i]}, formula, present
		}
		s.fail(fmt.Errorf("there is no shared string %.20q", value))
		return Cell{}, formula, present
	case cellType != "" && cellType != "n":
		return Cell{Text: unescape(value)}, formula, present
	case formula != "" && value == "":
		return Cell{}, formula, absent
	case formula != "" && value == "0" && b.stale:
		saved = placeholder
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return Cell{Text: value}, formula, saved
	case b.showsDate(style):
		return Cell{Text: b.date(number)}, formula, saved
	}
	return Cell{Number: number, IsNumber: true}, formula, saved
}

// savedValue says whether a cell's value is in the file. Libraries that write formulas leave none, or 0.
type savedValue uint8

const (
	present     savedValue = iota
	placeholder            // A formula's 0, which counts only if other formulas in its column have values.
	absent
)

// richText joins a string's runs, and leaves out its phonetic guides.
func richText(s *scanner) string {
	var text strings.Builder
	for name := range s.children() {
		switch name {
		case "t":
			text.WriteString(unescape(s.text()))
		case "r":
			for name := range s.children() {
				if name == "t" {
					text.WriteString(unescape(s.text()))
				}
			}
		}
	}
	return text.String()
}

// escapes match UTF-16 code units such as _x000D_, which stand for what XML cannot hold.
var escapes = lazy.Regexp(`(_x[[:xdigit:]]{4}_)+`)

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes().ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for digits := range strings.SplitSeq(run[2:len(run)-1], "__x") {
			unit, _ := strconv.ParseUint(digits, 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
