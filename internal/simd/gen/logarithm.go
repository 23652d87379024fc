package main

import "math"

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
			exponent = choose(isNegative(x), constant(math.NaN()), exponent)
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

// log2 is exact at the powers of 2, whose mantissa is 1.
func log2(x vec) vec {
	m, k := splitAny(x)
	return k.addProduct(logNearOne(sub(m, constant(1)), math.Sqrt2-1), constant(math.Log2E))
}

// log10 has little more error than its last rounding, so it is exact at the powers of 10.
func log10(x vec) vec {
	const log10EHigh = 0x1.bcb7b1526e50ep-2
	high, low := preciseLog(x)
	low = mul(low, constant(log10EHigh)).addProduct(high, constant(math.Log10E-log10EHigh))
	return keep(compare(abs(high), less, constant(math.Inf(1))), low).addProduct(high, constant(log10EHigh))
}
