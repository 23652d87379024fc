package main

import (
	"math"
	"math/big"
)

const (
	mantissaBits = 52
	exponentBias = 1023
	signBit      = 1 << 63
	allBits      = 1<<64 - 1
	minNormal    = 0x1p-1022

	// Adding shifter rounds to a whole number, which lands in the sum's low bits.
	shifter = 0x1.8p52

	// accuracy bounds a polynomial's share of a result's relative error: at most a quarter of an ulp.
	accuracy = 0x1p-55

	// ln2High is short, so that its product with an exponent is exact.
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High

	// Beyond ±expLimit, eˣ is 0 or infinite.
	expLimit = 800

	// Up to largestAngle, three parts of π/2 reduce an angle to full precision.
	largestAngle = 0x1p46
	halfPiHigh   = 0x1.921fb54442d18p0
	halfPiMiddle = 0x1.1a62633145c07p-54
	halfPiLow    = math.Pi/2 - halfPiHigh - halfPiMiddle
)

// splitExponent writes x as n·ln 2 + r, where n is the nearest multiple of
// 1/steps. It overwrites x with r. The low bits of index hold n·steps.
func splitExponent(x vec, steps float64) (index, n, r vec) {
	shift := constant(shifter / steps)
	index = fused(x, constant(math.Log2E), shift)
	n = sub(index, shift)
	return index, n, x.subProduct(n, constant(ln2High)).subProduct(n, constant(ln2Low))
}

func clampExponent(x vec) vec { return atLeast(atMost(x, constant(expLimit)), constant(-expLimit)) }

func exp(x vec) vec { return boundedExp(clampExponent(x)) }

// decay returns exp(-|x|).
func decay(x vec) vec { return boundedExp(atLeast(or(x, bits(signBit)), constant(-expLimit))) }

// boundedExp overwrites x. Where a table lookup is one instruction, it halves the polynomial.
func boundedExp(x vec) vec {
	steps := 1.0
	if fpu.lookUp != nil {
		steps = 16
	}
	reach := math.Ln2 / 2 / steps
	index, n, r := splitExponent(x, steps)
	slope := approximate(expTail(1), r, -reach, reach, accuracy/reach)
	if fpu.lookUp == nil {
		return scale(slope.mulAdd(r, constant(1)), n)
	}
	root := index.lookUp(rootsOfTwo())
	return scale(slope.mulAdd(mul(root, r), root), n)
}

// rootsOfTwo returns 2^(i/16), correctly rounded.
func rootsOfTwo() (roots [16]float64) {
	for i := range roots {
		x := new(big.Float).SetPrec(200).SetInt64(1 << i)
		roots[i], _ = x.Sqrt(x.Sqrt(x.Sqrt(x.Sqrt(x)))).Float64()
	}
	return roots
}

// expCurvature returns (eʳ - 1 - r)/r² for |r| ≤ ½ ln 2.
func expCurvature(r vec) vec {
	const reach = math.Ln2 / 2
	return approximate(expTail(2), r, -reach, reach, 2*accuracy/reach)
}

// tanh is e/(e + 2) for e = exp(2|x|) - 1, which is computed without cancellation.
func tanh(x vec) vec {
	const saturated = 20 // The result rounds to 1 from 19.1 on.
	a := atMost(abs(x), constant(saturated))
	index, _, r := splitExponent(add(a, a), 1)
	power := addBits(shiftLeft(index, mantissaBits), constant(1))
	e := expCurvature(r).mulAdd(mul(r, r), r).mulAdd(power, sub(power, constant(1)))
	return or(div(e, add(e, constant(2))), signOf(x))
}

func sigmoid(x vec) vec {
	e, one := decay(x), constant(1)
	return div(choose(compare(x, less, zeros(1)), e, one), add(e, one))
}

func softplus(x vec) vec { return add(logNearOne(decay(x), 1), atLeast(x, zeros(1))) }

// logNearOne overwrites f with log(1 + f), for 1 + f within a factor 1 + reach of 1.
// That is 2·atanh(s) for s = f/(2 + f), and 2s = f - s·f damps the rounding of s.
func logNearOne(f vec, reach float64) vec {
	s := div(f, add(f, constant(2)))
	z := mul(s, s)
	top := reach / (2 + reach)
	top *= top
	tail := approximate(atanhTail(3), z, 0, top, 2*accuracy/top)
	return f.subProduct(s, f.clone().subProduct(tail, z))
}

// splitMantissa writes a normal, positive x as m·2ᵏ with m between √½ and √2.
func splitMantissa(x vec) (m, k vec) {
	lowest := math.Float64bits(math.Sqrt2 / 2)
	carried := addBits(x, bits(math.Float64bits(1)-lowest))
	m = addBits(and(carried, bits(1<<mantissaBits-1)), bits(lowest))
	return m, sub(or(shiftRight(carried, mantissaBits), constant(shifter)), constant(shifter+exponentBias))
}

