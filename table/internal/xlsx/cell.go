package xlsx

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/gradfit/gradfit/internal/lazy"
	"github.com/gradfit/gradfit/table/internal/plain"
)

// A Cell is a number, or else text as a CSV file would have it: dates in ISO 8601, booleans as 1 and 0, and errors as #N/A.
type Cell struct {
	Text     string
	Number   float64
	IsNumber bool
}

// A formula is a cell's own. That of an array stands in the first cell of its range.
type formula struct{ text, array string }

// readCell reads the c element just started. It gives the saved value, and the formula if there is one.
// The value is blank if it is what a library leaves for a formula that it cannot calculate: none, or a bare 0.
// Such a 0 looks just like a true one, whatever values the other formulas have.
func (b *Book) readCell(s *scanner) (_ Cell, f formula, isBlank bool) {
	cellType, style := s.attribute("t"), s.attribute("s")
	var value string
	for name := range s.children() {
		switch name {
		case "v":
			value = s.text()
		case "is":
			return Cell{Text: richText(s)}, f, false
		case "f":
			if s.attribute("t") == "array" {
				f.array = s.attribute("ref")
			}
			f.text = "=" + s.text()
		}
	}
	switch {
	case cellType == "s" && value != "":
		if i, err := strconv.Atoi(strings.TrimSpace(value)); err == nil && uint(i) < uint(len(b.shared)) {
			return Cell{Text: b.shared[i]}, f, false
		}
		s.fail(fmt.Errorf("there is no shared string %.20q", value))
		return Cell{}, f, false
	case cellType != "" && cellType != "n":
		return Cell{Text: unescape(value)}, f, false
	case value == "":
		return Cell{}, f, true
	}
	isBlank = value == "0" && b.stale
	number, err := plain.ParseFloat(strings.TrimSpace(value))
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return Cell{Text: value}, f, isBlank
	case b.showsDate(style):
		return Cell{Text: b.date(number)}, f, isBlank
	}
	return Cell{Number: number, IsNumber: true}, f, isBlank
}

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
