package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
)

// A shape is the signal at x, in kb, when the front has travelled so far.
type shape func(x, front float64) float64

func blurred(sd func(front float64) float64) shape {
	return func(x, front float64) float64 { return math.Erfc((x-front)/sd(front)/math.Sqrt2) / 2 }
}

func cleared(s shape) shape { return func(x, front float64) float64 { return 1 - 0.97*s(x, front) } }

var (
	step      = blurred(func(float64) float64 { return 2 })
	sharp     = blurred(func(float64) float64 { return 0.01 })
	spreading = blurred(func(front float64) float64 { return 0.15 * front })
	ramp      = func(x, front float64) float64 { return max(front-x, 0) / 10 }
	wedge     = func(x, front float64) float64 { return max(1-x/front, 0) }
	capped    = func(x, front float64) float64 { return min(max(front-x, 0)/12, 1) }
	saturated = func(x, front float64) float64 { return -math.Expm1(-max(front-x, 0) / 6) }
	convex    = func(x, front float64) float64 { return math.Pow(max(front-x, 0)/10, 1.5) }
	tailed    = func(x, front float64) float64 { return min(math.Exp((front-x)/3), 1) }
	pulse     = func(x, front float64) float64 { return math.Exp(-(x - front) * (x - front) / 8) }
)

// A gene is the settings of one simulation. Heights are mean reads in a bin.
type gene struct {
	shape                    shape
	rate, delay, length, bin float64
	times, depths            []float64
	height, background       float64
	peak, peakWidth          float64 // The promoter's peak, over the height, and its decay length.
	dropOff                  float64 // The share of polymerases lost in each kb.
	upstream, end            float64 // The transcript starts so far into the region, and may end before it does.
	lumps, lumpLength        float64 // The variance of the log of a bias that all times share, and the kb over which it is correlated.
	overdispersion, spikes   float64 // The variance of each count's own gamma factor; the share of bins with 30 times the reads.
	readLength               int     // In bins: each read covers so many.
	normal                   float64 // If not 0, the noise is normal with this deviation.
	perMillion, minus        bool    // The curves are divided by their depths; the gene is on the minus strand.
}

type kind struct {
	name   string
	change func(*gene)
}

func (k kind) gene(rate float64, random *rand.Rand) gene {
	g := gene{
		shape: step, rate: rate, length: 100, bin: 0.25, times: []float64{5, 10, 15}, depths: []float64{1, 1, 1, 1, 1, 1},
		height: 20, background: 1, peakWidth: 0.3, end: math.Inf(1), readLength: 1, minus: random.IntN(2) == 0,
	}
	k.change(&g)
	return g
}

func messy(g *gene) { g.peak, g.depths, g.lumps = 10, []float64{1.4, 1, 0.7}, 0.3 }

