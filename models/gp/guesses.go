package gp

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/optim"
)

// A guess has a value for each entry of each unknown.
type guess [][]float64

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
func (t task) centre() (s start) {
	for _, u := range t.unknowns {
		s = append(s, u.param.To(u.expr(u.middle())))
	}
	return s
}

// startAt multiplies the guess's variances by amplitude.
func (t task) startAt(g guess, amplitude float64) (s start) {
	for i, u := range t.unknowns {
		values := slices.Clone(g[i])
		if u.isVariance() {
			floats.Scale(amplitude, values)
		}
		s = append(s, u.param.To(u.expr(values)))
	}
	return s
}

func (t task) guessAt(fit *optim.Result) (g guess, err error) {
	for _, u := range t.unknowns {
		value, err := fit.Value(u.param)
		if err != nil {
			return nil, err
		}
		g = append(g, value.Data)
	}
	return g, nil
}

// hypercube spreads guesses so that each unknown takes every stretch of its span once.
func (t task) hypercube(count int, random *rand.Rand) []guess {
	// The lengthscales of a vector stray about one place, since a single very short one would hide the others.
	const stray = 0.3
	guesses := make([]guess, count)
	for _, u := range t.unknowns {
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

// neighbours changes one length or period of an optimum at a time. A poor optimum most often takes
// some finer detail for noise, so the lengths shrink, and the noise with them.
func (t task) neighbours(best guess, random *rand.Rand) (guesses []guess) {
	const most, lessNoise = 48, 5
	for i, u := range t.unknowns {
		for j, s := range u.spans {
			here := best[i][j]
			values := slices.DeleteFunc(slices.Clone(s.choices), func(period float64) bool { return math.Abs(period/here-1) < 0.02 })
			if s.choices == nil && !u.isVariance() {
				from := min(here, s.high)
				values = []float64{from / 2, from / 8}
				if u.isVector && from/8 > s.low/3 {
					values = append(values, s.low/3)
				}
			}
			for _, value := range values {
				g := slices.Clone(best)
				g[i] = slices.Clone(g[i])
				g[i][j] = value
				if noise := len(g) - 1; t.unknowns[noise].isNoise() && s.choices == nil {
					g[noise] = []float64{g[noise][0] / lessNoise}
				}
				guesses = append(guesses, g)
			}
		}
	}
	guesses = append(guesses, t.exchanges(best)...)
	random.Shuffle(len(guesses), func(a, b int) { guesses[a], guesses[b] = guesses[b], guesses[a] })
	return guesses[:min(len(guesses), most)]
}

// exchanges lets two terms of different types trade their variances and lengthscales, as each may suit the other's part better.
func (t task) exchanges(best guess) (guesses []guess) {
	var terms []int
	for i, u := range t.unknowns[1:] {
		if u.argument != covariance.Lengthscale || t.unknowns[i].argument != covariance.Variance {
			continue
		}
		for _, other := range terms {
			if g := slices.Clone(best); len(g[i+1]) == len(g[other+1]) && u.family != t.unknowns[other+1].family {
				g[i], g[i+1], g[other], g[other+1] = g[other], g[other+1], g[i], g[i+1]
				guesses = append(guesses, g)
			}
		}
		terms = append(terms, i)
	}
	return guesses
}
