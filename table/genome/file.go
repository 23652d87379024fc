package genome

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/gradfit/gradfit/table/internal/gunzip"
	"github.com/gradfit/gradfit/table/internal/pipeline"
	"github.com/gradfit/gradfit/table/internal/plain"
)

const (
	maxCoordinate = 1 << 35 // Several times the longest chromosome of any species.
	blockBytes    = 128 << 10
	maxLineBytes  = 16 << 20
)

// An interval counts bases from 0, and stops short of its end.
type interval struct {
	chromosome string
	start, end int64
}

func (v interval) String() string { return fmt.Sprintf("%s:%d-%d", v.chromosome, v.start, v.end) }

// chromosomeKey is the same for UCSC's name of a chromosome (chr1, chrM) and Ensembl's (1, MT).
func chromosomeKey(name string) string {
	if name = strings.TrimPrefix(strings.ToLower(name), "chr"); name == "mt" {
		return "m"
	}
	return name
}

// A file is BED or bedGraph: each line is an interval, and then other cells.
type file struct {
	disk    *os.File
	content *gunzip.Reader
	notes   []string
}

func open(path string) (*file, error) {
	disk, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := gunzip.NewReader(disk)
	if err == nil && (content.StartsWith("\x26\xfc\x8f\x88") || content.StartsWith("\xeb\xf2\x89\x87")) {
		err = errors.New("this is bigWig or bigBed; convert it with bigWigToBedGraph or bigBedToBed")
	}
	if err != nil {
		disk.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if content.StartsWith("\ufeff") {
		_, _ = content.Discard(len("\ufeff")) // Those bytes are in the buffer.
	}
	return &file{disk: disk, content: content}, nil
}

func (f *file) close() { f.disk.Close() }

func (f *file) note(format string, args ...any) {
	f.notes = append(f.notes, f.disk.Name()+": "+fmt.Sprintf(format, args...))
}

// head gives the first whole lines without consuming them.
func (f *file) head() []byte {
	head, _ := f.content.Peek(f.content.Size()) // A failed read fails again when the content is read.
	return head[:bytes.LastIndexByte(head, '\n')+1]
}

// scan visits each interval of the file. The strings that it passes last only for that call.
func (f *file) scan(visit func(at interval, rest []string) error) error {
	lines := f.scanner(bufio.ScanLines)
	var cells []string
	for number, started := 1, false; lines.Scan(); number++ {
		cells = split(cells[:0], unsafe.String(unsafe.SliceData(lines.Bytes()), len(lines.Bytes())))
		if isHeader(cells, started) {
			continue
		}
		started = true
		at, err := parseInterval(cells)
		if err == nil {
			err = visit(at, cells[3:])
		}
		if err != nil && lines.Err() == nil { // A failed read leaves half a line.
			return f.atLine(number, err)
		}
	}
	return f.failure(lines)
}

// scanBlocks visits the entries of a bedGraph file in order, a block at a time.
func (f *file) scanBlocks(visit func([]entry)) error {
	blocks, started, lines := f.scanner(wholeLines), false, 0
	return pipeline.Run(func(b *block) (last bool, err error) {
		last = !blocks.Scan()
		b.text, b.started, started = append(b.text[:0], blocks.Bytes()...), started, true
		return last, f.failure(blocks)
	}, (*block).parse, func(b *block) error {
		if lines += b.lines; b.err != nil {
			return f.atLine(lines, b.err)
		}
		visit(b.entries)
		return nil
	})
}

// wholeLines is a [bufio.SplitFunc] that gives all the lines in hand at once.
func wholeLines(text []byte, atEOF bool) (length int, lines []byte, err error) {
	if !atEOF {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	if len(text) == 0 {
		return 0, nil, nil
	}
	return len(text), text, nil
}

func (f *file) scanner(split bufio.SplitFunc) *bufio.Scanner {
	s := bufio.NewScanner(f.content)
	s.Buffer(make([]byte, blockBytes), maxLineBytes)
	s.Split(split)
	return s
}

func (f *file) atLine(number int, err error) error {
	return fmt.Errorf("%s:%d: %w", f.disk.Name(), number, err)
}

func (f *file) failure(s *bufio.Scanner) error {
	if err := s.Err(); err != nil {
		return fmt.Errorf("%s: %w", f.disk.Name(), err)
	}
	return nil
}

// split cuts a line at its tabs, which lets a name hold spaces, or else at its blanks. It drops the quotes that R writes.
func split(cells []string, line string) []string {
	line = strings.TrimSpace(line)
	start, padded := 0, false
	for i := range len(line) { // The cells are too short for strings.Split to pay.
		if c := line[i]; c == '\t' {
			cells, start = append(cells, line[start:i]), i+1
		} else if c <= ' ' || c == '"' || c >= utf8.RuneSelf {
			padded = true
		}
	}
	if cells = append(cells, line[start:]); len(cells) < 3 {
		cells = slices.AppendSeq(cells[:0], strings.FieldsSeq(line))
	}
	for i := 0; padded && i < len(cells); i++ {
		cells[i] = strings.Trim(strings.TrimSpace(cells[i]), `"`)
	}
	return cells
}

// isHeader reports a blank line, a comment, a line for the genome browser, or the columns' names above the first interval.
func isHeader(cells []string, started bool) bool {
	if len(cells) == 0 {
		return true
	}
	first := cells[0]
	return first == "track" || first == "browser" || strings.HasPrefix(first, "track ") || strings.HasPrefix(first, "browser ") || strings.HasPrefix(first, "#") ||
		!started && len(cells) >= 3 && !strings.ContainsAny(cells[1]+cells[2], "0123456789")
}

func parseInterval(cells []string) (at interval, err error) {
	if len(cells) < 3 {
		return at, fmt.Errorf("%.60q is not a chromosome, a start and an end, with tabs or spaces between them", strings.Join(cells, " "))
	}
	at.chromosome = cells[0]
	if at.start, err = parseCoordinate(cells[1]); err != nil {
		return at, err
	}
	if at.end, err = parseCoordinate(cells[2]); err == nil && at.end <= at.start {
		err = fmt.Errorf("%s does not end after its start; the format counts from 0 and leaves the end out, on either strand", at)
	}
	return at, err
}

func parseCoordinate(cell string) (int64, error) {
	if v, err := plain.ParseFloat(cell); err == nil && v >= 0 && v <= maxCoordinate && v == math.Trunc(v) {
		return int64(v), nil // R writes 100000 as 1e+05.
	}
	return 0, fmt.Errorf("%.60q is not a position on a chromosome", cell)
}
