package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/parallel"
)

func (f *File) openParquet(r io.ReaderAt, size int64) (err error) {
	defer catch("Parquet", &err)
	file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(readBufferSize))
	if err != nil {
		return fmt.Errorf("damaged Parquet file: %w", err)
	}
	var columns []*parquet.Column
	var fields []Field
	for _, column := range file.Root().Columns() {
		if !column.Leaf() || column.Repeated() {
			f.note("passed over column %q, which holds lists or records", column.Name())
			continue
		}
		kind, _ := parquetDecoder(column.Type())
		columns, fields = append(columns, column), append(fields, Field{Name: column.Name(), Kind: kind})
	}
	f.setFields(fields)
	f.read = func(requests []request) (*Table, error) { return f.readParquet(columns, file.NumRows(), requests) }
	return nil
}

func (f *File) readParquet(columns []*parquet.Column, rows int64, requests []request) (_ *Table, err error) {
	defer catch("Parquet", &err)
	if rows > int64(maxCells/max(len(requests), 1)) {
		return nil, errTooLarge
	}
	stored, errs := make([]Column, len(requests)), make([]error, len(requests))
	parallel.Run(parallel.Workers(), len(requests), func(_, i int) {
		if stored[i], errs[i] = readParquetColumn(columns[requests[i].index], int(rows), requests[i].Kind); errs[i] != nil {
			errs[i] = fmt.Errorf("column %q: %w", requests[i].Name, errs[i])
		}
	})
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return f.binaryTable(int(rows), stored, requests)
}

func readParquetColumn(source *parquet.Column, rows int, wanted Kind) (Column, error) {
	kind, decode := parquetDecoder(source.Type())
	label := func(v parquet.Value) string { return tidyLabel(string(v.ByteArray())) }
	if _, decimal := logicalType(source.Type()).(*format.DecimalType); kind == Number && !decimal && !wanted.IsNumeric() && source.Type().Kind() == parquet.Int64 {
		kind, label = Text, func(v parquet.Value) string { return strconv.FormatInt(v.Int64(), 10) } // Long identifiers do not fit a float64.
	}
	column := Column{Field: Field{Kind: kind}}
	var labels dictionary
	err := eachParquetValue(source, func(v parquet.Value) error {
		switch {
		case column.Len() == rows:
			return errRowCount
		case kind == Text:
			text := ""
			if !v.IsNull() {
				text = label(v)
			}
			code, err := labels.code(text)
			column.Codes = append(reserve(column.Codes, rows), code)
			return err
		case v.IsNull():
			column.Values = append(reserve(column.Values, rows), math.NaN())
		default:
			column.Values = append(reserve(column.Values, rows), decode(v))
		}
		return nil
	})
	if column.Labels = labels.labels; err == nil && column.Len() != rows {
		err = errRowCount
	}
	return column, err
}

var errRowCount = errors.New("its length is not the file's row count")

func eachParquetValue(column *parquet.Column, visit func(parquet.Value) error) error {
	pages := column.Pages()
	defer pages.Close()
	buffer := make([]parquet.Value, 1024)
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for values := page.Values(); err == nil; {
			var n int
			n, err = values.ReadValues(buffer)
			for _, v := range buffer[:n] {
				if err := visit(v); err != nil {
					return err
				}
			}
		}
		parquet.Release(page)
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
}

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

// parquetDecoder gives a type's kind and, unless that is Text, how to get a value's number.
func parquetDecoder(t parquet.Type) (Kind, func(parquet.Value) float64) {
	integer := parquet.Value.Int64
	if t.Kind() == parquet.Int32 {
		integer = func(v parquet.Value) int64 { return int64(v.Int32()) }
	}
	ticks := func(unit time.Duration) func(parquet.Value) float64 {
		return func(v parquet.Value) float64 { return ticksToDays(integer(v), unit) }
	}
	switch logical := logicalType(t).(type) {
	case *format.DateType:
		return Date, ticks(24 * time.Hour)
	case *format.TimestampType:
		return Date, ticks(logical.Unit.Value.Duration())
	case *format.TimeType:
		return Date, ticks(logical.Unit.Value.Duration())
	case *format.DecimalType:
		return Number, func(v parquet.Value) float64 { return unscaled(v, integer) / math.Pow10(int(logical.Scale)) }
	case *format.IntType:
		if !logical.IsSigned && t.Kind() == parquet.Int32 {
			return Number, func(v parquet.Value) float64 { return float64(v.Uint32()) }
		} else if !logical.IsSigned {
			return Number, func(v parquet.Value) float64 { return float64(v.Uint64()) }
		}
	}
	switch t.Kind() {
	case parquet.Double:
		return Number, parquet.Value.Double
	case parquet.Float:
		return Number, func(v parquet.Value) float64 { return float64(v.Float()) }
	case parquet.Boolean, parquet.Int32, parquet.Int64:
		return Number, func(v parquet.Value) float64 { return float64(integer(v)) }
	case parquet.Int96:
		return Date, sparkTimestamp
	}
	return Text, nil
}

// unscaled is a decimal's digits, stored as an integer or as big-endian two's complement bytes.
func unscaled(v parquet.Value, integer func(parquet.Value) int64) float64 {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return float64(integer(v))
	}
	bytes := v.ByteArray()
	digits := new(big.Int).SetBytes(bytes)
	if bits := 8 * len(bytes); digits.BitLen() == bits && bits > 0 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(bits)))
	}
	value, _ := digits.Float64()
	return value
}

// sparkTimestamp reads nanoseconds of the day followed by a Julian day.
func sparkTimestamp(v parquet.Value) float64 {
	const julian1970 = 2440588
	words := v.Int96()
	return epoch.Days(time.Unix((int64(words[2])-julian1970)*secondsPerDay, words.Int64()))
}
