package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/table/internal/gunzip"
)

// Limits, far above real use, that keep a damaged or hostile file from taking all memory.
const (
	maxRowBytes    = 16 << 20
	maxColumns     = 1 << 20
	maxCells       = 1 << 30 // In the columns that are kept.
	readBufferSize = 64 << 10
)

var (
	errTooLarge = fmt.Errorf("the columns in use hold more than the limit of %d cells", maxCells)
	errTooWide  = fmt.Errorf("the table has more than the limit of %d columns", maxColumns)
	errNoRows   = errors.New("there are no rows of data")
)

// File is an open table whose rows have not been read yet.
type File struct {
	Name string // The path, or "standard input".

	// Fields has every column, with the kind that its first rows suggest. An index is listed as
	// Text, so that it does not pass for a measurement; [File.Find] gives a named index's own kind.
	Fields []Field

	Notes []string // What was passed over or assumed, such as a title; complete after Read.

	opts      Options
	disk      *os.File // Nil for standard input.
	diskSize  int64    // Zero unless disk is a regular file.
	content   *gunzip.Reader
	nameHint  string           // Where the names came from, if that was open to doubt.
	indexKind map[int]Kind     // What the named indexes hold, by field.
	undecided map[int]notation // The fields whose first rows are empty.
	codes     map[string]bool  // The fields that mix numbers and codes, and so count as text.
	read      func([]request) (*Table, error)

	keepsSpelling bool // Nobody has said which numbers and dates will serve as labels.
	uncalculated  bool // Some cells show a workbook's formulas, for lack of their values.
}

// A request is a column to read, and its index in File.Fields.
type request struct {
	Field
	index int
}

// Open opens delimited text, an .xlsx workbook, a Parquet file or a .npy array, gzipped or not, or a folder
// of Parquet parts. "-" reads stdin. The content decides the format; the extension does not matter.
func Open(path string, stdin io.Reader, opts Options) (*File, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	f := &File{Name: path, opts: opts}
	if err := f.open(stdin); err != nil {
		f.Close()
		return nil, f.located(err)
	}
	f.markText()
	return f, nil
}

func (f *File) open(stdin io.Reader) (err error) {
	if f.Name == "-" {
		if f.Name = "standard input"; stdin == nil {
			return errors.New("no reader was given for it")
		}
		return f.openContent(stdin)
	}
	if f.disk, err = os.Open(f.Name); err != nil {
		return err
	}
	if info, err := f.disk.Stat(); err == nil && info.IsDir() {
		return f.openFolder()
	} else if err == nil && info.Mode().IsRegular() {
		f.diskSize = info.Size()
	}
	return f.openContent(f.disk)
}

func (f *File) openContent(source io.Reader) (err error) {
	if f.content, err = gunzip.NewReader(source); err != nil {
		return err
	}
	if f.content.StartsWith("PK\x03\x04") {
		return f.openWorkbook()
	}
	if f.opts.Sheet != "" {
		f.note("this is not a workbook, so data.sheet does not apply")
	}
	switch {
	case f.content.StartsWith(parquetMagic + "\x15"): // A Thrift header follows, which text would not have.
		whole, err := f.randomAccess()
		if err != nil {
			return err
		}
		return f.openParquet([]*parquetPart{{whole: whole}})
	case f.content.StartsWith(numpyMagic):
		return f.openNumPy()
	case f.content.StartsWith("\xd0\xcf\x11\xe0"):
		return errors.New("this is an old .xls workbook, or one with a password; save it as .xlsx with no password, or as CSV")
	}
	return f.openText(f.opts.decode(f.content))
}

// randomAccess gives the whole content, from memory unless it is a plain file.
func (f *File) randomAccess() (*io.SectionReader, error) {
	if f.diskSize > 0 && !f.content.Gzipped() {
		return io.NewSectionReader(f.disk, 0, f.diskSize), nil
	}
	whole, err := io.ReadAll(f.content)
	return io.NewSectionReader(bytes.NewReader(whole), 0, int64(len(whole))), err
}

// contentSize estimates the unpacked size of the file, or is 0.
func (f *File) contentSize() int64 { return int64(float64(f.diskSize) * f.content.Expansion()) }

// Read reads the given columns, each as the given kind. It can be called once.
func (f *File) Read(fields ...Field) (*Table, error) {
	requests, err := f.requests(fields)
	if err != nil {
		return nil, err
	}
	read := f.read
	if f.read = nil; read == nil {
		return nil, f.located(errors.New("the rows have been read already; open the file again"))
	}
	t, err := read(requests)
	if err == nil && t.Rows == 0 {
		err = errNoRows
	}
	if err != nil {
		return nil, f.located(err)
	}
	for i, column := range t.Columns {
		if column = f.opts.blankOut(column); column.Kind == Text {
			f.noteCodes(column.Name)
		}
		t.Columns[i] = frame.WithDateOrder(column, f.opts.DateOrder)
		f.noteLookalikes(t.Columns[i])
	}
	t.Notes = f.Notes
	return t, nil
}

// explain adds to a bad cell's error what the file knows of it.
func (f *File) explain(cell *CellError) {
	if f.uncalculated && isFormula(cell.Cell) {
		cell.Err = ErrUncalculated
	}
	found, _ := f.Find(cell.Column)
	cell.mayBeLabel = found.Kind != Text
}

func (f *File) requests(fields []Field) ([]request, error) {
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
		if !utf8.ValidString(field.Name) {
			return nil, f.located(fmt.Errorf("the name %s %w", quote(field.Name), errNotUTF8))
		}
		requests[i] = request{field, indices[field.Name]}
	}
	return requests, nil
}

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
		if cell, ok := errors.AsType[*CellError](at.error); ok {
			f.explain(cell)
		}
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
