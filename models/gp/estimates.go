package gp

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/models/gp/internal/peak"
	"github.com/gradfit/gradfit/optim"
)

// Estimates lists the entries of the free parameters, as in Fit.X, with intervals of a level such as 0.95. One that lies on
// a bound, or that the data do not determine, has no error and no interval.
//
// Errors come from the curvature of the likelihood. For a positive parameter the interval is found in the logarithm, and is widened
// to hold the profile likelihood's. If p is [Posterior.Averaged], the rows are too few to trust the likelihood alone, and it also
// holds the posterior's. The noise's is widened if its tails are heavier than normal. It costs a few steps of the fit for each entry.
func (p *Posterior) Estimates(level float64) (optim.Estimates, error) {
	const mostEntries = 200 // More are the weights of a network, whose errors mean nothing.
	if err := confidence.Check("gp", level); err != nil {
		return nil, err
	}
	if p.Fit == nil {
		return nil, errors.New("gp: standard errors need the fit's own posterior, not one that was loaded")
	}
	coordinates, nan := p.objective.task.coordinates(p.Fit), math.NaN()
	var estimates optim.Estimates
	var free []int
	for i, c := range coordinates {
		estimates = append(estimates, optim.Estimate{Name: c.name, Value: p.Fit.X[i], StdError: nan, Lower: nan, Upper: nan})
		if c.Lower < p.Fit.X[i] && p.Fit.X[i] < c.Upper {
			free = append(free, i)
		}
	}
	if p.Fit.Status != optim.Converged || len(free) == 0 || len(coordinates) > mostEntries {
		return estimates, nil
	}
	top, err := p.measure(coordinates, free)
	if err == nil && p.draws != nil {
		_, err = p.draws() // They have a progress of their own.
	}
	if err != nil {
		return nil, err
	}
	progress := stage.Begin(p.watched, "intervals", len(free))
	defer progress.End()
	for axis, i := range free {
		if c, e, sd := coordinates[i], &estimates[i], top.StdError(axis); !math.IsNaN(sd) {
			down, up, err := p.interval(top, axis, i, c, confidence.Normal(level))
			if err != nil {
				return nil, err
			}
			e.StdError, e.Lower, e.Upper = sd*c.slope(e.Value), max(c.moved(e.Value, down), c.Lower), min(c.moved(e.Value, up), c.Upper)
		}
		progress.Advance()
	}
	return estimates, nil
}

// measure finds the peak of the likelihood, with an axis for each of the free coordinates.
func (p *Posterior) measure(coordinates []coordinate, free []int) (*peak.Peak, error) {
	progress := stage.Begin(p.watched, "standard errors", len(free))
	defer progress.End()
	loss := p.objective.loss.Times(cmp.Or(p.objective.task.sampled, 1)) // A sample knows only its share.
	binding, err := bindAt(p.Fit, loss, endToEnd(graph.Gradient(loss, exprsOf(p.Fit.Params)...)))
	if err != nil {
		return nil, err
	}
	var axes []peak.Axis
	for _, i := range free {
		axes = append(axes, peak.Axis{IsLogarithm: coordinates[i].Positive, Size: math.Abs(p.Fit.X[i])})
	}
	return peak.Measure(func(steps []float64) (float64, []float64) {
		x, gradient := slices.Clone(p.Fit.X), slices.Repeat([]float64{math.NaN()}, len(free))
		for axis, i := range free {
			x[i] = coordinates[i].moved(x[i], steps[axis])
		}
		if binding.Run(x) != nil {
			return math.NaN(), gradient
		}
		for axis, i := range free {
			gradient[axis] = binding.Output(1).Data[i] * coordinates[i].slope(x[i])
		}
		return binding.Output(0).Scalar(), gradient
	}, axes, progress.Advance), nil
}

// interval gives the steps from the estimate to each end, for coordinate i, which is an axis of the peak.
func (p *Posterior) interval(top *peak.Peak, axis, i int, c coordinate, z float64) (down, up float64, err error) {
	const narrowPeak = 0.05 // Over so small a deviation in the logarithm, the likelihood is as good as normal.
	// A lengthscale rests on a function's few rises and falls, however many rows there are. In simulations its likelihood
	// ratio was larger than χ² by about this factor, which is Bartlett's correction.
	const bartlett = 1.12
	if c.of != nil && c.of.IsNoise() {
		tails, err := p.tailFactor()
		if z *= tails; err != nil {
			return 0, 0, err
		}
	}
	down, up = -z*top.StdError(axis), z*top.StdError(axis)
	if c.Positive && top.StdError(axis) > narrowPeak {
		root := z
		if c.is(covariance.Lengthscale) {
			root *= math.Sqrt(bartlett)
		}
		down, up = top.Reach(axis, -root), top.Reach(axis, root)
	}
	if p.draws != nil {
		drawn, _ := p.draws() // The caller has seen any error.
		mean, spread := drawn.moments(i, c, p.Fit.X[i])
		down, up = min(down, mean-z*spread), max(up, mean+z*spread)
	}
	return down, up, nil
}

// tailFactor is how much more a variance's estimate varies than it would under normal noise, by the kurtosis of
// the leave-one-out errors.
func (p *Posterior) tailFactor() (float64, error) {
	if p.Likelihood != Gaussian || p.rows.count() > mostCheckedRows {
		return 1, nil
	}
	misses, err := p.misses()
	second, fourth := 0.0, 0.0
	for _, size := range misses.sizes {
		second, fourth = second+size*size, fourth+size*size*size*size
	}
	if kurtosis := float64(len(misses.sizes)) * fourth / (second * second); kurtosis > 3 {
		return math.Sqrt((kurtosis - 1) / 2), err
	}
	return 1, err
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
