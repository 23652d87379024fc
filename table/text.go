package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/lazy"
)

// A textFile is a delimited file whose layout is known.
type textFile struct {
	*File
	blocks    *blockReader
	delimiter byte
	width     int
	first     *block // From the first row of data on, until it is read.
	firstLine int
	positions []int      // Of each field in a row.
	notations []notation // By field.
	measured  []bool     // By field: its numbers are too finely divided to be labels.
	textFirst bool       // A row starts with text, which could start with the comment prefix.
	headTotal bool       // Rows at the top are labelled as totals, so the last may be too.
}

func (f *File) openText(r io.Reader) error {
	t := &textFile{File: f, first: new(block), blocks: &blockReader{source: r, footer: orZero(f.opts.SkipFooter)}}
	if err := t.blocks.next(t.first, headBytes); err != nil {
		return err
	}
	head := string(t.first.text)
	if looksBinary(head) {
		return errors.New("this is not UTF-8 text, .xlsx, Parquet or .npy; if it is text, set data.encoding, to utf-16le for example")
	}
	l, err := chooseLayout(head, f.opts)
	if err == nil && f.opts.Header == nil {
		err = l.checkNumberedHeader()
	}
	if err != nil {
		return err
	}
	if len(l.rows) == 0 {
		return errNoRows
	}
	t.delimiter, t.textFirst = l.delimiter, l.kinds[0] == Text
	t.headTotal = slices.ContainsFunc(l.rows[:len(l.rows)-1], func(r row) bool { return isTotal(r.cells) })
	offset, line := l.dataStart()
	t.first.text, t.firstLine = t.first.text[offset:], line
	if t.setColumns(l); len(t.Fields) == 0 {
		return errNoRows
	}
	t.setNotations(head[offset:])
	t.findCodes(l.rows)
	t.findMeasurements(l.rows)
	t.undecided = map[int]notation{}
	for i, position := range t.positions {
		present := func(r row) bool { return !t.notations[i].missing(r.cell(position)) }
		if t.Fields[i].Kind == Number && !slices.ContainsFunc(l.rows, present) {
			t.undecided[i] = t.notations[i]
		}
	}
	t.describe(l)
	f.read = t.read
	return nil
}

// looksBinary reports a NUL in the first line. Further down, NULs may pad a text cell.
func looksBinary(head string) bool {
	return strings.Contains(newScanner(head, oneColumn).restOfLine(), "\x00")
}

// dataStart is just below the header, since a comment there may turn out to be a row.
func (l *layout) dataStart() (offset, line int) {
	if above := cmp.Or(l.units, l.header); above != nil {
		return above.end, above.nextLine
	}
	return l.rows[0].offset, l.rows[0].line
}

// checkNumberedHeader deals with a first row of 0, 1, 2…, which is how pandas names unnamed columns.
func (l *layout) checkNumberedHeader() error {
	if l.header != nil || len(l.rows) < 2 || l.width < 2 {
		return nil
	}
	first := l.rows[0]
	names := first.cells
	if names[0] == "" {
		names = names[1:]
	}
	for i, name := range names {
		if name != strconv.Itoa(i) {
			return nil
		}
	}
	if len(names) < l.width {
		l.header, l.rows = &first, l.rows[1:]
		return nil
	}
	firstValue := func(r row) float64 { v, _ := strconv.ParseFloat(r.cell(0), 64); return v }
	if slices.IsSortedFunc(l.rows, func(a, b row) int { return cmp.Compare(firstValue(a), firstValue(b)) }) {
		return nil // The 0 starts a rising column.
	}
	return lineError{first.line, fmt.Errorf("%s could be names or data; set data.header to true or false", quote(first.text))}
}

