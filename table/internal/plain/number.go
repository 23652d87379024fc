package plain

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

const (
	mostDigits   = 19 // More could overflow 64 bits.
	mostDecimals = 27 // A higher power of five would.
)

var powersOfFive = func() (powers [mostDecimals + 1]uint64) {
	for i, power := 0, uint64(1); i < len(powers); i, power = i+1, 5*power {
		powers[i] = power
	}
	return powers
}()

// Whole reads digits with no sign.
func Whole(text string) (number uint64, length int) {
	if number, length = appendDigits(appendWords(0, text, 0)); length > mostDigits {
		return 0, 0
	}
	return number, length
}

// appendDigits adds the digits from an offset to the right of a number, and gives the offset after them.
func appendDigits(number uint64, text string, at int) (_ uint64, end int) {
	for ; uint(at) < uint(len(text)) && text[at]-'0' < 10; at++ {
		number = 10*number + uint64(text[at]-'0')
	}
	return number, at
}

// appendWords is appendDigits for as long as there are eight more.
func appendWords(number uint64, text string, at int) (_ uint64, _ string, end int) {
	for ; at+8 <= len(text) && areDigits(word(text, at)); at += 8 {
		number = 1e8*number + eightDigits(word(text, at))
	}
	return number, text, at
}

// Number reads a number such as -1.5 or 2.5e-03, with the given decimal mark, and rounds it as [strconv.ParseFloat] does.
func Number(text string, mark byte) (v float64, length int) {
	var minus int // Without a branch, since signs come at random.
	if len(text) > 0 && text[0] == '-' {
		minus = 1
	}
	digits, end := appendDigits(0, text, minus)
	count, decimals := end-minus, 0
	if end < len(text) && text[end] == mark {
		start := end + 1
		digits, end = appendDigits(appendWords(digits, text, start))
		decimals = end - start
	}
	if count += decimals; count == 0 || count > mostDigits && len(strings.TrimLeft(text[minus:end], "0.,")) > mostDigits {
		return 0, 0
	}
	if end+2 < len(text) && text[end]|('a'-'A') == 'e' {
		exponent, after := appendDigits(0, text, end+2)
		switch sign := text[end+1]; {
		case after == end+2 || after > end+len("e+308"):
		case sign == '-':
			decimals, end = decimals+int(exponent), after
		case sign == '+':
			decimals, end = decimals-int(exponent), after
		}
	}
	switch {
	case decimals < 0 || decimals > mostDecimals:
		return 0, 0
	case digits < 1<<53 && decimals <= mostDigits: // Both are exact as floats, so their quotient is rounded once.
		v = float64(int64(digits)) / math.Pow10(decimals)
	default:
		v = quotient(digits, powersOfFive[decimals]) * twoToThe(-decimals)
	}
	return math.Float64frombits(math.Float64bits(v) | uint64(minus)<<63), end
}

// ParseFloat is [strconv.ParseFloat], but quick on what most cells hold.
func ParseFloat(cell string) (float64, error) {
	if v, length := Number(cell, '.'); length == len(cell) && length > 0 {
		return v, nil
	}
	return strconv.ParseFloat(cell, 64)
}

// quotient divides to more bits than a float keeps. The last of them stands for any remainder, so rounding them is correct.
func quotient(a, b uint64) float64 {
	aShift, bShift := bits.LeadingZeros64(a), bits.LeadingZeros64(b)
	a, b = a<<aShift, b<<bShift
	q, remainder := bits.Div64(a>>2, a<<62, b)
	return float64(int64(q|min(remainder, 1))) * twoToThe(bShift-aShift-62)
}

func twoToThe(power int) float64 { return math.Float64frombits(uint64(1023+power) << 52) }
