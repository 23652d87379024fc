package starts

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/optim"
)

// A Guess has a value for each entry of each unknown. Guesses share their slices, so none is changed in place.
type Guess [][]float64

// with sets entry j of unknown i.
func (g Guess) with(i, j int, value float64) Guess {
	g = slices.Clone(g)
	g[i] = slices.Clone(g[i])
	g[i][j] = value
	return g
}

// Expr gives values the shape of the parameter.
func (u Unknown) Expr(values []float64) graph.Expr {
	if u.IsVector {
		return graph.Vector(values)
	}
	return graph.Const(values[0])
}

// Middle has that of each span.
func (u Unknown) Middle() (values []float64) {
	for _, s := range u.Spans {
		values = append(values, s.at(0.5))
	}
	return values
}

// Assign makes a start of a guess.
func (us Unknowns) Assign(g Guess) (s []graph.Assignment) {
	for i, u := range us {
		s = append(s, u.Param.To(u.Expr(g[i])))
	}
	return s
}

// Amplified multiplies the guess's variances.
func (us Unknowns) Amplified(g Guess, factor float64) Guess {
	g = slices.Clone(g)
	for i, u := range us {
		if u.IsVariance() {
			g[i] = []float64{g[i][0] * factor}
		}
	}
	return g
}

// Fitted reads a guess from a fit.
func (us Unknowns) Fitted(fit *optim.Result) (g Guess, err error) {
	for _, u := range us {
		value, err := fit.Value(u.Param)
		if err != nil {
			return nil, err
		}
		g = append(g, value.Data)
	}
	return g, nil
}

// Hypercube is a Latin hypercube: each unknown takes every stretch of its span once.
func (us Unknowns) Hypercube(count int, random *rand.Rand) []Guess {
	// The lengthscales of a vector stray about one place, since a single very short one would hide the others.
	const stray = 0.3
	guesses := make([]Guess, count)
	for _, u := range us {
		for i, stratum := range random.Perm(count) {
			values := make([]float64, len(u.Spans))
			for j, s := range u.Spans {
				place := (float64(stratum) + 0.5) / float64(count)
				if u.IsVector && s.Choices != nil {
					place = random.Float64()
				} else if u.IsVector {
					place += stray * (random.Float64() - 0.5)
				}
				values[j] = s.at(place)
			}
			guesses[i] = append(guesses[i], values)
		}
	}
	return guesses
}

// Neighbours proposes ways out of an optimum, in a group for each kind of fault that it may have.
// Once those have failed, it offers fresh starts.
func (us Unknowns) Neighbours(best Guess, haveFailed bool, terms int, random *rand.Rand) (groups [][]Guess) {
	const mostInGroup, freshInGroup = 64, 8
	for term := 0; term < terms && terms > 1; term++ {
		if haveFailed {
			groups = append(groups, us.Hypercube(freshInGroup, random), us.Hypercube(freshInGroup, random))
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
func (us Unknowns) withLessNoise(g Guess) Guess {
	const factor = 5
	for i, u := range us {
		if u.IsNoise() {
			g = g.with(i, 0, g[i][0]/factor)
		}
	}
	return g
}

// finer shortens one length at a time: a poor optimum most often takes some finer detail for noise.
func (us Unknowns) finer(best Guess) (guesses []Guess) {
	for i, u := range us {
		for j, s := range u.Spans {
			if u.IsVariance() || s.Choices != nil {
				continue
			}
			from := min(best[i][j], s.High)
			values := []float64{from / 2, from / 8}
			if u.IsVector && from/8 > s.Low/3 {
				values = append(values, s.Low/3)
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
func (us Unknowns) switchedOn(best Guess) (guesses []Guess) {
	const ratio, tries = 6, 3
	for i, u := range us {
		for j, s := range u.Spans {
			for k, length := 0, s.High; u.IsVector && s.Choices == nil && k < tries && ratio*length < best[i][j]; k, length = k+1, ratio*length {
				guesses = append(guesses, us.withLessNoise(best.with(i, j, length)))
			}
		}
	}
	return guesses
}

// otherPeriods gives one period at a time each of its other choices.
func (us Unknowns) otherPeriods(best Guess) (guesses []Guess) {
	const samePeak = 0.02
	for i, u := range us {
		for j, s := range u.Spans {
			for _, period := range s.Choices {
				if math.Abs(period/best[i][j]-1) > samePeak {
					guesses = append(guesses, best.with(i, j, period))
				}
			}
		}
	}
	return guesses
}

// redrawn starts one term afresh beside the others, which revives one that has vanished or that repeats another.
func (us Unknowns) redrawn(best Guess, term int, random *rand.Rand) []Guess {
	const count = 16
	if !slices.ContainsFunc(us, func(u Unknown) bool { return u.Term == term && !u.IsVariance() }) {
		return nil
	}
	guesses := us.Hypercube(count, random)
	for k, g := range guesses {
		for i, u := range us {
			if choices := u.Spans[0].Choices; u.Term != term {
				g[i] = best[i]
			} else if choices != nil && !u.IsVector {
				g[i] = []float64{choices[k%len(choices)]}
			}
		}
	}
	// One that is near the optimum would screen best, and only lead back to it.
	const nearLength, nearVariance, nearPeriod = 3, 10, 1.02
	return slices.DeleteFunc(guesses, func(g Guess) bool {
		for i, u := range us {
			ratio := math.Exp(math.Abs(math.Log(stat.GeometricMean(g[i], nil) / stat.GeometricMean(best[i], nil))))
			switch {
			case u.Spans[0].Choices != nil && ratio > nearPeriod, u.IsVariance() && ratio > nearVariance, !u.IsVariance() && ratio > nearLength:
				return false
			}
		}
		return true
	})
}

// LongestFirst sorts terms that could trade places, such as those of rbf() + rbf(), by their periods or else their
// lengthscales. Which of them takes which part would otherwise depend on the seed.
func (us Unknowns) LongestFirst(g Guess, forms []string) Guess {
	g = slices.Clone(g)
	of := func(term int) (places []int, length float64) {
		for i, u := range us {
			if u.Term != term {
				continue
			}
			if places = append(places, i); u.Argument == covariance.Period || u.Argument == covariance.Lengthscale && length == 0 {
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
func (us Unknowns) exchanges(best Guess) (guesses []Guess) {
	var kernels []int
	for i, u := range us[1:] {
		if u.Argument != covariance.Lengthscale || us[i].Argument != covariance.Variance {
			continue
		}
		for _, other := range kernels {
			if g := slices.Clone(best); len(g[i+1]) == len(g[other+1]) && u.Family != us[other+1].Family {
				g[i], g[i+1], g[other], g[other+1] = g[other], g[other+1], g[i], g[i+1]
				guesses = append(guesses, g)
			}
		}
		kernels = append(kernels, i)
	}
	return guesses
}
