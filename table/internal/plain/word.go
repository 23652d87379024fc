// Package plain reads numbers and dates as programs write them, up to eight bytes at a time. Each function takes the
// value at the start of a text and gives its length, or 0 to leave it to a reader of every spelling.
package plain

import (
	"encoding/binary"
	"math/bits"
)

// ones has a 1 in each byte, so a byte times it is that byte eight times.
const ones = 0x0101010101010101

// word is the eight bytes from an offset, with the first as the lowest.
func word(text string, at int) uint64 { return binary.LittleEndian.Uint64([]byte(text[at : at+8])) }

// aboveNine is 0 unless a byte of w exceeds 9, and then marks the first that does.
func aboveNine(w uint64) uint64 { return (w + (0x80-10)*ones | w) & (0x80 * ones) }

// pairs turns bytes that each hold a digit into bytes that hold the number made of that digit and the next.
func pairs(digits uint64) uint64 { return 10*digits + digits>>8 }

func areDigits(w uint64) bool { return (w+(0x7f-'9')*ones|(w-'0'*ones))&(0x80*ones) == 0 }

// eightDigits is the number that a word of digits spells. Each product joins neighbouring groups of them.
func eightDigits(w uint64) uint64 {
	return w & (0x0f * ones) * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff * (10000<<32 + 1) >> 32
}

// Skip goes from an offset to the next delimiter or control character. It may stop short in the last 7 bytes of the text.
func Skip(text string, at int, delimiter byte) int {
	for ; at+8 <= len(text); at += 8 {
		w := word(text, at)
		other := w ^ uint64(delimiter)*ones
		if stops := ((other-ones)&^other | (w-' '*ones)&^w) & (0x80 * ones); stops != 0 {
			return at + bits.TrailingZeros64(stops)>>3
		}
	}
	return at
}
