package gp

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/kernel"
)

// The most rows on which starts are screened and polished.
const (
	searchRows       = 600
	searchCycleRows  = 1000
	searchSeriesRows = 5000
)

// searchHarmonics are those of each cycle while its lengthscale is not known. They serve most, and cost little.
const searchHarmonics = 10

// forSearch is t on few enough rows to try many starts, under an exact solver. Cycles may be cut to so many harmonics.
func (t task) forSearch(harmonics int, random *rand.Rand) (_ task, err error) {
	if t.Solver == StateSpace && !t.hasPeriodic() {
		if t, err = t.subset(searchSeriesRows, random); err != nil {
			return t, err
		}
		return t.arrangeSeries(nil)
	}
	if l, ok := t.asLattice(); ok {
		t.Solver, t.solver = Exact, l
		return t, nil
	}
	if harmonics > 0 && t.rows.count() > exactPeriodicRows && t.hasPlainCycles() {
		t, err = t.subset(searchCycleRows, random)
		return t.withHarmonics(slices.Repeat([]int{harmonics}, len(t.forms))), err
	}
	count := searchRows
	if m := float64(t.InducingCount); m > 0 { // A step then costs about what one of the fit does. So few points could not hold finer detail.
		count = min(max(int(2*math.Cbrt(float64(t.rows.count())*m*m)), searchRows/3), searchRows)
	}
	t, err = t.subset(count, random)
	t.Solver, t.solver = Exact, solver.Exact{}
	return t, err
}

// asLattice reports false if the rows or the model do not suit one, or if a dense search is cheaper.
func (t task) asLattice() (solver.Lattice, bool) {
	const (
		leastRows = 128 // With fewer, a second program costs more to compile than it saves.
		slowness  = 12  // The time for a pair of places and a column, over that for a dense triple of rows.
	)
	n := t.rows.count()
	if n < leastRows || t.rows.X.Shape.Cols() > 1 || !covariance.IsStationary(t.Kernel) ||
		t.Likelihood != Gaussian || t.rows.Weights != nil || len(t.Noise.Shape()) > 0 || t.isNoiseless() {
		return solver.Lattice{}, false
	}
	e := t.columns[0]().extent
	places := math.Round((e.High-e.Low)/e.Step) + 1
	columns := places - float64(n) + float64(t.rows.Columns.Shape.Cols())
	if !(places >= float64(n) && slowness*places*places*(columns+2) <= math.Pow(float64(min(n, searchRows)), 3)) {
		return solver.Lattice{}, false
	}
	return solver.NewLattice(t.rows.X.Data, e.Low, e.High, int(places))
}

// hasPlainCycles holds for a series with periodic kernels, none of them in a product.
func (t task) hasPlainCycles() bool {
	return t.isSeries() && t.hasPeriodic() && !t.isNoiseless() && !slices.ContainsFunc(kernel.Terms(t.Kernel), func(term kernel.Kernel) bool {
		return covariance.HasPeriodic(term) && covariance.Titles(term)[0] != "periodic"
	})
}

func (t task) isTruncated() bool { return t.Solver == StateSpace && t.hasPeriodic() }

// isTooSharp holds if some cycle has lost more than about a thousandth of its variance to the search's truncation.
func (t task) isTooSharp(at start) bool {
	const slack = 1.5 // The harmonics for a millionth, over those for a thousandth.
	if !t.isTruncated() {
		return false
	}
	needed, err := covariance.Harmonics(t.Kernel, 1, 1, at...)
	return err != nil || slices.Max(needed) > slack*searchHarmonics
}
