package genome

import (
	"strings"
	"unsafe"

	"github.com/gradfit/gradfit/table/internal/plain"
)

// A block is a run of a bedGraph file's lines, and what they hold.
type block struct {
	text    []byte
	started bool // An earlier block had the place of the columns' names.

	entries []entry
	lines   int // Up to the one with the fault, if there is one.
	err     error
}

// An entry is a line of a bedGraph file.
type entry struct {
	interval
	value float64
}

func (b *block) parse() {
	b.entries, b.lines, b.err = b.entries[:0], 0, nil
	var cells []string
	var chromosome string
	// The text is not changed while it is parsed, and only the chromosome, which is copied, outlives that.
	for text := unsafe.String(unsafe.SliceData(b.text), len(b.text)); text != "" && b.err == nil; b.lines++ {
		if start, end, value, length := continuation(text, chromosome); length > 0 {
			b.entries, text = append(b.entries, entry{interval{chromosome, start, end}, value}), text[length:]
			continue
		}
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if cells = split(cells[:0], line); isHeader(cells, b.started || chromosome != "") {
			continue
		}
		var e entry
		if e.interval, b.err = parseInterval(cells); b.err == nil {
			e.value, b.err = parseValue(cells[3:])
		}
		if e.chromosome != chromosome {
			chromosome = strings.Clone(e.chromosome)
		}
		if e.chromosome = chromosome; b.err == nil {
			b.entries = append(b.entries, e)
		}
	}
}

// continuation reads in one pass what nearly all lines are: the chromosome of the line before and three plain
// numbers, with tabs between them. It gives the length of such a line, and 0 for any other.
func continuation(text, chromosome string) (start, end int64, value float64, length int) {
	var ends [2]uint64
	at, ok := len(chromosome), chromosome != "" && strings.HasPrefix(text, chromosome)
	for i := range ends {
		if ok = ok && at < len(text) && text[at] == '\t'; ok {
			ends[i], length = plain.Whole(text[at+1:])
			at, ok = at+1+length, length > 0
		}
	}
	if !ok || at == len(text) || text[at] != '\t' || ends[0] >= ends[1] || ends[1] > maxCoordinate {
		return 0, 0, 0, 0
	}
	value, length = plain.Number(text[at+1:], '.')
	if at += 1 + length; at < len(text) && text[at] == '\r' {
		at++
	}
	if length == 0 || at == len(text) || text[at] != '\n' {
		return 0, 0, 0, 0
	}
	return int64(ends[0]), int64(ends[1]), value, at + 1
}
