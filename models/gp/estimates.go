package gp

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// An Estimate is a fitted hyperparameter, with a number for each of its entries. An entry that lies on a bound, or
// that the data do not determine, has NaN for its error and its interval.
type Estimate struct {
	Param                         graph.Param
	Value, StdError, Lower, Upper []float64
}

// Estimates gives the free parameters with intervals of a level such as 0.95, from the curvature of the likelihood.
// For a positive one the interval is symmetric in the logarithm. If p is [Posterior.Averaged], the rows are too few to
// trust that alone, and it is widened to hold the posterior's. It costs a step of the fit for each entry.
func (p *Posterior) Estimates(level float64) (estimates []Estimate, err error) {
	const mostEntries = 200 // More are the weights of a network, whose errors mean nothing.
	z, err := normalQuantile(level)
	if err != nil {
		return nil, err
	}
	if p.Fit == nil {
		return nil, errors.New("gp: standard errors need the fit's own posterior, not one that was loaded")
	}
	coordinates := p.objective.task.coordinates(p.Fit)
	deviations := slices.Repeat([]float64{math.NaN()}, len(coordinates))
	if p.Fit.Status == optim.Converged && len(coordinates) <= mostEntries {
		if err := p.findDeviations(coordinates, deviations); err != nil {
			return nil, err
		}
	}
	var drawn *draws
	if p.draws != nil {
		if drawn, err = p.draws(); err != nil {
			return nil, err
		}
	}
	i := 0
	for _, param := range p.Fit.Params {
		e := Estimate{Param: param}
		for range param.Start.Data {
			c, value, sd := coordinates[i], p.Fit.X[i], deviations[i]
			e.Value, e.StdError = append(e.Value, value), append(e.StdError, sd*c.slope(value))
			down, up := -z*sd, z*sd
			if drawn != nil {
				mean, sd := drawn.moments(i, c, value)
				down, up = min(down, mean-z*sd), max(up, mean+z*sd)
			}
			e.Lower, e.Upper = append(e.Lower, max(c.moved(value, down), c.Lower)), append(e.Upper, min(c.moved(value, up), c.Upper))
			i++
		}
		estimates = append(estimates, e)
	}
	return estimates, nil
}

// moments are the mean and deviation of the steps that lead from a value to the chain's for coordinate i.
func (d *draws) moments(i int, c coordinate, from float64) (mean, sd float64) {
	steps := make([]float64, len(d.visited))
	for k, x := range d.visited {
		if steps[k] = x[i] - from; c.Positive {
			steps[k] = math.Log(x[i] / from)
		}
	}
	return stat.MeanStdDev(steps, nil)
}

// slope is that of the value in its coordinate.
func (c coordinate) slope(value float64) float64 {
	if c.Positive {
		return value
	}
	return 1
}

// findDeviations sets the standard errors of the coordinates that have one.
func (p *Posterior) findDeviations(coordinates []coordinate, deviations []float64) error {
	// A flat direction counts as a deviation of 10 in the logarithm. An entry with half that is undetermined.
	const flat, undetermined = 10.0, 5.0
	free := slices.DeleteFunc(vec.Sequence(len(coordinates)), func(i int) bool {
		return p.Fit.X[i] <= coordinates[i].Lower || p.Fit.X[i] >= coordinates[i].Upper
	})
	if len(free) == 0 {
		return nil
	}
	hessian, err := p.curvature(coordinates, free)
	if err != nil {
		return err
	}
	// A parameter of either sign has no natural unit, so it takes many times the error that it would have alone.
	const aloneUnits = 100
	units := slices.Repeat([]float64{1}, len(free))
	for a, i := range free {
		if !coordinates[i].Positive && hessian.At(a, a) > 0 {
			units[a] = aloneUnits / math.Sqrt(hessian.At(a, a))
		}
	}
	scaled := mat.NewSymDense(len(free), nil)
	for a := range free {
		for b := range a + 1 {
			scaled.SetSym(a, b, (hessian.At(a, b)+hessian.At(b, a))/2*units[a]*units[b])
		}
	}
	var eigen mat.EigenSym
	if !vec.Finite(mat.Sum(scaled)) || !eigen.Factorize(scaled, true) {
		return nil
	}
	for a, i := range free {
		variance := 0.0
		for k, curvature := range eigen.RawValues() {
			variance += math.Pow(eigen.RawQ().At(a, k), 2) / max(curvature, 1/(flat*flat))
		}
		if variance < undetermined*undetermined {
			deviations[i] = units[a] * math.Sqrt(variance/cmp.Or(p.objective.task.sampled, 1))
		}
	}
	return nil
}

// curvature is the Hessian in the free coordinates, by differences of gradients. Most solvers have no second
// derivatives, and the exact one's would take several times the memory of the fit.
func (p *Posterior) curvature(coordinates []coordinate, free []int) (*mat.Dense, error) {
	// A step is small beside any peak but a period's, and is shortened if it climbs more than so many nats.
	const firstStep, mostRise = 1e-3, 1e-3
	gradients := graph.Gradient(p.objective.loss, exprsOf(p.Fit.Params)...)
	for i := range gradients {
		gradients[i] = gradients[i].Flatten()
	}
	binding, err := bindAt(p.Fit, graph.Concat(gradients...))
	if err != nil {
		return nil, err
	}
	gradientAfter := func(i int, step float64) []float64 {
		x, gradient := slices.Clone(p.Fit.X), slices.Repeat([]float64{math.NaN()}, len(free))
		if x[i] = coordinates[i].moved(x[i], step); binding.Run(x) == nil {
			for a, j := range free {
				gradient[a] = binding.Output(0).Data[j] * coordinates[j].slope(x[j])
			}
		}
		return gradient
	}
	hessian, here := mat.NewDense(len(free), len(free), nil), gradientAfter(0, 0)
	for a, i := range free {
		step := firstStep
		if !coordinates[i].Positive {
			step *= cmp.Or(math.Abs(p.Fit.X[i]), 1)
		}
		there := gradientAfter(i, step)
		if rise := math.Abs(there[a]-here[a]) * step / 2; rise > 100*mostRise {
			step *= math.Sqrt(mostRise / rise)
			there = gradientAfter(i, step)
		}
		floats.Sub(there, here)
		hessian.SetRow(a, floats.ScaleTo(there, 1/step, there))
	}
	return hessian, nil
}
