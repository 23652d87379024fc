package gp

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

// subset keeps at most count rows. A subset may not tell the basis functions apart,
// so it fits what they leave of y, about a constant.
func (t task) subset(count int, random *rand.Rand) (_ task, err error) {
	if t.rows.count() <= count {
		return t, nil
	}
	t.rows = t.rows.take(t.sampleRows(count, random))
	if size := t.trend.size(); t.Likelihood != Gaussian && size > 1 { // Least squares is a poor fit then, so try to keep the basis.
		features, err := array.FirstColumns(t.rows.Columns.Expr(), size).Value()
		if err != nil {
			return t, err
		}
		if trend, columns, err := (Model{Basis: None, Covariates: size, Likelihood: t.Likelihood}).newTrend(features, t.rows.residuals()); err == nil {
			t.trend, t.rows.Columns = trend, columns
			return t, nil
		}
	}
	stand := Model{Basis: None, Likelihood: t.Likelihood}
	if t.trend.size() > 0 {
		stand.Basis = Constant
	}
	t.trend, t.rows.Columns, err = stand.newTrend(t.rows.X, t.rows.residuals())
	return t, err
}

// sampleRows picks at most count rows, in order. Among many small groups, rows picked singly would seldom share a level,
// and its variance would pass for noise. So each then brings a few others of its level.
func (t task) sampleRows(count int, random *rand.Rand) []int {
	const mostTogether = 4
	x := t.rows.X
	finest := solver.FinestGrouping(x, t.labels, func(levels int) bool { return levels > count/mostTogether && 2*levels <= t.rows.count() })
	if finest == nil {
		return atAllScales(x, count, random)
	}
	together := min(mostTogether, t.rows.count()/len(finest.Levels))
	places, members := finest.PlacesOf(x), make([][]int, len(finest.Levels))
	for _, row := range random.Perm(len(places)) {
		members[places[row]] = append(members[places[row]], row)
	}
	chosen := atAllScales(x, count/together, random)
	for _, row := range slices.Clone(chosen) {
		left := members[places[row]]
		taken := min(together-1, len(left))
		chosen, members[places[row]] = append(chosen, left[:taken]...), left[taken:]
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

// atAllScales picks at most count rows, in order. Half are spread over the data, and the others form
// ever tighter clusters, because to scattered rows alone a short lengthscale looks like noise.
func atAllScales(x graph.Array, count int, random *rand.Rand) []int {
	const thinning = 8
	shuffled := random.Perm(x.Shape.Rows())
	var pools [][]int
	for size := len(shuffled); size > count; size /= thinning {
		pools = append(pools, shuffled[:size])
	}
	var scales []float64
	for j := range x.Shape.Cols() {
		scales = append(scales, stat.PopStdDev(array.Column(x, j), nil))
	}
	chosen := slices.Clone(shuffled[len(shuffled)-count/2:])
	for level, pool := range pools {
		centre, distances := x.Row(pool[level]), make([]float64, len(pool))
		for i, row := range pool {
			for j, v := range x.Row(row) {
				if step := (v - centre[j]) / scales[j]; scales[j] > 0 {
					distances[i] += step * step
				}
			}
		}
		chosen = append(chosen, vec.Take(pool, array.Ranking(distances)[:count/2/len(pools)])...)
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

func (t *task) noteSubset(some task) {
	if some.rows.count() < t.rows.count() {
		t.note("the hyperparameters were learned from %d of the rows; the likelihood and the predictions use them all", some.rows.count())
	}
}
