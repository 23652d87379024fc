package graph

import (
	"fmt"
	"maps"
	"math"
	"sync"

	"gonum.org/v1/gonum/mathext"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// Exp returns eˣ.
func Exp(x Expr) Expr { return call("exp", x) }

// Expm1 returns eˣ - 1, accurately near 0.
func Expm1(x Expr) Expr { return call("expm1", x) }

// Log returns the natural logarithm.
func Log(x Expr) Expr { return call("log", x) }

// Log2 returns the logarithm to base 2, which is exact at the powers of 2.
func Log2(x Expr) Expr { return call("log2", x) }

// Log10 returns the logarithm to base 10, which is exact at the powers of 10.
func Log10(x Expr) Expr { return call("log10", x) }

// Log1p returns log(1 + x), accurately near 0.
func Log1p(x Expr) Expr { return call("log1p", x) }

// Sqrt returns the square root.
func Sqrt(x Expr) Expr { return call("sqrt", x) }

// Root is the square root with a derivative of 0 at 0, which suits the distance from a point to itself.
func Root(x Expr) Expr { return call("root", x) }

// Abs returns |x|. Its derivative at 0 is 0.
func Abs(x Expr) Expr { return call("abs", x) }

// Sign returns -1, 0 or 1.
func Sign(x Expr) Expr { return call("sign", x) }

// Floor rounds down.
func Floor(x Expr) Expr { return call("floor", x) }

// Ceil rounds up.
func Ceil(x Expr) Expr { return call("ceil", x) }

// Round rounds to the nearest whole number, and a half to the even one.
func Round(x Expr) Expr { return call("round", x) }

// Sin returns the sine.
func Sin(x Expr) Expr { return call("sin", x) }

// Cos returns the cosine.
func Cos(x Expr) Expr { return call("cos", x) }

// Tan returns the tangent.
func Tan(x Expr) Expr { return call("tan", x) }

// Asin returns the arcsine.
func Asin(x Expr) Expr { return call("asin", x) }

// Acos returns the arccosine.
func Acos(x Expr) Expr { return call("acos", x) }

// Atan returns the arctangent.
func Atan(x Expr) Expr { return call("atan", x) }

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x Expr) Expr { return call("atan2", y, x) }

// Sinh returns the hyperbolic sine.
func Sinh(x Expr) Expr { return call("sinh", x) }

// Cosh returns the hyperbolic cosine.
func Cosh(x Expr) Expr { return call("cosh", x) }

// Tanh returns the hyperbolic tangent.
func Tanh(x Expr) Expr { return call("tanh", x) }

// Sigmoid returns 1 / (1 + e⁻ˣ).
func Sigmoid(x Expr) Expr { return call("sigmoid", x) }

// Softplus returns log(1 + eˣ), without overflow.
func Softplus(x Expr) Expr { return call("softplus", x) }

// Erf returns the error function.
func Erf(x Expr) Expr { return call("erf", x) }

// Erfc returns 1 - erf(x), accurately in the tail.
func Erfc(x Expr) Expr { return call("erfc", x) }

// Gamma returns Γ(x).
func Gamma(x Expr) Expr { return call("gamma", x) }

// Lgamma returns log |Γ(x)|.
func Lgamma(x Expr) Expr { return call("lgamma", x) }

// Min returns the lesser of a and b. At a tie each gets half of the gradient.
func Min(a, b Expr) Expr { return call("min", a, b) }

// Max returns the greater of a and b. At a tie each gets half of the gradient.
func Max(a, b Expr) Expr { return call("max", a, b) }

// Where returns a where cond is not 0, and b elsewhere. The branch not taken may be NaN.
func Where(cond, a, b Expr) Expr { return call("where", cond, a, b) }

// Sinc returns sin(x)/x, and 1 at 0.
func Sinc(x Expr) Expr {
	// Near 0 the quotient's derivative cancels, and four terms of the series are exact to rounding.
	square, series := Square(x), Const(1)
	for _, divisor := range []float64{6 * 7, 4 * 5, 2 * 3} {
		series = square.Times(-1 / divisor).Mul(series).Plus(1)
	}
	return Where(square.Less(Const(1e-3)), series, Sin(x).Div(x))
}

// table holds each elementwise function's vector routine and derivative, by name.
var table = map[string]*ir.Function{}

// Comparisons are flat, so they have no derivative to pass on.
var (
	less      = &ir.Function{Name: "less", Binary: simd.Less, Op: simd.AccLess}
	lessEqual = &ir.Function{Name: "less or equal", Binary: simd.LessEqual, Op: simd.AccLessEqual}
	equal     = &ir.Function{Name: "equal", Binary: simd.Equal, Commutes: true}
)

