package gp

import (
	"cmp"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
)

// A grouping is a column of labels, each of whose levels has a random offset. Inducing points would be spent one to a
// level, so the sparse solver integrates the offsets out exactly.
type grouping struct {
	column int
	levels []float64 // Sorted.
}

func newGrouping(x graph.Array, j int) *grouping {
	return &grouping{j, slices.Compact(slices.Sorted(slices.Values(column(x, j))))}
}

// offsetColumn is the column of a term that is just a group kernel, and otherwise -1.
func offsetColumn(term kernel.Kernel) int {
	if slots := covariance.Slots(term); covariance.Titles(term)[0] == "group" && len(slots[0].Columns) == 1 {
		return slots[0].Columns[0]
	}
	return -1
}

// finestGrouping is that with the most levels among some columns, of those whose number suits. It is nil if there is none.
func finestGrouping(x graph.Array, columns []int, suits func(levels int) bool) (finest *grouping) {
	for _, j := range columns {
		if g := newGrouping(x, j); suits(len(g.levels)) && (finest == nil || len(g.levels) > len(finest.levels)) {
			finest = g
		}
	}
	return finest
}

// offsetGrouping is the finest among k's terms. It is nil if there is none, or nothing besides.
func offsetGrouping(k kernel.Kernel, x graph.Array) *grouping {
	var columns []int
	for _, term := range kernel.Terms(k) {
		vec.IndexOrAdd(&columns, offsetColumn(term))
	}
	if len(columns) == 1 {
		return nil
	}
	return finestGrouping(x, slices.DeleteFunc(columns, func(j int) bool { return j < 0 }), func(int) bool { return true })
}

// split sets the offsets apart from the rest of k. Their variance is zero if k does not have them, or g is nil.
func (g *grouping) split(k kernel.Kernel) (rest kernel.Kernel, variance graph.Expr) {
	if g == nil {
		return k, variance
	}
	var others []kernel.Kernel
	for _, term := range kernel.Terms(k) {
		if offsetColumn(term) == g.column {
			variance = plus(cmp.Or(covariance.Slots(term)[0].Value, graph.Const(1)), variance)
		} else {
			others = append(others, term)
		}
	}
	if others == nil {
		return kernel.Constant{Variance: graph.Const(0)}, variance
	}
	return kernel.Sum(others...), variance
}

// placesOf numbers the level of each row of x. New levels share the number after the last.
func (g *grouping) placesOf(x graph.Array) []int {
	places := make([]int, x.Shape.Rows())
	for i := range places {
		place, known := slices.BinarySearch(g.levels, x.At(i, g.column))
		if places[i] = place; !known {
			places[i] = len(g.levels)
		}
	}
	return places
}

// sums adds up the rows of a matrix in each level. The last row, for new levels, is 0.
func (g *grouping) sums(rows, places graph.Expr) graph.Expr {
	return graph.Scatter(rows, places, newMatrix(len(g.levels)+1, rows.Shape().Cols()).Expr())
}

// offsets hold the posterior of each level's offset, given the whitened values w at the inducing points. Its mean is
// means - loadings·w, were each of the columns the data.
type offsets struct {
	*grouping
	variances, means, loadings graph.Expr // Each has a row for a level.
}

// mixesGroups holds if some terms of the kernel keep within groups, and others reach across them. No few neighbours
// then stand in for the other rows.
func (t task) mixesGroups() bool {
	terms := kernel.Terms(t.Kernel)
	across := slices.DeleteFunc(slices.Clone(terms), func(term kernel.Kernel) bool { return len(covariance.Labels(term)) > 0 })
	return len(across) > 0 && len(across) < len(terms)
}
