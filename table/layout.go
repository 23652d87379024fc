package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/internal/epoch"
)

// layoutRows is how many rows decide the delimiter, the header and the columns' kinds.
const layoutRows = 100

// A row is one of the first rows of a file.
type row struct {
	cells          []string
	text           string // Its first line.
	offset, end    int
	line, nextLine int
}

// filled is the number of cells, less the empty ones at the end.
func (r row) filled() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r row) cell(i int) string {
	if i < len(r.cells) {
		return strings.TrimSpace(r.cells[i])
	}
	return ""
}

// A layout is what the top of a file looks like under one delimiter.
type layout struct {
	delimiter byte
	width     int    // Cells in most rows.
	kinds     []Kind // By column.
	titles    []row
	header    *row // Nil if there is none.
	units     *row
	rows      []row
	headed    bool // A header of the right width stands above numbers or dates.
}

// chooseLayout takes the first delimiter that gives a header over values, or else the first that gives columns.
func chooseLayout(text string, opts Options) (*layout, error) {
	var chosen *layout
	for _, delimiter := range opts.delimiters() {
		l, err := readLayout(text, delimiter, opts)
		if err != nil {
			return nil, err
		}
		splits := l.width > 1 || delimiter == oneColumn && l.onlyValues(opts.NA)
		if splits && l.headed {
			return l, nil
		}
		if splits && chosen == nil {
			chosen = l
		}
	}
	if chosen != nil {
		return chosen, nil
	}
	if opts.Delimiter != "" {
		return readLayout(text, opts.delimiters()[0], opts)
	}
	return readLayout(text, oneColumn, opts)
}

// onlyValues reports whether each whole line is one value, under a name that has no comma.
func (l *layout) onlyValues(na []string) bool {
	hasWords := func(r row) bool { _, words := l.census(r, na); return words > 0 }
	return l.kinds[0] != Text && !slices.ContainsFunc(l.rows, hasWords) && (l.header == nil || !strings.Contains(l.header.text, ","))
}

func readLayout(text string, delimiter byte, opts Options) (*layout, error) {
	l := &layout{delimiter: delimiter}
	comments, err := l.readRows(newScanner(text, delimiter), opts)
	if err != nil {
		return nil, err
	}
	// Titles and names are at the top, so the lower half shows what the data is like.
	lower := l.rows[len(l.rows)/2:]
	if l.width = commonWidth(lower); l.width > maxColumns {
		return nil, errTooWide
	}
	l.kinds = commonKinds(lower, l.width, opts.NA)
	l.findHeader(opts)
	if l.header == nil && opts.Header == nil && len(l.titles) == 0 {
		l.header = l.commentedHeader(comments, opts.NA)
	}
	l.headed = l.header != nil && l.namesEveryColumn(*l.header) && slices.ContainsFunc(l.kinds, Kind.IsNumeric)
	return l, nil
}

func (l *layout) readRows(s *scanner, opts Options) (comments []row, err error) {
	for s.line < orZero(opts.Skip) && !s.done() {
		s.skipLine()
	}
	prefix := opts.commentPrefix()
	for !s.done() && len(l.rows) < layoutRows {
		r := row{text: s.restOfLine(), offset: s.at, line: s.line + 1}
		var closed bool
		switch {
		case s.blank():
			s.skipLine()
		case s.comment(prefix):
			_, words, _ := strings.Cut(r.text, prefix)
			r.cells, _ = newScanner(words, s.delimiter).row(nil)
			s.skipLine()
			r.end, r.nextLine = s.at, s.line+1
			comments = append(comments, r)
		default:
			if r.cells, closed = s.row(nil); !closed {
				r.cells, s.at = append(r.cells, ""), len(s.text) // It may close in a later block.
			}
			r.end, r.nextLine = s.at, s.line+1
			l.rows = append(l.rows, r)
		}
	}
	switch {
	case len(l.rows) > 0:
		return comments, nil
	case len(comments) > 0:
		return nil, fmt.Errorf("every line is a comment; set data.comment to none if rows start with %q", prefix)
	case s.at > 0 && opts.Skip != nil:
		return nil, fmt.Errorf("nothing is left after the %d lines of data.skip", *opts.Skip)
	}
	return nil, errors.New("the file is empty")
}

// commonWidth is the most frequent number of cells, and the larger in a tie.
func commonWidth(rows []row) int {
	counts, best := map[int]int{}, 0
	for _, r := range rows {
		width := len(r.cells)
		counts[width]++
		if cmp.Or(cmp.Compare(counts[width], counts[best]), cmp.Compare(width, best)) > 0 {
			best = width
		}
	}
	return best
}

func commonKinds(rows []row, width int, na []string) []Kind {
	kinds := make([]Kind, width)
	for column := range kinds {
		kinds[column] = commonKind(rows, column, na)
	}
	return kinds
}

