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

// splitExpm1 writes eˣ as 2ⁿ·(1 + e), and overwrites x. The low bits of index hold n.
func splitExpm1(x vec) (index, n, e vec) {
	index, n, r := splitExponent(x, 1)
	return index, n, expCurvature(r).mulAdd(mul(r, r), r)
}

// negligible is the x from which e⁻ˣ is lost beside 1, with room to spare.
const negligible = 64

func expm1(x vec) vec {
	_, n, e := splitExpm1(atLeast(atMost(x, constant(expLimit)), constant(-negligible)))
	return or(scale(e.add(sub(constant(1), powerOfTwo(neg(atMost(n, constant(negligible)))))), n), signOf(x))
}

// powerOfTwo returns 2ⁿ for a whole n among the normal exponents.
func powerOfTwo(n vec) vec { return shiftLeft(add(n, constant(shifter+exponentBias)), mantissaBits) }

// hyperbolic returns (eᵃ + sign·e⁻ᵃ)/2 for a = |x|. With eᵃ = 2ⁿ·(1 + e) that is
// 2ⁿ⁻¹·(e + (e + 1 + sign·4⁻ⁿ)/(1 + e)), which neither cancels near 0 nor overflows early.
func hyperbolic(x vec, sign float64) vec {
	_, n, e := splitExpm1(atMost(abs(x), constant(expLimit)))
	one := constant(1)
	offset := powerOfTwo(mul(atMost(n, constant(negligible)), constant(-2))).mulAdd(constant(sign), one)
	return scale(div(offset.add(e), add(e, one)).add(e), sub(n, one))
}

func sinh(x vec) vec { return or(hyperbolic(x, -1), signOf(x)) }
func cosh(x vec) vec { return hyperbolic(x, 1) }

// tanh is e/(e + 2) for e = exp(2|x|) - 1, which is computed without cancellation.
func tanh(x vec) vec {
	const saturated = 20 // The result rounds to 1 from 19.1 on.
	a := atMost(abs(x), constant(saturated))
	index, _, e := splitExpm1(add(a, a))
	power := addBits(shiftLeft(index, mantissaBits), constant(1))
	e = e.mulAdd(power, sub(power, constant(1)))
	return or(div(e, add(e, constant(2))), signOf(x))
}

func sigmoid(x vec) vec  { return sigmoidGiven(x, decay(x)) }
func softplus(x vec) vec { return softplusGiven(x, decay(x)) }

func sigmoidGiven(x, decay vec) vec {
	one := constant(1)
	return div(choose(isNegative(x), decay, one), add(decay, one))
}

func softplusGiven(x, decay vec) vec { return add(logNearOne(decay, 1), atLeast(x, zeros(1))) }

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
	ifAny(either(irregular(x), isNaN(product)), func() {
		one, half := constant(1), mul(y, constant(0.5))
		power.set(choose(either(compare(abs(x), equal, one), compare(y, equal, zeros(1))), one, power))
		undefined := keep(compare(x, different, constant(math.Inf(-1))), keep(isNegative(x), constant(math.NaN())))
		signed := or(power, keep(compare(round(half), notEqual, half), signOf(x)))
		power.set(choose(compare(round(y), equal, y), signed, or(power, undefined)))
	})
	return power
}

// lowerPow returns x^(y - 1), from power = x^y unless that has lost digits.
func lowerPow(x, y, power vec) vec {
	lost := irregular(abs(power))
	quotient := div(power, x)
	ifAny(lost, func() { quotient.set(choose(lost, pow(x, sub(y, constant(1))), quotient)) })
	return quotient
}
