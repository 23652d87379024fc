package main

import "math"

// erfcxPivot is the argument that erfcx maps to the middle of its polynomial's range.
const erfcxPivot = 3.75

// Shepherd and Laframboise's form: (x + ½)·erfcx(x) is smooth and nearly level
// in t = (x - pivot)/(x + pivot), which takes all of x ≥ 0 to [-1, 1].
// The polynomial p gives it as ½ + (1 + t)·p(t), which is exact at 0.
var levelledErfcx = interpolate(func(t precise) precise {
	x := exactly(erfcxPivot).times(exactly(1).plus(t)).over(exactly(1).minus(t))
	return x.plus(exactly(0.5)).times(preciseErfcx(x)).minus(exactly(0.5)).over(exactly(1).plus(t))
})

// erfcx returns exp(x²)·erfc(x) for x ≥ 0, as a fraction.
func erfcx(x vec) (numerator, denominator vec) {
	finite, half := atMost(x, constant(math.MaxFloat64)), constant(0.5)
	s := div(finite, fused(finite, half, constant(erfcxPivot/2))) // 1 + t
	return approximate(levelledErfcx, sub(s, constant(1)), -1, 1, accuracy).mulAdd(s, half), add(x, half)
}

// gaussian returns exp(-rate·x²), with the rounding error of the square put back. rate is a power of 2.
func gaussian(x vec, rate float64) vec {
	a := atMost(abs(x), constant(math.Sqrt(expLimit/rate)))
	b := mul(a, constant(-rate))
	exponent := mul(a, b)
	lost := productError(a, b, exponent)
	e := boundedExp(exponent)
	return e.addProduct(e, lost)
}

// upperErfc returns erfc(|x|).
func upperErfc(x vec) vec { return gaussian(x, 1).mul(div(erfcx(abs(x)))) }

func erfc(x vec) vec {
	tail := upperErfc(x)
	return choose(isNegative(x), sub(constant(2), tail), tail)
}

// erfTail is the series in x² of erf(x)/x - 1.
func erfTail(k int) float64 {
	if k == 0 {
		return 2/math.SqrtPi - 1
	}
	return alternate(k) * (2 / math.SqrtPi) / (factorial(k) * float64(2*k+1))
}

func erf(x vec) vec {
	y := approximate(erfTail, mul(x, x), 0, 1, accuracy).mulAdd(x, x)
	far := func() mask { return compare(constant(1), less, abs(x)) }
	ifAny(far(), func() {
		tail := upperErfc(x)
		y.set(choose(far(), or(sub(constant(1), tail), signOf(x)), y))
	})
	return y
}

// scaledTail returns Φ(-|x|)·exp(x²/2).
func scaledTail(x vec) vec {
	numerator, denominator := erfcx(mul(abs(x), constant(math.Sqrt2/2)))
	return div(numerator.mul(constant(0.5)), denominator)
}

func bell(x vec) vec { return gaussian(x, 0.5) }

func normalCDF(x vec) vec {
	tail := bell(x).mul(scaledTail(x))
	return choose(isNegative(x), tail, sub(constant(1), tail))
}

func normalLogCDF(x vec) vec { return normalLogCDFGiven(x, scaledTail(x), bell(x)) }
func inverseMills(x vec) vec { return inverseMillsGiven(x, scaledTail(x), bell(x)) }

// normalLogCDFGiven takes one logarithm: of the scaled tail below 0, and of 1 - tail above.
func normalLogCDFGiven(x, scaled, bell vec) vec {
	tail := bell.mul(scaled)
	rest := sub(constant(1), tail)
	lost := sub(sub(constant(1), rest), tail)
	lost = lost.addProduct(lost, tail) // 1 + tail is near enough to the logarithm's slope.
	lower := isNegative(x)
	addend := choose(lower, mul(mul(x, constant(-0.5)), x), lost)
	return or(logarithm(choose(lower, scaled, rest)).add(addend), bits(signBit)) // For -0.
}

// inverseMillsGiven is φ(x)/Φ(x). Below 0 the exponentials cancel, and are left out.
func inverseMillsGiven(x, scaled, bell vec) vec {
	lower, peak := isNegative(x), constant(1/(math.Sqrt2*math.SqrtPi))
	rest := newVec(len(x)).set(constant(1)).subProduct(scaled, bell)
	return div(choose(lower, peak, mul(bell, peak)), choose(lower, scaled, rest))
}
