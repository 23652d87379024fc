package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	headBytes  = 256 << 10 // The first block, from which the layout and the notations are judged.
	blockBytes = 256 << 10 // With its values, a block stays in a core's cache.
	tailBytes  = 32 << 10  // Held back from each block, so that the last one has the whole footer.
)

var errLongRow = fmt.Errorf("a row is longer than the limit of %d MB; is a line end or a closing quote missing?", maxRowBytes>>20)

// A blockReader cuts text into blocks of whole lines.
type blockReader struct {
	source io.Reader
	footer int    // Lines to drop at the end.
	rest   []byte // Read, but not yet handed out.
}

// next fills b.text with about size bytes, or more if it takes that to get a few lines.
func (r *blockReader) next(b *block, size int) error {
	const fewLines = 8 // Enough to tell a header from data.
	text := append(b.text[:0], r.rest...)
	for ; ; size *= 2 {
		filled := len(text)
		text = slices.Grow(text, size)[:filled+size]
		n, err := io.ReadFull(r.source, text[filled:])
		text = text[:filled+n]
		if b.last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); b.last {
			b.text, err = r.dropFooter(text)
			return err
		}
		if err != nil {
			return err
		}
		cut := lastLineStart(text[:len(text)-tailBytes])
		if cut > 0 && text[cut-1] == '\r' && text[cut] == '\n' {
			cut++
		}
		if len(text)-cut > maxRowBytes {
			return errLongRow
		}
		if cut > maxRowBytes || hasLines(text[:cut], fewLines) {
			b.text, r.rest = text[:cut], append(r.rest[:0], text[cut:]...)
			return nil
		}
	}
}

func lastLineStart(text []byte) int { return bytes.LastIndexAny(text, "\r\n") + 1 }

func hasLines(text []byte, count int) bool {
	for ; count > 0 && len(text) > 0; count-- {
		text = text[:max(lastLineStart(text)-1, 0)]
	}
	return count == 0
}

// cutLastLine splits off the last line that holds more than blanks and delimiters.
func cutLastLine(text []byte) (before, last []byte) {
	text = bytes.TrimRight(text, " \t\r\n,;|")
	start := lastLineStart(text)
	return text[:start], text[start:]
}

func (r *blockReader) dropFooter(text []byte) ([]byte, error) {
	for range r.footer {
		if text, _ = cutLastLine(text); len(text) == 0 {
			return nil, fmt.Errorf("data.skip_footer is %d, which is the whole file or more than its last %d kB", r.footer, tailBytes>>10)
		}
	}
	return text, nil
}
