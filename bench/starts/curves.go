package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
)

type values = map[string]float64

// A curve is a formula of x, the parameters that generate its data, and where it is measured.
type curve struct {
	name, formula string
	truth         values
	x             func(*rand.Rand) []float64
}

var curves = []curve{
	{"antoine", "10^(a - b/(c + x))", values{"a": 8.07, "b": 1730.6, "c": 233.4}, even(1, 100, 34)},
	{"vogel_fulcher", "a + b/(x - t0)", values{"a": -2.6, "b": 4300, "t0": 510}, even(800, 1700, 25)},
	{"diode", "i0*expm1(x/(n*0.02585))", values{"i0": 2e-12, "n": 1.4}, even(0.4, 0.75, 36)},
	{"fano", "a*(q + (x - e)/g)^2/(1 + ((x - e)/g)^2) + b", values{"a": 1.3e-18, "q": -2.7, "e": 60.15, "g": 0.019, "b": 4e-19}, even(59.8, 60.5, 200)},
	{"driven_oscillator", "a/sqrt((f^2 - x^2)^2 + (g*x)^2)", values{"a": 5e4, "f": 32768, "g": 14}, even(32500, 33000, 250)},
	{"morse", "d*(1 - exp(-a*(x - r)))^2 + e", values{"d": 7.6e-19, "a": 1.94e10, "r": 7.4e-11, "e": -7.6e-19}, even(4e-11, 3e-10, 50)},
	{"birch_murnaghan", "e + 9*v*b/16*(((v/x)^(2/3) - 1)^3*p + ((v/x)^(2/3) - 1)^2*(6 - 4*(v/x)^(2/3)))", values{"e": -10.84, "v": 40.9, "b": 0.55, "p": 4.3}, even(32, 52, 21)},
	{"critical_exponent", "m*max(1 - x/tc, 0)^beta", values{"m": 1.7e6, "tc": 1043, "beta": 0.36}, even(700, 1100, 81)},
	{"single_slit", "a*sinc(k*(x - c))^2 + b", values{"a": 3900, "k": 1450, "c": 0.0132, "b": 60}, even(0, 0.025, 250)},
	{"double_slit", "a*cos(k*(x - c))^2*exp(-((x - c)/w)^2)", values{"a": 210, "k": 2.9, "c": 14.2, "w": 4.5}, even(0, 30, 400)},
	{"rabi_decay", "b + a*exp(-(x/t)^2)*sin(pi*f*x)^2", values{"b": 0.04, "a": 0.9, "t": 2.4e-7, "f": 3.7e7}, even(0, 4e-7, 161)},
	{"cepheid", "m + a*sin(2*pi*x/p + u) + b*sin(4*pi*x/p + v)", values{"m": 3.95, "a": 0.38, "p": 5.3663, "u": 1, "b": 0.14, "v": 2.6}, scattered(2459000, 2459700, 120)},
	{"microlensing", "f*(u^2 + ((x - t0)/te)^2 + 2)/sqrt((u^2 + ((x - t0)/te)^2)*(u^2 + ((x - t0)/te)^2 + 4)) + b", values{"f": 310, "u": 0.18, "t0": 8342.5, "te": 21, "b": 95}, scattered(8200, 8500, 220)},
	{"sersic", "i*exp(-(2*n - 1/3)*((x/r)^(1/n) - 1))", values{"i": 140, "n": 2.5, "r": 11}, even(1, 60, 60)},
	{"schechter", "log10(p*(x/l)^a) - x/l/log(10)", values{"p": 0.0149, "l": 1.2e10, "a": -1.05}, geometric(1e7, 8e10, 30)},
	{"keeling", "a + b*exp((x - 1958)/t) + c*sin(2*pi*x/p + u)", values{"a": 257, "b": 57, "t": 61, "c": 2.9, "p": 1, "u": -0.4}, even(1958, 2020, 745)},
	{"van_genuchten", "r + (s - r)/(1 + (a*x)^n)^(1 - 1/n)", values{"r": 0.078, "s": 0.43, "a": 0.036, "n": 1.56}, geometric(1, 15000, 24)},
	{"omori", "k/(x + c)^p", values{"k": 2.2e4, "c": 900, "p": 1.1}, geometric(60, 3e6, 45)},
	{"von_bertalanffy", "l*(1 - exp(-k*(x - t0)))", values{"l": 1320, "k": 0.13, "t0": -0.6}, scattered(1, 22, 90)},
	{"thermal_performance", "a*x*(x - lo)*sqrt(max(hi - x, 0))", values{"a": 2e-4, "lo": 11.7, "hi": 38.4}, even(13, 40, 28)},
	{"substrate_inhibition", "v*x/(k + x + x^2/i)", values{"v": 0.52, "k": 4e-5, "i": 2.3e-3}, geometric(2e-6, 5e-2, 22)},
	{"tight_binding", "f + d*((p + x + k) - sqrt((p + x + k)^2 - 4*p*x))/(2*p)", values{"f": 52, "d": 180, "p": 5e-8, "k": 8e-9}, even(0, 3e-7, 31)},
	{"protein_melt", "(n + s*x + u*exp(h/8.314*(1/tm - 1/x)))/(1 + exp(h/8.314*(1/tm - 1/x)))", values{"n": -31000, "s": 35, "u": -4000, "h": 4.2e5, "tm": 334}, even(283, 368, 86)},
	{"chromatogram", "a*exp(s^2/(2*t^2) - (x - m)/t)*erfc((s/t - (x - m)/s)/sqrt(2))", values{"a": 5.1e5, "s": 2.2, "t": 5.5, "m": 412}, even(380, 480, 300)},
	{"correlation_spectroscopy", "1 + (1 + f*exp(-x/t))/(n*(1 + x/d)*sqrt(1 + x/(25*d)))", values{"f": 0.3, "t": 3e-6, "n": 4.2, "d": 2.5e-4}, geometric(2e-7, 1, 140)},
	{"carreau", "lo + (hi - lo)*(1 + (l*x)^2)^((n - 1)/2)", values{"lo": 0.00345, "hi": 0.056, "l": 3.3, "n": 0.357}, geometric(0.01, 1000, 40)},
	{"nelson_siegel", "a + b*(1 - exp(-x/t))/(x/t) + c*((1 - exp(-x/t))/(x/t) - exp(-x/t))", values{"a": 0.046, "b": -0.021, "c": 0.035, "t": 640}, geometric(30, 10950, 16)},
	{"bass_diffusion", "m*(p + q)^2/p*exp(-(p + q)*x)/(1 + q/p*exp(-(p + q)*x))^2", values{"m": 4.1e7, "p": 0.004, "q": 0.11}, even(1, 80, 80)},
	{"green_up", "b + a*(1/(1 + exp(-r*(x - s))) - 1/(1 + exp(-q*(x - e))))", values{"b": 0.21, "a": 0.62, "r": 0.14, "s": 118, "q": 0.07, "e": 288}, even(1, 361, 46)},
	{"wind_turbine", "min(r, k*max(x - c, 0)^n)", values{"r": 3.6e6, "k": 2.6e4, "c": 2.8, "n": 2.2}, scattered(0, 22, 300)},
}

