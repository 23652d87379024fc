package simd

// Add sets dst to a + b.
func Add(dst, a, b []float64) { add(dst, a, b) }

// Sub sets dst to a - b.
func Sub(dst, a, b []float64) { sub(dst, a, b) }

// Mul sets dst to a·b.
func Mul(dst, a, b []float64) { mul(dst, a, b) }

// Div sets dst to a/b.
func Div(dst, a, b []float64) { div(dst, a, b) }

// Min sets dst to the smaller of a and b, or NaN where either is NaN.
func Min(dst, a, b []float64) { minimum(dst, a, b) }

// Max sets dst to the larger of a and b, or NaN where either is NaN.
func Max(dst, a, b []float64) { maximum(dst, a, b) }

// Pow sets dst to a to the power b.
func Pow(dst, a, b []float64) { pow(dst, a, b) }

// Less sets dst to 1 where a < b, and 0 elsewhere.
func Less(dst, a, b []float64) { less(dst, a, b) }

// LessEqual sets dst to 1 where a ≤ b, and 0 elsewhere.
func LessEqual(dst, a, b []float64) { lessEqual(dst, a, b) }

// Equal sets dst to 1 where a = b, and 0 elsewhere.
func Equal(dst, a, b []float64) { equal(dst, a, b) }

// Chain sets dst to a·b, but to 0 where either is 0, even against Inf or NaN.
func Chain(dst, a, b []float64) { chain(dst, a, b) }

// MulAdd sets dst to a·b + c. It rounds the product, so it gives the bits of Mul and then Add.
func MulAdd(dst, a, b, c []float64) { mulAdd(dst, a, b, c) }

// Select sets dst to a where cond is not 0, and to b elsewhere.
func Select(dst, cond, a, b []float64) { choose(dst, cond, a, b) }

// Neg sets dst to -x.
func Neg(dst, x []float64) { neg(dst, x) }

// Abs sets dst to |x|.
func Abs(dst, x []float64) { abs(dst, x) }

// Sign sets dst to -1 or 1 by the sign of x; zeros and NaN stay as they are.
func Sign(dst, x []float64) { sign(dst, x) }

// Sqrt sets dst to the square root of x.
func Sqrt(dst, x []float64) { sqrt(dst, x) }

// Exp sets dst to eˣ.
func Exp(dst, x []float64) { exp(dst, x) }

// Log sets dst to the natural logarithm of x.
func Log(dst, x []float64) { log(dst, x) }

// Log1p sets dst to log(1 + x).
func Log1p(dst, x []float64) { log1p(dst, x) }

// Tanh sets dst to the hyperbolic tangent of x.
func Tanh(dst, x []float64) { tanh(dst, x) }

// Sigmoid sets dst to 1/(1 + e⁻ˣ).
func Sigmoid(dst, x []float64) { sigmoid(dst, x) }

// Softplus sets dst to log(1 + eˣ).
func Softplus(dst, x []float64) { softplus(dst, x) }

// Sin sets dst to the sine of x.
func Sin(dst, x []float64) {
	if sin(dst, x) {
		finishHugeAngles(dst, sinOf)
	}
}

// Cos sets dst to the cosine of x.
func Cos(dst, x []float64) {
	if cos(dst, x) {
		finishHugeAngles(dst, cosOf)
	}
}

// Tan sets dst to the tangent of x.
func Tan(dst, x []float64) {
	checkOperand(dst, x)
	if len(x) < len(dst) {
		Tan(dst[:1], x)
		Fill(dst, dst[0])
		return
	}
	var cosines [128]float64
	for from := 0; from < len(dst); from += len(cosines) {
		to := min(from+len(cosines), len(dst))
		Cos(cosines[:to-from], x[from:to])
		Sin(dst[from:to], x[from:to])
		Div(dst[from:to], dst[from:to], cosines[:to-from])
	}
}

// Floor sets dst to x rounded down.
func Floor(dst, x []float64) { floor(dst, x) }

// Ceil sets dst to x rounded up.
func Ceil(dst, x []float64) { ceil(dst, x) }

// Round sets dst to the whole number nearest to x, or at a tie the even one.
func Round(dst, x []float64) { round(dst, x) }

// Expm1 sets dst to eˣ - 1.
func Expm1(dst, x []float64) { expm1(dst, x) }

// Log2 sets dst to the logarithm of x to base 2, which is exact at the powers of 2.
func Log2(dst, x []float64) { log2(dst, x) }

// Log10 sets dst to the logarithm of x to base 10, which is exact at the powers of 10.
func Log10(dst, x []float64) { log10(dst, x) }

// Sinh sets dst to the hyperbolic sine of x.
func Sinh(dst, x []float64) { sinh(dst, x) }

// Cosh sets dst to the hyperbolic cosine of x.
func Cosh(dst, x []float64) { cosh(dst, x) }

// Asin sets dst to the arcsine of x.
func Asin(dst, x []float64) { asin(dst, x) }

// Acos sets dst to the arccosine of x.
func Acos(dst, x []float64) { acos(dst, x) }

// Atan sets dst to the arctangent of x.
func Atan(dst, x []float64) { atan(dst, x) }

// Atan2 sets dst to the angle of the point (x, y).
func Atan2(dst, y, x []float64) { atan2(dst, y, x) }

// Fill sets every element of dst to v.
func Fill(dst []float64, v float64) { fill(dst, v) }

// Sum returns the sum of x.
func Sum(x []float64) float64 { return sum(x) }

// Dot returns the sum of a·b. Either may be a scalar.
func Dot(a, b []float64) float64 {
	switch {
	case len(a) == len(b):
		return dot(a, b)
	case len(a) == 1:
		return a[0] * sum(b)
	}
	checkOperand(a, b)
	return sum(a) * b[0]
}
