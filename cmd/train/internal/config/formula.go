package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gradfit/gradfit/graph/formula"
)

// Formula is text from the config that remembers where it stood: a formula or a column's name.
type Formula struct {
	Text string
	at   place
}

// IsZero reports whether the formula was left out.
func (f Formula) IsZero() bool { return f.Text == "" }

// Parse is formula.Parse with its errors placed in the config.
func (f Formula) Parse() (*formula.Node, error) {
	n, err := formula.Parse(f.Text)
	return n, f.Place(err)
}

// Errorf is an *Error at the start of the formula.
func (f Formula) Errorf(format string, args ...any) error {
	return f.errorAt(0, fmt.Errorf(format, args...))
}

// Place moves errors from their positions in the formula, or else from its start, to
// their positions in the config. Those already there are left as they are, and so is nil.
func (f Formula) Place(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var placed []error
		for _, part := range joined.Unwrap() {
			placed = append(placed, f.Place(part))
		}
		return errors.Join(placed...)
	}
	if _, isPlaced := errors.AsType[*Error](err); isPlaced || err == nil {
		return err
	}
	var placed []error
	for _, fault := range formula.Errors(err) {
		placed = append(placed, f.errorAt(fault.Offset, fault.Err))
	}
	if placed == nil {
		return f.errorAt(0, err)
	}
	return errors.Join(placed...)
}

// errorAt finds a byte of the formula in the file. Quoting and folding add characters
// and change spaces, so it matches the other characters in order.
func (f Formula) errorAt(offset int, err error) error {
	at := f.at
	if at.source == nil {
		return err
	}
	offset = min(offset, len(f.Text))
	_, width := utf8.DecodeRuneInString(f.Text[offset:])
	wanted := []rune(strings.Join(strings.Fields(f.Text[:offset+width]), ""))
	line, column := 1, 1
	for _, r := range at.source.text {
		if len(wanted) == 0 {
			break
		}
		if r == wanted[0] && (line > f.at.line || line == f.at.line && column >= f.at.column) {
			at.line, at.column, wanted = line, column, wanted[1:]
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
	}
	if width == 0 {
		at.column++
	}
	return at.errorf("%w", err)
}
