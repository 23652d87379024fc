package gp

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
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

// drawHyperparameters samples their posterior by Metropolis steps, one parameter at a time, from the estimate.
func (t task) drawHyperparameters(fit *optim.Result, random *rand.Rand) (*draws, error) {
	const count, warmUp, thinning = 32, 12, 2 // The last two count sweeps over the parameters.
	d := &draws{Weights: slices.Clone(t.rows.Weights), NoiseSize: t.rowNoise().Shape().Size()}
	meanings := append(d.parametrise(t.Kernel, t.rows.X), t.rowNoise())
	for i := range meanings {
		meanings[i] = meanings[i].Flatten()
	}
	binding, err := bindAt(fit, t.loss(), graph.Concat(meanings...))
	if err != nil {
		return nil, err
	}
	c := chain{binding: binding, coordinates: t.coordinates(fit), x: slices.Clone(fit.X), random: random}
	if c.energy = c.evaluate(c.x); !vec.Finite(c.energy) {
		return nil, errors.New("gp: the likelihood cannot be evaluated again at the fitted values")
	}
	c.kept = slices.Clone(binding.Output(1).Data)
	moves := c.moves()
	d.Values = newMatrix(count, len(c.kept))
	for sweep := -warmUp; sweep < count*thinning; sweep++ {
		for _, m := range moves {
			c.try(m)
		}
		if sweep >= 0 {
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
	isVariance bool
	// The prior is even in the logarithm from low to high, and falls off as a power beyond. They are 0
	// if the caller gave a prior, or the parameter is not positive.
	low, high float64
	// A noise's is instead even in its square root, up to high. Few rows cannot rule out that there is none,
	// and a prior that is even in the logarithm would then put most of its weight there.
	isNoise bool
}

func (t task) coordinates(fit *optim.Result) (all []coordinate) {
	const plausible = 100 // How far, as a factor, a variance may lie from y's, or another parameter from its estimate.
	for _, param := range fit.Params {
		i := t.unknowns.index(param.Expr)
		for j := range param.Start.Data {
			c, value := coordinate{Param: param, isVariance: i >= 0 && t.unknowns[i].isVariance()}, fit.X[len(all)]
			switch {
			case !param.Positive || !t.Prior.IsZero() && t.Prior.DependsOn(param.Expr):
			case i < 0:
				c.low, c.high = value/plausible, value*plausible
			case t.unknowns[i].argument == covariance.Variance:
				s := t.unknowns[i].spans[0]
				c.low, c.high = min(s.low, s.high/plausible), s.high*plausible
			default:
				s := t.unknowns[i].spans[min(j, len(t.unknowns[i].spans)-1)]
				c.low, c.high, c.isNoise = s.low, s.high, t.unknowns[i].isNoise()
			}
			all = append(all, c)
		}
	}
	return all
}

// moved is a value after a step in its coordinate.
func (c coordinate) moved(value, step float64) float64 {
	if c.Positive {
		return value * math.Exp(step)
	}
	return value + step
}

// energy is the negative log prior density of the coordinate, apart from the caller's.
func (c coordinate) energy(value float64) float64 {
	switch {
	case value < c.Lower || value > c.Upper:
		return math.Inf(1)
	case c.isNoise:
		return math.Log(max(math.Sqrt(c.high/value), value/c.high))
	case c.high > 0:
		return math.Log(max(c.low/value, value/c.high, 1))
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
	coordinates []int
	size        float64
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
	x := slices.Clone(c.x)
	for _, i := range m.coordinates {
		x[i] = c.coordinates[i].moved(x[i], step)
	}
	return x
}

// moves has one for each coordinate, and one for all the variances, which rise and fall together.
func (c *chain) moves() (moves []move) {
	var variances move
	for i, coordinate := range c.coordinates {
		if moves = append(moves, move{coordinates: []int{i}}); coordinate.isVariance {
			variances.coordinates = append(variances.coordinates, i)
		}
	}
	if len(variances.coordinates) > 1 {
		moves = append(moves, variances)
	}
	for i := range moves {
		moves[i].size = c.stepSize(moves[i])
	}
	return moves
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
	x, allowed := c.after(m, m.size*c.random.NormFloat64()), c.random.ExpFloat64()
	if energy := c.evaluate(x); energy < c.energy+allowed {
		c.x, c.energy = x, energy
		copy(c.kept, c.binding.Output(1).Data)
	}
}
