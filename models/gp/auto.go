package gp

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// Up to these numbers of rows the exact solver is about as quick as the alternative.
const (
	exactSeriesRows   = 63
	exactPeriodicRows = 200
	exactRows         = 3000
)

// mostExactRows is less under a likelihood whose every evaluation takes several factorisations.
func (t task) mostExactRows() int {
	if t.Likelihood != Gaussian {
		return exactRows / 3
	}
	return exactRows
}

// plainChoice is the solver, where one is exact and quick. Otherwise it is Auto.
func (t task) plainChoice() Solver {
	n, fits := t.rows.count(), t.checkExact() == nil
	switch {
	case t.isSeries() && !t.hasPeriodic() && (!fits || n > exactSeriesRows && !t.isNoiseless()):
		return StateSpace
	case fits && (n <= exactPeriodicRows || n <= t.mostExactRows() && (!t.isSeries() || t.isNoiseless())):
		return Exact
	case t.checkPairwise() == nil:
		return Auto
	case fits:
		return Exact
	}
	return Sparse
}

// learnAuto chooses the solver once the parameters are roughly known.
func (f *fitter) learnAuto(t task) (task, error) {
	fits := t.checkExact() == nil
	if fits && (f.opts.MaxIterations == optim.NoSteps || len(t.freeParams()) == 0) {
		return f.learnExact(t)
	}
	if t.suitsStateSpace(f.starts[0]) {
		return f.learnSeries(t)
	}
	if fits && (t.rows.count() <= t.mostExactRows() || !f.isQuasiNewton()) {
		return f.learnExact(t)
	}
	gaussian, pilot, err := f.pilot(t)
	if fits && isNumerical(err) {
		return f.learnExact(t)
	} else if err != nil {
		return t, err
	}
	ordered, err := t.inMaxMinOrder(f.starts[0])
	if err != nil {
		return t, err
	}
	if f.ctx.Err() != nil {
		return f.finishVecchia(ordered)
	}
	trial, passes := ordered, 1
	if t.Likelihood != Gaussian {
		const newtonSteps = 5
		passes += newtonSteps
		if trial, err = gaussian.inMaxMinOrder(f.starts[0]); err != nil {
			return t, err
		}
	}
	candidates, err := f.validate(trial, pilot, passes)
	if err != nil {
		return t, err
	}
	best := cheapestOfTheBest(candidates)
	_, byNeighbours := best.solver.(solver.Vecchia)
	if fits && (!best.isLargeEnough || byNeighbours && t.mixesGroups()) {
		return f.learnExact(t)
	}
	ordered.note("the fit is approximate: %s, the cheapest choice that predicts held-out rows as well as any other that was tried", best)
	if z, ok := best.solver.(solver.Sparse); ok {
		return f.finishSparse(ordered.withInducing(z.Points))
	}
	ordered.solver = best.solver
	return f.finishVecchia(ordered)
}

// suitsStateSpace holds if the harmonics of the periodic kernels make a state that is quick to filter.
func (t task) suitsStateSpace(at start) bool {
	const mostEntries, rowsPerEntry = 128, 25 // With fewer rows than that, the exact solver is quicker.
	if !t.isSeries() {
		return false
	}
	harmonics, err := solver.Harmonics(t.system(), 1, at...)
	return err == nil && !slices.Contains(harmonics, covariance.MostHarmonics+1) &&
		solver.StateSpace{Harmonics: harmonics}.StateSize(t.Kernel) <= min(mostEntries, t.rows.count()/rowsPerEntry)
}

// finishSparse learns from as many rows as a quick descent can afford, with the inducing points held.
func (f *fitter) finishSparse(t task) (task, error) {
	const work, leastRows = 4e9, 5000 // Rows × points², for each step.
	m := float64(t.solver.(solver.Sparse).Points.Shape().Rows())
	rows := min(work/(m*m), 4*learningRows)
	if t.Likelihood != Gaussian {
		rows /= 4
	}
	some, err := t.subset(max(int(rows), leastRows), f.random)
	if err != nil {
		return t, err
	}
	t.noteSubset(some)
	return t, f.descend(some)
}

// A candidate is an approximation, and how it predicted held-out rows.
type candidate struct {
	solver        solver.Solver
	cost          float64   // About the microseconds that a gradient takes for each row.
	logDensities  []float64 // Of each held-out row.
	variance      float64   // The mean of the noise-free function's at those rows.
	isLargeEnough bool      // A larger one of its kind was tried, or could not do better.
}

func (c candidate) String() string {
	if z, ok := c.solver.(solver.Sparse); ok {
		return fmt.Sprintf("it has %d inducing points", z.Points.Shape().Rows())
	}
	return fmt.Sprintf("each row is conditioned on %d neighbours", c.solver.(solver.Vecchia).Neighbours)
}

// cheapestOfTheBest first drops the candidates that predict the rows worse. Under much noise that tells little
// apart, so it then drops those that are less sure of the function.
func cheapestOfTheBest(candidates []candidate) candidate {
	const negligibleLoss, negligibleVariance = 0.005, 1.05 // Nats for each row, and a ratio.
	best := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(floats.Sum(a.logDensities), floats.Sum(b.logDensities)) })
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		loss, sd := stat.PopMeanStdDev(floats.SubTo(make([]float64, len(c.logDensities)), best.logDensities, c.logDensities), nil)
		return loss > negligibleLoss+2*sd/math.Sqrt(float64(len(c.logDensities)))
	})
	surest := slices.MinFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.variance, b.variance) })
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.variance > negligibleVariance*surest.variance })
	return slices.MinFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.cost, b.cost) })
}

// mixesGroups holds if some terms of the kernel keep within groups, and others reach across them. No few neighbours
// then stand in for the other rows.
func (t task) mixesGroups() bool {
	terms := kernel.Terms(t.Kernel)
	across := slices.DeleteFunc(slices.Clone(terms), func(term kernel.Kernel) bool { return len(covariance.Labels(term)) > 0 })
	return len(across) > 0 && len(across) < len(terms)
}
