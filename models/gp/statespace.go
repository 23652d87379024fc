package gp

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
)

// stateSpace runs a Kalman filter down rows that are in order of time.
type stateSpace struct {
	harmonics []int // Of each periodic kernel. Nil means as many as the system's own values need.
}

func (t task) isSeries() bool {
	_, ok := covariance.SeriesColumn(t.Kernel, t.rows.X.Shape.Cols())
	return ok
}

func (t task) hasPeriodic() bool {
	return slices.ContainsFunc(covariance.Slots(t.Kernel), func(s covariance.Slot) bool { return s.Argument == covariance.Period })
}

func (t task) checkSeries() error {
	if !t.isSeries() {
		return errors.New("gp: the statespace solver needs a kernel of one column, made of matern12, matern32, matern52, brownian, constant and periodic")
	}
	return nil
}

func seriesColumn(k kernel.Kernel, x graph.Array) int {
	j, _ := covariance.SeriesColumn(k, x.Shape.Cols())
	return j
}

func (t task) arrangeSeries(at start) (task, error) {
	const margin = 0.85 // The fit may shrink a periodic kernel's lengthscale this far before it needs more harmonics.
	harmonics, err := covariance.Harmonics(t.Kernel, margin, at...)
	return t.withHarmonics(harmonics), err
}

func (t task) withHarmonics(harmonics []int) task {
	t.Solver, t.solver, t.rows = StateSpace, stateSpace{harmonics}, t.rows.sortedBy(seriesColumn(t.Kernel, t.rows.X))
	if t.isNoiseless() { // The filter would not notice that the covariance is singular.
		t.jitter = max(t.jitter, jitters[1])
	}
	return t
}

// searchHarmonics are those of each cycle while its lengthscale is not known. They serve most, and cost little.
const searchHarmonics = 10

// hasPlainCycles holds for a series with periodic kernels, none of them in a product.
func (t task) hasPlainCycles() bool {
	if !t.isSeries() || !t.hasPeriodic() || t.isNoiseless() {
		return false
	}
	cycles, _ := stateSpace{}.split(t.Kernel)
	all, err := covariance.Harmonics(t.Kernel, 1)
	return err == nil && len(cycles) == len(all)
}

func (t task) isTruncated() bool { return t.Solver == StateSpace && t.hasPeriodic() }

// isTooSharp holds if some cycle has lost more than about a thousandth of its variance to the search's truncation.
func (t task) isTooSharp(at start) bool {
	const slack = 1.5 // The harmonics for a millionth, over those for a thousandth.
	if !t.isTruncated() {
		return false
	}
	needed, err := covariance.Harmonics(t.Kernel, 1, at...)
	return err != nil || slices.Max(needed) > slack*searchHarmonics
}

// learnSeries descends again for as long as the optimum needs more harmonics than it was given.
func (f *fitter) learnSeries(t task) (_ task, err error) {
	const mostRounds = 5
	var needed []int
	isEnough := func(has, needs int) bool { return has >= needs }
	for round := 0; round == 0 || round < mostRounds && !slices.EqualFunc(t.solver.(stateSpace).harmonics, needed, isEnough); round++ {
		if t, err = t.arrangeSeries(f.starts[0]); err != nil {
			return t, err
		}
		if err := f.descend(t); err != nil {
			return t, err
		}
		if needed, err = covariance.Harmonics(t.Kernel, 1, f.starts[0]...); err != nil {
			return t, err
		}
	}
	if t.solver = (stateSpace{needed}); slices.Contains(needed, covariance.MostHarmonics+1) {
		t.note("a periodic kernel is too sharp for the %d harmonics of the statespace solver, so it is smoothed; another solver would keep its detail", covariance.MostHarmonics)
	}
	return t, nil
}

// truncate gives k a state-space form.
func (z stateSpace) truncate(k kernel.Kernel) kernel.Kernel {
	if z.harmonics == nil {
		var err error
		if z.harmonics, err = covariance.Harmonics(k, 1); err != nil {
			return k // Its own expressions hold the error.
		}
	}
	return covariance.Truncate(k, z.harmonics)
}

// split sets apart the terms that are purely periodic. They have few degrees of freedom, so they cost less as
// columns than as entries of the state.
func (z stateSpace) split(k kernel.Kernel) (cycles []covariance.Fourier, markov kernel.Kernel) {
	var others []kernel.Kernel
	for _, term := range kernel.Terms(z.truncate(k)) {
		if cycle, ok := term.(covariance.Fourier); ok {
			cycles = append(cycles, cycle)
		} else {
			others = append(others, term)
		}
	}
	if others == nil {
		return cycles, kernel.Constant{Variance: graph.Const(0)}
	}
	return cycles, kernel.Sum(others...)
}

// stateSize is the number of entries in the state that the likelihood filters.
func (z stateSpace) stateSize(k kernel.Kernel) (size int) {
	_, markov := z.split(k)
	for _, p := range processes(markov, []float64{0}) {
		size += len(p.Covariance)
	}
	return size
}

func (z stateSpace) likelihood(s system) (r reduced) {
	at := column(s.x, seriesColumn(s.kernel, s.x))
	cycles, markov := z.split(s.kernel)
	var features, variances []graph.Expr
	for _, cycle := range cycles {
		f, v := cycle.Features(graph.Vector(at).Plus(-at[0]))
		features, variances = append(features, f), append(variances, v)
	}
	if cycles == nil {
		r.gram, r.logDet = kalman.Filter(processes(markov, at), s.diagonal(), s.columns)
		return r
	}
	r.gram, r.logDet = kalman.Filter(processes(markov, at), s.diagonal(), graph.Columns(append(features, s.columns)...))
	prior := graph.Concat(variances...)
	return r.integrateFirst(prior.Shape().Size(), prior)
}

func processes(k kernel.Kernel, at []float64) []kalman.Process {
	gaps := make([]float64, len(at))
	for i := 1; i < len(at); i++ {
		gaps[i] = at[i] - at[i-1]
	}
	return covariance.Processes(k, graph.Vector(at), graph.Vector(gaps))
}
