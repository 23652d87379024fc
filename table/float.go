package table

import (
	"math"
	"strconv"
)

// A narrow float is read as the shortest decimal that rounds to it, which is what a CSV export would hold.
// So the float32 nearest 0.3 equals the 0.3 of a formula, and does not exceed it.

func fromFloat32(bits uint32) float64 { return shortestDecimalOf(bits, 8, 23) }

func fromFloat16(bits uint16) float64 { return shortestDecimalOf(uint32(bits), 5, 10) }

// largestExactPower is that of the last power of ten that a float64 holds exactly.
const largestExactPower = 22

// shortestDecimalOf takes an IEEE 754 number and the sizes of its fields. As in the Schubfach algorithm, it starts from
// the finest decimal grid that has at most one point among the reals that round to the number, and refines that.
func shortestDecimalOf(bits uint32, exponentBits, fractionBits int) float64 {
	sign := 1 - 2*float64(bits>>(exponentBits+fractionBits))
	exponent, fraction := int(bits>>fractionBits)&(1<<exponentBits-1), bits&(1<<fractionBits-1)
	significand := fraction
	switch {
	case exponent == 1<<exponentBits-1 && fraction != 0:
		return math.NaN()
	case exponent == 1<<exponentBits-1:
		return math.Inf(int(sign))
	case exponent > 0:
		significand |= 1 << fractionBits
	case fraction == 0:
		return 0
	}
	power := max(exponent, 1) - (1<<(exponentBits-1) - 1) - fractionBits
	ulp := math.Float64frombits(uint64(1023+power) << 52) // 2^power.
	x := float64(significand) * ulp
	low, high := x-ulp/2, x+ulp/2
	if fraction == 0 && exponent > 1 {
		low = x - ulp/4 // Floats are twice as dense below a power of two.
	}
	for k := int(math.Floor(float64(power)*(math.Ln2/math.Ln10))) + 1; max(k, -k) <= largestExactPower; k-- {
		up, down := math.Pow10(max(-k, 0)), math.Pow10(max(k, 0))
		digits := math.RoundToEven(x * up / down)
		decimal := digits * down / up
		if decimal < low && fraction == 0 {
			decimal = (digits + 1) * down / up
		}
		if low < decimal && decimal < high || significand%2 == 0 && (decimal == low || decimal == high) {
			return sign * decimal
		}
	}
	var text [32]byte // Only a float32 is this large or small.
	decimal, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], x, 'e', -1, 32)), 64)
	return sign * decimal
}
