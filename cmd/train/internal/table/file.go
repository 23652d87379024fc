package table

import (
	"errors"
	"io"
)

// Options settle what a text file leaves open. Each zero value means "work it
// out, and refuse the file if it is ambiguous". The tags are the keys under `data`.
type Options struct {
	Delimiter  string   `json:"delimiter,omitempty"`   // One character, "tab" or "space".
	Decimal    string   `json:"decimal,omitempty"`     // "point" or "comma"; the other then separates thousands.
	DateOrder  string   `json:"date_order,omitempty"`  // "dmy" or "mdy".
	Header     *bool    `json:"header,omitempty"`      // Whether the first row holds names.
	Skip       *int     `json:"skip,omitempty"`        // Lines above the table.
	SkipFooter *int     `json:"skip_footer,omitempty"` // Rows below the data.
	NA         []string `json:"na,omitempty"`          // More spellings of a missing number.
}

// File is an open table whose rows have not been read yet.
type File struct {
	Name   string   // The path, or "standard input".
	Fields []Field  // Every column, with the kind that its first rows suggest.
	Notes  []string // What was passed over, such as a title; complete after Read.
}

// Open opens a CSV, TSV, Parquet or .npy file, gzipped or not. "-" reads stdin.
func Open(path string, stdin io.Reader, opts Options) (*File, error) {
	return nil, errors.ErrUnsupported
}

// Find returns the column of that name, or else the only one that differs from it in case and padding.
func (f *File) Find(name string) (Field, error) { return Field{}, errors.ErrUnsupported }

// Read reads the given columns, each as the given kind. It can be called once.
func (f *File) Read(fields ...Field) (*Table, error) { return nil, errors.ErrUnsupported }

// Close releases the file.
func (f *File) Close() error { return nil }

// WriteCSV writes a header and the rows.
func WriteCSV(w io.Writer, columns ...Column) error { return errors.ErrUnsupported }

// FormatDate writes days since 1970-01-01 as an ISO 8601 date, with the time if it has one.
func FormatDate(days float64) string { return "" }
