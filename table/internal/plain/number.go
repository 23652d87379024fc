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

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// A reciprocal is that of a power of ten, as fraction × 2^exponent. The fraction is rounded down to 64 bits.
type reciprocal struct {
	fraction uint64
	exponent int
}

var reciprocals = func() (table [mostDecimals + 1]reciprocal) {
	for i, five := 0, uint64(1); i < len(table); i, five = i+1, 5*five {
		shift := bits.LeadingZeros64(five)
		fraction, _ := bits.Div64(1<<63-1, math.MaxUint64, five<<shift)
		table[i] = reciprocal{fraction, shift - 127 - i}
	}
	return table
}()

// Whole reads digits with no sign.
func Whole(text string) (number uint64, length int) {
	if len(text) >= 8 && areDigits(word(text, 0)) {
		number, length = eightDigits(word(text, 0)), 8
	}
	if number, length = appendDigits(number, text, length); length > mostDigits {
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

// Number reads a number such as -1.5 or 2.5e-03, with the given decimal mark, and rounds it as [strconv.ParseFloat] does.
func Number(text string, mark byte) (v float64, length int) {
	v, length, _ = ShapedNumber(text, mark)
	return v, length
}

// ShapedNumber is [Number] with the number's shape.
func ShapedNumber(text string, mark byte) (v float64, length int, shape Shape) {
	var minus int // Without a branch, since signs come at random.
	if len(text) > 0 && text[0] == '-' {
		minus = 1
	}
	digits, end := appendDigits(0, text, minus)
	count, decimals := end-minus, 0
	shape = Shape(count*shapeBase - end)
	if uint(end) < uint(len(text)) && text[end] == mark {
		start := end + 1
		for end = start; end+8 <= len(text) && areDigits(word(text, end)); end += 8 {
			digits = 1e8*digits + eightDigits(word(text, end))
		}
		digits, end = appendDigits(digits, text, end)
		decimals = end - start
	}
	const exactDigits = 15 // They and their power of ten are exact as floats, so their quotient is rounded once.
	if count += decimals; count == 0 || count > exactDigits || uint(end) < uint(len(text)) && text[end]|('a'-'A') == 'e' {
		v, length = longNumber(text, end, digits, count, decimals)
		return v, length, 0
	}
	return withSign(float64(int64(digits))/powersOfTen[decimals], minus), end, shape + Shape(end)
}

// longNumber finishes a number that may have many digits, or an exponent at the offset end.
func longNumber(text string, end int, digits uint64, count, decimals int) (v float64, length int) {
	if count == 0 || count > mostDigits && len(strings.TrimLeft(text[:end], "-0.,")) > mostDigits {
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
	if decimals < 0 || decimals > mostDecimals {
		return 0, 0
	}
	var minus int
	if text[0] == '-' {
		minus = 1
	}
	// As in the algorithm of Eisel and Lemire, the number lies within a few units above a product of 61 bits or more.
	// If both ends of that range round to one float, so does the number.
	shift, r := bits.LeadingZeros64(digits), reciprocals[decimals]
	product, _ := bits.Mul64(digits<<shift, r.fraction)
	if v = float64(int64(product >> 2)); v != float64(int64(product>>2+2)) {
		return 0, 0
	}
	return withSign(v*twoToThe(r.exponent+66-shift), minus), end
}

func withSign(size float64, minus int) float64 {
	return math.Float64frombits(math.Float64bits(size) | uint64(minus)<<63)
}

// ParseFloat is [strconv.ParseFloat], but quick on what most cells hold.
func ParseFloat(cell string) (float64, error) {
	if v, length := Number(cell, '.'); length == len(cell) && length > 0 {
		return v, nil
	}
	return strconv.ParseFloat(cell, 64)
}

func twoToThe(power int) float64 { return math.Float64frombits(uint64(1023+power) << 52) }
