// Command breaks measures the level and power of the choice of segments, and the coverage of the
// intervals, on simulated curves whose breaks are known.
//
//	go run ./bench/breaks [-series 400] [-seed 1] [-only REGEX]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"regexp"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

// A design is a curve on x from 0 to 1, with slope 2 at first, and its noise.
type design struct {
	rows          int
	breaks, bends []float64 // A bend is a change of slope, or with jumps the step.
	memory        float64   // The correlation of neighbours' noise.
	noise         string    // normal if empty; t3, skewed, outliers, growing, proportional, counts or overdispersed.
	skewedX       bool
	logSpread     float64 // If set, x is lognormal with this deviation of its log, and a median of 0.3.
	replicates    int     // Rows at each x, if more than one. Their noise has the correlation shared.
	shared        float64
	covariate     bool // One that is correlated with x, and has a coefficient of 1.
	model         pwlr.Model
}

func one(rows int, bend float64) design {
	return design{rows: rows, breaks: []float64{0.6}, bends: []float64{bend}}
}

func (d design) with(change func(*design)) design {
	change(&d)
	return d
}

func (d design) remembering(memory float64) design {
	return d.with(func(d *design) { d.memory = memory })
}

func (d design) under(noise, loss string) design {
	return d.with(func(d *design) { d.noise, d.model.Loss = noise, loss })
}

func (d design) inBatches(replicates int, shared float64) design {
	return d.with(func(d *design) { d.replicates, d.shared = replicates, shared })
}

func (d design) proportional(logSpread float64) design {
	return d.with(func(d *design) { d.noise, d.logSpread = "proportional", logSpread })
}

func jumps(d *design)     { d.model.Jumps = true }
func covariate(d *design) { d.covariate = true }
func skewedX(d *design)   { d.skewedX = true }

var zigzag = design{rows: 100, breaks: []float64{0.3, 0.7}, bends: []float64{-15, 15}}

