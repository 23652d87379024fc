// Package gunzip reads a stream that may be gzipped.
package gunzip

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

const (
	bufferSize    = 64 << 10
	maxExpansion  = 500 // Real tables deflate by 3 to 20, and the format reaches 1032.
	freeExpansion = 64 << 20
)

// Limit is the most that so many deflated bytes may expand to. It keeps a damaged or hostile file from taking all memory.
func Limit(packed int64) int64 { return max(freeExpansion, maxExpansion*packed) }

// Reader gives a stream's content, unpacked if it is gzipped.
type Reader struct {
	*bufio.Reader
	gzip *expansion // Nil unless the stream is gzipped.
}

// NewReader tells by the first bytes whether source is gzipped.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{Reader: bufio.NewReaderSize(source, bufferSize)}
	if !r.StartsWith("\x1f\x8b") {
		return r, nil
	}
	packed := &countingReader{Reader: r.Reader}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, damaged(err)
	}
	e := &expansion{packed, countingReader{Reader: unpacked}}
	return &Reader{bufio.NewReaderSize(e, bufferSize), e}, nil
}

// StartsWith looks at the next bytes without consuming them.
func (r *Reader) StartsWith(magic string) bool {
	start, _ := r.Peek(len(magic)) // A failed read fails again when the content is read.
	return string(start) == magic
}

// Gzipped reports whether the stream is being unpacked.
func (r *Reader) Gzipped() bool { return r.gzip != nil }

// Expansion is the content's size over the stream's, so far.
func (r *Reader) Expansion() float64 {
	if r.gzip == nil {
		return 1
	}
	return float64(r.gzip.unpacked.count) / float64(r.gzip.packed.count)
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

// expansion reads gzipped content, up to the limit on its growth.
type expansion struct {
	packed   *countingReader
	unpacked countingReader
}

func (e *expansion) Read(p []byte) (int, error) {
	if e.unpacked.count > Limit(e.packed.count) {
		return 0, fmt.Errorf("the gzip data expands more than the limit of %d times; unpack it first if that is right", maxExpansion)
	}
	n, err := e.unpacked.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func damaged(cause error) error {
	return errors.New("the gzip data is damaged or cut short: " + cause.Error()) // Not wrapped, lest it pass for the end of the file.
}
