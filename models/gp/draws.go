package gp

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/metropolis"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/optim"
)

// needsAveraging holds where the doubt about the hyperparameters matters. Its share of a prediction's variance
// is about their number over that of the rows, and more for classes and counts, whose rows say less.
func (t task) needsAveraging(p *Posterior) bool {
	const rowsPerParameter, mostRows, mostParameters = 40, 500, 32
	n, count := t.rows.count(), len(p.Fit.X)
	if t.PlugIn || t.Likelihood == StudentT || !p.Fit.Status.OK() || p.Fit.Status == optim.Evaluated || n >= rowsPerParameter*count && t.Likelihood == Gaussian || n > mostRows || count > mostParameters {
		return false
	}
	if t.Solver == StateSpace { // The draws are solved exactly, and a filter can go where that is singular.
		_, err := solver.Exact{}.Condition(p.system(), nil)
		return err == nil
	}
	return t.Solver == Exact
}

// drawHyperparameters samples their posterior.
func (t task) drawHyperparameters(ctx context.Context, fit *optim.Result, random *rand.Rand) (*draws, error) {
	const count, warmUp, fewestRows = 32, 12, 40
	thinning := 2                     // This and warmUp count sweeps over the parameters.
	if t.rows.count() <= fewestRows { // The posterior is then widest, and a sweep costs little.
		thinning = 4
	}
	d := &draws{Weights: slices.Clone(t.rows.Weights), NoiseSize: t.rowNoise().Shape().Size()}
	meanings, err := bindAt(fit, endToEnd(append(d.parametrise(t.Kernel, t.rows.X), t.rowNoise())))
	if err != nil {
		return nil, err
	}
	coordinates := t.coordinates(fit)
	energy, err := t.energy(fit, coordinates)
	if err != nil {
		return nil, err
	}
	origin := chainStart(energy, coordinates, fit.X)
	if origin == nil {
		return nil, errors.New("gp: the likelihood cannot be evaluated again at the fitted values")
	}
	progress := stage.Begin(ctx, "sweeps to average over the hyperparameters", warmUp+count*thinning)
	defer progress.End()
	chain := metropolis.New(func(steps []float64) float64 { return energy(moved(coordinates, origin, steps)) }, make([]float64, len(origin)), directions(coordinates))
	for range warmUp + count*thinning {
		d.visited = append(d.visited, moved(coordinates, origin, chain.Sweep(random)))
		progress.Advance()
	}
	d.visited, d.Values = d.visited[warmUp:], array.Zeros(count, meanings.Output(0).Shape.Size())
	for i := 0; i < count && err == nil; i++ {
		err = meanings.Run(d.visited[(i+1)*thinning-1])
		copy(d.Values.Row(i), meanings.Output(0).Data)
	}
	return d, err
}

// energy is the negative log posterior density of the coordinates, as a function of the parameters' values.
func (t task) energy(fit *optim.Result, coordinates []coordinate) (metropolis.Energy, error) {
	loss, err := bindAt(fit, t.loss())
	return func(x []float64) (prior float64) {
		for i, value := range x {
			prior += coordinates[i].energy(value)
		}
		if !vec.Finite(prior) || loss.Run(x) != nil || !vec.Finite(loss.Output(0).Scalar()) {
			return math.Inf(1)
		}
		return prior + loss.Output(0).Scalar()
	}, err
}

// chainStart is near the estimate, or nil if the likelihood is undefined there. An estimate far along a ridge lies where
// the prior has no weight, and a short chain would not get back, so it may start within the prior's range.
func chainStart(energy metropolis.Energy, coordinates []coordinate, estimate []float64) []float64 {
	within, near := rounded(coordinates, estimate, true), rounded(coordinates, estimate, false)
	switch level := energy(within); {
	case energy(near) < level:
		return near
	case vec.Finite(level):
		return within
	case vec.Finite(energy(estimate)):
		return estimate
	}
	return nil
}

// rounded puts a point on a coarse grid. A chain from there does not depend on the last digits of the fit, which
// differ between units and between machines, and could turn the acceptance of a step.
func rounded(coordinates []coordinate, x []float64, withinRange bool) []float64 {
	const spacing = 0.25 // In the logarithm.
	x = slices.Clone(x)
	for i, at := range coordinates {
		if at.of == nil || at.high == 0 || at.is(covariance.Period) {
			continue
		}
		if withinRange {
			x[i] = min(max(x[i], at.low), at.high)
		}
		x[i] = min(max(at.moved(at.high, spacing*math.Round(math.Log(x[i]/at.high)/spacing)), at.Lower), at.Upper)
	}
	return x
}

// directions has one for each coordinate, and one for all the variances, which rise and fall together. Each term has one
// along the ridge where a longer lengthscale and a greater variance fit nearly as well.
func directions(coordinates []coordinate) (all [][]float64) {
	add := func(along func(i int, at coordinate) float64) {
		direction := make([]float64, len(coordinates))
		for i, at := range coordinates {
			direction[i] = along(i, at)
		}
		if !slices.ContainsFunc(all, func(other []float64) bool { return slices.Equal(other, direction) }) && slices.Max(direction) > 0 {
			all = append(all, direction)
		}
	}
	for k, one := range coordinates {
		add(func(i int, _ coordinate) float64 { return indicator(i == k) })
		if one.is(covariance.Variance) {
			add(func(i int, at coordinate) float64 {
				return indicator(i == k) + indicator(at.is(covariance.Lengthscale) && at.of.Term == one.of.Term)/ridgePower(one.of.Family)
			})
		}
	}
	add(func(_ int, at coordinate) float64 { return indicator(at.of != nil && at.of.IsVariance()) })
	return all
}

// ridgePower is the power of the lengthscale that a kernel's variance follows along the likelihood's ridge. Over close
// rows it is 2ν for a Matérn kernel, but few rows show no more than about 3.
func ridgePower(family string) float64 {
	if family == "matern12" {
		return 1
	}
	return 3
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