var designs = []struct {
	name string
	design
}{
	{"line, 6 rows", design{rows: 6}},
	{"line, 10 rows", design{rows: 10}},
	{"line, 20 rows", design{rows: 20}},
	{"line, 100 rows", design{rows: 100}},
	{"line, 1000 rows", design{rows: 1000}},
	{"line, 50 rows, memory 0.3", design{rows: 50, memory: 0.3}},
	{"line, 30 rows, memory 0.6", design{rows: 30, memory: 0.6}},
	{"line, 100 rows, memory 0.6", design{rows: 100, memory: 0.6}},
	{"line, 300 rows, memory 0.9", design{rows: 300, memory: 0.9}},
	{"line, 200 rows, memory 0.98", design{rows: 200, memory: 0.98}},
	{"line, skewed x", design{rows: 60}.with(skewedX)},
	{"line, skewed noise", design{rows: 60}.under("skewed", "")},
	{"line, t3 noise", design{rows: 100}.under("t3", "")},
	{"line, outliers, huber", design{rows: 100}.under("outliers", "huber")},
	{"line, quantile", design{rows: 150}.under("", "quantile")},
	{"line, counts", design{rows: 60}.under("counts", "poisson")},
	{"line, overdispersed counts", design{rows: 60}.under("overdispersed", "poisson")},
	{"line, covariate", design{rows: 50}.with(covariate)},
	{"line, jumps", design{rows: 60}.with(jumps)},
	{"bend 12, 50 rows", one(50, 12)},
	{"bend 7, 50 rows", one(50, 7)},
	{"bend 4, 50 rows", one(50, 4)},
	{"bend 25, 12 rows", one(12, 25)},
	{"bend 7, 1000 rows", one(1000, 7)},
	{"bend 7, 100 rows, memory 0.6", one(100, 7).remembering(0.6)},
	{"bend 20, 100 rows, memory 0.6", one(100, 20).remembering(0.6)},
	{"bend 20, 300 rows, memory 0.9", one(300, 20).remembering(0.9)},
	{"bend 15, skewed x", one(100, 15).with(skewedX)},
	{"bend 12, covariate", one(60, 12).with(covariate)},
	{"bend 20, covariate, memory 0.6", one(100, 20).with(covariate).remembering(0.6)},
	{"bend 12, outliers, huber", one(100, 12).under("outliers", "huber")},
	{"bend 12, t3, cauchy", one(100, 12).under("t3", "cauchy")},
	{"bend 12, quantile", one(150, 12).under("", "quantile")},
	{"bend -5, counts", one(60, -5).under("counts", "poisson")},
	{"bend -8, overdispersed counts", one(100, -8).under("overdispersed", "poisson")},
	{"bend -8, negative binomial", one(100, -8).under("overdispersed", "negative_binomial")},
	{"jump 2.5", one(100, 2.5).with(jumps)},
	{"two bends", zigzag},
	{"two plain bends, 60 rows", design{rows: 60, breaks: []float64{0.33, 0.5}, bends: []float64{150, -120}}},
	{"two plain bends, 20 rows", design{rows: 20, breaks: []float64{0.3, 0.7}, bends: []float64{-80, 80}}},
	{"four plain bends, 60 rows", design{rows: 60, breaks: []float64{0.2, 0.4, 0.6, 0.8}, bends: []float64{-90, 150, -130, 90}}},
	{"two bends, memory 0.6", zigzag.with(func(d *design) { d.memory, d.bends = 0.6, []float64{-30, 30} })},
	{"line, growing noise", design{rows: 60}.under("growing", "")},
	{"line, growing noise, skewed x", design{rows: 60}.under("growing", "").with(skewedX)},
	{"bend 12, growing noise", one(100, 12).under("growing", "")},
	{"line, 30 rows, memory 0.8", design{rows: 30, memory: 0.8}},
	{"line, 50 rows, memory 0.7", design{rows: 50, memory: 0.7}},
	{"bend 15, 30 rows", one(30, 15)},
	{"bend 30, 30 rows, memory 0.6", one(30, 30).remembering(0.6)},
	{"line, 4 batches of 6", design{rows: 24}.inBatches(6, 0.5)},
	{"line, 5 batches of 4", design{rows: 20}.inBatches(4, 0.5)},
	{"line, 6 batches of 5", design{rows: 30}.inBatches(5, 0.5)},
	{"line, 6 strong batches of 5", design{rows: 30}.inBatches(5, 0.8)},
	{"line, 8 batches of 6", design{rows: 48}.inBatches(6, 0.3)},
	{"line, 12 batches of 3", design{rows: 36}.inBatches(3, 0.5)},
	{"line, 6 x, 5 replicates", design{rows: 30}.inBatches(5, 0)},
	{"bend 20, 4 x, 6 replicates", one(24, 20).inBatches(6, 0)},
	{"bend 15, 6 x, 5 replicates", one(30, 15).inBatches(5, 0)},
	{"bend 12, 12 x, 3 replicates", one(36, 12).inBatches(3, 0)},
	{"bend 25, 8 batches of 6", one(48, 25).inBatches(6, 0.3)},
	{"line, proportional noise 1", design{rows: 60}.proportional(1)},
	{"line, proportional noise 1.5", design{rows: 60}.proportional(1.5)},
	{"line, proportional noise 2", design{rows: 30}.proportional(2)},
	{"line, proportional noise 2, 200", design{rows: 200}.proportional(2)},
	{"bend -3, proportional noise 1", one(60, -3).proportional(1)},
}

func (d design) mean(x float64) float64 {
	y := 1 + 2*x
	for j, at := range d.breaks {
		if d.model.Jumps && x > at {
			y += d.bends[j]
		} else if x > at {
			y += d.bends[j] * (x - at)
		}
	}
	return y
}

