package gp

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// Estimates lists the entries of the free parameters, as in Fit.X, with intervals of a level such as 0.95. One that lies on
// a bound, or that the data do not determine, has no error and no interval. Errors come from the curvature of the likelihood.
// For a positive one the interval is found in the logarithm, and is widened on a side where the likelihood falls more slowly
// than the curvature implies. If p is [Posterior.Averaged], the rows are too few to trust the likelihood alone, and it is
// widened to hold the posterior's. The noise's is widened if its tails are heavier than normal. It costs about two steps of the fit for each entry.
func (p *Posterior) Estimates(level float64) (estimates optim.Estimates, err error) {
	const mostEntries = 200 // More are the weights of a network, whose errors mean nothing.
	if err := confidence.Check("gp", level); err != nil {
		return nil, err
	}
	z := confidence.Normal(level)
	if p.Fit == nil {
		return nil, errors.New("gp: standard errors need the fit's own posterior, not one that was loaded")
	}
	coordinates := p.objective.task.coordinates(p.Fit)
	ridges := make([][]float64, len(coordinates))
	if p.Fit.Status == optim.Converged && len(coordinates) <= mostEntries {
		if err := p.findRidges(coordinates, ridges); err != nil {
			return nil, err
		}
	}
	if p.draws != nil { // They have a progress of their own.
		if _, err := p.draws(); err != nil {
			return nil, err
		}
	}
	progress := stage.Begin(p.watched, "intervals", len(coordinates))
	defer progress.End()
	loss := sync.OnceValues(func() (*graph.Binding, error) { return bindAt(p.Fit, p.objective.loss) })
	for i, c := range coordinates {
		value, sd, down, up := p.Fit.X[i], math.NaN(), math.NaN(), math.NaN()
		if ridge := ridges[i]; ridge != nil {
			sd = ridge[i]
			if down, up, err = p.interval(i, coordinates, ridge, z, loss); err != nil {
				return nil, err
			}
		}
		estimates = append(estimates, optim.Estimate{
			Name: c.name, Value: value, StdError: sd * c.slope(value), Lower: max(c.moved(value, down), c.Lower), Upper: min(c.moved(value, up), c.Upper),
		})
		progress.Advance()
	}
	return estimates, nil
}

// interval gives the steps in coordinate i from the estimate to each end.
func (p *Posterior) interval(i int, coordinates []coordinate, ridge []float64, z float64, loss func() (*graph.Binding, error)) (down, up float64, err error) {
	const narrowPeak = 0.05 // Over so small a deviation in the logarithm, the likelihood is as good as normal.
	c, sd := coordinates[i], ridge[i]
	if c.of != nil && c.of.isNoise() {
		tails, err := p.tailFactor()
		if z *= tails; err != nil {
			return 0, 0, err
		}
	}
	switch {
	case p.draws != nil:
		drawn, _ := p.draws() // The caller has seen any error.
		mean, spread := drawn.moments(i, c, p.Fit.X[i])
		return min(-z*sd, mean-z*spread), max(z*sd, mean+z*spread), nil
	case c.Positive && sd > narrowPeak:
		binding, err := loss()
		if err != nil {
			return 0, 0, err
		}
		return sd * p.reach(binding, coordinates, ridge, -z), sd * p.reach(binding, coordinates, ridge, z), nil
	}
	return -z * sd, z * sd, nil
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

// reach is how many deviations along a ridge it takes for the loss to rise as it would over z of them, were it
// quadratic. A straight ridge leaves the true one, so this is never taken to be less than z.
func (p *Posterior) reach(loss *graph.Binding, coordinates []coordinate, ridge []float64, z float64) float64 {
	const mostStretch, power = 2, 1.3 // The rise is less than quadratic beyond z too, hence the power.
	if loss.Run(moved(coordinates, p.Fit.X, ridge, z)) != nil {
		return z
	}
	rise := max(loss.Output(0).Scalar()-p.Fit.Loss, 0) * p.objective.task.shareSampled()
	if stretch := math.Abs(z) / math.Sqrt(2*rise); stretch > 1 {
		return z * min(math.Pow(stretch, power), mostStretch)
	}
	return z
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

func (t task) shareSampled() float64 { return cmp.Or(t.sampled, 1) }

// slope is that of the value in its coordinate.
func (c coordinate) slope(value float64) float64 {
	if c.Positive {
		return value
	}
	return 1
}

// findRidges sets, for each coordinate that has a standard error, the step that moves it by that much and the others
// to where they then fit best.
func (p *Posterior) findRidges(coordinates []coordinate, ridges [][]float64) error {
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
		covariances := make([]float64, len(free))
		for k, curvature := range eigen.RawValues() {
			for b := range free {
				covariances[b] += eigen.RawQ().At(a, k) * eigen.RawQ().At(b, k) / max(curvature, 1/(flat*flat))
			}
		}
		if covariances[a] >= undetermined*undetermined {
			continue
		}
		ridges[i] = make([]float64, len(coordinates))
		for b, j := range free {
			ridges[i][j] = units[b] * covariances[b] / math.Sqrt(covariances[a]*p.objective.task.shareSampled())
		}
	}
	return nil
}

// curvature is the Hessian in the free coordinates, by differences of gradients. Most solvers have no second
// derivatives, and the exact one's would take several times the memory of the fit.
func (p *Posterior) curvature(coordinates []coordinate, free []int) (*mat.Dense, error) {
	// A step is small beside any peak but a period's, and is shortened if it climbs more than so many nats.
	const firstStep, mostRise = 1e-3, 1e-3
	progress := stage.Begin(p.watched, "standard errors", len(free))
	defer progress.End()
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
		progress.Advance()
	}
	return hessian, nil
}