func init() {
	one := Const(1)
	for _, fn := range []*ir.Function{
		unary("exp", simd.Exp, 0, func(_, y Expr) Expr { return y }),
		unary("expm1", simd.Expm1, 0, func(x, _ Expr) Expr { return Exp(x) }),
		unary("log", simd.Log, 0, func(x, _ Expr) Expr { return one.Div(x) }),
		unary("log2", simd.Log2, 0, func(x, _ Expr) Expr { return Const(math.Log2E).Div(x) }),
		unary("log10", simd.Log10, 0, func(x, _ Expr) Expr { return Const(math.Log10E).Div(x) }),
		unary("log1p", simd.Log1p, 0, func(x, _ Expr) Expr { return one.Div(x.Plus(1)) }),
		unary("sqrt", simd.Sqrt, 0, func(_, y Expr) Expr { return Const(0.5).Div(y) }),
		unary("root", simd.Sqrt, 0, func(_, y Expr) Expr { return Where(y, Const(0.5).Div(y), Const(0)) }),
		unary("abs", simd.Abs, ir.Even, func(x, _ Expr) Expr { return Sign(x) }),
		unary("sign", simd.Sign, ir.Odd, nil),
		unary("floor", simd.Floor, 0, nil),
		unary("ceil", simd.Ceil, 0, nil),
		unary("round", simd.Round, ir.Odd, nil),
		unary("sin", simd.Sin, ir.Odd, func(x, _ Expr) Expr { return Cos(x) }),
		unary("cos", simd.Cos, ir.Even, func(x, _ Expr) Expr { return Sin(x).Neg() }),
		unary("tan", simd.Tan, ir.Odd, func(_, y Expr) Expr { return Square(y).Plus(1) }),
		unary("asin", simd.Asin, ir.Odd, func(x, _ Expr) Expr { return one.Div(Sqrt(one.Sub(Square(x)))) }),
		unary("acos", simd.Acos, 0, func(x, _ Expr) Expr { return Const(-1).Div(Sqrt(one.Sub(Square(x)))) }),
		unary("atan", simd.Atan, ir.Odd, func(x, _ Expr) Expr { return one.Div(Square(x).Plus(1)) }),
		unary("sinh", simd.Sinh, ir.Odd, func(x, _ Expr) Expr { return Cosh(x) }),
		unary("cosh", simd.Cosh, ir.Even, func(x, _ Expr) Expr { return Sinh(x) }),
		unary("tanh", simd.Tanh, ir.Odd, func(_, y Expr) Expr { return one.Sub(Square(y)) }),
		fromDecay(simd.SigmoidGiven, unary("sigmoid", simd.Sigmoid, 0, func(x, y Expr) Expr { return y.Mul(Sigmoid(x.Neg())) })),
		fromDecay(simd.SoftplusGiven, unary("softplus", simd.Softplus, 0, func(x, _ Expr) Expr { return Sigmoid(x) })),
		unary("erf", simd.Erf, ir.Odd, func(x, _ Expr) Expr { return Exp(Square(x).Neg()).Times(2 / math.SqrtPi) }),
		unary("erfc", simd.Erfc, 0, func(x, _ Expr) Expr { return Exp(Square(x).Neg()).Times(-2 / math.SqrtPi) }),
		unary("gamma", simd.Gamma, 0, func(x, y Expr) Expr { return y.Mul(call("digamma", x)) }),
		unary("lgamma", simd.Lgamma, 0, func(x, _ Expr) Expr { return call("digamma", x) }),
		unary("digamma", simd.Digamma, 0, func(x, _ Expr) Expr { return apply(trigamma, x) }),
		{Name: "pow", Binary: simd.Pow, Rule: rule(func(in []Expr, y, g Expr) []Expr { return powGradient(in[0], in[1], y, g) })},
		{Name: "atan2", Binary: simd.Atan2, Rule: rule(func(in []Expr, _, g Expr) []Expr {
			squared := Square(in[0]).Add(Square(in[1]))
			return []Expr{chain(g, in[1].Div(squared)), chain(g, in[0].Neg().Div(squared))}
		})},
		{Name: "min", Binary: simd.Min, Op: simd.AccMin, Commutes: true, Rule: rule(func(in []Expr, _, g Expr) []Expr {
			return []Expr{whereLess(g, in[0], in[1]), whereLess(g, in[1], in[0])}
		})},
		{Name: "max", Binary: simd.Max, Op: simd.AccMax, Commutes: true, Rule: rule(func(in []Expr, _, g Expr) []Expr {
			return []Expr{whereLess(g, in[1], in[0]), whereLess(g, in[0], in[1])}
		})},
		{Name: "where", Ternary: simd.Select, Rule: rule(func(in []Expr, _, g Expr) []Expr {
			return []Expr{{}, Where(in[0], g, Const(0)), Where(in[0], Const(0), g)}
		})},
		ir.Square,
	} {
		table[fn.Name] = fn
	}
	lowerPow.Rule = rule(func(in []Expr, y, g Expr) []Expr { return powGradient(in[0], in[1].Plus(-1), y, g) })
	table["sqrt"].Op, table["root"].Op, table["abs"].Op = simd.AccSqrt, simd.AccSqrt, simd.AccAbs
}

