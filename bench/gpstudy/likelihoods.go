package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
)

var likelihoods = []gp.Likelihood{gp.Bernoulli, gp.Poisson, gp.StudentT}

// observed draws y about f.
func observed(random *rand.Rand, l gp.Likelihood, f function) function {
	return func(x []float64) float64 {
		switch l {
		case gp.Bernoulli:
			return distuv.Bernoulli{P: 1 / (1 + math.Exp(-f(x))), Src: random}.Rand()
		case gp.Poisson:
			return distuv.Poisson{Lambda: math.Exp(f(x)), Src: random}.Rand()
		}
		return distuv.StudentsT{Mu: f(x), Sigma: 0.2, Nu: 4, Src: random}.Rand()
	}
}

// calibration gives the coverage of the function's intervals, and sets class probabilities against the true ones.
func calibration(random *rand.Rand) {
	const bins, fresh, amplitude = 5, 20, 1.5
	for _, l := range likelihoods {
		for _, n := range []int{40, 150} {
			var held tally
			var said, truly, counts [bins]float64
			for range *fits {
				unit := process(random, 1, 0, 0.2)
				f := func(x []float64) float64 { return amplitude * unit(x) }
				x, y := sample(random, n, 1, observed(random, l, f), none)
				if slices.Min(y) == slices.Max(y) {
					continue
				}
				at, truth := sample(random, fresh, 1, f, none)
				band := must(fit(gp.Model{Likelihood: l}, x, y).Intervals(at, graph.Expr{}, 0.95))
				held.add(band.Lower, band.Upper, truth)
				for i := 0; i < fresh && l == gp.Bernoulli; i++ {
					bin := min(int(bins*band.Response[i]), bins-1)
					said[bin], truly[bin], counts[bin] = said[bin]+band.Response[i], truly[bin]+1/(1+math.Exp(-truth[i])), counts[bin]+1
				}
			}
			fmt.Printf("%-9s %3d rows: coverage %s", l, n, held)
			for bin := 0; bin < bins && l == gp.Bernoulli; bin++ {
				fmt.Printf("  said %.2f, was %.2f", said[bin]/counts[bin], truly[bin]/counts[bin])
			}
			fmt.Println()
		}
	}
}

// largeLikelihoods fits classes on a smooth surface, and counts on a rough one.
func largeLikelihoods(random *rand.Rand) {
	for i, s := range []surface{surfaces[1], surfaces[0]} {
		f := process(random, s.columns, s.smoothness, s.lengthscale)
		x, y := sample(random, *rows, s.columns, observed(random, likelihoods[i], f), none)
		s.name = string(likelihoods[i])
		at, truth := sample(random, 2000, s.columns, f, none)
		s.score(gp.Model{Kernel: s.kernel, Likelihood: likelihoods[i]}, x, y, at, truth)
	}
}
