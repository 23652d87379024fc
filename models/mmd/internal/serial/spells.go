package serial

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// spells are stretches of rows, such as days, that each have a level of their own. Three in each sample can be
// relabelled in only twenty ways, so blocks must be shorter, and are then not independent. A t test of the levels
// has no such limit, and a column with spells must pass it too. The zero value says that there are no spells.
type spells struct {
	counts   [2]int
	byColumn map[int]float64 // The t tests' p-values, for the columns that have spells, with Bonferroni's adjustment for all.
	doubtful bool            // A change within a sample was taken for drift, though a few spells could have made it.
}

const mostSpells = 8

// newSpells finds some only if they are longer than the blocks.
func newSpells(courses [2][]course, block int) (s spells) {
	if len(courses[0]) == 0 || len(courses[1]) == 0 {
		return s
	}
	all := make([][2][]float64, len(courses[0]))
	drifted := map[int]bool{} // A column whose value has drifted says nothing of spells by its size.
	for probe := range all {
		x, y := courses[0][probe].segment(len(all)), courses[1][probe].segment(len(all))
		all[probe] = [2][]float64{x.spells(mostSpells), y.spells(mostSpells)}
		switch {
		case x.isSteady() && y.isSteady(), x.trend*y.trend > 0, drifted[x.column]: // Any difference is drift.
		case x.outlasts(y), y.outlasts(x):
			drifted[x.column] = true
		case y.departsFrom(x), x.departsFrom(y), x.isTooSteadyFor(y), y.isTooSteadyFor(x):
			s.doubtful, drifted[x.column] = true, true
		case x.rows+y.rows > block*(x.count()+y.count()):
			counts := [2]int{x.countBeside(y), y.countBeside(x)}
			if s.byColumn == nil {
				s.counts, s.byColumn = counts, map[int]float64{}
			}
			all[probe], s.byColumn[x.column] = [2][]float64{x.spells(counts[0]), y.spells(counts[1])}, 1
		}
	}
	columns := float64(courses[0][len(all)-1].column + 1)
	for probe, levels := range all {
		// A column's value is the probe that matters most, and has half of its share.
		column, share := courses[0][probe].column, 0.25
		if probe == 0 || courses[0][probe-1].column != column {
			share = 0.5
		}
		if p := studentTest(levels[0], levels[1]) * columns / share; p < s.byColumn[column] {
			s.byColumn[column] = p
		}
	}
	return s
}

// studentTest is the two-sided p-value of the pooled t test. It is NaN if all the values are equal.
func studentTest(x, y []float64) float64 {
	m, n := float64(len(x)), float64(len(y))
	meanX, varianceX := stat.PopMeanVariance(x, nil)
	meanY, varianceY := stat.PopMeanVariance(y, nil)
	t := math.Abs(meanX-meanY) / math.Sqrt((m*varianceX+n*varianceY)/(m+n-2)*(1/m+1/n))
	if math.IsNaN(t) {
		return t
	}
	return 2 * distuv.StudentsT{Sigma: 1, Nu: m + n - 2}.Survival(t)
}
