package gp

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/gp/internal/vecchia"
)

const (
	defaultNeighbours = 30
	mostNeighbours    = 250
	// A descent sums at most so many rows' conditionals. More would refine the hyperparameters far past what
	// a prediction can tell.
	pilotRows, learningRows = 1 << 12, 1 << 15
)

func (p *Posterior) restoreVecchia() solver.Solver {
	return solver.Vecchia{Neighbours: p.Neighbours, Scales: p.scales}
}

func (t task) checkVecchia() error {
	if t.Neighbours < 0 || t.Neighbours > mostNeighbours {
		return fmt.Errorf("gp: the number of neighbours is %d; it must be from 1 to %d", t.Neighbours, mostNeighbours)
	}
	if err := t.checkPairwise(); err != nil {
		return fmt.Errorf("gp: %w", err)
	}
	return nil
}

func (t task) checkPairwise() error { return vecchia.Check(t.Kernel.Matrix, t.rows.X.Shape.Cols()) }

func (t task) arrangeVecchia(at start) (task, error) {
	t, err := t.inMaxMinOrder(at)
	if err != nil {
		return t, err
	}
	return t.withBlocks(t.rows.count(), nil), nil
}

// withScales gives t a solver that has no blocks yet.
func (t task) withScales(at start) (task, error) {
	scales, err := t.distanceScales(at)
	t.Solver, t.solver = Vecchia, solver.Vecchia{Neighbours: min(cmp.Or(t.Neighbours, defaultNeighbours), max(t.rows.count()-1, 1)), Scales: scales}
	if t.isNoiseless() {
		t.jitter = max(t.jitter, jitters[2])
	}
	return t, err
}

func (t task) inMaxMinOrder(at start) (task, error) {
	t, err := t.withScales(at)
	if err != nil {
		return t, err
	}
	t.rows = t.rows.take(t.solver.(solver.Vecchia).MaxMinOrder(t.rows.X))
	return t, nil
}

func (t task) withBlocks(count int, random *rand.Rand) task {
	t.solver, t.sampled = t.solver.(solver.Vecchia).WithBlocks(t.rows.X, count, random), min(float64(count)/float64(t.rows.count()), 1)
	return t
}

// pilot learns the parameters roughly, with the rows in random order, which costs nothing to find. The neighbours
// depend on the lengthscales, so it goes again if those have changed much. A likelihood that is not Gaussian is
// first replaced by its pseudo-observations. It returns the Gaussian task, and that as it last used it.
func (f *fitter) pilot(t task) (gaussian, used task, err error) {
	if gaussian = t; t.Likelihood != Gaussian {
		const enoughSteps = 4
		roughly := t.nearMode()
		roughly.Steps, roughly.unsettled, roughly.progress = enoughSteps, nil, stage.Begin(f.ctx, "rough passes over all the rows", enoughSteps)
		if gaussian, err = t.arrangeVecchia(f.starts[0]); err == nil {
			gaussian, err = gaussian.atMode(f.starts[0], roughly)
		}
		if roughly.progress.End(); err != nil {
			return t, t, err
		}
		searched := f.starts[0] // Pseudo-observations are a rough guide, so it may still be the better start.
		defer func() { f.starts = append(f.starts, searched) }()
	}
	used, err = f.descendRoughly(gaussian)
	return gaussian, used, err
}

func (f *fitter) descendRoughly(t task) (task, error) {
	const mostRounds, mostSteps, gainPerRow, notableChange = 3, 60, 1e-5, 1.5
	t.rows, t.Neighbours = t.rows.take(f.random.Perm(t.rows.count())), min(t.Neighbours, defaultNeighbours)
	next, err := t.withScales(f.starts[0])
	for round := 0; round < mostRounds && err == nil; round++ {
		t = next.withBlocks(pilotRows, f.random)
		if err := f.approach(t, gainPerRow*float64(t.rows.count()), mostSteps); err != nil {
			return t, err
		}
		if next, err = t.withScales(f.starts[0]); err == nil && t.distortion(next) < notableChange {
			break
		}
	}
	return t, err
}

// distortion is the largest factor by which two tasks' distances stretch one column against another.
func (t task) distortion(other task) float64 {
	before, after := t.solver.(solver.Vecchia).Scales, other.solver.(solver.Vecchia).Scales
	ratios := make([]float64, len(before))
	for j := range ratios {
		floor := 1 / t.columns[j]().width // A column that is all within one neighbourhood hardly matters.
		ratios[j] = (after[j] + floor) / (before[j] + floor)
	}
	return floats.Max(ratios) / floats.Min(ratios)
}

func (f *fitter) learnVecchia(t task) (_ task, err error) {
	if _, _, err = f.pilot(t); err == nil {
		t, err = t.inMaxMinOrder(f.starts[0])
	}
	if err != nil {
		return t, err
	}
	return f.finishVecchia(t)
}

// finishVecchia takes rows that are in max-min order.
func (f *fitter) finishVecchia(t task) (task, error) {
	if t.Likelihood != Gaussian {
		return f.finishOnSubset(t)
	}
	some := t.withBlocks(learningRows, f.random)
	if err := f.descend(some); err != nil || t.rows.count() <= learningRows {
		return some, err
	}
	t.note("the hyperparameters were learned from the conditional densities of %d of the rows; the likelihood and the predictions use them all", learningRows)
	return t.withBlocks(t.rows.count(), nil), nil
}

// finishOnSubset serves a loss that needs the block of every row, and passes over them many times.
func (f *fitter) finishOnSubset(t task) (task, error) {
	const work = 1e7 // Rows × neighbours², for each pass.
	m := t.solver.(solver.Vecchia).Neighbours
	some, err := t.subset(max(work/(m*m), pilotRows), f.random)
	if err != nil {
		return t, err
	}
	if err := f.descend(some.withBlocks(some.rows.count(), nil)); err != nil {
		return t, err
	}
	t.noteSubset(some)
	return t.withBlocks(t.rows.count(), nil), nil
}
