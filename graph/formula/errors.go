package formula

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Position is a place in a formula's text.
type Position struct {
	Offset       int // In bytes, from 0.
	Line, Column int // In characters, from 1.
}

// Error is one fault in a formula.
type Error struct {
	Position
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %v", e.Line, e.Column, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an [*Error] at p.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{p, fmt.Errorf(format, args...)}
}

// Errors lists every [*Error] that err wraps or joins, in the order of the text.
func Errors(err error) []*Error {
	var list []*Error
	switch err := err.(type) { //nolint:errorlint // This is the walk that errors.As ends at the first match.
	case *Error:
		return []*Error{err}
	case interface{ Unwrap() error }:
		return Errors(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			list = append(list, Errors(part)...)
		}
	}
	slices.SortStableFunc(list, func(a, b *Error) int { return cmp.Compare(a.Offset, b.Offset) })
	return list
}

// maxFaults is where a list of faults ends: text with more is not a formula with slips in it.
const maxFaults = 20

// faults gathers errors, one for each place, since a second is an echo of the first.
type faults []*Error

func (f *faults) add(at Position, format string, args ...any) {
	if !f.full() && !slices.ContainsFunc(*f, func(e *Error) bool { return e.Position == at }) {
		*f = append(*f, &Error{at, fmt.Errorf(format, args...)})
	}
}

func (f faults) full() bool { return len(f) == maxFaults }

func (f faults) err() error {
	slices.SortStableFunc(f, func(a, b *Error) int { return cmp.Compare(a.Offset, b.Offset) })
	list := make([]error, len(f))
	for i, e := range f {
		list[i] = e
	}
	return errors.Join(list...)
}
