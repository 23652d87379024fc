package gp

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/optim"
)

// A guess has a value for each entry of each unknown. Guesses share their slices, so none is changed in place.
type guess [][]float64

// with sets entry j of unknown i.
func (g guess) with(i, j int, value float64) guess {
	g = slices.Clone(g)
	g[i] = slices.Clone(g[i])
	g[i][j] = value
	return g
}

func (u unknown) expr(values []float64) graph.Expr {
	if u.isVector {
		return graph.Vector(values)
	}
	return graph.Const(values[0])
}

func (u unknown) middle() (values []float64) {
	for _, s := range u.spans {
		values = append(values, s.at(0.5))
	}
	return values
}

// centre starts every unknown in the middle of its span.
func (t task) centre() start {
	s := slices.Clone(t.noiseStart)
	for _, u := range t.unknowns {
		s = append(s, u.param.To(u.expr(u.middle())))
	}
	return s
}

func (us unknowns) assign(g guess) (s start) {
	for i, u := range us {
		s = append(s, u.param.To(u.expr(g[i])))
	}
	return s
}

// amplified multiplies the guess's variances.
func (us unknowns) amplified(g guess, factor float64) guess {
	g = slices.Clone(g)
	for i, u := range us {
		if u.isVariance() {
			g[i] = []float64{g[i][0] * factor}
		}
	}
	return g
}

func (us unknowns) fitted(fit *optim.Result) (g guess, err error) {
	for _, u := range us {
		value, err := fit.Value(u.param)
		if err != nil {
			return nil, err
		}
		g = append(g, value.Data)
	}
	return g, nil
}

// hypercube is a Latin hypercube: each unknown takes every stretch of its span once.
func (us unknowns) hypercube(count int, random *rand.Rand) []guess {
	// The lengthscales of a vector stray about one place, since a single very short one would hide the others.
	const stray = 0.3
	guesses := make([]guess, count)
	for _, u := range us {
		for i, stratum := range random.Perm(count) {
			values := make([]float64, len(u.spans))
			for j, s := range u.spans {
				place := (float64(stratum) + 0.5) / float64(count)
				if u.isVector && s.choices != nil {
					place = random.Float64()
				} else if u.isVector {
					place += stray * (random.Float64() - 0.5)
				}
				values[j] = s.at(place)
			}
			guesses[i] = append(guesses[i], values)
		}
	}
	return guesses
}

// neighbours proposes ways out of an optimum, in a group for each kind of fault that it may have.
// Once those have failed, it offers fresh starts.
func (us unknowns) neighbours(best guess, haveFailed bool, terms int, random *rand.Rand) (groups [][]guess) {
	const mostInGroup, freshInGroup = 64, 8
	for term := 0; term < terms && terms > 1; term++ {
		if haveFailed {
			groups = append(groups, us.hypercube(freshInGroup, random), us.hypercube(freshInGroup, random))
		} else {
			groups = append(groups, us.redrawn(best, term, random))
		}
	}
	if !haveFailed {
		groups = append(groups, us.finer(best), us.switchedOn(best), us.otherPeriods(best), us.exchanges(best))
	}
	for i, group := range groups {
		random.Shuffle(len(group), func(a, b int) { group[a], group[b] = group[b], group[a] })
		groups[i] = group[:min(len(group), mostInGroup)]
	}
	return groups
}

// withLessNoise suits a change that is to explain some of what the optimum took for noise.
func (us unknowns) withLessNoise(g guess) guess {
	const factor = 5
	for i, u := range us {
		if u.isNoise() {
			g = g.with(i, 0, g[i][0]/factor)
		}
	}
	return g
}

// finer shortens one length at a time: a poor optimum most often takes some finer detail for noise.
func (us unknowns) finer(best guess) (guesses []guess) {
	for i, u := range us {
		for j, s := range u.spans {
			if u.isVariance() || s.choices != nil {
				continue
			}
			from := min(best[i][j], s.high)
			values := []float64{from / 2, from / 8}
			if u.isVector && from/8 > s.low/3 {
				values = append(values, s.low/3)
			}
			for _, value := range values {
				guesses = append(guesses, us.withLessNoise(best.with(i, j, value)))
			}
		}
	}
	return guesses
}

