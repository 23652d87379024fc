package frame

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync"
	"time"
	"unsafe"
)

// A spelling is how a file wrote a column of numbers or dates. It matters only where they serve as labels, since
// the sites 1.1 and 1.10 are one number, so the text is made on first use.
type spelling struct {
	text func() (Column, bool) // The labels, with the Values that they stand for, unless those have been changed.
}

var valuesSeed = maphash.MakeSeed()

func hashOf(values []float64) uint64 {
	return maphash.Bytes(valuesSeed, bytesOf(values))
}

func bytesOf(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}

// WithSpelling tells a column of numbers or dates how to find its text, which [Column.AsText] then gives
// for as long as the Values stay as they are now.
func WithSpelling(c Column, text func() Column) Column {
	values, hash := c.Values, hashOf(c.Values)
	c.spelling = &spelling{sync.OnceValues(func() (Column, bool) {
		if hashOf(values) != hash {
			return Column{}, false
		}
		both := MergeBooleans(text())
		both.Values = slices.Clone(values)
		return both, true
	})}
	return c
}

// at is the spelling of some rows.
func (s *spelling) at(rows Selection) *spelling {
	if s == nil {
		return nil
	}
	return &spelling{sync.OnceValues(func() (Column, bool) {
		both, ok := s.text()
		if ok {
			both.Values, both.Codes = selected(both.Values, rows), selected(both.Codes, rows)
		}
		return both, ok
	})}
}

// asWritten gives a column of numbers or dates as its file's text, if that is known.
func (c Column) asWritten() (_ Column, ok bool) {
	if c.spelling == nil {
		return c, false
	}
	both, ok := c.spelling.text()
	if !ok || !bytes.Equal(bytesOf(both.Values), bytesOf(c.Values)) {
		return c, false
	}
	codes, used := encode(both.Codes)
	c.Kind, c.Values, c.spelling, c.Codes, c.Labels = Text, nil, nil, codes, make([]string, len(used))
	for i, code := range used {
		c.Labels[i] = both.Labels[code]
	}
	return c, true
}

// WithZone tells a column of dates the zone in which its file shows them, as its labels then do.
func WithZone(c Column, zone *time.Location) Column {
	c.zone = zone
	return c
}

// HasZone reports whether [WithZone] gave it one.
func HasZone(c Column) bool { return c.zone != nil }
