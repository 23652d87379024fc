package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/table/internal/pipeline"
	"github.com/gradfit/gradfit/table/internal/plain"
)

// A block is a run of lines, and what one goroutine made of them. Rows and lines count from its start.
type block struct {
	text []byte
	last bool
	parsedRows
}

// parsedRows is what a block's parser fills in.
type parsedRows struct {
	columns    []partColumn
	byPosition []*partColumn // The first that reads each cell of a row, or nil.
	rows       int
	lines      int
	jumps      []jump
	unfinished []byte // A final row whose quotes are still open.
	err        *lineError
}

// A partColumn is one block's share of a requested column.
type partColumn struct {
	Field
	twin     *partColumn // The next that reads the same cell, as another kind.
	inPlace  bool        // A value may be read before its cell's end is known.
	notation notation
	values   []float64
	codes    []int32
	dictionary
	transcribes bool
	transcript  transcript
}

func (t *textFile) read(requests []request) (*Table, error) {
	j := newJoiner(t, requests)
	if err := pipeline.Run(t.fill, func(b *block) { t.parse(b, requests) }, j.add); err != nil {
		return nil, err
	}
	return j.finish()
}

func (t *textFile) fill(b *block) (last bool, err error) {
	if t.first != nil {
		*b, t.first = *t.first, nil
	} else {
		err = t.blocks.next(b, blockBytes)
	}
	return b.last, err
}

func (t *textFile) parse(b *block, requests []request) {
	t.reset(b, requests)
	// The text is not changed while it is scanned, and whatever outlives the scan is copied.
	s := newScanner(unsafe.String(unsafe.SliceData(b.text), len(b.text)), t.delimiter)
	prefix, expected := t.opts.commentPrefix(), -1
	for !s.done() {
		line := s.line
		var closed bool
		var err error
		switch plainly := s.startsPlainly(prefix); {
		case !plainly && s.blank():
			s.skipLine()
		case !plainly && s.comment(prefix):
			err = t.checkComment(s.restOfLine())
			s.skipLine()
		default:
			if closed, err = t.addRow(b, s); !closed {
				b.endBefore(s)
				return
			}
			if line != expected {
				b.jumps = append(b.jumps, jump{b.rows, line})
			}
			expected, b.rows = line+1, b.rows+1
		}
		if err != nil {
			b.err = &lineError{line, err}
			return
		}
	}
	b.lines = s.line
}

// reset empties a block's columns, and keeps their memory.
func (t *textFile) reset(b *block, requests []request) {
	b.parsedRows = parsedRows{jumps: b.jumps[:0], columns: slices.Grow(b.columns[:0], len(requests))[:len(requests)], byPosition: make([]*partColumn, t.width)}
	rows := min(bytes.Count(b.text, []byte("\n")), len(b.text)/t.width) + 1
	for i, r := range slices.Backward(requests) {
		c, first := &b.columns[i], &b.byPosition[t.positions[r.index]]
		*c = partColumn{Field: r.Field, twin: *first, notation: t.notations[r.index], values: c.values[:0], codes: c.codes[:0],
			transcribes: t.transcribes(r), transcript: transcript{c.transcript.shapes[:0], c.transcript.others[:0]}}
		if *first = c; c.Kind.IsNumeric() {
			c.values, c.inPlace = reserve(c.values, rows), c.twin == nil && c.notation.avoids(t.delimiter, c.Kind)
		} else {
			c.codes = reserve(c.codes, rows)
		}
	}
}

// endBefore leaves the scanner's next row to the next block, and takes back the cells that were read of it.
func (b *block) endBefore(s *scanner) {
	b.unfinished, b.lines = b.text[s.at:], s.line
	for i := range b.columns {
		if c := &b.columns[i]; c.Kind.IsNumeric() {
			c.values = c.values[:b.rows]
			c.transcript.truncate(b.rows)
		} else {
			c.codes = c.codes[:b.rows]
		}
	}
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

// addRow is [scanner.row] with each cell going straight to its columns.
func (t *textFile) addRow(b *block, s *scanner) (closed bool, err error) {
	at, position, quotedLines := s.skipPads(s.at), 0, 0
	for more := true; more; position++ {
		var c *partColumn
		if position < len(b.byPosition) {
			c = b.byPosition[position]
		}
		if c != nil && c.inPlace {
			var v float64
			var length int
			var shape plain.Shape
			if c.Kind == Number {
				v, length, shape = plain.ShapedNumber(s.text[at:], c.notation.plain)
			} else if v, length = plain.Date(s.text[at:]); c.transcribes && length > 0 {
				shape = plain.DateShape(s.text[at : at+length])
			}
			if end := at + length; length > 0 && s.endsCell(end) {
				if c.values = append(c.values, v); c.transcribes {
					c.transcript.add(shape, s.text[at:end])
				}
				if at = end + 1; !s.abuts(end) {
					at, more = s.nextCell(end)
				}
				continue
			}
		}
		cell, end, lines := s.cell(at)
		if end == unclosed {
			return false, nil
		}
		for ; c != nil && err == nil; c = c.twin {
			if err = c.add(cell); err != nil {
				err = cellError(c.Name, cell, err)
			}
		}
		if quotedLines, at = quotedLines+lines, end+1; !s.abuts(end) {
			at, more = s.nextCell(end)
		}
	}
	if position != t.width {
		cells, _ := s.row(nil)
		return true, cmp.Or(t.checkWidth(cells), err)
	}
	s.line += quotedLines
	s.endLine(at)
	return true, err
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
	if errors.Is(e.Err, errNotNumber) || errors.Is(e.Err, errNotFinite) || errors.Is(e.Err, epoch.ErrNotDate) {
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
		if c.values = append(c.values, v); c.transcribes {
			c.transcript.add(0, strings.ReplaceAll(cell, "\n", " "))
		}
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
	c.codes = append(c.codes, int32(len(c.labels)))
	c.labels = append(c.labels, strings.Clone(cell))
	return nil
}

// A jump gives the line of a row that is not on the line after the row before it.
type jump struct{ row, line int }