func call(name string, args ...Expr) Expr { return apply(table[name], args...) }

// unary defines a function y of x by its routine and its slope, which is nil if it is flat.
func unary(name string, routine func(dst, x []float64), parity ir.Parity, slope func(x, y Expr) Expr) *ir.Function {
	fn := &ir.Function{Name: name, Unary: routine, Parity: parity}
	if slope != nil {
		fn.Rule = rule(func(in []Expr, y, g Expr) []Expr { return []Expr{chain(g, slope(in[0], y))} })
	}
	return fn
}

var decay = unary("exp", simd.Decay, ir.Even, nil)

// fromDecay says how fn is finished from exp(-|x|).
func fromDecay(finish func(dst, x, decay []float64), fn *ir.Function) *ir.Function {
	fn.Parts, fn.Finish = []*ir.Function{decay}, &ir.Function{Name: fn.Name, Binary: finish}
	return fn
}

// lowerPow takes x, y and x^y, and divides where x^(y - 1) would cost as much again.
var lowerPow = &ir.Function{Name: "pow", Ternary: simd.LowerPow}

func powGradient(x, y, power, g Expr) []Expr {
	lower := x.Pow(y.Plus(-1))
	if lower.node().Fn == table["pow"] {
		lower = apply(lowerPow, x, y, power)
	}
	return []Expr{chain(g, chain(y, lower)), chain(g, chain(power, Log(x)))}
}

func each(f func(float64) float64) func(dst, x []float64) {
	return func(dst, x []float64) {
		for i, value := range x {
			dst[i] = f(value)
		}
	}
}

// whereLess is g where a < b, half of g where they are equal, and otherwise 0.
func whereLess(g, a, b Expr) Expr { return chain(Const(0.5), chain(g, a.Less(b).Add(a.LessEqual(b)))) }

var trigamma = unary("trigamma", simd.Trigamma, 0, func(x, _ Expr) Expr { return zeta(3)(x).Times(-2) })

// zeta returns Hurwitz's ζ(order, x). Its orders are the derivatives of digamma, but for a factor.
func zeta(order float64) func(Expr) Expr {
	return NewFunction(fmt.Sprintf("zeta(%g, ·)", order), func(x float64) float64 {
		if x <= 0 && x == math.Floor(x) {
			return math.NaN()
		}
		return mathext.Zeta(order, x)
	}, func(x, _ Expr) Expr { return zeta(order + 1)(x).Times(-order) })
}

// NewFunction defines an elementwise function by its value, and by its slope at x, where the value
// is y. It fuses like a built-in one, so value may be called from several goroutines at once.
func NewFunction(name string, value func(float64) float64, slope func(x, y Expr) Expr) func(Expr) Expr {
	if value == nil || slope == nil {
		return func(Expr) Expr { return Invalid(fmt.Errorf("graph: function %q needs a value and a slope", name)) }
	}
	fn := unary(name, each(value), 0, slope)
	return func(x Expr) Expr { return apply(fn, x) }
}

// Function is an elementwise function of Arity arguments.
type Function struct {
	Arity int
	Apply func(args ...Expr) Expr
}

// Functions returns the elementwise functions by the names that formulas use.
func Functions() map[string]Function { return maps.Clone(namedFunctions()) }

var namedFunctions = sync.OnceValue(func() map[string]Function {
	functions := map[string]Function{}
	for name, f := range map[string]func(Expr) Expr{
		"sinc": Sinc, "normal_cdf": NormalCDF, "normal_logcdf": NormalLogCDF, "normal_logpdf": NormalLogPDF,
	} {
		functions[name] = Function{1, func(args ...Expr) Expr { return f(args[0]) }}
	}
	for name, fn := range table {
		functions[name] = Function{fn.Arity(), func(args ...Expr) Expr { return apply(fn, args...) }}
	}
	return functions
})
