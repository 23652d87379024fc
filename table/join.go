package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/parallel"
)

// A joiner appends parsed blocks to a table.
type joiner struct {
	file         *textFile
	requests     []request
	table        *Table
	dictionaries []dictionary
	transcripts  []transcript
	line         int // Where the next block starts.
	bytes        int64
	capacity     int // Rows that the columns have room for.
	unfinished   []byte
}

func newJoiner(t *textFile, requests []request) *joiner {
	j := &joiner{file: t, requests: requests, table: &Table{Name: t.Name}, dictionaries: make([]dictionary, len(requests)), line: t.firstLine}
	j.transcripts = make([]transcript, len(requests))
	for _, r := range requests {
		j.table.Columns = append(j.table.Columns, Column{Field: r.Field})
	}
	return j
}

func (j *joiner) add(b *block) error {
	if len(j.unfinished) > 0 {
		// The block was parsed as if it began a row, but it began inside quotes.
		if len(j.unfinished) > maxRowBytes {
			return lineError{j.line, errLongRow}
		}
		if j.unfinished = append(j.unfinished, b.text...); !b.last && !bytes.Contains(b.text, []byte(`"`)) {
			return nil
		}
		b.text = j.unfinished
		j.file.parse(b, j.requests)
	}
	if err := j.checkTotal(b); err != nil {
		return err
	}
	if b.err != nil {
		return lineError{j.line + b.err.line, b.err.error}
	}
	t := j.table
	for _, at := range b.jumps {
		frame.MarkLine(t, t.Rows+at.row, j.line+at.line)
	}
	t.Rows, j.line, j.bytes, j.unfinished = t.Rows+b.rows, j.line+b.lines, j.bytes+int64(len(b.text)), slices.Clone(b.unfinished)
	if t.Rows*max(len(t.Columns), 1) > maxCells {
		return errTooLarge
	}
	if t.Rows > j.capacity {
		j.capacity = j.expectedRows(b.last)
	}
	for i, part := range b.columns {
		j.append(i, part)
	}
	return nil
}

// expectedRows sizes the columns once where it can, since growing them would take as long as parsing.
func (j *joiner) expectedRows(last bool) int {
	const margin = 1.25 // Room that stays empty is never paged in.
	switch rows, size := j.table.Rows, j.file.contentSize(); {
	case last:
		return rows
	case j.bytes < size:
		return min(int(margin*float64(rows)*float64(size)/float64(j.bytes)), maxCells/max(len(j.requests), 1))
	default:
		return 2 * rows
	}
}

func (j *joiner) append(i int, part partColumn) {
	c := &j.table.Columns[i]
	if c.Kind.IsNumeric() {
		c.Values = append(reserve(c.Values, j.capacity), part.values...)
		if t := &j.transcripts[i]; part.transcribes {
			t.shapes, t.others = append(reserve(t.shapes, j.capacity), part.transcript.shapes...), append(t.others, part.transcript.others...)
		}
		return
	}
	codes := make([]int32, len(part.labels))
	for k, label := range part.labels {
		if c.Kind == Verbatim {
			codes[k], c.Labels = int32(len(c.Labels)), append(reserve(c.Labels, j.capacity), label)
			continue
		}
		codes[k], _ = j.dictionaries[i].code(tidyLabel(label)) // The block has checked it.
		c.Labels = j.dictionaries[i].labels
	}
	c.Codes = reserve(c.Codes, j.capacity)
	for _, code := range part.codes {
		c.Codes = append(c.Codes, codes[code])
	}
}

// reserve is slices.Grow without its clearing, which would touch pages that may never be used.
func reserve[T any](s []T, capacity int) []T {
	if cap(s) >= capacity {
		return s
	}
	return append(make([]T, 0, capacity), s...)
}

// checkTotal refuses a last row that sums up the others, which would pass for data.
func (j *joiner) checkTotal(b *block) error {
	if !b.last || j.file.opts.SkipFooter != nil || j.file.headTotal {
		return nil
	}
	before, last := cutLastLine(b.text)
	if cells, _ := newScanner(string(last), j.file.delimiter).row(nil); !isTotal(cells) {
		return nil
	}
	return lineError{j.line + countLines(string(before)),
		fmt.Errorf("%s looks like a row of totals; set data.skip_footer to 1 to leave it out, or to 0 to keep it", quote(string(last)))}
}

func (j *joiner) finish() (*Table, error) {
	if len(j.unfinished) > 0 {
		return nil, lineError{j.line, errors.New("a quote in this row is never closed")}
	}
	parallel.Run(parallel.Workers(), len(j.requests), func(_, i int) {
		if r := j.requests[i]; j.file.transcribes(r) {
			j.table.Columns[i] = j.transcripts[i].spell(j.file.opts.blankOut(j.table.Columns[i]), j.file.notations[r.index].plain)
		}
	})
	return j.table, nil
}
