package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// longest reaches every stage of every routine's loop, with every tail.
const longest = 2*4*MaxLanes + 3

var specials = []float64{
	0, math.Copysign(0, -1), 1, -1, 2, -2, 3, -3, 0.5, -0.5, math.NaN(), math.Inf(1), math.Inf(-1),
	5e-324, -5e-324, 1e-310, 0x1p-1022, math.MaxFloat64, -math.MaxFloat64, 1e-300, 709.7, -740, 1e22, -0x1p53,
}

func eachLevel(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	t.Helper()
	for level := range Levels {
		t.Run(level.String(), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// fenced returns n values at a random alignment, between guards that the end of the test checks.
func fenced(t *testing.T, rng *rand.Rand, n int, value func(*rand.Rand) float64) []float64 {
	const guard = 0x7ff8dead0000beef // A NaN, so a stray read spoils a sum.
	before := MaxLanes + rng.IntN(MaxLanes)
	all := slices.Repeat([]float64{math.Float64frombits(guard)}, before+n+MaxStripWidth)
	for i := range n {
		all[before+i] = value(rng)
	}
	t.Cleanup(func() {
		for i, v := range all {
			if (i < before || i >= before+n) && math.Float64bits(v) != guard {
				t.Errorf("a buffer of %d was written at %d", n, i-before)
			}
		}
	})
	return all[before : before+n : before+n]
}

func awkward(rng *rand.Rand) float64 {
	if rng.IntN(4) == 0 {
		return specials[rng.IntN(len(specials))]
	}
	return 3 * rng.NormFloat64()
}

// whole values make sums exact, so that their order does not matter.
func whole(rng *rand.Rand) float64 { return float64(rng.IntN(19) - 9) }

func identical(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func same(a, b float64) bool { return a == b || identical(a, b) }

func ulp(x float64) float64 {
	_, exponent := math.Frexp(max(math.Abs(x), 0x1p-1022))
	return math.Ldexp(1, exponent-53)
}

type elementwise struct {
	name     string
	operands int
	run      func(dst []float64, v [][]float64)
	want     func(v []float64) float64
	ulps     float64 // How far it may be from want, which has errors of its own.
}

// unit returns the ulp in which the routine's error at x is stated, where its value is y.
func (e elementwise) unit(x, y float64) float64 {
	switch {
	case e.name == "Lgamma" && x < 0:
		return max(ulp(y), ulp(1+lgammaOf(2-x)))
	case e.name == "Digamma":
		return max(ulp(y), ulp(2+math.Log1p(math.Abs(x))))
	}
	return ulp(y)
}

func unary(name string, run func(dst, x []float64), want func(float64) float64, ulps float64) elementwise {
	return elementwise{name, 1, func(dst []float64, v [][]float64) { run(dst, v[0]) }, func(v []float64) float64 { return want(v[0]) }, ulps}
}

func binary(name string, run func(dst, a, b []float64), want func(a, b float64) float64, ulps float64) elementwise {
	return elementwise{name, 2, func(dst []float64, v [][]float64) { run(dst, v[0], v[1]) }, func(v []float64) float64 { return want(v[0], v[1]) }, ulps}
}

// looseTwin bounds the error of the twins that rest on math.Gamma, math.Lgamma and math.Tan.
const looseTwin = 512

var elementwiseRoutines = []elementwise{
	binary("Add", Add, func(a, b float64) float64 { return a + b }, 0),
	binary("Sub", Sub, func(a, b float64) float64 { return a - b }, 0),
	binary("Mul", Mul, func(a, b float64) float64 { return a * b }, 0),
	binary("Div", Div, func(a, b float64) float64 { return a / b }, 0),
	binary("Min", Min, func(a, b float64) float64 { return min(a, b) }, 0),
	binary("Max", Max, func(a, b float64) float64 { return max(a, b) }, 0),
	binary("Less", Less, func(a, b float64) float64 { return indicator(a < b) }, 0),
	binary("LessEqual", LessEqual, func(a, b float64) float64 { return indicator(a <= b) }, 0),
	binary("Equal", Equal, func(a, b float64) float64 { return indicator(a == b) }, 0),
	binary("Chain", Chain, chainOf, 0),
	binary("Pow", Pow, powOf, 1000),
	{"MulAdd", 3, func(dst []float64, v [][]float64) { MulAdd(dst, v[0], v[1], v[2]) }, func(v []float64) float64 {
		return float64(v[0]*v[1]) + v[2]
	}, 0},
	{"Select", 3, func(dst []float64, v [][]float64) { Select(dst, v[0], v[1], v[2]) }, func(v []float64) float64 {
		return v[2-int(indicator(v[0] != 0))]
	}, 0},
	unary("Neg", Neg, func(x float64) float64 { return -x }, 0),
	unary("Abs", Abs, math.Abs, 0),
	unary("Sign", Sign, signOf, 0),
	unary("Sqrt", Sqrt, math.Sqrt, 0),
	unary("Exp", Exp, expOf, 4),
	unary("Log", Log, logOf, 4),
	unary("Log1p", Log1p, math.Log1p, 4),
	unary("Sin", Sin, sinOf, 4),
	unary("Cos", Cos, cosOf, 4),
	unary("Tanh", Tanh, math.Tanh, 4),
	unary("Sigmoid", Sigmoid, sigmoidOf, 4),
	unary("Softplus", Softplus, softplusOf, 4),
	unary("Tan", Tan, func(x float64) float64 { return sinOf(x) / cosOf(x) }, 6),
	binary("Atan2", Atan2, atan2Of, 4),
	unary("Floor", Floor, math.Floor, 0),
	unary("Ceil", Ceil, math.Ceil, 0),
	unary("Round", Round, math.RoundToEven, 0),
	unary("Expm1", Expm1, math.Expm1, 4),
	unary("Log2", Log2, log2Of, 4),
	unary("Log10", Log10, log10Of, 4),
	unary("Sinh", Sinh, sinhOf, 4),
	unary("Cosh", Cosh, coshOf, 4),
	unary("Asin", Asin, asinOf, 4),
	unary("Acos", Acos, acosOf, 4),
	unary("Atan", Atan, math.Atan, 4),
	unary("Erf", Erf, math.Erf, 4),
	unary("Erfc", Erfc, math.Erfc, 8),
	unary("NormalCDF", NormalCDF, normalCDFOf, 16),
	unary("NormalLogCDF", NormalLogCDF, normalLogCDFOf, 16),
	unary("InverseMills", InverseMills, inverseMillsOf, 16),
	unary("Decay", Decay, decayOf, 4),
	unary("Bell", Bell, bellOf, 8),
	unary("ScaledTail", ScaledTail, scaledTailOf, 16),
	unary("Gamma", Gamma, math.Gamma, looseTwin),
	unary("Lgamma", Lgamma, lgammaOf, looseTwin),
	unary("Digamma", Digamma, digammaOf, looseTwin),
	unary("Trigamma", Trigamma, trigammaOf, 16),
}

// check compares got with the scalar function, and with the routine's own result for that element alone.
func (e elementwise) check(t *testing.T, got float64, v []float64) {
	t.Helper()
	want := e.want(v)
	if !identical(got, want) && (want == 0 || !(math.Abs(got-want) <= e.ulps*e.unit(v[0], want))) {
		t.Fatalf("%s%v = %v, want %v", e.name, v, got, want)
	}
	alone := []float64{0}
	if e.run(alone, slices.Collect(slices.Chunk(v, 1))); !identical(got, alone[0]) {
		t.Fatalf("%s%v = %v in a vector, but %v alone", e.name, v, got, alone[0])
	}
}

func (e elementwise) checkAll(t *testing.T, dst []float64, operands [][]float64) {
	t.Helper()
	rows := make([][]float64, len(dst))
	for i := range rows {
		for _, x := range operands {
			rows[i] = append(rows[i], x[min(i, len(x)-1)])
		}
	}
	e.run(dst, operands)
	for i, v := range rows {
		e.check(t, dst[i], v)
	}
}

func TestElementwiseAtEveryLength(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, e := range elementwiseRoutines {
			for n := range longest {
				for scalars := range 1 << e.operands {
					dst, operands := fenced(t, rng, n, awkward), make([][]float64, e.operands)
					for k := range operands {
						length := []int{n, 1}[scalars>>k&1]
						operands[k] = fenced(t, rng, length, awkward)
						if length <= n && rng.IntN(4) == 0 {
							operands[k] = dst[:length]
						}
					}
					e.checkAll(t, dst, operands)
				}
			}
		}
	})
}

func TestEveryPairOfSpecialValues(t *testing.T) {
	first := slices.Repeat(specials, len(specials))
	second := make([]float64, len(first))
	for i := range second {
		second[i] = specials[i/len(specials)]
	}
	eachLevel(t, func(t *testing.T, _ *rand.Rand) {
		for _, e := range elementwiseRoutines {
			e.checkAll(t, make([]float64, len(first)), [][]float64{first, second, first}[:e.operands])
		}
	})
}

func TestFillSumAndDot(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for n := range longest {
			a, b := fenced(t, rng, n, whole), fenced(t, rng, n, whole)
			if n > 1 && n%3 == 0 {
				a[rng.IntN(n)] = []float64{math.NaN(), math.Inf(1)}[n%2]
			}
			got := []float64{Sum(a), Dot(a, b), Dot(a, []float64{2}), Dot([]float64{3}, b)}
			if want := []float64{sumPlain(a), dotPlain(a, b), 2 * sumPlain(a), 3 * sumPlain(b)}; !slices.EqualFunc(got, want, same) {
				t.Errorf("length %d: sums are %v, want %v", n, got, want)
			}
			if Fill(a, 7); !slices.Equal(a, slices.Repeat([]float64{7}, n)) {
				t.Errorf("Fill gave %v", a)
			}
		}
	})
}

