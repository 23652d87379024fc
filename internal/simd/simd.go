// Package simd has the vector routines that everything else runs on.
//
// In the elementwise routines dst may be one of the operands. An operand of
// length 1 is a scalar; any other has the length of dst.
package simd

import "math"

func map1(dst, x []float64, f func(x float64) float64) {
	if len(x) == 1 {
		Fill(dst, f(x[0]))
		return
	}
	for i := range dst {
		dst[i] = f(x[i])
	}
}

func map2(dst, a, b []float64, f func(a, b float64) float64) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = f(at(a, i), at(b, i))
	}
}

func at(x []float64, i int) float64 {
	if len(x) == 1 {
		return x[0]
	}
	return x[i]
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Add sets dst to a + b.
func Add(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a + b }) }

// Sub sets dst to a - b.
func Sub(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a - b }) }

// Mul sets dst to a·b.
func Mul(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a * b }) }

// Div sets dst to a/b.
func Div(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return a / b }) }

// Min sets dst to the smaller of a and b, or NaN where either is NaN.
func Min(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return min(a, b) }) }

// Max sets dst to the larger of a and b, or NaN where either is NaN.
func Max(dst, a, b []float64) { map2(dst, a, b, func(a, b float64) float64 { return max(a, b) }) }

// Pow sets dst to a to the power b.
func Pow(dst, a, b []float64) { map2(dst, a, b, math.Pow) }

// Less sets dst to 1 where a < b, and 0 elsewhere.
func Less(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return indicator(a < b) })
}

// LessEqual sets dst to 1 where a ≤ b, and 0 elsewhere.
func LessEqual(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return indicator(a <= b) })
}

// Equal sets dst to 1 where a = b, and 0 elsewhere.
func Equal(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 { return indicator(a == b) })
}

// Chain sets dst to a·b, but to 0 where either is 0, even against Inf or NaN.
func Chain(dst, a, b []float64) {
	map2(dst, a, b, func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return 0
		}
		return a * b
	})
}

// MulAdd sets dst to a·b + c.
func MulAdd(dst, a, b, c []float64) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = at(a, i)*at(b, i) + at(c, i)
	}
}

// Select sets dst to a where cond is not 0, and to b elsewhere.
func Select(dst, cond, a, b []float64) {
	for i := len(dst) - 1; i >= 0; i-- {
		if at(cond, i) != 0 {
			dst[i] = at(a, i)
		} else {
			dst[i] = at(b, i)
		}
	}
}

// Neg sets dst to -x.
func Neg(dst, x []float64) { map1(dst, x, func(x float64) float64 { return -x }) }

// Abs sets dst to |x|.
func Abs(dst, x []float64) { map1(dst, x, math.Abs) }

// Sign sets dst to -1 or 1 by the sign of x; zeros and NaN stay as they are.
func Sign(dst, x []float64) {
	map1(dst, x, func(x float64) float64 {
		if x < 0 || x > 0 {
			return math.Copysign(1, x)
		}
		return x
	})
}

// Sqrt sets dst to the square root of x.
func Sqrt(dst, x []float64) { map1(dst, x, math.Sqrt) }

// Exp sets dst to eˣ.
func Exp(dst, x []float64) { map1(dst, x, math.Exp) }

// Log sets dst to the natural logarithm of x.
func Log(dst, x []float64) { map1(dst, x, math.Log) }

// Log1p sets dst to log(1 + x).
func Log1p(dst, x []float64) { map1(dst, x, math.Log1p) }

// Sin sets dst to the sine of x.
func Sin(dst, x []float64) { map1(dst, x, math.Sin) }

// Cos sets dst to the cosine of x.
func Cos(dst, x []float64) { map1(dst, x, math.Cos) }

// Tanh sets dst to the hyperbolic tangent of x.
func Tanh(dst, x []float64) { map1(dst, x, math.Tanh) }

// Sigmoid sets dst to 1/(1 + e⁻ˣ).
func Sigmoid(dst, x []float64) {
	map1(dst, x, func(x float64) float64 {
		e := math.Exp(-math.Abs(x))
		if x < 0 {
			return e / (1 + e)
		}
		return 1 / (1 + e)
	})
}

// Softplus sets dst to log(1 + eˣ).
func Softplus(dst, x []float64) {
	map1(dst, x, func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) })
}

// Fill sets every element of dst to v.
func Fill(dst []float64, v float64) {
	for i := range dst {
		dst[i] = v
	}
}

// Sum returns the sum of x.
func Sum(x []float64) (sum float64) {
	for _, v := range x {
		sum += v
	}
	return sum
}

// Dot returns the sum of a·b. Either may be a scalar.
func Dot(a, b []float64) (sum float64) {
	n := len(a)
	if n == 1 {
		n = len(b)
	}
	for i := range n {
		sum += at(a, i) * at(b, i)
	}
	return sum
}

// SquaredDistances sets dst[i,j] to Σ weights[c]·(a[i,c] - bT[c,j])². Nil weights are 1.
func SquaredDistances(dst []float64, a, bT Matrix, weights []float64) {
	clear(dst[:a.Rows*bT.Cols])
	for i := range a.Rows {
		for c, x := range a.Row(i) {
			w := 1.0
			if weights != nil {
				w = weights[c]
			}
			for j, y := range bT.Row(c) {
				dst[i*bT.Cols+j] += w * (x - y) * (x - y)
			}
		}
	}
}

// AbsoluteDistances sets dst[i,j] to Σ |a[i,c] - bT[c,j]|.
func AbsoluteDistances(dst []float64, a, bT Matrix) {
	clear(dst[:a.Rows*bT.Cols])
	for i := range a.Rows {
		for c, x := range a.Row(i) {
			for j, y := range bT.Row(c) {
				dst[i*bT.Cols+j] += math.Abs(x - y)
			}
		}
	}
}

// SumSquaredDifferences adds Σ g[i,j]·(a[i,c] - bT[c,j])² to out[c].
func SumSquaredDifferences(out, g []float64, a, bT Matrix) {
	for i := range a.Rows {
		for c, x := range a.Row(i) {
			for j, y := range bT.Row(c) {
				out[c] += g[i*bT.Cols+j] * (x - y) * (x - y)
			}
		}
	}
}

// SumDifferences adds each g[i,j]·(a[i,c] - bT[c,j]) to rowOut[i,c] and
// subtracts it from colOutT[c,j]. Either may have nil Data.
func SumDifferences(rowOut, colOutT Matrix, g []float64, a, bT Matrix) {
	for i := range a.Rows {
		for c, x := range a.Row(i) {
			for j, y := range bT.Row(c) {
				t := g[i*bT.Cols+j] * (x - y)
				if rowOut.Data != nil {
					rowOut.Row(i)[c] += t
				}
				if colOutT.Data != nil {
					colOutT.Row(c)[j] -= t
				}
			}
		}
	}
}
