package gp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/vec"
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
		_, err := exact{}.condition(p.system(), nil)
		return err == nil
	}
	return t.Solver == Exact
}

// drawHyperparameters samples their posterior by Metropolis steps along a few fixed directions.
func (t task) drawHyperparameters(ctx context.Context, fit *optim.Result, random *rand.Rand) (*draws, error) {
	const count, warmUp, fewestRows = 32, 12, 40
	thinning := 2                     // This and warmUp count sweeps over the parameters.
	if t.rows.count() <= fewestRows { // The posterior is then widest, and a sweep costs little.
		thinning = 4
	}
	d := &draws{Weights: slices.Clone(t.rows.Weights), NoiseSize: t.rowNoise().Shape().Size()}
	meanings := append(d.parametrise(t.Kernel, t.rows.X), t.rowNoise())
	for i := range meanings {
		meanings[i] = meanings[i].Flatten()
	}
	binding, err := bindAt(fit, t.loss(), graph.Concat(meanings...))
	if err != nil {
		return nil, err
	}
	c := chain{binding: binding, coordinates: t.coordinates(fit), random: random}
	if !c.begin(fit.X) {
		return nil, errors.New("gp: the likelihood cannot be evaluated again at the fitted values")
	}
	progress := stage.Begin(ctx, "sweeps to average over the hyperparameters", warmUp+count*thinning)
	defer progress.End()
	moves := c.moves()
	d.Values = newMatrix(count, len(c.kept))
	for sweep := -warmUp; sweep < count*thinning; sweep++ {
		for _, m := range moves {
			c.try(m)
		}
		if progress.Advance(); sweep >= 0 {
			copy(d.Values.Row(sweep/thinning), c.kept)
			d.visited = append(d.visited, c.x)
		}
	}
	return d, nil
}

// bindAt compiles outputs whose variables are a fit's free parameters.
func bindAt(fit *optim.Result, outputs ...graph.Expr) (*graph.Binding, error) {
	program, err := graph.Compile(exprsOf(fit.Params), outputs...)
	if err != nil {
		return nil, err
	}
	return program.Bind(fit.Assignments()...)
}

func exprsOf(params []graph.Param) (exprs []graph.Expr) {
	for _, param := range params {
		exprs = append(exprs, param.Expr)
	}
	return exprs
}

// A coordinate is one entry of a free parameter. A positive one moves in its logarithm.
type coordinate struct {
	graph.Param
	name string
	of   *unknown // Nil for a parameter that the caller started.
	// The prior is even in the logarithm from low to high, and falls off as a power beyond. They are 0
	// if the caller gave a prior, or the parameter is not positive.
	low, high float64
	// tilt makes it in proportion to this power of the value over that range. For a noise that is ½: few rows cannot rule
	// out that there is none, and an even prior would put most of its weight there. For a lengthscale it is -½,
	// since few rows make a function look smoother than it is.
	tilt float64
}

func (t task) coordinates(fit *optim.Result) (all []coordinate) {
	const plausible = 100 // How far, as a factor, a variance may lie from y's, or another parameter from its estimate.
	for _, param := range fit.Params {
		i := t.unknowns.index(param.Expr)
		for j := range param.Start.Data {
			c, value := coordinate{Param: param, name: param.Name}, fit.X[len(all)]
			if len(param.Start.Shape) > 0 {
				c.name = fmt.Sprintf("%s[%d]", param.Name, j)
			}
			if i >= 0 {
				c.of = &t.unknowns[i]
			}
			switch {
			case !param.Positive || !t.Prior.IsZero() && t.Prior.DependsOn(param.Expr):
			case i < 0:
				c.low, c.high = value/plausible, value*plausible
			case c.is(covariance.Variance):
				s := c.of.spans[0]
				c.low, c.high = min(s.low, s.high/plausible), s.high*plausible
			default:
				s := c.of.spans[min(j, len(c.of.spans)-1)]
				if c.low, c.high = s.low, s.high; c.of.isNoise() {
					c.low, c.tilt = 0, 0.5
				} else if c.is(covariance.Lengthscale) {
					c.tilt = -0.5
				}
			}
			all = append(all, c)
		}
	}
	return all
}

func (c coordinate) is(argument covariance.Argument) bool {
	return c.of != nil && c.of.argument == argument
}

// moved is a value after a step in its coordinate.
func (c coordinate) moved(value, step float64) float64 {
	if c.Positive {
		return value * math.Exp(step)
	}
	return value + step
}

func moved(coordinates []coordinate, x, direction []float64, step float64) []float64 {
	x = slices.Clone(x)
	for i, along := range direction {
		x[i] = coordinates[i].moved(x[i], along*step)
	}
	return x
}

