package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/table/internal/gunzip"
)

// Options settle what a file leaves open. Unless a field says otherwise, its zero value means "work it out,
// and refuse the file if it is ambiguous". Messages name a field by its key in a config: data.date_order is DateOrder.
type Options struct {
	Delimiter  string   `json:"delimiter,omitempty"`   // One character, "tab" or "space".
	Decimal    string   `json:"decimal,omitempty"`     // "point" or "comma"; the other then separates thousands.
	DateOrder  string   `json:"date_order,omitempty"`  // "dmy", "mdy" or "ymd".
	Comment    string   `json:"comment,omitempty"`     // What starts a comment line, or "none".
	Header     *bool    `json:"header,omitempty"`      // Whether the first row holds names.
	Skip       *int     `json:"skip,omitempty"`        // Lines above the table.
	SkipFooter *int     `json:"skip_footer,omitempty"` // Lines below the data, blank ones aside.
	NA         []string `json:"na,omitempty"`          // More spellings of a missing value.
	Text       []string `json:"text,omitempty"`        // Columns that hold labels, whatever they look like.
	Encoding   string   `json:"encoding,omitempty"`    // A WHATWG name, such as "windows-1252". Zero means UTF-8. A byte-order mark overrides it.
	Sheet      string   `json:"sheet,omitempty"`       // A workbook's sheet. Zero means the first visible one that holds numbers or dates.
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
	check(o.encoding() != nil, "encoding", o.Encoding, "a WHATWG name, such as windows-1252, latin2, macintosh, shift_jis, gbk or utf-16le")
	return errors.Join(errs...)
}

// encoding is nil if the name is unknown, or one of those that WHATWG lists only to bar them.
func (o Options) encoding() encoding.Encoding {
	switch e, _ := htmlindex.Get(cmp.Or(o.Encoding, "utf-8")); e {
	case encoding.Replacement:
		return nil
	case unicode.UTF8:
		return encoding.Nop // Its decoder would replace the bytes that must be refused.
	default:
		return e
	}
}

// decode turns text into UTF-8.
func (o Options) decode(text *gunzip.Reader) io.Reader {
	if o.encoding() == encoding.Nop && !slices.ContainsFunc([]string{"\xef\xbb\xbf", "\xfe\xff", "\xff\xfe"}, text.StartsWith) {
		return text // A transformer would copy it twice, a few kB at a time.
	}
	return transform.NewReader(text, unicode.BOMOverride(o.encoding().NewDecoder()))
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
	dates := epoch.Reader{Order: cmp.Or(o.DateOrder, order), Stated: o.DateOrder != ""}
	return notation{mark: mark, plain: cmp.Or(mark, '.'), na: o.NA, dates: dates}
}

func orZero[T any](setting *T) (zero T) {
	if setting == nil {
		return zero
	}
	return *setting
}
