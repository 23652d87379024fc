package main

import "math"

const (
	// Up to largestAngle, three parts of π/2 reduce an angle to full precision.
	largestAngle = 0x1p46
	halfPiHigh   = 0x1.921fb54442d18p0
	halfPiMiddle = 0x1.1a62633145c07p-54
	halfPiLow    = math.Pi/2 - halfPiHigh - halfPiMiddle
)

// sine returns sin(x + quarters·π/2) for quarters 0 or 1, and |x| ≤ largestAngle.
func sine(x vec, quarters uint64) vec {
	const top = 0.63 // (π/4)², and room for a quadrant that the rounding of 2/π misjudged.
	r, shift := abs(x), constant(shifter+float64(quarters))
	quadrant := fused(r, constant(2/math.Pi), shift)
	n := sub(quadrant, shift)
	r.subProduct(n, constant(halfPiHigh)).subProduct(n, constant(halfPiMiddle)).subProduct(n, constant(halfPiLow))
	z := mul(r, r)
	sin := approximate(sineTail(3), z, 0, top, accuracy/top).mulAdd(mul(z, r), r)
	cos := approximate(sineTail(2), z, 0, top, accuracy/top).mulAdd(z, constant(1))
	odd := compare(or(shiftLeft(quadrant, 63), constant(1)), less, zeros(1))
	flip := shiftLeft(quadrant, 62)
	if quarters == 0 {
		flip = xor(flip, x)
	}
	return xor(choose(odd, cos, sin), signOf(flip))
}

// sinPi returns sin(πr)/π for |r| ≤ ½.
func sinPi(r vec) vec {
	const top = math.Pi * math.Pi / 4
	z := mul(mul(r, r), constant(math.Pi*math.Pi))
	return approximate(sineTail(3), z, 0, top, accuracy/top).mulAdd(mul(z, r), r)
}

// arctangent returns atan(p/q) for p, q ≥ 0, with one division: it turns the
// point (q, p) by whole eighths of a turn, to within π/8 of the axis.
func arctangent(p, q vec) vec {
	const reach, top = math.Sqrt2 - 1, (math.Sqrt2 - 1) * (math.Sqrt2 - 1)
	flat, steep := compare(p, less, mul(q, constant(reach))), compare(q, less, mul(p, constant(reach)))
	t := choose(flat, p, choose(steep, neg(q), sub(p, q)))
	t = div(t, choose(flat, q, choose(steep, p, add(p, q))))
	eighths := choose(flat, zeros(1), choose(steep, constant(2), constant(1)))
	z := mul(t, t)
	tail := approximate(atanTail, z, 0, top, accuracy/top).mulAdd(mul(z, t), mul(eighths, constant(halfPiMiddle/2)))
	return tail.add(t).addProduct(eighths, constant(halfPiHigh/2))
}

// fromTheLeft returns π - angle where x has its sign bit set, and angle elsewhere.
func fromTheLeft(angle, x vec) vec {
	return choose(compare(or(signOf(x), constant(1)), less, zeros(1)), sub(constant(math.Pi), angle), angle)
}

// otherLeg returns √(1 - x²).
func otherLeg(x vec) vec { return sqrt(newVec(len(x)).set(constant(1)).subProduct(x, x)) }

func atan(x vec) vec { return or(arctangent(abs(x), constant(1)), signOf(x)) }
func asin(x vec) vec { return or(arctangent(abs(x), otherLeg(x)), signOf(x)) }
func acos(x vec) vec { return fromTheLeft(arctangent(otherLeg(x), abs(x)), x) }

func atan2(y, x vec) vec {
	const tiny, huge = 0x1p-900, 0x1p900 // Between these, arctangent's sums and products keep all their digits.
	p, q := abs(y), abs(x)
	size := add(p, q)
	small, large := compare(size, less, constant(tiny)), compare(size, notLess, constant(huge))
	ifAny(either(small, large), func() {
		factor := choose(small, constant(huge), choose(large, constant(0.25), constant(1)))
		alike := compare(p.mul(factor), equal, q.mul(factor)) // Two zeros or infinities have no quotient.
		p.set(choose(alike, sign(p), p))
		q.set(choose(alike, constant(1), q))
	})
	return or(fromTheLeft(arctangent(p, q), x), signOf(y))
}
