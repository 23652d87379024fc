package simd

import (
	"math"
	"math/bits"
)

// twoOverPi is 2/π in binary, with the point after the second word.
var twoOverPi = [...]uint64{
	0x0000000000000000, 0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0,
	0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c,
	0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
	0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
	0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08,
	0x56033046fc7b6bab,
}

func sinOf(x float64) float64 { return math.Copysign(1, x) * sine(math.Abs(x), 0) }
func cosOf(x float64) float64 { return sine(math.Abs(x), 1) }

// finishHugeAngles applies f to the arguments that the assembly left in dst.
func finishHugeAngles(dst []float64, f func(float64) float64) {
	for i, x := range dst {
		if math.Abs(x) > 1 {
			dst[i] = f(x)
		}
	}
}

// sine returns sin(x + quarters·π/2) for x ≥ 0. It reduces x itself, because
// package math loses relative accuracy near the zeros.
func sine(x float64, quarters uint64) float64 {
	if x > math.Pi/4 && x <= math.MaxFloat64 {
		var whole uint64
		whole, x = reduceAngle(x)
		quarters += whole
	}
	sign := 1 - float64(quarters&2)
	if quarters&1 == 0 {
		return sign * math.Sin(x)
	}
	return sign * math.Cos(x)
}

// reduceAngle writes x as quarters·π/2 + rest, up to whole turns, by Payne and
// Hanek's method: only 192 bits of 2/π matter to the product's fraction.
func reduceAngle(x float64) (quarters uint64, rest float64) {
	word := math.Float64bits(x)
	mantissa, exponent := word&(1<<52-1)|1<<52, int(word>>52)-1075
	first := uint(128 + exponent - 2) // Earlier bits add multiples of four quarters.
	window := func(i uint) uint64 {
		return twoOverPi[first/64+i]<<(first%64) | twoOverPi[first/64+i+1]>>(64-first%64)
	}
	carried, _ := bits.Mul64(mantissa, window(2))
	high, low := bits.Mul64(mantissa, window(1))
	low, carry := bits.Add64(low, carried, 0)
	high += mantissa*window(0) + carry

	// The top two bits count quarters. Read as signed, the others are the distance to the nearest.
	quarters = (high + 1<<61) >> 62
	high, low = high<<2|low>>62, low<<2
	sign := 1.0
	if int64(high) < 0 {
		high, low, sign = ^high, ^low, -1
	}
	return quarters, sign * (float64(high) + float64(low)*0x1p-64) * (0x1p-64 * math.Pi / 2)
}
