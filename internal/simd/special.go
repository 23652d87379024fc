package simd

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// The special functions are within 8 ulp in assembly, far into their tails too.
// The twins of Gamma, Lgamma and Digamma inherit errors of up to 512 ulp from package math.

// Erf sets dst to the error function of x.
func Erf(dst, x []float64) { erf(dst, x) }

// Erfc sets dst to 1 - erf(x).
func Erfc(dst, x []float64) { erfc(dst, x) }

// NormalCDF sets dst to Φ(x), the chance that a standard normal lies below x.
func NormalCDF(dst, x []float64) { normalCDF(dst, x) }

// NormalLogCDF sets dst to log Φ(x).
func NormalLogCDF(dst, x []float64) { normalLogCDF(dst, x) }

// InverseMills sets dst to φ(x)/Φ(x), the slope of log Φ.
func InverseMills(dst, x []float64) { inverseMills(dst, x) }

// Gamma sets dst to Γ(x), which is exact at the whole numbers up to 23.
func Gamma(dst, x []float64) { gamma(dst, x) }

// Lgamma sets dst to log |Γ(x)|. Below 0, where that has zeros,
// its error is in ulp of 1 + log Γ(2 - x) if that is larger.
func Lgamma(dst, x []float64) { lgamma(dst, x) }

// Digamma sets dst to ψ(x), the slope of log Γ. That has zeros,
// so its error is in ulp of 2 + log(1 + |x|) if that is larger.
func Digamma(dst, x []float64) { digamma(dst, x) }

// Trigamma sets dst to the slope of ψ at x.
func Trigamma(dst, x []float64) { trigamma(dst, x) }

func erfPlain(dst, x []float64)          { map1(dst, x, math.Erf) }
func erfcPlain(dst, x []float64)         { map1(dst, x, math.Erfc) }
func normalCDFPlain(dst, x []float64)    { map1(dst, x, normalCDFOf) }
func normalLogCDFPlain(dst, x []float64) { map1(dst, x, normalLogCDFOf) }
func inverseMillsPlain(dst, x []float64) { map1(dst, x, inverseMillsOf) }
func gammaPlain(dst, x []float64)        { map1(dst, x, math.Gamma) }
func lgammaPlain(dst, x []float64)       { map1(dst, x, lgammaOf) }
func digammaPlain(dst, x []float64)      { map1(dst, x, digammaOf) }
func trigammaPlain(dst, x []float64)     { map1(dst, x, trigammaOf) }

func normalCDFOf(x float64) float64 {
	const rootHalf = 0x1.6a09e667f3bcdp-1
	a := -x * rootHalf
	p := math.Erfc(a) / 2
	if x < -1 && p > 0 { // The tail magnifies the rounding of a: log erfc has a slope of about -2a.
		p -= p * 2 * a * (math.FMA(-x, rootHalf, -a) - x*(math.Sqrt2/2-rootHalf))
	}
	return p
}

func normalLogCDFOf(x float64) float64 { return normalLogCDFGivenOf(x, scaledTailOf(x), bellOf(x)) }
func inverseMillsOf(x float64) float64 { return inverseMillsGivenOf(x, scaledTailOf(x), bellOf(x)) }

// lgammaOf mends math.Lgamma at -Inf, and where it takes math.Log of a subnormal number.
func lgammaOf(x float64) float64 {
	if a := math.Abs(x); a < 0x1p-1022 || a > math.MaxFloat64 {
		return math.Abs(logOf(a))
	}
	y, _ := math.Lgamma(x)
	return y
}

// fraction returns x less the nearest whole number, as which -Inf counts.
func fraction(x float64) float64 { return math.Remainder(max(x, -math.MaxFloat64), 1) }

func digammaOf(x float64) float64 {
	if x < 0 {
		if r := fraction(x); r != 0 {
			return digammaOf(1-x) - 1/r*(math.Pi*r/math.Tan(math.Pi*r))
		}
		return math.NaN()
	}
	const asymptotic = 30 // From here on, gonum's series is exact to rounding.
	steps, sum := math.Ceil(max(asymptotic-x, 0)), 0.0
	for k := steps - 1; k > 0; k-- {
		sum += 1 / (x + k)
	}
	if steps > 0 {
		sum += 1 / x
	}
	return mathext.Digamma(x+steps) - sum
}

func trigammaOf(x float64) float64 {
	switch {
	case x < 0:
		cosecant := math.Pi / math.Sin(math.Pi*fraction(x))
		return cosecant*cosecant - trigammaOf(1-x)
	case x > 0:
		return mathext.Zeta(2, x)
	}
	return 1 / (x * x)
}
