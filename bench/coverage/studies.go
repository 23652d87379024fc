package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/regress"
)

func studies() []study { return slices.Concat(lines(), curves(), counts(), levels(), populations()) }

// A noise goes on the line y = 1 + 2x. Its quantile is level + tilt·x.
type noise struct {
	name     string
	draw     func(random *rand.Rand) (x, noise, weight float64)
	quantile func(tau float64) (level, tilt float64)
}

var (
	z      = distuv.UnitNormal.Quantile
	normal = noise{"normal",
		func(r *rand.Rand) (_, _, _ float64) { return 2 * r.Float64(), r.NormFloat64(), 1 },
		func(tau float64) (_, _ float64) { return z(tau), 0 }}
	widening = noise{"spread grows with a skewed x",
		func(r *rand.Rand) (_, _, _ float64) { x := r.ExpFloat64(); return x, (0.2 + x) * r.NormFloat64(), 1 },
		func(tau float64) (_, _ float64) { return 0.2 * z(tau), z(tau) }}
	bowed = noise{"spread least in the middle",
		func(r *rand.Rand) (_, _, _ float64) { x := r.NormFloat64(); return x, (0.3 + x*x) * r.NormFloat64(), 1 }, nil}
	skewed = noise{"skewed",
		func(r *rand.Rand) (_, _, _ float64) { return 2 * r.Float64(), r.ExpFloat64() - 1, 1 },
		func(tau float64) (_, _ float64) { return -math.Log(1-tau) - 1, 0 }}
	heavy = noise{"heavy tails",
		func(r *rand.Rand) (_, _, _ float64) {
			return 2 * r.Float64(), distuv.StudentsT{Sigma: 1, Nu: 4, Src: r}.Rand(), 1
		}, nil}
	outliers = noise{"outliers",
		func(r *rand.Rand) (_, _, _ float64) {
			return 2 * r.Float64(), r.NormFloat64() * []float64{1, 20}[r.IntN(10)/9], 1
		}, nil}
	uneven = noise{"weights over four decades",
		func(r *rand.Rand) (_, _, _ float64) {
			sigma := math.Pow(10, -1-2*r.Float64())
			return 2 * r.Float64(), sigma * r.NormFloat64(), 1 / sigma / sigma
		}, nil}
)

// line changes the model by each of the options.
func line(loss string, n noise, rows int, options ...func(*study)) study {
	s := study{name: loss + ", " + n.name, rows: rows, truth: []truth{{"a", 1}, {"b", 2}}}
	s.model = regress.Model{Y: "y", Predict: "a + b*x", Loss: loss, Params: []graph.Expr{graph.NewParam("a", 0), graph.NewParam("b", 0)}}
	s.row = func(random *rand.Rand, _ int) row {
		x, e, w := n.draw(random)
		return row{x: x, y: 1 + 2*x + e, w: w}
	}
	if n.name == uneven.name {
		s.model.Weight = "w"
	}
	var tau float64
	if _, err := fmt.Sscanf(loss, "quantile(%g)", &tau); err == nil {
		level, tilt := n.quantile(tau)
		s.truth = []truth{{"a", 1 + level}, {"b", 2 + tilt}}
	}
	for _, option := range options {
		option(&s)
	}
	return s
}

func by(kind regress.Intervals) func(*study) {
	return func(s *study) { s.name, s.model.Intervals, s.model.Resamples = s.name+", "+string(kind), kind, 399 }
}

func newRow(s *study) { s.truth = append(s.truth, truth{"new row", 0}) }

func knownSigma(s *study) {
	s.name, s.model.Weight, s.model.Sigma = s.name+", as sigma", "", "1/sqrt(w)"
}

func weakPrior(s *study) {
	s.name, s.model.Priors = s.name+", a weak prior", map[string]string{"b": "normal(0, 10)"}
}

// badlyScaled has x in Unix seconds and y in nanometres.
func badlyScaled(s *study) {
	plain := s.row
	s.name, s.truth = s.name+", badly scaled", []truth{{"b", 2e-9 / 86400}}
	s.row = func(random *rand.Rand, i int) row {
		r := plain(random, i)
		return row{x: 1.7e9 + 86400*r.x, y: 1e-9 * r.y, w: r.w}
	}
}