func (d design) simulate(random *rand.Rand) (m pwlr.Model, x, y graph.Expr) {
	xs, ys, zs := make([]float64, d.rows), make([]float64, d.rows), make([]float64, d.rows)
	e, batch, each := random.NormFloat64(), 0.0, max(d.replicates, 1)
	for i := range xs {
		if xs[i] = float64(i/each) / float64(d.rows/each-1); d.skewedX {
			xs[i] = math.Pow(xs[i], 4)
		} else if d.logSpread > 0 {
			xs[i] = 0.3 * math.Exp(d.logSpread*random.NormFloat64())
		}
		if d.shared > 0 && i%each == 0 {
			batch = math.Sqrt(d.shared) * random.NormFloat64()
		}
		if d.covariate {
			zs[i] = math.Sin(6*xs[i]) + random.NormFloat64()
		}
		e = d.memory*e + math.Sqrt(1-d.memory*d.memory)*random.NormFloat64()
		switch mean := d.mean(xs[i]) + zs[i]; {
		case d.noise == "t3":
			ys[i] = mean + distuv.StudentsT{Sigma: 1, Nu: 3, Src: random}.Rand()
		case d.noise == "growing":
			ys[i] = mean + (0.1+2*xs[i])*e
		case d.noise == "proportional":
			ys[i] = mean + 0.5*xs[i]*e
		case d.noise == "skewed":
			ys[i] = mean + random.ExpFloat64() - 1
		case d.noise == "outliers" && random.Float64() < 0.05:
			ys[i] = mean + 30*e
		case d.noise == "counts":
			ys[i] = distuv.Poisson{Lambda: math.Exp(1 + mean), Src: random}.Rand()
		case d.noise == "overdispersed":
			ys[i] = distuv.Poisson{Lambda: math.Exp(1+mean) * distuv.Gamma{Alpha: 5, Beta: 5, Src: random}.Rand(), Src: random}.Rand()
		default:
			ys[i] = mean + batch + math.Sqrt(1-d.shared)*e
		}
	}
	if m = d.model; d.covariate {
		m.Covariates = []pwlr.Covariate{{Name: "z", Values: graph.Vector(zs)}}
	}
	return m, graph.Vector(xs), graph.Vector(ys)
}

// A tally counts how often something holds.
type tally struct{ held, tried float64 }

func (t *tally) add(holds bool) {
	if t.tried++; holds {
		t.held++
	}
}

func (t *tally) covers(e optim.Estimate, truth float64) { t.add(e.Lower <= truth && truth <= e.Upper) }

func (t tally) String() string {
	if t.tried == 0 {
		return ""
	}
	return fmt.Sprintf("%.3f", t.held/t.tried)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	series, seed, only := flag.Int("series", 400, "of each design"), flag.Uint64("seed", 1, "of the simulation"), flag.String("only", "", "run the designs that match")
	flag.Parse()
	const format = "%-32s %6s %6s   %6s %6s %6s %6s\n"
	fmt.Printf("%32s %13s   %s\n"+format, "", "segments", "95% intervals that cover", "design", "right", "more", "break", "slope", "curve", "other")
	for i, d := range designs {
		if !regexp.MustCompile(*only).MatchString(d.name) {
			continue
		}
		var right, more, breaks, slopes, curve, other tally
		random := rand.New(rand.NewPCG(*seed, uint64(i)))
		for range *series {
			m, x, y := d.simulate(random)
			m.MaxSegments = 6
			found := len(must(m.Fit(context.Background(), x, y, optim.Options{})).Knots) - 2
			right.add(found == len(d.breaks))
			more.add(found > len(d.breaks))

			m.MaxSegments, m.Segments = 0, len(d.breaks)+1
			c := must(m.Fit(context.Background(), x, y, optim.Options{}))
			u := must(c.Uncertainty(0.95))
			slopes.covers(u.Slopes[0], 2)
			for j, at := range d.breaks {
				breaks.covers(u.Breaks[j], at)
			}
			rows := pwlr.Rows{X: []float64{random.Float64()}}
			if d.covariate {
				rows.Covariates = [][]float64{{0}}
				other.covers(u.Coefficients[0], 1)
			} else if u.Jumps != nil {
				other.covers(u.Jumps[0], d.bends[0])
			}
			truth := d.mean(rows.X[0])
			if c.Link == "log" {
				truth = math.Exp(1 + truth)
			}
			lower, upper, err := u.Band.Interval(c, rows)
			curve.covers(optim.Estimate{Lower: must(lower, err)[0], Upper: upper[0]}, truth)
		}
		fmt.Printf(format, d.name, right, more, breaks, slopes, curve, other)
	}
}
