package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
)

type limits = map[string]graph.ParamOption

// A likelihood is the log density of a row, the parameters that generate the rows, and the limits that a user would state.
type likelihood struct {
	name, formula string
	truth         values
	limits        limits
	data          func(*rand.Rand) columns
}

var (
	positive graph.ParamOption = graph.Positive
	share                      = graph.Bounds(0, 1)
)

var likelihoods = []likelihood{
	{"two_normals", "log(w*exp(-((x - m1)/s1)^2/2)/s1 + (1 - w)*exp(-((x - m2)/s2)^2/2)/s2)",
		values{"w": 0.35, "m1": 3270, "s1": 350, "m2": 4800, "s2": 360}, limits{"w": share, "s1": positive, "s2": positive},
		rows(300, func(r *rand.Rand) float64 { return pick(r, 0.35, normal(r, 3270, 350), normal(r, 4800, 360)) })},
	{"three_normals", "log(u*exp(-((x - m1)/s1)^2/2)/s1 + (1 - u)*(v*exp(-((x - m2)/s2)^2/2)/s2 + (1 - v)*exp(-((x - m3)/s3)^2/2)/s3))",
		values{"u": 0.2, "v": 0.6, "m1": 2.1e-6, "s1": 2e-7, "m2": 3.4e-6, "s2": 3e-7, "m3": 5.5e-6, "s3": 6e-7},
		limits{"u": share, "v": share, "s1": positive, "s2": positive, "s3": positive},
		rows(600, func(r *rand.Rand) float64 {
			return pick(r, 0.2, normal(r, 2.1e-6, 2e-7), pick(r, 0.6, normal(r, 3.4e-6, 3e-7), normal(r, 5.5e-6, 6e-7)))
		})},
	{"dwell_times", "log(w/t1*exp(-x/t1) + (1 - w)/t2*exp(-x/t2))",
		values{"w": 0.7, "t1": 4e-4, "t2": 0.012}, limits{"w": share, "t1": positive, "t2": positive},
		rows(800, func(r *rand.Rand) float64 { return pick(r, 0.7, 4e-4, 0.012) * r.ExpFloat64() })},
	{"resonance_on_background", "log(f*exp(-((x - m)/s)^2/2)/(s*sqrt(2*pi)) + (1 - f)*exp(-(x - 100)/t)/t)",
		values{"f": 0.08, "m": 125, "s": 1.7, "t": 35}, limits{"f": share, "s": positive, "t": positive},
		rows(2000, func(r *rand.Rand) float64 { return pick(r, 0.08, normal(r, 125, 1.7), 100+35*r.ExpFloat64()) })},
	{"censored_weibull", "seen*(log(k/s) + (k - 1)*log(x/s)) - (x/s)^k",
		values{"k": 2.6, "s": 41000}, nil,
		censored(150, 45000, func(r *rand.Rand) float64 { return 41000 * math.Pow(r.ExpFloat64(), 1/2.6) })},
	{"gompertz_makeham", "seen*log(c + a*exp(b*x)) - c*x - a/b*expm1(b*x)",
		values{"a": 3e-5, "b": 0.095, "c": 0.002}, limits{"a": positive, "c": positive},
		censored(1500, 95, func(r *rand.Rand) float64 {
			return min(r.ExpFloat64()/0.002, math.Log1p(r.ExpFloat64()*0.095/3e-5)/0.095)
		})},
	{"cure_fraction", "where(seen, log((1 - c)*k/s*(x/s)^(k - 1)/(1 + (x/s)^k)^2), log(c + (1 - c)/(1 + (x/s)^k)))",
		values{"c": 0.3, "k": 1.9, "s": 420}, limits{"c": share},
		censored(400, 3650, func(r *rand.Rand) float64 {
			return pick(r, 0.3, math.Inf(1), 420*math.Pow(1/r.Float64()-1, 1/1.9))
		})},
	{"annual_floods", "-log(s) - (1 + 1/k)*log(1 + k*(x - m)/s) - (1 + k*(x - m)/s)^(-1/k)",
		values{"m": 12400, "s": 3100, "k": 0.15}, limits{"s": positive},
		rows(90, func(r *rand.Rand) float64 { return 12400 + 3100*(math.Pow(r.ExpFloat64(), -0.15)-1)/0.15 })},
	{"excess_claims", "-log(s) - (1 + 1/k)*log(1 + k*x/s)",
		values{"s": 7e6, "k": 0.5}, nil,
		rows(200, func(r *rand.Rand) float64 { return 7e6 * math.Expm1(0.5*r.ExpFloat64()) / 0.5 })},
	{"counts_of_a_line", "y*log(b + h*exp(-((x - c)/w)^2/2)) - b - h*exp(-((x - c)/w)^2/2)",
		values{"b": 3, "h": 14, "c": 661.7, "w": 1.2}, nil,
		func(r *rand.Rand) columns {
			x, y := even(600, 750, 300)(r), []float64(nil)
			for _, at := range x {
				z := (at - 661.7) / 1.2
				y = append(y, distuv.Poisson{Lambda: 3 + 14*math.Exp(-z*z/2), Src: r}.Rand())
			}
			return columns{"x": x, "y": y}
		}},
}

func normal(r *rand.Rand, mean, sd float64) float64 { return mean + sd*r.NormFloat64() }

func pick(r *rand.Rand, chance, first, second float64) float64 {
	if r.Float64() < chance {
		return first
	}
	return second
}

func rows(count int, draw func(*rand.Rand) float64) func(*rand.Rand) columns {
	return func(r *rand.Rand) columns { return columns{"x": sample(count, func() float64 { return draw(r) })} }
}

// censored stops watching at end.
func censored(count int, end float64, draw func(*rand.Rand) float64) func(*rand.Rand) columns {
	return func(r *rand.Rand) columns {
		x, seen := rows(count, draw)(r)["x"], make([]float64, count)
		for i := range x {
			if x[i] = min(x[i], end); x[i] < end {
				seen[i] = 1
			}
		}
		return columns{"x": x, "seen": seen}
	}
}

func (l likelihood) problem(random *rand.Rand) (problem, error) {
	density, truth := build(l.formula, l.truth, l.limits, l.data(random))
	return problem{graph.Sum(density).Neg(), truth, func(float64) float64 { return 1e-3 }}, density.Err()
}
