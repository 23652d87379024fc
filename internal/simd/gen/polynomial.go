package main

import (
	"math"
	"slices"
)

// A series gives the coefficient of xᵏ in a power series.
type series func(k int) float64

// terms is how many coefficients are used. The rest of each series here is far below any tolerance.
const terms = 40

// approximate evaluates, at x, the shortest polynomial that Chebyshev
// economisation keeps within tolerance of s on the range from low to high.
func approximate(s series, x vec, low, high, tolerance float64) vec {
	p := make([]float64, terms)
	for k := range p {
		p[k] = s(k)
	}
	for {
		degree := len(p) - 1
		t := chebyshev(degree, low, high)
		weight := p[degree] / t[degree]
		if tolerance -= math.Abs(weight); tolerance < 0 {
			break
		}
		p = p[:degree]
		for k := range p {
			p[k] = math.FMA(-weight, t[k], p[k])
		}
	}
	sum := newVec(len(x)).set(constant(p[len(p)-1]))
	for _, c := range slices.Backward(p[:len(p)-1]) {
		sum = sum.mulAdd(x, constant(c))
	}
	return sum
}

// chebyshev returns the coefficients of the polynomial that swings between -1 and 1 on the range.
// Explicit fused products give the same bits on every processor.
func chebyshev(degree int, low, high float64) []float64 {
	slope, offset := 2/(high-low), -(high+low)/(high-low)
	previous, current := []float64{1}, []float64{offset, slope}
	for range degree - 1 {
		next := make([]float64, len(current)+1)
		for k, c := range previous {
			next[k] = -c
		}
		for k, c := range current {
			next[k] = math.FMA(2*offset, c, next[k])
			next[k+1] = math.FMA(2*slope, c, next[k+1])
		}
		previous, current = current, next
	}
	return current
}

// alternate returns (-1)ᵏ.
func alternate(k int) float64 { return float64(1 - 2*(k%2)) }

func factorial(n int) float64 {
	if n == 0 {
		return 1
	}
	return float64(n) * factorial(n-1)
}

// expTail is the series of eˣ from its term in x^first on, divided by that power.
func expTail(first int) series {
	return func(k int) float64 { return 1 / factorial(first+k) }
}

// sineTail is the same for the sine (first is odd) or cosine (even), as a series in x².
func sineTail(first int) series {
	return func(k int) float64 { return alternate(first/2+k) / factorial(first+2*k) }
}

// atanTail is the series in x² of (atan(x) - x)/x³.
func atanTail(k int) float64 { return -alternate(k) / float64(3+2*k) }

// atanhTail is the series in x² of 2·atanh(x) from its term in x^first on, divided by that power.
func atanhTail(first int) series {
	return func(k int) float64 { return 2 / float64(first+2*k) }
}