func TestMisfitsPanicBeforeTheAssemblyRuns(t *testing.T) {
	x := make([]float64, 6)
	fits, overruns := Matrix{2, 2, 2, x}, Matrix{2, 2, 5, x}
	for name, call := range map[string]func(){
		"short operand": func() { Add(x, x, x[:2]) },
		"empty operand": func() { Exp(x, nil) },
		"uneven Dot":    func() { Dot(x, x[:2]) },
		"short tile":    func() { SquaredDistances(x[:3], fits, fits, nil) },
		"short points":  func() { AbsoluteDistances(x, fits, overruns) },
		"short memory":  func() { new(Code).Run(x, MaxLanes) },
		"ragged code":   func() { new(Code).Run(x, len(x)) },
		"short output":  func() { SumDifferences(overruns, Matrix{}, x, fits, fits) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}

func TestNothingAllocates(t *testing.T) {
	eachLevel(t, func(t *testing.T, _ *rand.Rand) {
		if n := testing.AllocsPerRun(10, func() {
			var x, tile [9]float64
			Mul(x[:], x[:], []float64{2})
			Sin(x[:], []float64{1e300})
			SquaredDistances(tile[:], Matrix{3, 3, 3, x[:]}, Matrix{3, 3, 3, x[:]}, nil)
		}); n > 0 {
			t.Errorf("%v allocations", n)
		}
	})
}
