package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/gradfit/gradfit/internal/parallel"
)

// A block is a run of lines, and what one goroutine made of them. Rows and lines count from its start.
type block struct {
	text []byte
	last bool

	parsed chan struct{}
	parsedRows
}

// parsedRows belongs to the block's parser until parsed is closed.
type parsedRows struct {
	columns    []partColumn
	rows       int
	lines      int
	jumps      []jump
	unfinished []byte // A final row whose quotes are still open.
	err        *lineError
}

// A partColumn is one block's share of a requested column.
type partColumn struct {
	Field
	position int
	notation notation
	values   []float64
	codes    []int32
	dictionary
}

// read parses blocks on all cores while it reads on and joins the finished ones in order.
func (t *textFile) read(requests []request) (*Table, error) {
	j := newJoiner(t, requests)
	var pending []*block
	defer func() {
		for _, b := range pending {
			<-b.parsed
		}
	}()
	for b := t.first; ; {
		b.parsed, pending = make(chan struct{}), append(pending, b)
		go func(b *block) {
			t.parse(b, requests)
			close(b.parsed)
		}(b)
		last, spare := b.last, new(block)
		for len(pending) > 2*parallel.Workers() || last && len(pending) > 0 {
			spare, pending = pending[0], pending[1:]
			<-spare.parsed
			if err := j.add(spare); err != nil {
				return nil, err
			}
		}
		if last {
			return j.finish()
		}
		b = spare
		if err := t.blocks.next(b, blockBytes); err != nil {
			return nil, err
		}
	}
}

func (t *textFile) parse(b *block, requests []request) {
	b.parsedRows = parsedRows{jumps: b.jumps[:0], columns: slices.Grow(b.columns[:0], len(requests))[:len(requests)]}
	for i, r := range requests {
		c := &b.columns[i]
		*c = partColumn{Field: r.Field, position: t.positions[r.index], notation: t.notations[r.index], values: c.values[:0], codes: c.codes[:0]}
	}
	// The text is not changed while it is scanned, and whatever outlives the scan is copied.
	s := newScanner(unsafe.String(unsafe.SliceData(b.text), len(b.text)), t.delimiter)
	var cells []string
	prefix, expected := t.opts.commentPrefix(), -1
	for !s.done() {
		line := s.line
		var closed bool
		var err error
		switch {
		case s.blank():
			s.skipLine()
		case s.comment(prefix):
			err = t.checkComment(s.restOfLine())
			s.skipLine()
		default:
			if cells, closed = s.row(cells[:0]); !closed {
				b.unfinished, b.lines = b.text[s.at:], s.line
				return
			}
			if line != expected {
				b.jumps = append(b.jumps, jump{b.rows, line})
			}
			expected, err = line+1, t.addRow(b, cells)
		}
		if err != nil {
			b.err = &lineError{line, err}
			return
		}
	}
	b.lines = s.line
}

// checkComment refuses a line such as "#3,1.5" where the first column holds text.
func (t *textFile) checkComment(line string) error {
	if !t.textFirst || t.opts.Comment != "" || strings.HasPrefix(strings.TrimSpace(line), "# ") {
		return nil
	}
	if cells, _ := newScanner(line, t.delimiter).row(nil); len(cells) != t.width {
		return nil
	}
	return fmt.Errorf(`%s could be a comment or a row; set data.comment to "#" or none`, quote(line))
}

func (t *textFile) addRow(b *block, cells []string) error {
	if len(cells) != t.width {
		if err := t.checkWidth(cells); err != nil {
			return err
		}
	}
	for i := range b.columns {
		c := &b.columns[i]
		if err := c.add(cells[c.position]); err != nil {
			return cellError(c.Name, cells[c.position], err)
		}
	}
	b.rows++
	return nil
}

func cellError(column, cell string, cause error) error {
	if !utf8.ValidString(cell) {
		cause = errNotUTF8
	}
	return &CellError{Column: column, Cell: cell, Err: cause}
}

// A CellError is a cell that cannot be read as the kind that was asked for.
type CellError struct {
	Column, Cell string
	Err          error

	mayBeLabel bool // The column's kind was taken from its other cells.
}

func (e *CellError) Error() string {
	hint := ""
	if errors.Is(e.Err, errNotNumber) || errors.Is(e.Err, errNotFinite) || errors.Is(e.Err, errNotDate) {
		hint = "; correct it, or list it in data.na if it means a missing value"
		if e.mayBeLabel {
			hint += ", or the column in data.text if it holds labels"
		}
	}
	return fmt.Sprintf("column %q: %s %v%s", e.Column, quote(e.Cell), e.Err, hint)
}

func (e *CellError) Unwrap() error { return e.Err }

// checkWidth lets a row differ from the header only in empty cells past the last column.
func (t *textFile) checkWidth(cells []string) error {
	needed := t.positions[len(t.positions)-1] + 1
	hint := "if it is a footer, set data.skip_footer"
	if len(cells) > t.width {
		hint = "put quotes around a cell that holds the delimiter, or set data.delimiter or data.skip"
	}
	if len(cells) >= needed && (row{cells: cells}).filled() <= t.width {
		return nil
	}
	return fmt.Errorf("the table has %d columns but the row %s has %d; %s", needed, quote(strings.Join(cells, string(t.delimiter))), len(cells), hint)
}

func (c *partColumn) add(cell string) error {
	switch c.Kind {
	case Number, Date:
		v, err := c.notation.value(cell, c.Kind)
		c.values = append(c.values, v)
		return err
	case Text:
		code, err := c.code(cell)
		c.codes = append(c.codes, code)
		return err
	}
	if !utf8.ValidString(cell) {
		return errNotUTF8
	}
	if c.notation.mark == ',' { // The copy stands beside numbers that have a point.
		if v, err := c.notation.number(cell); err == nil && strings.ContainsAny(cell, ".,") {
			cell = string(appendNumber(nil, v))
		}
	}
	c.codes, c.labels = append(c.codes, int32(len(c.labels))), append(c.labels, strings.Clone(cell))
	return nil
}

// A jump gives the line of a row that is not on the line after the row before it.
type jump struct{ row, line int }
