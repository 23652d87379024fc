package config

import (
	"fmt"
	"slices"
	"strings"
)

// Error is a fault at a place in a config.
type Error struct {
	File         string // Or the --set argument, with no line.
	Line, Column int
	Err          error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d:%d: %v", e.File, e.Line, e.Column, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// source is a text that values were read from.
type source struct {
	name, text string
	isOverride bool
}

// place is where a key or a value begins.
type place struct {
	source       *source
	line, column int
}

func (p place) errorf(format string, args ...any) *Error {
	e := &Error{Err: fmt.Errorf(format, args...)}
	if p.source != nil {
		e.File = p.source.name
		if !p.source.isOverride {
			e.Line, e.Column = p.line, p.column
		}
	}
	return e
}

// keys indexes what the user wrote by paths such as "model.gap" and "data.x.0".
type keys struct {
	nodes    map[string]*node
	misspelt map[string]bool // Suggested in place of an unknown key, so not reported as missing too.
	names    []string        // Those that the formulas outside data use.
}

// Has reports whether the user gave a key such as "model.gap".
func (k keys) Has(key string) bool { return k.nodes[key] != nil }

// ShapingKeys lists the keys that the user gave and that shape the loss: the model's, and any prior or random effect.
func (k keys) ShapingKeys() (written []string) {
	for key := range k.nodes {
		if strings.HasPrefix(key, "model.") && strings.Count(key, ".") == 1 || strings.HasSuffix(key, ".prior") || strings.HasSuffix(key, ".random") {
			written = append(written, key)
		}
	}
	slices.Sort(written)
	return written
}

// Errorf is an *Error at a key such as "model.gap", or at its nearest parent if it was left out.
func (k keys) Errorf(key, format string, args ...any) error {
	for key != "" && !k.Has(key) {
		key = key[:max(0, strings.LastIndexByte(key, '.'))]
	}
	return k.nodes[key].keyAt.errorf(format, args...)
}

// validator is handed to the validate method of each decoded struct that has one,
// once the whole config is decoded. Keys are full paths, such as "model.gap".
type validator struct {
	*Config
	path   string // Of the struct being validated.
	faults *[]error
}

func (v *validator) has(key string) bool { return v.Has(key) }

func (v *validator) errorf(key, format string, args ...any) {
	*v.faults = append(*v.faults, v.Errorf(key, format, args...))
}

// require refuses a config that leaves out any of the keys.
func (v *validator) require(keys ...string) {
	for _, key := range keys {
		if !v.has(key) && !v.misspelt[key] {
			v.errorf(key, "%s is missing", key)
		}
	}
}

// forbid refuses each of the keys that was given: "model.points " + reason.
func (v *validator) forbid(reason string, keys ...string) {
	for _, key := range keys {
		if v.has(key) {
			v.errorf(key, "%s %s", key, reason)
		}
	}
}