func (t *textFile) setColumns(l *layout) {
	var header row
	t.width = l.width
	if l.header != nil {
		header = *l.header
		if l.lacksRowName(header) {
			header.cells = append([]string{""}, header.cells...)
		}
		t.width = len(header.cells)
	}
	var fields []Field
	for column, kind := range commonKinds(l.rows, t.width, t.opts.NA) {
		field := Field{Name: header.cell(column), Kind: kind}
		switch {
		case field.Name != "":
		case l.emptyColumn(column) && (l.header != nil || column == t.width-1 && column > 0):
			continue
		case column == 0 && l.header != nil:
			field = Field{Name: rowNames, Kind: asIndex(field.Kind)}
		default:
			field.Name = strconv.Itoa(column)
		}
		fields, t.positions = append(fields, field), append(t.positions, column)
	}
	t.setFields(fields)
}

// setNotations settles each column's decimal mark and date order: by the options, or
// else by its own first rows, or else by the other columns' if they agree.
func (t *textFile) setNotations(head string) {
	marks, orders := make([]byte, len(t.Fields)), make([]string, len(t.Fields))
	var cells []string
	for s, closed := newScanner(head, t.delimiter), true; closed && !s.done(); {
		if s.comment(t.opts.commentPrefix()) {
			s.skipLine()
			continue
		}
		cells, closed = s.row(cells[:0])
		for i, field := range t.Fields {
			cell := row{cells: cells}.cell(t.positions[i])
			if field.Kind == Number && marks[i] == 0 {
				marks[i] = provenMark(cell)
			} else if field.Kind == Date && orders[i] == "" {
				orders[i] = epoch.ProvenOrder(cell)
			}
		}
	}
	sharedMark, sharedOrder := consensus(marks), consensus(orders)
	for i := range t.Fields {
		n := t.opts.notation(cmp.Or(marks[i], sharedMark), cmp.Or(orders[i], sharedOrder))
		if t.delimiter == ';' {
			n.plain = n.mark // Semicolons come from countries where 1.234 is a thousand.
		}
		t.notations = append(t.notations, n)
	}
}

// consensus is the one non-zero value among the votes, or zero.
func consensus[T comparable](votes []T) (none T) {
	first := cmp.Or(votes...)
	if slices.ContainsFunc(votes, func(vote T) bool { return vote != none && vote != first }) {
		return none
	}
	return first
}

// describe tells the user what was made of the top of the file.
func (t *textFile) describe(l *layout) {
	if len(l.titles) > 0 {
		t.note("passed over the title %s, up to line %d; data.skip sets where the table starts", quote(l.titles[0].text), l.titles[len(l.titles)-1].line)
	}
	if l.units != nil {
		t.note("passed over line %d, %s, as units; with data.header set to true it is data", l.units.line, quote(l.units.text))
	}
	if t.delimiter == oneColumn && t.notations[0].mark == ',' && t.opts.Decimal == "" {
		t.note("read as one column with decimal commas; data.decimal or data.delimiter settles that")
	}
	switch {
	case l.header == nil && t.opts.Header == nil:
		t.note("line %d is read as data, so the columns are named 0, 1, …; data.header settles that", l.rows[0].line)
		t.nameHint = fmt.Sprintf("; line %d is read as data unless data.header is true", l.rows[0].line)
	case l.header != nil && t.opts.Header == nil && l.headerHoldsValues(t.opts.NA):
		t.note("line %d, %s, is read as names; data.header settles that", l.header.line, quote(l.header.text))
	case l.header != nil && (l.header.line > 1 || l.units != nil || !l.headed):
		t.nameHint += fmt.Sprintf("; these are from line %d, which data.skip, data.header and data.delimiter can change", l.header.line)
	}
}

// headerHoldsValues reports a header that could be a row with a bad cell. Numbers that count the columns are
// names, and so are words that could be numbers, such as "inf".
func (l *layout) headerHoldsValues(na []string) bool {
	header := row{cells: slices.Clone(l.header.cells)}
	for column, name := range header.cells {
		if name == strconv.Itoa(column) || !strings.ContainsAny(name, "0123456789") {
			header.cells[column] = ""
		}
	}
	values, _ := l.census(header, na)
	return values > 0
}

var totalLabel = lazy.Regexp(`^(?i)((grand )?totals?|sum|mean|average):?$`)

func isTotal(cells []string) bool { return totalLabel().MatchString(cmp.Or(cells...)) }
