package gp

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

func (t task) isSeries() bool {
	_, ok := covariance.SeriesColumn(t.Kernel, t.rows.X.Shape.Cols())
	return ok
}

func (t task) hasPeriodic() bool { return covariance.HasPeriodic(t.Kernel) }

func (t task) checkSeries() error {
	if !t.isSeries() {
		return errors.New("gp: the statespace solver needs a kernel of one column, made of matern12, matern32, matern52, brownian, constant and periodic")
	}
	return nil
}

func (t task) arrangeSeries(at start) (task, error) {
	const margin = 0.85 // The fit may shrink a periodic kernel's lengthscale this far before it needs more harmonics.
	harmonics, err := solver.Harmonics(t.system(), margin, at...)
	return t.withHarmonics(harmonics), err
}

func (t task) withHarmonics(harmonics []int) task {
	t.Solver, t.solver, t.rows = StateSpace, solver.StateSpace{Harmonics: harmonics}, t.rows.sortedBy(solver.SeriesColumn(t.Kernel, t.rows.X))
	if t.isNoiseless() { // The filter would not notice that the covariance is singular.
		t.jitter = max(t.jitter, jitters[1])
	}
	return t
}

// learnSeries descends again for as long as the optimum needs more harmonics than it was given.
func (f *fitter) learnSeries(t task) (_ task, err error) {
	const mostRounds = 5
	var needed []int
	isEnough := func(has, needs int) bool { return has >= needs }
	for round := 0; round == 0 || round < mostRounds && !slices.EqualFunc(t.solver.(solver.StateSpace).Harmonics, needed, isEnough); round++ {
		if t, err = t.arrangeSeries(f.starts[0]); err != nil {
			return t, err
		}
		if err := f.descend(t); err != nil {
			return t, err
		}
		if needed, err = solver.Harmonics(t.system(), 1, f.starts[0]...); err != nil {
			return t, err
		}
	}
	if t.solver = (solver.StateSpace{Harmonics: needed}); slices.Contains(needed, covariance.MostHarmonics+1) {
		t.note("a periodic kernel is too sharp for the %d harmonics of the statespace solver, so it is smoothed; another solver would keep its detail", covariance.MostHarmonics)
	}
	return t, nil
}