// energy is the negative log prior density of the coordinate, apart from the caller's.
func (c coordinate) energy(value float64) float64 {
	switch {
	case value < c.Lower || value > c.Upper:
		return math.Inf(1)
	case c.high > 0:
		return math.Log(max(c.low/value, value/c.high, 1)) - c.tilt*math.Log(min(max(value, c.low), c.high)/c.high)
	case c.Positive:
		return -math.Log(value) // The caller's density is of the value itself.
	}
	return 0
}

type chain struct {
	binding     *graph.Binding // Gives the loss, and what to keep of a draw.
	coordinates []coordinate
	random      *rand.Rand

	x, kept []float64
	energy  float64
}

// A move steps some coordinates together.
type move struct {
	direction []float64
	size      float64
}

// begin starts the chain near the estimate, and reports whether the likelihood is defined there. An estimate far along
// a ridge lies where the prior has no weight, and a short chain would not get back, so it may start within the prior's range.
func (c *chain) begin(estimate []float64) bool {
	c.energy = math.Inf(1)
	c.consider(c.rounded(estimate, true), 0)
	if c.consider(c.rounded(estimate, false), 0); !vec.Finite(c.energy) {
		c.consider(estimate, 0)
	}
	return vec.Finite(c.energy)
}

// rounded puts a point on a coarse grid. A chain from there does not depend on the last digits of the fit, which
// differ between units and between machines, and could turn the acceptance of a step.
func (c *chain) rounded(x []float64, withinRange bool) []float64 {
	const spacing = 0.25 // In the logarithm.
	x = slices.Clone(x)
	for i, at := range c.coordinates {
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

func (c *chain) evaluate(x []float64) (energy float64) {
	for i, value := range x {
		energy += c.coordinates[i].energy(value)
	}
	if !vec.Finite(energy) || c.binding.Run(x) != nil || !vec.Finite(c.binding.Output(0).Scalar()) {
		return math.Inf(1)
	}
	return energy + c.binding.Output(0).Scalar()
}

func (c *chain) after(m move, step float64) []float64 {
	return moved(c.coordinates, c.x, m.direction, step)
}

// ridgePower is the power of the lengthscale that a kernel's variance follows along the likelihood's ridge. Over close
// rows it is 2ν for a Matérn kernel, but few rows show no more than about 3.
func ridgePower(family string) float64 {
	if family == "matern12" {
		return 1
	}
	return 3
}

// moves has one for each coordinate, and one for all the variances, which rise and fall together. Each term has one
// along the ridge where a longer lengthscale and a greater variance fit nearly as well.
func (c *chain) moves() (moves []move) {
	add := func(along func(i int, at coordinate) float64) {
		m := move{direction: make([]float64, len(c.x))}
		for i, at := range c.coordinates {
			m.direction[i] = along(i, at)
		}
		if !slices.ContainsFunc(moves, func(other move) bool { return slices.Equal(other.direction, m.direction) }) && slices.Max(m.direction) > 0 {
			m.size = c.stepSize(m)
			moves = append(moves, m)
		}
	}
	for k, one := range c.coordinates {
		add(func(i int, _ coordinate) float64 { return indicator(i == k) })
		if one.is(covariance.Variance) {
			add(func(i int, at coordinate) float64 {
				return indicator(i == k) + indicator(at.is(covariance.Lengthscale) && at.of.term == one.of.term)/ridgePower(one.of.family)
			})
		}
	}
	add(func(_ int, at coordinate) float64 { return indicator(at.of != nil && at.of.isVariance()) })
	return moves
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// stepSize is 2.4 standard deviations, the best for a normal density. One is the step that raises the energy by a half.
func (c *chain) stepSize(m move) float64 {
	const best, widest, tries = 2.4, 2.0, 6
	step := widest
	for range tries {
		rise := min(c.evaluate(c.after(m, step)), c.evaluate(c.after(m, -step))) - c.energy
		if rise < 1 {
			break
		}
		step /= min(math.Sqrt(2*rise), 100)
	}
	return best * step
}

func (c *chain) try(m move) {
	c.consider(c.after(m, m.size*c.random.NormFloat64()), c.random.ExpFloat64())
}

// consider moves to x if the energy rises by less than is allowed.
func (c *chain) consider(x []float64, allowed float64) {
	if energy := c.evaluate(x); energy < c.energy+allowed {
		c.x, c.energy, c.kept = x, energy, append(c.kept[:0], c.binding.Output(1).Data...)
	}
}
