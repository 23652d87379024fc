package table

import (
	"strings"

	"github.com/gradfit/gradfit/table/internal/plain"
)

// oneColumn is the delimiter of a file that has none.
const oneColumn = '\n'

// A scanner splits text into rows of cells. It follows RFC 4180, and also takes any line end,
// spaces around cells, and quotes inside unquoted cells. A space delimiter means any run of blanks.
type scanner struct {
	text      string
	at        int // Offset of the next row.
	line      int // Line ends before that offset.
	delimiter byte
	ends      [256]bool // Bytes that end a cell.
	pads      [256]bool // Bytes to ignore around a cell.
}

func newScanner(text string, delimiter byte) *scanner {
	s := &scanner{text: text, delimiter: delimiter}
	s.ends['\n'], s.ends['\r'], s.ends[delimiter], s.ends['\t'] = true, true, true, delimiter == ' ' || delimiter == '\t'
	s.pads[' '], s.pads['\t'] = true, delimiter != '\t'
	return s
}

func (s *scanner) done() bool { return s.at >= len(s.text) }

// restOfLine returns the text up to the next line end, without consuming it.
func (s *scanner) restOfLine() string {
	rest := s.text[s.at:]
	if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
		return rest[:end]
	}
	return rest
}

func (s *scanner) skipLine() { s.endLine(s.at + len(s.restOfLine())) }

// endLine moves past the line end at the given offset.
func (s *scanner) endLine(at int) {
	if at+1 < len(s.text) && s.text[at] == '\r' && s.text[at+1] == '\n' {
		at++
	}
	s.at = min(at+1, len(s.text))
	s.line++
}

func (s *scanner) atLineEnd(at int) bool {
	return at >= len(s.text) || s.text[at] == '\n' || s.text[at] == '\r'
}

// startsPlainly reports the usual case, in which the next line's first byte shows that it is neither blank nor a comment.
func (s *scanner) startsPlainly(commentPrefix string) bool {
	first := s.text[s.at]
	return first > ' ' && !s.ends[first] && (commentPrefix == "" || first != commentPrefix[0])
}

// blank reports whether the next line holds only spaces and delimiters.
func (s *scanner) blank() bool {
	at := s.at
	for !s.atLineEnd(at) && (s.pads[s.text[at]] || s.ends[s.text[at]]) {
		at++
	}
	return s.atLineEnd(at)
}

// comment reports whether the next line starts with the prefix, other than as a spreadsheet's error value.
func (s *scanner) comment(prefix string) bool {
	rest := s.text[s.skipPads(s.at):]
	if prefix == "" || rest == "" || rest[0] != prefix[0] || !strings.HasPrefix(rest, prefix) {
		return false
	}
	for _, value := range []string{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"} {
		if strings.HasPrefix(rest, value) {
			return false
		}
	}
	return true
}

func (s *scanner) skipPads(at int) int {
	for at < len(s.text) && s.pads[s.text[at]] {
		at++
	}
	return at
}

// row appends the next row's cells. If the text ends inside quotes, it consumes nothing and reports false.
func (s *scanner) row(cells []string) (_ []string, closed bool) {
	at, quotedLines := s.skipPads(s.at), 0
	for more := true; more; {
		cell, end, lines := s.cell(at)
		if end == unclosed {
			return cells, false
		}
		cells, quotedLines = append(cells, cell), quotedLines+lines
		at, more = s.nextCell(end)
	}
	s.line += quotedLines
	s.endLine(at)
	return cells, true
}

// cell reads the cell at an offset. It gives the offset of what ends it, or unclosed, and the line ends within its quotes.
func (s *scanner) cell(at int) (cell string, end, lines int) {
	text := s.text
	if at < len(text) && text[at] == '"' {
		if cell, end = s.quoted(at); end != notQuoted {
			return cell, end, countLines(cell)
		}
	}
	for end = plain.Skip(text, at, s.delimiter); !s.endsCell(end); {
		end++
	}
	last := end
	for last > at && s.pads[text[last-1]] {
		last--
	}
	return text[at:last], end, 0
}

func (s *scanner) endsCell(at int) bool { return at >= len(s.text) || s.ends[s.text[at]] }

// abuts reports the usual case of nextCell, in which only a delimiter lies between the two.
func (s *scanner) abuts(end int) bool {
	return end+1 < len(s.text) && s.text[end+1] > ' ' && s.text[end] == s.delimiter && s.delimiter != oneColumn
}

// nextCell goes from the end of a cell to the start of the next, or to the line's end if there is none.
func (s *scanner) nextCell(end int) (at int, more bool) {
	if s.atLineEnd(end) {
		return end, false
	}
	at = s.skipPads(end + 1)
	return at, s.delimiter != ' ' || !s.atLineEnd(at)
}

// What quoted returns in place of an offset.
const (
	notQuoted = -1 // More text follows the closing quote, so the quotes are part of the cell.
	unclosed  = -2
)

// quoted reads the cell whose opening quote is at start, and returns the offset of what ends it.
func (s *scanner) quoted(start int) (cell string, end int) {
	end = start + 1
	for {
		next := strings.IndexByte(s.text[end:], '"')
		if next < 0 {
			return "", unclosed
		}
		if end += next + 1; end == len(s.text) || s.text[end] != '"' {
			break
		}
		end++
	}
	cell = s.text[start+1 : end-1]
	if s.delimiter != ' ' {
		end = s.skipPads(end)
	}
	if !s.endsCell(end) {
		return "", notQuoted
	}
	return strings.ReplaceAll(cell, `""`, `"`), end
}

func countLines(text string) int {
	count := 0
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' && !strings.HasPrefix(text[i+1:], "\n") {
			count++
		}
	}
	return count
}
