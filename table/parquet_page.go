package table

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// A pageReader adds the pages of a column that holds no lists to a builder.
// It decodes each entry of a dictionary once, however many rows refer to it.
type pageReader struct {
	*builder
	decoder parquetDecoder
	defined byte // The definition level of a value that is not null.

	entries parquet.Dictionary
	numbers []float64 // By entry.
	codes   []int32   // By entry, or unmet.
	unmet   int       // How many are.
}

const unmet = -1

func (r *pageReader) add(page parquet.Page) error {
	switch {
	case r.Kind != Text:
		return r.addNumbers(page)
	case page.Dictionary() != nil:
		r.addEntries(page)
		return nil
	}
	return eachParquetValue(page, func(v parquet.Value) error {
		addParquetValue(r.builder, r.decoder, v)
		return nil
	})
}

func addParquetValue(b *builder, d parquetDecoder, v parquet.Value) {
	if v.IsNull() {
		b.addMissing()
	} else {
		d.add(b, v)
	}
}

// addEntries labels an entry when a row first has it, so labels keep the order of the rows.
func (r *pageReader) addEntries(page parquet.Page) {
	if page.Dictionary() != r.entries {
		r.entries, r.codes = page.Dictionary(), slices.Repeat([]int32{unmet}, page.Dictionary().Len())
		r.unmet = len(r.codes)
	}
	data, levels := page.Data(), page.DefinitionLevels()
	entries := data.Int32()
	for row, rows := 0, int(page.NumValues()); row < rows; row++ {
		if r.unmet == 0 && len(entries) == rows-row { // No new label and no null is left.
			r.Codes = appendEntries(r.Codes, r.codes, entries)
			return
		}
		if len(levels) > 0 && levels[row] != r.defined {
			r.addMissing()
			continue
		}
		if entry := entries[0]; r.codes[entry] == unmet {
			r.decoder.add(r.builder, r.entries.Index(entry))
			r.codes[entry], r.unmet = r.Codes[len(r.Codes)-1], r.unmet-1
		} else {
			r.Codes = append(r.Codes, r.codes[entry])
		}
		entries = entries[1:]
	}
}

func (r *pageReader) addNumbers(page parquet.Page) (err error) {
	start, rows := len(r.Values), int(page.NumValues())
	if r.Values, err = r.appendNumbers(reserve(r.Values, r.rows), page); err != nil {
		return err
	}
	present := len(r.Values) - start
	if present != rows-int(page.NumNulls()) {
		return errRowCount
	}
	// Spread the values among the nulls, from the end.
	r.Values = r.Values[:start+rows]
	values, levels := r.Values[start:], page.DefinitionLevels()
	for row := rows - 1; row >= present; row-- {
		if levels[row] == r.defined {
			present--
			values[row] = values[present]
		} else {
			values[row] = math.NaN()
		}
	}
	return nil
}

// appendNumbers leaves out the nulls.
func (r *pageReader) appendNumbers(numbers []float64, page parquet.Page) (_ []float64, err error) {
	switch data := page.Data(); {
	case page.NumNulls() == page.NumValues():
	case page.Dictionary() != nil:
		if page.Dictionary() != r.entries {
			r.entries = page.Dictionary()
			if r.numbers, err = r.appendNumbers(slices.Grow(r.numbers[:0], r.entries.Len()), r.entries.Page()); err != nil {
				return numbers, err
			}
		}
		numbers = appendEntries(numbers, r.numbers, data.Int32())
	case page.Type().Kind() == parquet.Double:
		numbers = append(numbers, data.Double()...)
	case page.Type().Kind() == parquet.Int64:
		for _, v := range data.Int64() {
			numbers = append(numbers, r.decoder.number(parquet.Int64Value(v)))
		}
	default:
		err = eachParquetValue(page, func(v parquet.Value) error {
			if !v.IsNull() {
				numbers = append(numbers, r.decoder.number(v))
			}
			return nil
		})
	}
	return numbers, err
}

// appendEntries looks up each entry in a dictionary.
func appendEntries[T any](values, dictionary []T, entries []int32) []T {
	values = slices.Grow(values, len(entries))
	added := values[len(values):][:len(entries)]
	for i, entry := range entries {
		added[i] = dictionary[entry]
	}
	return values[:len(values)+len(entries)]
}

func eachParquetPage(leaf *parquet.Column, visit func(parquet.Page) error) error {
	pages := leaf.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		err = visit(page)
		if parquet.Release(page); err != nil {
			return err
		}
	}
}

func eachParquetValue(page parquet.Page, visit func(parquet.Value) error) error {
	values, buffer := page.Values(), make([]parquet.Value, min(1024, page.NumValues()+1))
	for {
		n, err := values.ReadValues(buffer)
		for _, v := range buffer[:n] {
			if err := visit(v); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