func even(from, to float64, rows int) func(*rand.Rand) []float64 {
	return func(*rand.Rand) []float64 { return floats.Span(make([]float64, rows), from, to) }
}

func geometric(from, to float64, rows int) func(*rand.Rand) []float64 {
	return func(*rand.Rand) []float64 { return floats.LogSpan(make([]float64, rows), from, to) }
}

func scattered(from, to float64, rows int) func(*rand.Rand) []float64 {
	return func(random *rand.Rand) []float64 {
		return sample(rows, func() float64 { return from + (to-from)*random.Float64() })
	}
}

func sample(rows int, draw func() float64) []float64 {
	x := make([]float64, rows)
	for i := range x {
		x[i] = draw()
	}
	return x
}

// problem adds normal noise of 1.5% of the curve's range, and fits by least squares.
func (c curve) problem(random *rand.Rand) (problem, error) {
	const noise = 0.015
	predicted, truth := build(c.formula, c.truth, nil, columns{"x": c.x(random)})
	clean, err := graph.Eval(predicted, truth...)
	if err != nil {
		return problem{}, err
	}
	y, spread := slices.Clone(clean.Data), math.Abs(floats.Max(clean.Data)-floats.Min(clean.Data))
	for i := range y {
		y[i] += noise * spread * random.NormFloat64()
	}
	return problem{loss.Squared(predicted, graph.Vector(y)), truth, func(least float64) float64 { return 1e-4 * least }}, nil
}
