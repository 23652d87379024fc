package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// Limits, far above real use, that keep a damaged or hostile file from taking all memory.
const (
	maxRowBytes    = 16 << 20
	maxColumns     = 1 << 20
	maxCells       = 1 << 30 // In the columns that are kept.
	maxExpansion   = 500     // Real tables deflate by 3 to 20, and the format reaches 1032.
	freeExpansion  = 64 << 20
	readBufferSize = 64 << 10
)

var errTooLarge = fmt.Errorf("the columns in use hold more than the limit of %d cells", maxCells)

// File is an open table whose rows have not been read yet.
type File struct {
	Name   string   // The path, or "standard input".
	Fields []Field  // Every column, with the kind that its first rows suggest.
	Notes  []string // What was passed over, such as a title; complete after Read.

	opts     Options
	disk     *os.File   // Nil for standard input.
	diskSize int64      // Zero unless disk is a regular file.
	gzip     *expansion // Nil unless the file is gzipped.
	nameHint string     // Where the names came from, if that was open to doubt.
	read     func([]request) (*Table, error)
}

// A request is a column to read, and its index in File.Fields.
type request struct {
	Field
	index int
}

// Open opens a CSV, TSV, Parquet or .npy file, gzipped or not. "-" reads stdin.
// The content decides the format; the extension does not matter.
func Open(path string, stdin io.Reader, opts Options) (*File, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	f := &File{Name: "standard input", opts: opts}
	source := stdin
	if path != "-" {
		disk, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		f.Name, f.disk, source = path, disk, disk
		if info, err := disk.Stat(); err == nil && info.Mode().IsRegular() {
			f.diskSize = info.Size()
		}
	}
	if err := f.open(source); err != nil {
		f.Close()
		return nil, f.located(err)
	}
	return f, nil
}

func (f *File) open(source io.Reader) error {
	r := bufio.NewReaderSize(source, readBufferSize)
	if startsWith(r, "\x1f\x8b") {
		packed := &countingReader{Reader: r}
		unpacked, err := gzip.NewReader(packed)
		if err != nil {
			return damagedGzip(err)
		}
		f.gzip = &expansion{packed, countingReader{Reader: unpacked}}
		r = bufio.NewReaderSize(f.gzip, readBufferSize)
	}
	switch {
	case startsWith(r, "PAR1\x15"):
		if f.diskSize > 0 && f.gzip == nil {
			return f.openParquet(f.disk, f.diskSize)
		}
		whole, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		return f.openParquet(bytes.NewReader(whole), int64(len(whole)))
	case startsWith(r, "\x93NUMPY"):
		return f.openNumPy(r)
	case startsWith(r, "PK\x03\x04"):
		return errors.New("this is a zip archive or a workbook; save the table as CSV")
	}
	return f.openText(r)
}

// contentSize estimates the unpacked size of the file, or is 0.
func (f *File) contentSize() int64 {
	if f.gzip == nil {
		return f.diskSize
	}
	return int64(float64(f.diskSize) * float64(f.gzip.unpacked.count) / float64(f.gzip.packed.count))
}

func startsWith(r *bufio.Reader, magic string) bool {
	start, _ := r.Peek(len(magic)) // A failed read fails again when the content is read.
	return string(start) == magic
}

// Read reads the given columns, each as the given kind. It can be called once.
func (f *File) Read(fields ...Field) (*Table, error) {
	requests := make([]request, len(fields))
	indices := make(map[string]int, len(f.Fields))
	for i, field := range f.Fields {
		indices[field.Name] = i
	}
	for i, field := range fields {
		if _, exact := indices[field.Name]; !exact {
			found, err := f.Find(field.Name)
			if err != nil {
				return nil, err
			}
			field.Name = found.Name
		}
		requests[i] = request{field, indices[field.Name]}
	}
	t, err := f.read(requests)
	if err == nil && t.Rows == 0 {
		err = errNoRows
	}
	if err != nil {
		return nil, f.located(err)
	}
	for _, column := range t.Columns {
		blankOut(column.Values, f.opts.NA)
		f.noteLookalikes(column)
	}
	return t, nil
}

var errNoRows = errors.New("there are no rows of data")

// Close releases the file.
func (f *File) Close() error {
	if f.disk == nil {
		return nil
	}
	return f.disk.Close()
}

func (f *File) note(format string, args ...any) {
	if note := f.Name + ": " + fmt.Sprintf(format, args...); !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
}

// A lineError is a fault on one line of a text file.
type lineError struct {
	line int
	error
}

// located puts the file's name, and the line if there is one, in front of an error.
func (f *File) located(err error) error {
	if at, ok := errors.AsType[lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", f.Name, at.line, at.error)
	}
	if _, named := errors.AsType[*fs.PathError](err); named {
		return err
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

// quote shows text from the file in a message.
func quote(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return fmt.Sprintf("%q", strings.TrimSpace(text))
}

// catch turns a panic into an error: the binary formats' libraries trust the offsets they read.
func catch(format string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("damaged %s file: %v", format, cause)
	}
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

// expansion reads gzipped content, up to the limit on its growth.
type expansion struct {
	packed   *countingReader
	unpacked countingReader
}

func (e *expansion) Read(p []byte) (int, error) {
	if e.unpacked.count > max(freeExpansion, maxExpansion*e.packed.count) {
		return 0, fmt.Errorf("the gzip data expands more than the limit of %d times; unpack it first if that is right", maxExpansion)
	}
	n, err := e.unpacked.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedGzip(err)
	}
	return n, err
}

func damagedGzip(cause error) error {
	return errors.New("the gzip data is damaged or cut short: " + cause.Error()) // Not wrapped, lest it pass for the end of the file.
}