// switchedOn brings back, one at a time, the inputs whose lengthscales have grown far past their spans. The likelihood
// has no slope there to return by.
func (us unknowns) switchedOn(best guess) (guesses []guess) {
	const ratio, tries = 6, 3
	for i, u := range us {
		for j, s := range u.spans {
			for k, length := 0, s.high; u.isVector && s.choices == nil && k < tries && ratio*length < best[i][j]; k, length = k+1, ratio*length {
				guesses = append(guesses, us.withLessNoise(best.with(i, j, length)))
			}
		}
	}
	return guesses
}

// otherPeriods gives one period at a time each of its other choices.
func (us unknowns) otherPeriods(best guess) (guesses []guess) {
	const samePeak = 0.02
	for i, u := range us {
		for j, s := range u.spans {
			for _, period := range s.choices {
				if math.Abs(period/best[i][j]-1) > samePeak {
					guesses = append(guesses, best.with(i, j, period))
				}
			}
		}
	}
	return guesses
}

// redrawn starts one term afresh beside the others, which revives one that has vanished or that repeats another.
func (us unknowns) redrawn(best guess, term int, random *rand.Rand) []guess {
	const count = 16
	if !slices.ContainsFunc(us, func(u unknown) bool { return u.term == term && !u.isVariance() }) {
		return nil
	}
	guesses := us.hypercube(count, random)
	for k, g := range guesses {
		for i, u := range us {
			if choices := u.spans[0].choices; u.term != term {
				g[i] = best[i]
			} else if choices != nil && !u.isVector {
				g[i] = []float64{choices[k%len(choices)]}
			}
		}
	}
	// One that is near the optimum would screen best, and only lead back to it.
	const nearLength, nearVariance, nearPeriod = 3, 10, 1.02
	return slices.DeleteFunc(guesses, func(g guess) bool {
		for i, u := range us {
			ratio := math.Exp(math.Abs(math.Log(stat.GeometricMean(g[i], nil) / stat.GeometricMean(best[i], nil))))
			switch {
			case u.spans[0].choices != nil && ratio > nearPeriod, u.isVariance() && ratio > nearVariance, !u.isVariance() && ratio > nearLength:
				return false
			}
		}
		return true
	})
}

// longestFirst sorts terms that could trade places, such as those of rbf() + rbf(), by their periods or else their
// lengthscales. Which of them takes which part would otherwise depend on the seed.
func (us unknowns) longestFirst(g guess, forms []string) guess {
	g = slices.Clone(g)
	of := func(term int) (places []int, length float64) {
		for i, u := range us {
			if u.term != term {
				continue
			}
			if places = append(places, i); u.argument == covariance.Period || u.argument == covariance.Lengthscale && length == 0 {
				length = stat.GeometricMean(g[i], nil)
			}
		}
		return places, length
	}
	for a, form := range forms {
		for b := a + 1; b < len(forms); b++ {
			first, length := of(a)
			if second, other := of(b); form != "" && form == forms[b] && other > length {
				for k := range first {
					g[first[k]], g[second[k]] = g[second[k]], g[first[k]]
				}
			}
		}
	}
	return g
}

// exchanges lets two kernels of different types trade their variances and lengthscales, as each may suit the other's part better.
func (us unknowns) exchanges(best guess) (guesses []guess) {
	var kernels []int
	for i, u := range us[1:] {
		if u.argument != covariance.Lengthscale || us[i].argument != covariance.Variance {
			continue
		}
		for _, other := range kernels {
			if g := slices.Clone(best); len(g[i+1]) == len(g[other+1]) && u.family != us[other+1].family {
				g[i], g[i+1], g[other], g[other+1] = g[other], g[other+1], g[i], g[i+1]
				guesses = append(guesses, g)
			}
		}
		kernels = append(kernels, i)
	}
	return guesses
}
