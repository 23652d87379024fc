package table

import (
	"os"
	"slices"
)

// Load reads a file's columns, each as the kind that it appears to hold: the named ones, or else all.
// It takes what [Open] does, and "-" is standard input.
// Numbers and dates that then serve as levels or groups do so as they are written, so 1.1 is not 1.10.
//
// The table's Notes list what was passed over or assumed, such as a title above the header.
// An ordinary file has none, and a program should show those that there are.
func Load(path string, opts Options, columns ...string) (*Table, error) {
	f, err := Open(path, os.Stdin, opts)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	f.keepsSpelling = true
	fields := make([]Field, len(f.Fields))
	undecided := map[string]notation{}
	for i := range fields {
		fields[i] = f.field(i)
		if n, ok := f.undecided[i]; ok {
			undecided[fields[i].Name] = n
		}
	}
	if len(columns) > 0 {
		fields = make([]Field, len(columns))
		for i, name := range columns {
			if fields[i], err = f.Find(name); err != nil {
				return nil, err
			}
		}
	}
	for i, field := range fields {
		if _, ok := undecided[field.Name]; ok {
			fields[i].Kind = Text
		}
	}
	t, err := f.Read(fields...)
	if err != nil {
		return nil, err
	}
	for i, column := range t.Columns {
		if n, ok := undecided[column.Name]; ok {
			t.Columns[i] = narrowest(column, n, opts)
		}
	}
	return t, nil
}

// narrowest makes a column of text one of numbers or dates if every cell allows it.
func narrowest(text Column, n notation, opts Options) Column {
	for _, kind := range []Kind{Number, Date} {
		if column, _, err := convert(text, Field{Name: text.Name, Kind: kind}, n); err == nil {
			return opts.spelledAs(column, text)
		}
	}
	return text
}

// OpenTable makes a table in memory a File, for code that picks its columns with [File.Find] and [File.Read].
// Of the options only NA, Text and the notations of text apply. The File takes over t's columns, and may change them.
func OpenTable(t *Table, opts Options) (*File, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	f := &File{Name: t.Name, Notes: slices.Clone(t.Notes), opts: opts}
	fields := make([]Field, len(t.Columns))
	for i, column := range t.Columns {
		fields[i] = column.Field
	}
	f.setFields(fields)
	f.markText()
	f.read = func(requests []request) (*Table, error) {
		stored := make([]Column, len(requests))
		for i, r := range requests {
			stored[i] = t.Columns[r.index]
		}
		return f.binaryTable(t.Rows, stored, requests)
	}
	return f, nil
}
