package simd

import "math"

// A function and its derivative often have their costliest part in common. These routines give such
// parts, and finish from them. In assembly that gives the bits of the whole function.

// Decay sets dst to exp(-|x|).
func Decay(dst, x []float64) { decay(dst, x) }

// SigmoidGiven is [Sigmoid], given the [Decay] of x.
func SigmoidGiven(dst, x, decay []float64) { sigmoidGiven(dst, x, decay) }

// SoftplusGiven is [Softplus], given the [Decay] of x.
func SoftplusGiven(dst, x, decay []float64) { softplusGiven(dst, x, decay) }

// Bell sets dst to exp(-x²/2).
func Bell(dst, x []float64) { bell(dst, x) }

// ScaledTail sets dst to Φ(-|x|)·exp(x²/2).
func ScaledTail(dst, x []float64) { scaledTail(dst, x) }

// NormalLogCDFGiven is [NormalLogCDF], given the [ScaledTail] and the [Bell] of x.
func NormalLogCDFGiven(dst, x, tail, bell []float64) { normalLogCDFGiven(dst, x, tail, bell) }

// InverseMillsGiven is [InverseMills], given the same.
func InverseMillsGiven(dst, x, tail, bell []float64) { inverseMillsGiven(dst, x, tail, bell) }

// LowerPow sets dst to x^(y - 1), given the power x^y.
func LowerPow(dst, x, y, power []float64) { lowerPow(dst, x, y, power) }

func decayPlain(dst, x []float64)                { map1(dst, x, decayOf) }
func sigmoidGivenPlain(dst, x, decay []float64)  { map2(dst, x, decay, sigmoidGivenOf) }
func softplusGivenPlain(dst, x, decay []float64) { map2(dst, x, decay, softplusGivenOf) }
func bellPlain(dst, x []float64)                 { map1(dst, x, bellOf) }
func scaledTailPlain(dst, x []float64)           { map1(dst, x, scaledTailOf) }
func normalLogCDFGivenPlain(dst, x, tail, bell []float64) {
	map3(dst, x, tail, bell, normalLogCDFGivenOf)
}
func inverseMillsGivenPlain(dst, x, tail, bell []float64) {
	map3(dst, x, tail, bell, inverseMillsGivenOf)
}
func lowerPowPlain(dst, x, y, power []float64) { map3(dst, x, y, power, lowerPowOf) }

func decayOf(x float64) float64 { return math.Exp(-math.Abs(x)) }

func sigmoidGivenOf(x, decay float64) float64 {
	if x < 0 {
		return decay / (1 + decay)
	}
	return 1 / (1 + decay)
}

func softplusGivenOf(x, decay float64) float64 { return max(x, 0) + math.Log1p(decay) }

// normalPeak is the standard normal density at 0.
const normalPeak = 1 / (math.Sqrt2 * math.SqrtPi)

// farTail is a little short of where Φ underflows.
const farTail = 37

func bellOf(x float64) float64 {
	x = min(math.Abs(x), 2*farTail) // The result is 0 by then.
	square := float64(x * x)
	return math.Exp(-square/2) * (1 - math.FMA(x, x, -square)/2)
}

func scaledTailOf(x float64) float64 {
	if x = math.Abs(x); x < farTail {
		return normalCDFOf(-x) / bellOf(x)
	}
	// Laplace's continued fraction; eight terms reach rounding this far out.
	ratio := x
	for k := 8.0; k > 0; k-- {
		ratio = k/ratio + x
	}
	return normalPeak / ratio
}

func normalLogCDFGivenOf(x, tail, bell float64) float64 {
	if x < 0 {
		return -x/2*x + logOf(tail)
	}
	return math.Log1p(-tail * bell)
}

func inverseMillsGivenOf(x, tail, bell float64) float64 {
	if x < 0 {
		return normalPeak / tail
	}
	return normalPeak * bell / (1 - tail*bell)
}

func lowerPowOf(x, y, power float64) float64 {
	if size := math.Abs(power); size < 0x1p-1022 || !(size <= math.MaxFloat64) {
		return powOf(x, y-1)
	}
	return power / x
}
