package simd

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"sync"
	"testing"
)

var samples = flag.Int("samples", 1500, "arguments for each function in TestAccuracy")

// The reference functions sum power series in math/big.
const (
	precision      = 128
	anglePrecision = 1024 + 2*precision
)

func exact(x float64) *big.Float { return fresh().SetFloat64(x) }
func fresh() *big.Float          { return new(big.Float).SetPrec(precision) }

// sumSeries adds term, term·ratio·a₁/b₁, term·ratio²·a₁a₂/(b₁b₂), ...
func sumSeries(term, ratio *big.Float, factor func(k int64) (a, b int64)) *big.Float {
	term = new(big.Float).Copy(term)
	total, n := new(big.Float).Copy(term), new(big.Float)
	for k := int64(1); term.Sign() != 0 && total.MantExp(nil)-term.MantExp(nil) < int(total.Prec()); k++ {
		a, b := factor(k)
		term.Mul(term, ratio).Mul(term, n.SetInt64(a)).Quo(term, n.SetInt64(b))
		total.Add(total, term)
	}
	return total
}

func exactExpm1(x *big.Float) *big.Float {
	halvings := max(0, x.MantExp(nil)+4)
	r := fresh().SetMantExp(x, -halvings)
	e := sumSeries(r, r, func(k int64) (int64, int64) { return 1, k + 1 })
	for range halvings {
		e.Mul(e, fresh().Add(e, exact(2)))
	}
	return e
}

func exactExp(x *big.Float) *big.Float {
	e := fresh().Add(exactExpm1(fresh().Abs(x)), exact(1))
	if x.Sign() < 0 {
		return e.Quo(exact(1), e)
	}
	return e
}

var exactLn2 = exactLog1p(exact(1))

func exactLog1p(x *big.Float) *big.Float {
	s := fresh().Quo(x, fresh().Add(x, exact(2)))
	return sumSeries(fresh().Add(s, s), fresh().Mul(s, s), func(k int64) (int64, int64) { return 2*k - 1, 2*k + 1 })
}

func exactLog(x *big.Float) *big.Float {
	m := fresh()
	k := exact(float64(x.MantExp(m)))
	return k.Add(k.Mul(k, exactLn2), exactLog1p(m.Sub(m, exact(1))))
}

func exactLogOfOnePlus(x *big.Float) *big.Float {
	if x.MantExp(nil) < 0 {
		return exactLog1p(x)
	}
	return exactLog(fresh().Add(x, exact(1)))
}

// exactHalfPi is Σ k!/(2k+1)!!.
var exactHalfPi = sync.OnceValue(func() *big.Float {
	return sumSeries(exact(1).SetPrec(anglePrecision), exact(1), func(k int64) (int64, int64) { return k, 2*k + 1 })
})

func exactSine(x float64, quarters float64) *big.Float {
	turns := exact(x).SetPrec(anglePrecision)
	turns.Quo(turns, exactHalfPi()).Add(turns, exact(quarters)).Quo(turns, exact(4))
	complete, _ := turns.Int(nil)
	r := fresh().Mul(turns.Sub(turns, new(big.Float).SetInt(complete)), exactHalfPi())
	r.Mul(r, exact(4))
	return sumSeries(r, fresh().Mul(r, r), func(k int64) (int64, int64) { return -1, 2 * k * (2*k + 1) })
}

func between(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }

func signed(rng *rand.Rand, x float64) float64 { return math.Copysign(x, rng.NormFloat64()) }

func pick(rng *rand.Rand, choices ...float64) float64 { return choices[rng.IntN(len(choices))] }

// magnitude returns a number from 2^low to 2^high.
func magnitude(rng *rand.Rand, low, high int) float64 {
	return math.Ldexp(between(rng, 1, 2), low+rng.IntN(high-low))
}

func exponent(rng *rand.Rand) float64 {
	return pick(rng, between(rng, -746, 709.78), between(rng, -746, -700), between(rng, -20, 20), between(rng, -2, 2), signed(rng, magnitude(rng, -60, 0)))
}

func positive(rng *rand.Rand) float64 {
	return pick(rng, magnitude(rng, -1074, 1023), magnitude(rng, -2, 2), 1+signed(rng, magnitude(rng, -52, -1)))
}

