package main

import "math"

const (
	// From stirlingFrom on, Stirling's series and its derivatives are exact to rounding.
	stirlingFrom = 8

	// From allWhole on, every float64 is a whole number.
	allWhole = 0x1p53
)

// stirlingTail returns Σ B₂ₖ·w^(2k-2)/divisor(2k) from k = 1, for w ≤ 1/stirlingFrom.
func stirlingTail(w vec, divisor func(n float64) float64) vec {
	const top = 1.0 / (stirlingFrom * stirlingFrom)
	return approximate(func(k int) float64 {
		if k >= len(bernoulli) {
			return 0
		}
		return bernoulli[k].over(exactly(divisor(float64(2*k + 2)))).rounded()
	}, mul(w, w), 0, top, accuracy/top)
}

// lgammaNearTwo returns log Γ(2 + f) = Σ (ζ(k) - 1)·(-f)ᵏ/k for |f| ≤ ½.
func lgammaNearTwo(f vec) vec {
	return approximate(func(k int) float64 {
		return zetaFromTwo(k + 1).over(exactly(alternate(k+1) * float64(k+1))).rounded()
	}, f, -0.5, 0.5, accuracy/4).mul(f) // The quotient by f is above ¼.
}

// reflected returns f(x) for x ≥ 0. Below 0 it returns what reflect makes
// of f(1 - x) and of r, which is x less the nearest whole number.
func reflected(x vec, f func(x vec) vec, reflect func(mirrored, r vec) vec) vec {
	x = atLeast(x, constant(-allWhole))
	y := f(choose(isNegative(x), sub(constant(1), x), x))
	ifAny(isNegative(x), func() {
		below := reflect(y, sub(x, round(x)))
		y.set(choose(isNegative(x), below, y))
	})
	return y
}

func lgamma(x vec) vec {
	return reflected(x, positiveLgamma, func(mirrored, r vec) vec { return neg(logarithm(abs(sinPi(r))).add(mirrored)) })
}

// positiveLgamma takes one logarithm: of x for Stirling's series, or else of the factors between Γ(x) and Γ(2 + f).
func positiveLgamma(x vec) vec {
	n := round(x)
	factors := choose(compare(n, less, constant(1)), fused(x, x, x), choose(compare(n, less, constant(2)), x, constant(1)))
	for k := 1.0; k+2 <= stirlingFrom; k++ {
		factors.mul(choose(compare(n, less, constant(k+2)), constant(1), sub(x, constant(k))))
	}
	log := logarithm(choose(isSmall(x), factors, x))
	n = round(x) // Again, to save registers.
	near := lgammaNearTwo(sub(x, n)).add(xor(log, keep(compare(n, less, constant(2)), bits(signBit))))

	const halfLogTwoPi = 0.918938533204672741780329736406
	w := div(constant(1), x)
	far := stirlingTail(w, func(n float64) float64 { return n * (n - 1) }).mulAdd(w, constant(halfLogTwoPi-0.5))
	far.addProduct(sub(x, constant(0.5)), sub(log, constant(1)))
	return choose(isSmall(x), near, far)
}

func isSmall(x vec) mask { return compare(x, less, constant(stirlingFrom)) }

// stepUp moves a small x up by stirlingFrom, and sums 1/term over the steps, as one fraction.
func stepUp(x vec, term func(x vec) vec) (moved, sum vec) {
	numerator, denominator := newVec(len(x)).set(constant(1)), term(add(x, constant(stirlingFrom-1)))
	for k := stirlingFrom - 2.0; k > 0; k-- {
		d := term(add(x, constant(k)))
		numerator = numerator.mulAdd(d, denominator)
		denominator.mul(d)
	}
	d, small := term(x), isSmall(x)
	sum = div(numerator.mulAdd(d, denominator), mul(denominator, d))
	return add(x, keep(small, constant(stirlingFrom))), keep(small, sum)
}

func digamma(x vec) vec {
	return reflected(x, func(x vec) vec {
		x, sum := stepUp(x, func(x vec) vec { return x })
		w := div(constant(1), x)
		sum.addProduct(stirlingTail(w, func(n float64) float64 { return n }).mulAdd(w, constant(0.5)), w)
		return sub(logarithm(x), sum)
	}, func(mirrored, r vec) vec {
		cosine := sinPi(sub(constant(0.5), abs(r))).mul(constant(math.Pi))
		y := sub(mirrored, div(cosine, sinPi(r)))
		return choose(nonZero(r), y, constant(math.NaN()))
	})
}

func trigamma(x vec) vec {
	return reflected(x, func(x vec) vec {
		x, sum := stepUp(x, func(x vec) vec { return mul(x, x) })
		w := div(constant(1), x)
		tail := stirlingTail(w, func(float64) float64 { return 1 }).mulAdd(w, constant(0.5))
		return tail.mulAdd(mul(w, w), w).add(sum)
	}, func(mirrored, r vec) vec {
		sine := sinPi(r)
		return sub(div(constant(1), mul(sine, sine)), mirrored)
	})
}

// gamma multiplies out the factors between Γ(x) and Γ(2 + f), and carries the product's rounding errors along.
func gamma(x vec) vec {
	const (
		limit    = 190 // Beyond ±limit, Γ is infinite or 0.
		headroom = 200 // The product's exponent starts this much lower if it might overflow.
	)
	x = atLeast(atMost(x, constant(limit)), constant(-allWhole))
	n := round(x)
	f := sub(x, n)
	parity := n.clone().subProduct(round(mul(n, constant(0.5))), constant(2)) // Which gives a 0 its sign.
	x = choose(compare(x, less, constant(-limit)), parity.add(constant(-limit)).add(f), x)

	below := func() mask { return compare(round(x), less, constant(2)) }
	factor, left := choose(below(), x, add(f, constant(2))), abs(sub(round(sub(x, f)), constant(2)))
	lowered := func() vec { return keep(compare(constant(limit/2), less, abs(x)), constant(headroom)) }
	high, low := powerOfTwo(neg(lowered())), zeros(len(x))
	whileAny(func() mask { return compare(zeros(1), less, left) }, func(active mask) {
		step := choose(active, factor, constant(1))
		product := mul(high, step)
		low.set(productError(high, step, product).addProduct(low, step))
		high.set(product)
		factor.add(constant(1))
		left.add(constant(-1))
	})
	product := choose(nonZero(low), add(high, low), high) // The sum would lose the sign of -0.
	near := boundedExp(lgammaNearTwo(f))
	y := choose(below(), scale(div(near, product), neg(lowered())), scale(mul(near, product), lowered()))
	return or(y, keep(compare(f, equal, zeros(1)), keep(isNegative(x), constant(math.NaN()))))
}
