package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Options settle what a text file leaves open. Each zero value means "work it
// out, and refuse the file if it is ambiguous". The tags are the keys under `data`.
type Options struct {
	Delimiter  string   `json:"delimiter,omitempty"`   // One character, "tab" or "space".
	Decimal    string   `json:"decimal,omitempty"`     // "point" or "comma"; the other then separates thousands.
	DateOrder  string   `json:"date_order,omitempty"`  // "dmy", "mdy" or "ymd".
	Comment    string   `json:"comment,omitempty"`     // What starts a comment line, or "none".
	Header     *bool    `json:"header,omitempty"`      // Whether the first row holds names.
	Skip       *int     `json:"skip,omitempty"`        // Lines above the table.
	SkipFooter *int     `json:"skip_footer,omitempty"` // Lines below the data, blank ones aside.
	NA         []string `json:"na,omitempty"`          // More spellings of a missing value.
}

var (
	delimiterNames = map[string]byte{"tab": '\t', `\t`: '\t', "space": ' ', "comma": ',', "semicolon": ';'}
	decimalMarks   = map[string]byte{"": 0, "point": '.', ".": '.', "comma": ',', ",": ','}
)

func (o Options) validate() error {
	var errs []error
	check := func(ok bool, key string, value any, rule string) {
		if !ok {
			errs = append(errs, fmt.Errorf("data.%s is %#v; it must be %s", key, value, rule))
		}
	}
	_, namedDelimiter := delimiterNames[o.Delimiter]
	_, knownMark := decimalMarks[o.Decimal]
	check(namedDelimiter || len(o.Delimiter) <= 1 && !strings.ContainsAny(o.Delimiter, "\"\r\n"),
		"delimiter", o.Delimiter, "tab, space or one ASCII character other than a quote")
	check(knownMark, "decimal", o.Decimal, "point or comma")
	check(slices.Contains([]string{"", "dmy", "mdy", "ymd"}, o.DateOrder), "date_order", o.DateOrder, "dmy, mdy or ymd")
	check(orZero(o.Skip) >= 0, "skip", orZero(o.Skip), "0 or more")
	check(orZero(o.SkipFooter) >= 0, "skip_footer", orZero(o.SkipFooter), "0 or more")
	return errors.Join(errs...)
}

// delimiters lists those to try. Commas and spaces also occur inside cells, so they come late.
func (o Options) delimiters() []byte {
	if named, ok := delimiterNames[o.Delimiter]; ok {
		return []byte{named}
	}
	if o.Delimiter != "" {
		return []byte(o.Delimiter)
	}
	return []byte{'\t', ';', '|', ',', oneColumn, ' '}
}

func (o Options) commentPrefix() string {
	switch o.Comment {
	case "":
		return "#"
	case "none":
		return ""
	}
	return o.Comment
}

// notation combines the options with what a column's cells have shown.
func (o Options) notation(mark byte, order string) notation {
	mark = cmp.Or(decimalMarks[o.Decimal], mark)
	dates := dateReader{order: cmp.Or(o.DateOrder, order), stated: o.DateOrder != ""}
	return notation{mark: mark, plain: cmp.Or(mark, '.'), na: o.NA, dates: dates}
}

func orZero(setting *int) int {
	if setting == nil {
		return 0
	}
	return *setting
}
