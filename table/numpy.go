package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/gradfit/gradfit/internal/lazy"
)

const numpyMagic = "\x93NUMPY"

// A numpyFile is an array whose header has been read.
type numpyFile struct {
	*File
	columns []numpyColumn
	rows    int
	rowSize int  // In bytes.
	fortran bool // The array is stored column by column.
}

type numpyColumn struct {
	dtype
	name   string
	offset int // In a row.
}

func (f *File) openNumPy() error {
	header, err := readNumPyHeader(f.content)
	if err != nil {
		return fmt.Errorf("damaged .npy file: %w", err)
	}
	array := &numpyFile{File: f}
	if err := array.describe(header); err != nil {
		return err
	}
	if len(array.columns) == 0 {
		return errors.New("the array has no columns")
	}
	fields := make([]Field, len(array.columns))
	for i, c := range array.columns {
		fields[i] = Field{Name: c.name, Kind: c.kind}
	}
	f.setFields(fields)
	f.read = array.read
	return nil
}

// readNumPyHeader gives the Python dictionary that describes the array. Version 2 widened its length, and 3 made it UTF-8.
func readNumPyHeader(r io.Reader) (string, error) {
	var start struct {
		Magic        [len(numpyMagic)]byte
		Major, Minor byte
	}
	if err := binary.Read(r, little, &start); err != nil {
		return "", err
	}
	lengthSize, known := map[byte]int{1: 2, 2: 4, 3: 4}[start.Major]
	if !known {
		return "", fmt.Errorf("its version is %d, and only 1 to 3 are known", start.Major)
	}
	var length [4]byte
	if _, err := io.ReadFull(r, length[:lengthSize]); err != nil {
		return "", err
	}
	header := make([]byte, min(little.Uint32(length[:]), maxRowBytes))
	if _, err := io.ReadFull(r, header); err != nil || start.Major == 3 {
		return string(header), err
	}
	return charmap.ISO8859_1.NewDecoder().String(string(header))
}

var (
	numpyType  = lazy.Regexp(`'descr': *(\[.*\]|'[^']*')`)
	numpyShape = lazy.Regexp(`'shape': *\(([\d, L]*)\)`)
	// A field of a structured array is a name, a type and perhaps a length.
	numpyField = lazy.Regexp(`\((?:'([^']*)'|"([^"]*)"), '([^']+)'(?:, \((\d{1,9}),\))?\)(?:, )?`)
)

func (f *numpyFile) describe(header string) error {
	descr, shape := numpyType().FindStringSubmatch(header), numpyShape().FindStringSubmatch(header)
	if descr == nil || shape == nil {
		return errors.New("damaged .npy file: its header lacks the type or the shape")
	}
	var sizes []int
	for _, size := range strings.FieldsFunc(shape[1], func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(size) // One out of range becomes the largest int, and meets the limits.
		sizes = append(sizes, n)
	}
	structured := descr[1][0] == '['
	if len(sizes) == 0 || len(sizes) > 2 || structured && len(sizes) > 1 {
		return fmt.Errorf("the array's shape is (%s); it must be a vector, a matrix or a vector of records", shape[1])
	}
	f.rows = sizes[0]
	if !structured {
		f.fortran = strings.Contains(header, "'fortran_order': True")
		return f.addColumns(strings.Trim(descr[1], "'"), append(sizes, 1)[1], strconv.Itoa)
	}
	if numpyField().ReplaceAllString(descr[1], "") != "[]" {
		return errors.New("the array's records hold records or matrices; save a field for each column")
	}
	for _, field := range numpyField().FindAllStringSubmatch(descr[1], -1) {
		name, count := func(int) string { return field[1] + field[2] }, 1
		if field[4] != "" {
			name = func(i int) string { return numbered(field[1]+field[2], i) }
			count, _ = strconv.Atoi(field[4]) // The pattern admits only digits.
		}
		if err := f.addColumns(field[3], count, name); err != nil {
			return err
		}
	}
	return nil
}

func (f *numpyFile) addColumns(code string, count int, name func(int) string) error {
	d, known := parseDtype(code)
	switch {
	case !known:
		return fmt.Errorf("the array's type is %s; save it as plain numbers, dates or strings, such as float64", quote(code))
	case count > maxColumns-len(f.columns):
		return errTooWide
	}
	for i := range count {
		if !d.opaque {
			f.columns = append(f.columns, numpyColumn{d, name(i), f.rowSize})
		}
		if f.rowSize += d.size; f.rowSize > maxRowBytes {
			return fmt.Errorf("a row is longer than the limit of %d MB", maxRowBytes>>20)
		}
	}
	return nil
}

func (f *numpyFile) read(requests []request) (*Table, error) {
	if f.rows > maxCells/max(len(requests), 1) {
		return nil, errTooLarge
	}
	// The header's row count is trusted only as far as the file's size bears it out.
	room := int(min(int64(f.rows), f.contentSize()/int64(f.rowSize)))
	builders, byColumn := make([]*builder, len(requests)), make([][]*builder, len(f.columns))
	for i, r := range requests {
		builders[i] = f.columns[r.index].newBuilder(r.Kind, room)
		if byColumn[r.index] = append(byColumn[r.index], builders[i]); f.columns[r.index].duration {
			f.noteDuration(r)
		}
	}
	// Column by column, the file is a series of arrays that have one column each.
	width, recordSize := len(f.columns), f.rowSize
	if f.fortran {
		width, recordSize = 1, f.columns[0].size
	}
	buffer := make([]byte, recordSize*max(1, readBufferSize/recordSize))
	for first := 0; first < len(f.columns); first += width {
		for left := int64(f.rows) * int64(recordSize); left > 0; left -= int64(len(buffer)) {
			records := buffer[:min(left, int64(len(buffer)))]
			if _, err := io.ReadFull(f.content, records); err != nil {
				return nil, fmt.Errorf("the array is cut short: %w", err)
			}
			for i := first; i < first+width; i++ {
				f.columns[i].decode(records[f.columns[i].offset%recordSize:], recordSize, byColumn[i])
			}
		}
	}
	for i, r := range requests {
		if f.keepsSpelling && f.columns[r.index].label != nil && slices.ContainsFunc(builders[i].Values, isRounded) {
			f.note("column %q has integers that are too long for a float, and so are rounded; list it in data.text if it holds labels", r.Name)
		}
	}
	return f.binaryTable(f.rows, builtColumns(builders), requests)
}

// decode adds the entries that start at every stride of data.
func (d *dtype) decode(data []byte, stride int, builders []*builder) {
	for at := 0; at < len(data) && len(builders) > 0; at += stride {
		entry := data[at : at+d.size]
		for word := 0; d.swap > 0 && word < len(entry); word += d.swap {
			slices.Reverse(entry[word : word+d.swap])
		}
		for _, b := range builders {
			d.add(b, entry)
		}
	}
}
