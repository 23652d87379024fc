package main

import (
	"math"
	"math/big"
)

// A precise number has far more digits than the coefficients that it is used to compute.
type precise struct{ value *big.Float }

func fresh() *big.Float         { return new(big.Float).SetPrec(320) }
func exactly(x float64) precise { return precise{fresh().SetFloat64(x)} }

func (a precise) plus(b precise) precise  { return precise{fresh().Add(a.value, b.value)} }
func (a precise) minus(b precise) precise { return precise{fresh().Sub(a.value, b.value)} }
func (a precise) times(b precise) precise { return precise{fresh().Mul(a.value, b.value)} }
func (a precise) over(b precise) precise  { return precise{fresh().Quo(a.value, b.value)} }

func (a precise) power(n int) precise {
	if n == 0 {
		return exactly(1)
	}
	return a.times(a.power(n - 1))
}

func (a precise) rounded() float64 {
	x, _ := a.value.Float64()
	return x
}

// interpolate returns the polynomial that agrees with f at Chebyshev's nodes on [-1, 1], by Newton's divided differences.
func interpolate(f func(precise) precise) series {
	var nodes, c [terms]precise
	for i := range nodes {
		// Short nodes have the same bits on every processor.
		nodes[i] = exactly(float64(float32(math.Cos(math.Pi * (float64(i) + 0.5) / terms))))
		c[i] = f(nodes[i])
	}
	for order := 1; order < terms; order++ {
		for i := terms - 1; i >= order; i-- {
			c[i] = c[i].minus(c[i-1]).over(nodes[i].minus(nodes[i-order]))
		}
	}
	for node := terms - 2; node >= 0; node-- { // Multiply out Newton's form.
		for i := node; i < terms-1; i++ {
			c[i] = c[i].minus(c[i+1].times(nodes[node]))
		}
	}
	return func(k int) float64 { return c[k].rounded() }
}

// rootPi is the square root of π = 2·Σ k!/(2k+1)!!.
var rootPi = func() precise {
	sum := exactly(2)
	for k := float64(fresh().Prec()); k > 0; k-- {
		sum = sum.times(exactly(k)).over(exactly(2*k + 1)).plus(exactly(2))
	}
	return precise{fresh().Sqrt(sum.value)}
}()

// preciseErfcx returns exp(x²)·erfc(x) for x ≥ 0: near 0 by the series Σ (-x)ᵏ/Γ(k/2 + 1),
// and further out by Laplace's continued fraction.
func preciseErfcx(x precise) precise {
	const near, steps = 4, 200 // Either way that gives over 200 bits.
	if x.rounded() < near {
		sum, even, odd := exactly(0), exactly(1), x.times(exactly(2)).over(rootPi)
		for k := 1.0; k < steps; k++ {
			sum = sum.plus(even).minus(odd)
			even, odd = even.times(x.power(2)).over(exactly(k)), odd.times(x.power(2)).over(exactly(k+0.5))
		}
		return sum
	}
	fraction := x
	for k := float64(steps); k > 0; k-- {
		fraction = x.plus(exactly(k / 2).over(fraction))
	}
	return exactly(1).over(fraction.times(rootPi))
}

// bernoulli holds the Bernoulli numbers B₂, B₄..., by Akiyama and Tanigawa's algorithm.
// It stops at the smallest term of Stirling's series at x = stirlingFrom.
var bernoulli = func() (even [3 * stirlingFrom]precise) {
	var row []precise
	for m := range 2*len(even) + 1 {
		row = append(row, exactly(1).over(exactly(float64(m+1))))
		for j := m; j > 0; j-- {
			row[j-1] = row[j-1].minus(row[j]).times(exactly(float64(j)))
		}
		if m > 0 && m%2 == 0 {
			even[m/2-1] = row[0]
		}
	}
	return even
}()

// zetaFromTwo returns ζ(s) - 1 by the Euler-Maclaurin formula. For s = 1 it
// leaves out the pole, which gives Euler's constant less 1.
func zetaFromTwo(s int) precise {
	const cut = 32
	term := func(n float64) precise { return exactly(1).over(exactly(n).power(s)) }
	sum := term(cut).over(exactly(2))
	for n := 2.0; n < cut; n++ {
		sum = sum.plus(term(n))
	}
	if s == 1 {
		sum = sum.minus(exactly(ln2High).plus(exactly(ln2Low)).times(exactly(math.Log2(cut))))
	} else {
		sum = sum.plus(term(cut).times(exactly(cut)).over(exactly(float64(s - 1))))
	}
	factor := term(cut).times(exactly(float64(s) / (2 * cut)))
	for i, b := range bernoulli {
		sum = sum.plus(b.times(factor))
		k := 2*i + 2
		factor = factor.times(exactly(float64((s + k - 1) * (s + k)))).over(exactly(float64((k + 1) * (k + 2) * cut * cut)))
	}
	return sum
}