var kinds = []kind{
	{"step", func(*gene) {}},
	{"step, sharp", func(g *gene) { g.shape = sharp }},
	{"step, sharp, deep, no background", func(g *gene) { g.shape, g.height, g.background = sharp, 500, 0 }},
	{"step, spreading", func(g *gene) { g.shape = spreading }},
	{"step, exponential tail", func(g *gene) { g.shape = tailed }},
	{"step, polymerases drop off", func(g *gene) { g.dropOff = 0.03 }},
	{"step, few reads", func(g *gene) { g.height, g.background, g.length = 3, 0.5, 300 }},
	{"step, very few reads", func(g *gene) { g.height, g.background = 1, 0.1 }},
	{"step, high background", func(g *gene) { g.background = 20 }},
	{"step, messy", messy},
	{"step, wide promoter peak", func(g *gene) { g.peak, g.peakWidth = 8, 1 }},
	{"step, long lumps", func(g *gene) { g.lumps, g.lumpLength = 0.3, 2 }},
	{"step, lumps, no background", func(g *gene) { g.lumps, g.background = 0.5, 0 }},
	{"step, overdispersed", func(g *gene) { g.overdispersion = 0.3 }},
	{"step, spikes", func(g *gene) { g.spikes = 0.01 }},
	{"step, long reads, fine bins", func(g *gene) { g.bin, g.readLength, g.height, g.background = 0.05, 8, 2, 0.1 }},
	{"step, coarse bins", func(g *gene) { g.bin, g.height = 2, 100 }},
	{"step, normal noise", func(g *gene) { g.normal, g.background = 4, 0 }},
	{"step, per million", func(g *gene) { g.depths, g.perMillion = []float64{0.3, 3, 1}, true }},
	{"step, delayed", func(g *gene) { g.delay = 2.5 }},
	{"step, two times", func(g *gene) { g.times = []float64{10, 20} }},
	{"step, six times from 0", func(g *gene) { g.times, g.length, g.peak = []float64{0, 4, 8, 16, 32, 64}, 250, 5 }},
	{"step, region starts upstream", func(g *gene) { g.upstream, g.peak = 5, 5 }},
	{"ramp", func(g *gene) { g.shape = ramp }},
	{"ramp, few reads", func(g *gene) { g.shape, g.height, g.background = ramp, 4, 0.5 }},
	{"ramp, deep", func(g *gene) { g.shape, g.height = ramp, 1000 }},
	{"ramp, messy", func(g *gene) { messy(g); g.shape = ramp }},
	{"ramp, long lumps", func(g *gene) { g.shape, g.lumps, g.lumpLength = ramp, 0.3, 2 }},
	{"ramp, of one height", func(g *gene) { g.shape = wedge }},
	{"ramp, of one height, messy", func(g *gene) { messy(g); g.shape = wedge }},
	{"ramp, capped", func(g *gene) { g.shape = capped }},
	{"ramp, saturating", func(g *gene) { g.shape = saturated }},
	{"ramp, convex", func(g *gene) { g.shape = convex }},
	{"ramp, polymerases drop off", func(g *gene) { g.shape, g.dropOff = ramp, 0.03 }},
	{"clearing", func(g *gene) { g.shape = cleared(step) }},
	{"clearing, few reads", func(g *gene) { g.shape, g.height, g.background = cleared(step), 3, 0.5 }},
	{"clearing, messy", func(g *gene) { messy(g); g.shape = cleared(step) }},
	{"clearing, spreading, from 0", func(g *gene) { g.shape, g.times = cleared(spreading), []float64{0, 5, 10, 20} }},
	{"clearing, polymerases drop off", func(g *gene) { g.shape, g.dropOff = cleared(step), 0.02 }},
	{"clearing, a ramp", func(g *gene) { g.shape = cleared(wedge) }},
	{"pulse", func(g *gene) { g.shape = pulse }},
	{"pulse, messy", func(g *gene) { messy(g); g.shape = pulse }},
	{"leaves: 35 kb", func(g *gene) { g.length = 35 }},
	{"leaves: 14 kb", func(g *gene) { g.length = 14 }},
	{"leaves: 14 kb, messy", func(g *gene) { messy(g); g.length = 14 }},
	{"leaves: 20 kb, ramp", func(g *gene) { g.length, g.shape = 20, ramp }},
	{"leaves: 20 kb, ramp, messy", func(g *gene) { messy(g); g.length, g.shape = 20, ramp }},
	{"leaves: 20 kb, clearing", func(g *gene) { g.length, g.shape = 20, cleared(step) }},
	{"leaves: 20 kb, drop off", func(g *gene) { g.length, g.dropOff = 20, 0.05 }},
	{"leaves: ends at 25 of 60 kb", func(g *gene) { g.length, g.end = 60, 25 }},
	{"silent", func(g *gene) { g.height = 0 }},
	{"silent, long lumps", func(g *gene) { g.height, g.background, g.lumps, g.lumpLength = 0, 5, 0.5, 3 }},
	{"silent, almost empty", func(g *gene) { g.height, g.background = 0, 0.02 }},
	{"still", func(g *gene) { g.shape = func(x, _ float64) float64 { return step(x, 30) } }},
	{"still, a slope", func(g *gene) { messy(g); g.shape = func(x, _ float64) float64 { return math.Exp(-x / 20) } }},
	{"step, speeds vary by 30%", func(g *gene) {
		messy(g)
		g.shape, g.times, g.length = blurred(func(front float64) float64 { return 0.3 * front }), []float64{5, 10, 20}, 150
	}},
	{"step, speeds vary by 20%", func(g *gene) { messy(g); g.shape = blurred(func(front float64) float64 { return 0.2 * front }) }},
	{"step, speeds vary by 30%, clean", func(g *gene) { g.shape = blurred(func(front float64) float64 { return 0.3 * front }) }},
	{"clearing, speeds vary by 30%", func(g *gene) { g.shape = cleared(blurred(func(front float64) float64 { return 0.3 * front })) }},
	{"step, wide, of one width", func(g *gene) { g.shape = blurred(func(float64) float64 { return 5 }) }},
	{"step, wide, by diffusion", func(g *gene) { g.shape = blurred(math.Sqrt) }},
}

func (g gene) simulate(random *rand.Rand) (x graph.Expr, ys []graph.Expr) {
	n := int(g.length / g.bin)
	positions, bias := make([]float64, n), make([]float64, n)
	memory, z := math.Exp(-g.bin/g.lumpLength), random.NormFloat64()
	for i := range positions {
		if positions[i] = float64(i) * g.bin; g.minus {
			positions[i] = g.length - positions[i]
		}
		z = memory*z + math.Sqrt(1-memory*memory)*random.NormFloat64()
		if bias[i] = math.Exp(math.Sqrt(g.lumps)*z - g.lumps/2); random.Float64() < g.spikes {
			bias[i] *= 30
		}
	}
	for t, time := range g.times {
		y := make([]float64, n)
		for i := range y {
			reads := g.reads(g.mean(float64(i)*g.bin-g.upstream, time)*g.depths[t]*bias[i], random)
			if g.perMillion {
				reads /= g.depths[t]
			}
			for j := i; j < min(i+g.readLength, n); j++ {
				y[j] += reads
			}
		}
		ys = append(ys, graph.Vector(y))
	}
	return graph.Vector(positions), ys
}

func (g gene) mean(x, time float64) float64 {
	if x < 0 || x > g.end {
		return g.background
	}
	signal := g.shape(x, max(g.rate*(time-g.delay), 1e-9))*math.Exp(-g.dropOff*x) + g.peak*math.Exp(-x/g.peakWidth)
	return g.height*signal + g.background
}

func (g gene) reads(mean float64, random *rand.Rand) float64 {
	if g.normal > 0 {
		return mean + g.normal*random.NormFloat64()
	}
	if g.overdispersion > 0 {
		mean *= distuv.Gamma{Alpha: 1 / g.overdispersion, Beta: 1 / g.overdispersion, Src: random}.Rand()
	}
	if mean == 0 {
		return 0
	}
	return distuv.Poisson{Lambda: mean, Src: random}.Rand()
}
