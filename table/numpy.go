package table

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"codeberg.org/sbinet/npyio/npy"
)

// An element says how to read one entry of an array, from its bytes in little-endian order.
type element struct {
	size  int
	kind  Kind
	value func([]byte) float64
}

var little = binary.LittleEndian

// elements is by NumPy's type code.
var elements = map[string]element{
	"f8":     {8, Number, func(b []byte) float64 { return math.Float64frombits(little.Uint64(b)) }},
	"f4":     {4, Number, func(b []byte) float64 { return float64(math.Float32frombits(little.Uint32(b))) }},
	"i8":     {8, Number, func(b []byte) float64 { return float64(int64(little.Uint64(b))) }},
	"i4":     {4, Number, func(b []byte) float64 { return float64(int32(little.Uint32(b))) }},
	"i2":     {2, Number, func(b []byte) float64 { return float64(int16(little.Uint16(b))) }},
	"i1":     {1, Number, func(b []byte) float64 { return float64(int8(b[0])) }},
	"u8":     {8, Number, func(b []byte) float64 { return float64(little.Uint64(b)) }},
	"u4":     {4, Number, func(b []byte) float64 { return float64(little.Uint32(b)) }},
	"u2":     {2, Number, func(b []byte) float64 { return float64(little.Uint16(b)) }},
	"u1":     {1, Number, func(b []byte) float64 { return float64(b[0]) }},
	"b1":     {1, Number, func(b []byte) float64 { return float64(b[0]) }},
	"M8[D]":  datetime64(24 * time.Hour),
	"M8[s]":  datetime64(time.Second),
	"M8[ms]": datetime64(time.Millisecond),
	"M8[us]": datetime64(time.Microsecond),
	"M8[ns]": datetime64(time.Nanosecond),
}

func datetime64(unit time.Duration) element {
	return element{8, Date, func(b []byte) float64 {
		if ticks := int64(little.Uint64(b)); ticks != math.MinInt64 { // Which is NaT.
			return ticksToDays(ticks, unit)
		}
		return math.NaN()
	}}
}

// A numpyFile is an array whose header has been read. npyio would decode all
// columns, and takes a file that is cut short for whole.
type numpyFile struct {
	*File
	element
	data               io.Reader
	rows, columns      int
	fortran, bigEndian bool
}

func (f *File) openNumPy(r *bufio.Reader) (err error) {
	defer catch(".npy", &err)
	reader, err := npy.NewReader(r)
	if err != nil {
		return fmt.Errorf("damaged .npy file: %w", err)
	}
	array := reader.Header.Descr
	code := strings.Trim(array.Type, `'"`)
	element, known := elements[strings.TrimLeft(code, "<>|=")]
	if !known {
		return fmt.Errorf("the array's type is %s; save it as plain numbers, such as float64", quote(code))
	}
	shape := append(slices.Clone(array.Shape), 1)
	if len(array.Shape) == 0 || len(array.Shape) > 2 || shape[0] < 0 || shape[1] < 1 || shape[1] > maxColumns {
		return fmt.Errorf("the array's shape is %v; it must be a vector, or a matrix of up to %d columns", array.Shape, maxColumns)
	}
	f.setFields(slices.Repeat([]Field{{Kind: element.kind}}, shape[1]))
	f.read = numpyFile{f, element, r, shape[0], shape[1], array.Fortran, code[0] == '>'}.read
	return nil
}

func (f numpyFile) read(requests []request) (*Table, error) {
	if f.rows > maxCells/max(len(requests), 1) {
		return nil, errTooLarge
	}
	stored, wanted := make([]Column, len(requests)), make([][]*Column, f.columns)
	for i, r := range requests {
		// The header's row count is trusted only as far as the file's size bears it out.
		stored[i] = Column{Field: f.Fields[r.index], Values: make([]float64, 0, min(int64(f.rows), f.contentSize()))}
		wanted[r.index] = append(wanted[r.index], &stored[i])
	}
	buffer := make([]byte, readBufferSize)
	row, column := 0, 0
	for left := f.rows * f.columns * f.size; left > 0; left -= len(buffer) {
		buffer = buffer[:min(left, len(buffer))]
		if _, err := io.ReadFull(f.data, buffer); err != nil {
			return nil, fmt.Errorf("the array is cut short: %w", err)
		}
		for entry := range slices.Chunk(buffer, f.size) {
			if f.bigEndian {
				slices.Reverse(entry)
			}
			for _, c := range wanted[column] {
				c.Values = append(c.Values, f.value(entry))
			}
			if row++; !f.fortran || row == f.rows {
				if row, column = 0, column+1; column == f.columns {
					column = 0
				}
			}
		}
	}
	return f.binaryTable(f.rows, stored, requests)
}