// commonKind is the kind of most cells of a column, so that a stray word is reported and does not make it text.
func commonKind(rows []row, column int, na []string) Kind {
	const enough = 9 // Cells of one kind.
	var votes [Verbatim]int
	for _, r := range slices.Backward(rows) {
		if kind, present := cellKind(r.cell(column), na); present {
			if votes[kind]++; votes[kind] == enough {
				break
			}
		}
	}
	return Kind(slices.Index(votes[:], slices.Max(votes[:])))
}

// cellKind says what a cell holds, in any notation.
func cellKind(cell string, na []string) (kind Kind, present bool) {
	n := notation{plain: '.', na: na}
	if n.missing(cell) {
		return 0, false
	}
	if _, err := n.number(cell); !errors.Is(err, errNotNumber) {
		return Number, true
	}
	if _, err := n.date(cell); !errors.Is(err, epoch.ErrNotDate) {
		return Date, true
	}
	return Text, true
}

// census counts a row's values and words, in the columns that hold values.
func (l *layout) census(r row, na []string) (values, words int) {
	shift := 0
	if l.lacksRowName(r) {
		shift = 1
	}
	for column, kind := range l.kinds[shift:] {
		if found, present := cellKind(r.cell(column), na); present && kind.IsNumeric() {
			if found == kind {
				values++
			} else {
				words++
			}
		}
	}
	return values, words
}

func (l *layout) isData(r row, na []string) bool {
	values, words := l.census(r, na)
	return values > 0 && words == 0 && len(r.cells) >= l.width
}

// namesEveryColumn reports whether a row could be the header: only the first column and empty ones go unnamed.
func (l *layout) namesEveryColumn(r row) bool {
	if l.lacksRowName(r) {
		return !slices.Contains(r.cells, "")
	}
	for column := 1; column < l.width; column++ {
		if r.cell(column) == "" && !l.emptyColumn(column) {
			return false
		}
	}
	return r.filled() <= l.width
}

func (l *layout) emptyColumn(column int) bool {
	return !slices.ContainsFunc(l.rows, func(r row) bool { return r.cell(column) != "" })
}

// lacksRowName reports whether r is a header from R's write.table, which leaves out the row names' cell.
// An unquoted decimal comma, or a date and its time among spaces, also makes one cell too many.
func (l *layout) lacksRowName(r row) bool {
	if len(r.cells) != l.width-1 || len(l.rows) == 0 || l.emptyColumn(l.width-1) {
		return false
	}
	if strings.HasPrefix(l.rows[len(l.rows)-1].text, `"`) {
		return true
	}
	seen := map[string]bool{}
	for _, below := range l.rows[len(l.rows)/2:] {
		if _, err := strconv.Atoi(below.cell(0)); seen[below.cell(0)] || err != nil && l.kinds[0] != Text {
			return false
		}
		seen[below.cell(0)] = true
	}
	return l.delimiter != ','
}

// findHeader sorts the rows into titles, a header, a row of units and data.
func (l *layout) findHeader(opts Options) {
	first := slices.IndexFunc(l.rows, func(r row) bool { return l.isData(r, opts.NA) })
	top := l.topRow(first, opts)
	values, words := l.census(l.rows[top], opts.NA)
	isHeader := first < 0 || top < first && (words > 0 || values > 0 && l.lacksRowName(l.rows[top]))
	if opts.Header != nil {
		isHeader = *opts.Header
	}
	l.titles, l.rows = l.rows[:top], l.rows[top:]
	if !isHeader {
		return
	}
	l.header, l.rows = &l.rows[0], l.rows[1:]
	if opts.Header == nil && first > top+1 {
		// One word could be a bad cell; several, with no value beside them, are units.
		if values, words := l.census(l.rows[0], opts.NA); values == 0 && words > 1 {
			l.units, l.rows = &l.rows[0], l.rows[1:]
		}
	}
}

// topRow finds where the table starts, given its first row of clean data or -1.
func (l *layout) topRow(first int, opts Options) int {
	if opts.Skip != nil {
		return 0
	}
	if first < 0 {
		return max(0, slices.IndexFunc(l.rows, l.namesEveryColumn))
	}
	// The header has the most words over values. Among equals it is the top of the last block of lines.
	top, most := -1, 0
	for i, r := range l.rows[:first] {
		_, words := l.census(r, opts.NA)
		afterGap := i > 0 && r.line > l.rows[i-1].line+1
		if l.namesEveryColumn(r) && (top < 0 || words > most || words == most && afterGap) {
			top, most = i, words
		}
	}
	if top >= 0 && most > 0 {
		return top
	}
	// Nothing names every column, so only lines of a single cell are surely titles.
	return slices.IndexFunc(l.rows, func(r row) bool {
		values, words := l.census(r, opts.NA)
		return r.filled() > 1 || values > 0 || words == 0 && len(r.cells) >= l.width
	})
}

// commentedHeader finds names in the comment just above the data, as NumPy and many genomics tools write them.
func (l *layout) commentedHeader(comments []row, na []string) *row {
	for _, comment := range comments {
		if comment.nextLine == l.rows[0].line && len(comment.cells) == l.width && l.namesEveryColumn(comment) && !l.isData(comment, na) {
			return &comment
		}
	}
	return nil
}
