package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// A parquetColumn is a column of one part: a leaf of its schema, or values that its metadata or its path imply.
type parquetColumn struct {
	Field
	decoder parquetDecoder
	leaf    *parquet.Column
	implied func(row int) parquet.Value // Nil for a leaf.
	untyped bool                        // Every value is null, and the writer gave it no type.
	index   bool                        // pandas labels the rows with it.
	key     bool                        // It comes from the names of folders.
	list    bool
	length  int // Of every list that has values; 0 if none has, or ragged.
}

const ragged = -1

func parquetLeaves(c *parquet.Column) (leaves []*parquet.Column) {
	if c.Leaf() {
		return []*parquet.Column{c}
	}
	for _, child := range c.Columns() {
		leaves = append(leaves, parquetLeaves(child)...)
	}
	return leaves
}

// describe finds the part's rows and columns.
func (p *parquetPart) describe() error {
	file, err := parquet.OpenFile(p.whole, p.whole.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(readBufferSize))
	if err != nil {
		return fmt.Errorf("damaged Parquet file: %w", err)
	}
	if p.rows = file.NumRows(); p.rows <= 0 {
		return nil
	}
	types := parquetTypes(file)
	for _, column := range file.Root().Columns() {
		if err := p.addColumns(file, column, column.Name(), types); err != nil {
			return err
		}
	}
	p.applyPandasMetadata(file)
	p.addKeys()
	return nil
}

// addColumns adds a value or a list as one column, and a record as a column for each of its fields.
func (p *parquetPart) addColumns(file *parquet.File, source *parquet.Column, name string, types []parquetType) (err error) {
	if !source.Leaf() && !source.Repeated() && !slices.ContainsFunc(source.Columns(), (*parquet.Column).Repeated) {
		for _, field := range source.Columns() {
			err = errors.Join(err, p.addColumns(file, field, name+"."+field.Name(), types))
		}
		return err
	}
	leaves := parquetLeaves(source)
	c := parquetColumn{Name: name, list: true, length: ragged}
	if len(leaves) == 1 && leaves[0].MaxRepetitionLevel() <= 1 {
		c.leaf = leaves[0]
		c.decoder, c.untyped = types[c.leaf.Index()].decoder(), types[c.leaf.Index()].untyped()
		if c.Kind, c.list, c.length = c.decoder.kind, leaves[0].MaxRepetitionLevel() == 1, 0; c.list {
			c.length, err = listLength(file, leaves[0])
		}
	}
	p.columns = append(p.columns, c)
	return err
}

// errEnough ends a pass over a column early.
var errEnough = errors.New("enough has been read")

// listLength is the one length of a column's lists, 0 if all are missing, or ragged.
// It stops early if the first rows and the count of values agree; reading checks the rest.
func listLength(file *parquet.File, leaf *parquet.Column) (length int, err error) {
	const enoughRows = 1000
	var values, rows int64
	for _, group := range file.RowGroups() {
		values += group.ColumnChunks()[leaf.Index()].NumValues()
	}
	err = eachParquetRow(leaf, func(list []parquet.Value) error {
		if !isMissingList(list) {
			length = commonLength(length, len(list))
		}
		if rows++; length == ragged || rows == enoughRows && values == int64(length)*file.NumRows() {
			return errEnough
		}
		return nil
	})
	switch {
	case errors.Is(err, errEnough):
		return length, nil
	case errors.Is(err, errTooWide):
		return ragged, nil
	}
	return length, err
}

// isMissingList reports a null or empty list, which is stored as one null.
func isMissingList(list []parquet.Value) bool { return len(list) == 1 && list[0].IsNull() }

func commonLength(a, b int) int {
	switch {
	case a == 0 || a == b:
		return b
	case b == 0:
		return a
	}
	return ragged
}

// read adds each row's value, or each element of its list, to the builders for that element.
func (c parquetColumn) read(rows int, byElement [][]*builder) (err error) {
	add := func(v parquet.Value, builders []*builder) {
		for _, b := range builders {
			addParquetValue(b, c.decoder, v)
		}
	}
	switch {
	case c.key:
		add(c.implied(0), byElement[0])
		for _, b := range byElement[0] {
			b.repeatLast(rows - 1)
		}
		return nil
	case c.implied != nil:
		for row := range rows {
			add(c.implied(row), byElement[0])
		}
		return nil
	case c.list:
		err = eachParquetRow(c.leaf, func(list []parquet.Value) error {
			if rows--; len(list) != len(byElement) && !isMissingList(list) {
				return errors.New("its lists differ in length")
			}
			for element, builders := range byElement {
				add(list[min(element, len(list)-1)], builders)
			}
			return checkRowsLeft(rows)
		})
	default:
		var readers []*pageReader
		for _, b := range byElement[0] {
			readers = append(readers, &pageReader{builder: b, decoder: c.decoder, defined: byte(c.leaf.MaxDefinitionLevel())})
		}
		err = eachParquetPage(c.leaf, func(page parquet.Page) error {
			rows -= int(page.NumValues())
			err := checkRowsLeft(rows)
			for i := 0; i < len(readers) && err == nil; i++ {
				err = readers[i].add(page)
			}
			return err
		})
	}
	if err == nil && rows > 0 {
		return errRowCount
	}
	return err
}

var errRowCount = errors.New("its length is not the file's row count")

func checkRowsLeft(rows int) error {
	if rows < 0 {
		return errRowCount
	}
	return nil
}

// eachParquetRow visits the lists of a column. One can span pages, so its values are copied.
func eachParquetRow(leaf *parquet.Column, visit func([]parquet.Value) error) error {
	var list []parquet.Value
	add := func(v parquet.Value) error {
		if v.RepetitionLevel() == 0 && len(list) > 0 {
			if err := visit(list); err != nil {
				return err
			}
			list = list[:0]
		}
		if list = append(list, v.Clone()); len(list) > maxColumns {
			return errTooWide
		}
		return nil
	}
	err := eachParquetPage(leaf, func(page parquet.Page) error { return eachParquetValue(page, add) })
	if err != nil || len(list) == 0 {
		return err
	}
	return visit(list)
}