// irregular holds where x is not a normal, positive number.
func irregular(x vec) mask {
	return either(compare(x, less, constant(minNormal)), compare(x, notLess, constant(math.Inf(1))))
}

// splitAny is splitMantissa for any x. Where log x is not finite, k is log x.
func splitAny(x vec) (m, k vec) {
	m, k = splitMantissa(x)
	ifAny(irregular(x), func() {
		for i := range x { // One at a time, to save registers.
			x, m, k := x[i:i+1], m[i:i+1], k[i:i+1]
			lift := keep(compare(x, less, constant(minNormal)), constant(mantissaBits))
			mantissa, exponent := splitMantissa(scale(x, lift))
			m.set(mantissa)
			exponent = choose(compare(x, lessEqual, constant(math.MaxFloat64)), sub(exponent, lift), x)
			exponent = choose(compare(x, less, zeros(1)), constant(math.NaN()), exponent)
			k.set(choose(nonZero(x), exponent, constant(math.Inf(-1))))
		}
	})
	return m, k
}

func logarithm(x vec) vec {
	m, k := splitAny(x)
	return logNearOne(sub(m, constant(1)), math.Sqrt2-1).addProduct(k, constant(ln2Low)).addProduct(k, constant(ln2High))
}

// log1p corrects log(1 + x) for what that sum rounded away.
func log1p(x vec) vec {
	u := add(x, constant(1))
	y := logarithm(u)
	correction := div(sub(x, sub(u, constant(1))), u)
	y.add(keep(compare(correction, equal, correction), correction)) // It is NaN at -1 and +Inf.
	return or(y, signOf(x))                                         // For -0.
}

// orderedSum returns a + b and its rounding error, for |a| ≥ |b| or a = 0.
func orderedSum(a, b vec) (sum, lost vec) {
	sum = add(a, b)
	return sum, add(sub(a, sum), b)
}

// preciseLog returns log x as a sum of two numbers, to about 64 bits: pow multiplies
// its error by up to 745. The terms 2s and ⅔s³ of the series carry their rounding errors.
func preciseLog(x vec) (high, low vec) {
	const top, twoThirds = (3 - 2*math.Sqrt2) * (3 - 2*math.Sqrt2), 0x1.5555555555555p-1
	m, k := splitAny(x)
	f := sub(m, constant(1))
	d, dLow := orderedSum(constant(2), f)
	inverse := div(constant(1), d)
	s := mul(f, inverse)
	sLow := mul(f.subProduct(s, d).subProduct(s, dLow), inverse)
	z := mul(s, s)
	cube := mul(z, s)
	cubeLow := productError(z, s, cube).addProduct(productError(s, s, z), s)
	term := mul(cube, constant(twoThirds))
	low = productError(cube, constant(twoThirds), term).addProduct(cubeLow, constant(twoThirds))
	low.addProduct(add(sLow, sLow), fused(z, z, z).add(constant(1))) // The slope is 2/(1 - z).
	low.addProduct(cube, approximate(atanhTail(5), z, 0, top, 0x1p-65/(top*top)).mulAdd(z, constant(2.0/3-twoThirds)))
	low.addProduct(k, constant(ln2Low))

	high, lost := orderedSum(mul(k, constant(ln2High)), add(s, s))
	high, lostToo := orderedSum(high, term)
	high, low = orderedSum(high, low.add(lost.add(lostToo)))
	return choose(compare(abs(k), less, constant(math.Inf(1))), high, k), low
}

// preciseExp returns exp(high + low) with little more error than the last
// rounding, so that a power that is exactly a float64 comes out exactly.
func preciseExp(high, low vec) vec {
	low = keep(compare(abs(high), less, constant(expLimit)), low)
	high = clampExponent(high)
	n := round(mul(high, constant(math.Log2E)))
	r, rLow := orderedSum(high.subProduct(n, constant(ln2High)), low.subProduct(n, constant(ln2Low)))
	sum, lost := orderedSum(constant(1), r)
	return scale(sum.add(lost.addProduct(rLow, sum).addProduct(mul(r, r), expCurvature(r))), n)
}

func pow(x, y vec) vec {
	high, low := preciseLog(abs(x))
	product := mul(y, high)
	power := preciseExp(product, productError(y, high, product).addProduct(y, low))
	ifAny(either(irregular(x), compare(product, notEqual, product)), func() {
		one, half := constant(1), mul(y, constant(0.5))
		power.set(choose(either(compare(abs(x), equal, one), compare(y, equal, zeros(1))), one, power))
		undefined := keep(compare(x, different, constant(math.Inf(-1))), keep(compare(x, less, zeros(1)), constant(math.NaN())))
		signed := or(power, keep(compare(round(half), notEqual, half), signOf(x)))
		power.set(choose(compare(round(y), equal, y), signed, or(power, undefined)))
	})
	return power
}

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