func angle(rng *rand.Rand) float64 {
	nearZero := math.Round(magnitude(rng, 0, 50)) * (math.Pi / 2)
	const hardest = 6381956970095103 * 0x1p797 // The float64 nearest to a multiple of π/2.
	return signed(rng, pick(rng, between(rng, 0, 7), magnitude(rng, -40, 50), magnitude(rng, 40, 1023), nearZero, pick(rng, nearZero, hardest)))
}

type accuracyCase struct {
	draw  func(*rand.Rand) float64
	exact func(x float64) *big.Float
}

var accuracyCases = map[string]accuracyCase{
	"Exp": {exponent, func(x float64) *big.Float { return exactExp(exact(x)) }},
	"Log": {positive, func(x float64) *big.Float { return exactLog(exact(x)) }},
	"Log1p": {
		func(rng *rand.Rand) float64 {
			return pick(rng, positive(rng), -magnitude(rng, -60, 0), between(rng, -1, 1), magnitude(rng, -52, -1)-1)
		},
		func(x float64) *big.Float { return exactLogOfOnePlus(exact(x)) },
	},
	"Sin": {angle, func(x float64) *big.Float { return exactSine(x, 0) }},
	"Cos": {angle, func(x float64) *big.Float { return exactSine(x, 1) }},
	"Tanh": {exponent, func(x float64) *big.Float {
		e := exactExpm1(exact(2 * x))
		return e.Quo(e, fresh().Add(e, exact(2)))
	}},
	"Sigmoid":  {exponent, func(x float64) *big.Float { return fresh().Quo(exact(1), fresh().Add(exact(1), exactExp(exact(-x)))) }},
	"Softplus": {exponent, func(x float64) *big.Float { return exactLogOfOnePlus(exactExp(exact(x))) }},
}

func TestAccuracy(t *testing.T) {
	for _, e := range elementwiseRoutines {
		if c, ok := accuracyCases[e.name]; ok {
			checkAccuracy(t, e, func(rng *rand.Rand) ([]float64, *big.Float) {
				x := c.draw(rng)
				return []float64{x}, c.exact(x)
			})
		} else if e.name == "Pow" {
			checkAccuracy(t, e, func(rng *rand.Rand) ([]float64, *big.Float) {
				x := positive(rng)
				y := exponent(rng) / logOf(x)
				return []float64{x, y}, exactExp(fresh().Mul(exact(y), exactLog(exact(x))))
			})
		}
	}
}

func checkAccuracy(t *testing.T, e elementwise, draw func(*rand.Rand) (arguments []float64, want *big.Float)) {
	rng := rand.New(rand.NewPCG(3, 4))
	operands, wants := make([][]float64, e.operands), make([]*big.Float, *samples)
	for i := range wants {
		var arguments []float64
		arguments, wants[i] = draw(rng)
		for k, x := range arguments {
			operands[k] = append(operands[k], x)
		}
	}
	got := make([]float64, len(wants))
	for level := range Levels {
		if level == Plain && e.name == "Pow" {
			continue // That is math.Pow, whose error grows with the exponent.
		}
		e.run(got, operands)
		worst, where := 0.0, 0
		for i, want := range wants {
			rounded, _ := want.Float64()
			miss := fresh().Sub(exact(got[i]), want)
			if ulps, _ := miss.Quo(miss.Abs(miss), exact(ulp(rounded))).Float64(); ulps > worst {
				worst, where = ulps, i
			}
		}
		report := t.Logf
		if worst > 4 {
			report = t.Errorf
		}
		report("%s, %v: %.2f ulp at %v", e.name, level, worst, operands[0][where])
	}
}

func TestExactPowersAreExact(t *testing.T) {
	eachLevel(t, func(t *testing.T, _ *rand.Rand) {
		got := []float64{0}
		for x := -100.0; x <= 100; x++ {
			for y, want := 0.0, 1.0; y < 60 && math.Abs(want) < 1<<53; y, want = y+1, want*x {
				if Pow(got, []float64{x}, []float64{y}); got[0] != want {
					t.Fatalf("Pow(%v, %v) = %v, want %v", x, y, got[0], want)
				}
			}
		}
	})
}
