package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gradfit/gradfit/internal/parallel"
)

const parquetMagic = "PAR1"

// A parquetPart is one of the files of a table, and often the only one.
type parquetPart struct {
	whole   *io.SectionReader
	name    string          // Within the folder.
	keys    []partitionKey  // From the folders above it.
	rows    int64           // Known once it is described.
	columns []parquetColumn // Likewise.
}

// guard runs work on the part, and names the part in its error or panic.
func (p *parquetPart) guard(work func() error) (err error) {
	defer func() {
		if err != nil && p.name != "" {
			err = fmt.Errorf("%s: %w", p.name, err)
		}
	}()
	defer catch("Parquet", &err)
	return work()
}

// A parquetTable is parts whose columns have been put in one order.
type parquetTable struct {
	*File
	parts   []*parquetPart
	columns []parquetColumn // What the parts have in common.
	places  []place         // By field.
	rows    int64
}

// A place is a column, and an element if that holds lists.
type place struct{ column, element int }

func (f *File) openParquet(parts []*parquetPart) (err error) {
	t := &parquetTable{File: f}
	if err := inParallel(len(parts), func(i int) error { return parts[i].guard(parts[i].describe) }); err != nil {
		return err
	}
	for _, p := range parts {
		if p.rows > 0 { // Writers give an empty part made-up types.
			t.parts, t.rows = append(t.parts, p), t.rows+min(p.rows, maxCells+1)
		}
	}
	if len(t.parts) == 0 {
		return errNoRows
	}
	if t.columns, err = alignParts(t.parts); err != nil {
		return err
	}
	f.read = t.read
	return t.listFields()
}

func (t *parquetTable) listFields() error {
	var fields []Field
	var passedOver error
	t.indexKind = map[int]Kind{}
	for i, c := range t.columns {
		width := 1
		if c.list {
			width = c.length
		}
		if width < 1 {
			passedOver = fmt.Errorf("column %q holds maps, nested lists, or lists that are empty or differ in length", c.Name)
			t.note("%v, so it is passed over", passedOver)
		} else if width > maxColumns-len(fields) {
			return errTooWide
		}
		for element := range width {
			field := c.Field
			if c.list {
				field.Name = numbered(c.Name, element)
			}
			if c.index && c.Name != rowNames {
				t.indexKind[len(fields)] = field.Kind
			}
			if c.index {
				field.Kind = asIndex(field.Kind)
			}
			fields, t.places = append(fields, field), append(t.places, place{i, element})
		}
	}
	if len(fields) == 0 {
		return cmp.Or(passedOver, errors.New("the file has no columns"))
	}
	t.setFields(fields)
	return nil
}

func (t *parquetTable) read(requests []request) (*Table, error) {
	if t.rows > int64(maxCells/max(len(requests), 1)) {
		return nil, errTooLarge
	}
	builders := make([]*builder, len(requests))
	var wanted []int
	byElement := make([][][]*builder, len(t.columns))
	for i, r := range requests {
		at := t.places[r.index]
		c := t.columns[at.column]
		if byElement[at.column] == nil {
			wanted, byElement[at.column] = append(wanted, at.column), make([][]*builder, max(c.length, 1))
		}
		builders[i] = c.decoder.newBuilder(r.Kind, int(t.rows))
		if byElement[at.column][at.element] = append(byElement[at.column][at.element], builders[i]); c.decoder.duration {
			t.noteDuration(r)
		}
	}
	err := inParallel(len(wanted), func(i int) (err error) {
		for k := 0; k < len(t.parts) && err == nil; k++ {
			err = t.parts[k].read(wanted[i], byElement[wanted[i]])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	table, err := t.binaryTable(int(t.rows), builtColumns(builders), requests)
	for i := 0; i < len(requests) && err == nil && t.keepsSpelling; i++ {
		table.Columns[i], err = t.withDigits(table.Columns[i], requests[i])
	}
	return table, err
}

// withDigits reads a column again as text if it has integers that are too long for a float, as identifiers may be.
func (t *parquetTable) withDigits(c Column, r request) (Column, error) {
	if c.Kind != Number || t.columns[t.places[r.index].column].decoder.label == nil || !slices.ContainsFunc(c.Values, isRounded) {
		return c, nil
	}
	r.Kind = Text
	text, err := t.read([]request{r})
	if err != nil {
		return c, err
	}
	return t.opts.spelledAs(c, text.Columns[0]), nil
}

func (p *parquetPart) read(column int, byElement [][]*builder) error {
	return p.guard(func() error {
		c := p.columns[column]
		if err := c.read(int(p.rows), byElement); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		return nil
	})
}

// inParallel gives the error of the first task that has one.
func inParallel(tasks int, work func(task int) error) error {
	errs := make([]error, tasks)
	parallel.Run(parallel.Workers(), tasks, func(_, task int) { errs[task] = work(task) })
	return cmp.Or(errs...)
}
