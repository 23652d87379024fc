package simd

import "math"

func addPlain(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a + b }) }
func subPlain(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a - b }) }
func mulPlain(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a * b }) }
func divPlain(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a / b }) }
func minimumPlain(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return min(a, b) })
}
func maximumPlain(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return max(a, b) })
}
func powPlain(dst, a, b []float64) { map2(dst, a, b, powOf) }
func lessPlain(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return indicator(a < b) })
}
func lessEqualPlain(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return indicator(a <= b) })
}
func equalPlain(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return indicator(a == b) })
}
func chainPlain(dst, a, b []float64) { map2(dst, a, b, chainOf) }

func negPlain(dst, x []float64)      { map1(dst, x, func(x float64) float64 { return -x }) }
func absPlain(dst, x []float64)      { map1(dst, x, math.Abs) }
func signPlain(dst, x []float64)     { map1(dst, x, signOf) }
func sqrtPlain(dst, x []float64)     { map1(dst, x, math.Sqrt) }
func expPlain(dst, x []float64)      { map1(dst, x, expOf) }
func logPlain(dst, x []float64)      { map1(dst, x, logOf) }
func log1pPlain(dst, x []float64)    { map1(dst, x, math.Log1p) }
func tanhPlain(dst, x []float64)     { map1(dst, x, math.Tanh) }
func sigmoidPlain(dst, x []float64)  { map1(dst, x, sigmoidOf) }
func softplusPlain(dst, x []float64) { map1(dst, x, softplusOf) }
func floorPlain(dst, x []float64)    { map1(dst, x, math.Floor) }
func ceilPlain(dst, x []float64)     { map1(dst, x, math.Ceil) }
func roundPlain(dst, x []float64)    { map1(dst, x, math.RoundToEven) }
func expm1Plain(dst, x []float64)    { map1(dst, x, math.Expm1) }
func log2Plain(dst, x []float64)     { map1(dst, x, log2Of) }
func log10Plain(dst, x []float64)    { map1(dst, x, log10Of) }
func sinhPlain(dst, x []float64)     { map1(dst, x, sinhOf) }
func coshPlain(dst, x []float64)     { map1(dst, x, coshOf) }
func asinPlain(dst, x []float64)     { map1(dst, x, asinOf) }
func acosPlain(dst, x []float64)     { map1(dst, x, acosOf) }
func atanPlain(dst, x []float64)     { map1(dst, x, math.Atan) }

func atan2Plain(dst, y, x []float64) { map2(dst, y, x, atan2Of) }

func sinPlain(dst, x []float64) bool {
	map1(dst, x, sinOf)
	return false
}

func cosPlain(dst, x []float64) bool {
	map1(dst, x, cosOf)
	return false
}

func mulAddPlain(dst, a, b, c []float64) {
	map3(dst, a, b, c, func(a, b, c float64) float64 { return float64(a*b) + c })
}

func choosePlain(dst, cond, a, b []float64) {
	map3(dst, cond, a, b, func(cond, a, b float64) float64 {
		if cond != 0 {
			return a
		}
		return b
	})
}

func fillPlain(dst []float64, v float64) {
	for i := range dst {
		dst[i] = v
	}
}

func sumPlain(x []float64) (total float64) {
	for _, v := range x {
		total += v
	}
	return total
}

func dotPlain(a, b []float64) (total float64) {
	for i, v := range a {
		total += v * b[i]
	}
	return total
}

// indexMask turns every index of a scalar into 0.
func indexMask(x []float64) int { return (1 - len(x)) >> 63 }

// map1 and map2 are small enough to be inlined together with f. They run
// backwards because a scalar may be the first element of dst.
func map1(dst, x []float64, f func(x float64) float64) {
	ix := indexMask(x)
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = f(x[i&ix])
	}
}

func map2(dst, a, b []float64, f func(a, b float64) float64) {
	ia, ib := indexMask(a), indexMask(b)
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = f(a[i&ia], b[i&ib])
	}
}

func map3(dst, a, b, c []float64, f func(a, b, c float64) float64) {
	ia, ib, ic := indexMask(a), indexMask(b), indexMask(c)
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = f(a[i&ia], b[i&ib], c[i&ic])
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func chainOf(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a * b
}

func signOf(x float64) float64 {
	if x < 0 || x > 0 {
		return math.Copysign(1, x)
	}
	return x
}

// expOf mends math.Exp, which on amd64 overflows from 709.44 instead of 709.78.
func expOf(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// logOf mends math.Log, which on amd64 misreads subnormal numbers.
func logOf(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}

func log2Of(x float64) float64 {
	return exactAtPowers(x, logOf(x)*math.Log2E, func(n int) float64 { return math.Ldexp(1, n) })
}

func log10Of(x float64) float64 { return exactAtPowers(x, logOf(x)*math.Log10E, math.Pow10) }

// exactAtPowers rounds the logarithm y of x if x is a power of the base.
func exactAtPowers(x, y float64, power func(int) float64) float64 {
	const nearlyWhole = 1e-12 // A few roundings of the largest exponent.
	whole := math.Round(y)
	unseen := math.Abs(whole) * 0x1p-55 // A change in x that y cannot show. It covers the error of math.Pow10.
	if math.Abs(y-whole) < nearlyWhole && math.Abs(power(int(whole))/x-1) <= unseen {
		return whole
	}
	return y
}

// coshOf and sinhOf mend package math's, which overflow as soon as eˣ does.
func coshOf(x float64) float64 {
	if math.Abs(x) > 709 {
		root := math.Exp(math.Abs(x) / 2)
		return root / 2 * root
	}
	return math.Cosh(x)
}

func sinhOf(x float64) float64 {
	if math.Abs(x) > 709 {
		return math.Copysign(coshOf(x), x)
	}
	return math.Sinh(x)
}

// asinOf and acosOf keep the digits that package math's lose near ±1.
func asinOf(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func acosOf(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

// atan2Of mends the sign of math.Atan2 where y/x underflows.
func atan2Of(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }

func sigmoidOf(x float64) float64  { return sigmoidGivenOf(x, decayOf(x)) }
func softplusOf(x float64) float64 { return softplusGivenOf(x, decayOf(x)) }

// powOf keeps subnormal numbers away from the math.Log in math.Pow.
func powOf(x, y float64) float64 {
	if x > 0 && x < 0x1p-1022 && math.Abs(y) < 2 {
		return math.Pow(x*0x1p52, y) * math.Pow(0x1p-52, y)
	}
	return math.Pow(x, y)
}