func lines() []study {
	all := []study{
		line("squared", normal, 6), line("squared", skewed, 15), line("squared", uneven, 12), line("squared", uneven, 5, knownSigma),
		line("squared", normal, 10, weakPrior), line("squared", normal, 20, badlyScaled),
		line("squared", widening, 30, newRow), line("squared", widening, 100, newRow), line("squared", widening, 1000, newRow), line("squared", bowed, 200, newRow), line("squared", heavy, 100),
		line("squared", widening, 15), line("squared", widening, 30, by(regress.Sandwich)),
		line("squared", widening, 100, by(regress.Sandwich)), line("squared", widening, 100, by(regress.Bootstrap)),
		line("squared", normal, 12, by(regress.Sandwich)), line("squared", normal, 12, by(regress.Bootstrap)),
		line("gaussian", normal, 8, func(s *study) { s.truth = append(s.truth, truth{"gaussian.sd", 1}, truth{"band", 3}) }), line("gaussian", uneven, 12),
		line("student_t", heavy, 15), line("student_t", uneven, 30), line("student_t", normal, 20, badlyScaled),
	}
	for _, loss := range []string{"huber", "cauchy", "absolute"} {
		all = append(all, line(loss, normal, 15), line(loss, outliers, 40), line(loss, widening, 50), line(loss, widening, 300), line(loss, bowed, 200),
			line(loss, uneven, 40, knownSigma), line(loss, normal, 40, badlyScaled), line(loss, outliers, 40, weakPrior))
	}
	return append(all, line("huber", uneven, 40),
		line("quantile(0.5)", skewed, 40), line("quantile(0.25)", normal, 30), line("quantile(0.1)", skewed, 100),
		line("quantile(0.9)", normal, 50), line("quantile(0.9)", skewed, 100),
		line("quantile(0.9)", widening, 100), line("quantile(0.9)", widening, 300), line("quantile(0.9)", widening, 3000))
}

func positive(name string, start float64) graph.Expr {
	return graph.NewParam(name, start, graph.Bounds(0, math.Inf(1)))
}

func curves() (all []study) {
	for _, kind := range []regress.Intervals{regress.Profile, regress.Wald} {
		saturation := study{
			name: "saturation short of its plateau", rows: 10, truth: []truth{{"top", 10}, {"half", 2}, {"band", 10.0 / 3}},
			model: regress.Model{Y: "y", Predict: "top*x/(half + x)", Params: []graph.Expr{positive("top", 10), positive("half", 2)}},
			row: func(r *rand.Rand, i int) row {
				x := 0.25 * float64(i+1)
				return row{x: x, y: 10*x/(2+x) + 0.4*r.NormFloat64()}
			},
		}
		decay := study{
			name: "decay to a floor near 0", rows: 12, truth: []truth{{"k", 0.7}, {"floor", 0.05}, {"half_life", math.Ln2 / 0.7}},
			model: regress.Model{
				Y: "y", Predict: "a*exp(-k*x) + floor", Params: []graph.Expr{positive("a", 3), positive("k", 1), positive("floor", 0.1)},
				Derived: []regress.Term{{Name: "half_life", Formula: "log(2)/k"}},
			},
			row: func(r *rand.Rand, i int) row {
				x := 0.4 * float64(i)
				return row{x: x, y: 3*math.Exp(-0.7*x) + 0.05 + 0.2*r.NormFloat64()}
			},
		}
		if by(kind)(&saturation); kind == regress.Wald {
			decay.truth = slices.Delete(decay.truth, 1, 2) // On its bound it has no Wald interval.
		}
		by(kind)(&decay)
		all = append(all, saturation, decay)
	}
	for _, n := range []struct {
		name       string
		sd, growth float64
	}{{"even noise", 4, 0}, {"spread grows with the curve", 0.3, 0.04}} {
		all = append(all, study{
			name: "growth short of its plateau, " + n.name, rows: 19, truth: []truth{{"top", 315}, {"middle", 16}, {"scale", 4}},
			model: regress.Model{Y: "y", Predict: "top*sigmoid((x - middle)/scale)", Params: []graph.Expr{graph.NewParam("top", 315), graph.NewParam("middle", 16), graph.NewParam("scale", 4)}},
			row: func(r *rand.Rand, i int) row {
				mean := 315 / (1 + math.Exp((16-float64(i))/4))
				return row{x: float64(i), y: mean + (n.sd+n.growth*mean)*r.NormFloat64()}
			},
		})
	}
	return all
}

// glm has the linear predictor x/2 - 1/2 + offset, for x from -2 to 2.
func glm(name, loss, inverseLink string, rows int, offset float64, draw func(r *rand.Rand, mean float64) float64) study {
	mean := math.Exp
	if inverseLink == "sigmoid" {
		mean = func(linear float64) float64 { return 1 / (1 + math.Exp(-linear)) }
	}
	return study{
		name: name, rows: rows, truth: []truth{{"a", offset - 0.5}, {"b", 0.5}, {"band", mean(offset)}, {"crossing", 1 - 2*offset}},
		model: regress.Model{
			Y: "y", Predict: inverseLink + "(a + b*x)", Loss: loss, Params: []graph.Expr{graph.NewParam("a", 0), graph.NewParam("b", 0)},
			Derived: []regress.Term{{Name: "crossing", Formula: "-a/b"}},
		},
		row: func(r *rand.Rand, _ int) row {
			x := 4*r.Float64() - 2
			return row{x: x, y: draw(r, mean(x/2-0.5+offset))}
		},
	}
}

func counts() []study {
	successes := func(trials float64) func(*rand.Rand, float64) float64 {
		return func(r *rand.Rand, p float64) float64 { return distuv.Binomial{N: trials, P: p, Src: r}.Rand() }
	}
	poisson := func(r *rand.Rand, mean float64) float64 { return distuv.Poisson{Lambda: mean, Src: r}.Rand() }
	gamma := func(r *rand.Rand, mean float64) float64 { return distuv.Gamma{Alpha: 2, Beta: 2 / mean, Src: r}.Rand() }
	clumped := func(r *rand.Rand, mean float64) float64 { return poisson(r, gamma(r, mean)) }
	robust, classes := glm("poisson, overdispersed", "poisson", "exp", 100, 2, clumped), glm("softmax", "softmax", "sigmoid", 60, 0, successes(1))
	by(regress.Sandwich)(&robust)
	classes.model.Predict, classes.truth = "[0, a + b*x]", classes.truth[:2]
	return []study{
		glm("logistic", "logistic", "sigmoid", 40, 0, successes(1)), glm("binomial", "binomial(20)", "sigmoid", 8, 0, successes(20)), classes,
		glm("poisson, small counts", "poisson", "exp", 25, 0, poisson), robust,
		glm("negative_binomial", "negative_binomial", "exp", 30, 2, clumped), glm("negative_binomial, on Poisson counts", "negative_binomial", "exp", 30, 2, poisson),
		glm("gamma", "gamma", "exp", 12, 0, gamma),
	}
}

// levels has decays that share their rate, with six rows to each level.
func levels() (all []study) {
	for _, c := range []struct {
		loss   string
		levels int
	}{{"squared", 4}, {"squared", 100}, {"huber", 10}, {"huber", 100}, {"poisson", 100}} {
		all = append(all, study{
			name: fmt.Sprintf("%s, %d levels", c.loss, c.levels), rows: 6 * c.levels, truth: []truth{{`a["1"]`, 30}, {"k", 0.5}, {"ratio", 1.5}, {"band", 20 * math.Exp(-0.5)}},
			model: regress.Model{
				Y: "y", Predict: "a*exp(-k*x)", Loss: c.loss, Params: []graph.Expr{positive("a", 20), positive("k", 1)},
				Per: map[string]string{"a": "level"}, Derived: []regress.Term{{Name: "ratio", Formula: `a["1"]/a["0"]`}},
			},
			row: func(r *rand.Rand, i int) row {
				x, level := 0.5*float64(i%6), float64(i/6)
				mean := (20 + 10*math.Mod(level, 3)) * math.Exp(-0.5*x)
				if c.loss == "poisson" {
					return row{x: x, level: level, y: distuv.Poisson{Lambda: mean, Src: r}.Rand()}
				}
				return row{x: x, level: level, y: mean + 2*r.NormFloat64()}
			},
		})
	}
	return all
}

// populations has a random intercept with a spread of 1. The slope b is of x within the levels, and c of w between them.
func populations() (all []study) {
	for _, c := range []struct {
		loss, predict string
		levels, each  int
		intervals     regress.Intervals
	}{
		{"gaussian", "%s", 6, 5, regress.Profile}, {"gaussian", "%s", 6, 40, regress.Wald}, {"gaussian", "%s", 25, 4, regress.Profile}, {"poisson", "exp(%s)", 15, 4, regress.Profile},
		{"logistic", "sigmoid(%s)", 6, 15, regress.Profile}, {"logistic", "sigmoid(%s)", 30, 10, regress.Profile}, {"logistic", "sigmoid(%s)", 150, 2, regress.Profile},
	} {
		var deviation float64
		all = append(all, study{
			name: fmt.Sprintf("random, %s, %d levels, %s", c.loss, c.levels, c.intervals), rows: c.levels * c.each,
			truth: []truth{{"b", 0.5}, {"c", 0.5}, {"a.sd.level", 1}, {"own band", 0}},
			model: regress.Model{
				Y: "y", Predict: fmt.Sprintf(c.predict, "a + b*x + c*w"), Loss: c.loss, Random: map[string][]string{"a": {"level"}}, Intervals: c.intervals,
				Params: []graph.Expr{graph.NewParam("a", 0), graph.NewParam("b", 0), graph.NewParam("c", 0)},
			},
			row: func(r *rand.Rand, i int) row {
				if i%c.each == 0 {
					deviation = r.NormFloat64()
				}
				level, x := float64(i/c.each), r.NormFloat64()
				w := math.Mod(level, 2)
				linear := deviation + x/2 + w/2
				y := map[string]interface {
					distuv.Rander
					Mean() float64
				}{
					"gaussian": distuv.Normal{Mu: linear, Sigma: 1, Src: r}, "poisson": distuv.Poisson{Lambda: math.Exp(linear), Src: r},
					"logistic": distuv.Bernoulli{P: 1 / (1 + math.Exp(-linear)), Src: r},
				}[c.loss]
				return row{x: x, y: y.Rand(), w: w, level: level, mean: y.Mean()}
			},
		})
	}
	return all
}
