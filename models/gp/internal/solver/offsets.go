package solver

import (
	"cmp"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/kernel"
)

// A Grouping is a column of labels, each of whose levels has a random offset. Inducing points would be spent one to a
// level, so the sparse solver integrates the offsets out exactly.
type Grouping struct {
	column int
	Levels []float64 // Sorted.
}

func newGrouping(x graph.Array, j int) *Grouping {
	return &Grouping{j, slices.Compact(slices.Sorted(slices.Values(array.Column(x, j))))}
}

// offsetColumn is the column of a term that is just a group kernel, and otherwise -1.
func offsetColumn(term kernel.Kernel) int {
	if slots := covariance.Slots(term); covariance.Titles(term)[0] == "group" && len(slots[0].Columns) == 1 {
		return slots[0].Columns[0]
	}
	return -1
}

// FinestGrouping is that with the most levels among some columns, of those whose number suits. It is nil if there is none.
func FinestGrouping(x graph.Array, columns []int, suits func(levels int) bool) (finest *Grouping) {
	for _, j := range columns {
		if g := newGrouping(x, j); suits(len(g.Levels)) && (finest == nil || len(g.Levels) > len(finest.Levels)) {
			finest = g
		}
	}
	return finest
}

// offsetGrouping is the finest among k's terms. It is nil if there is none, or nothing besides.
func offsetGrouping(k kernel.Kernel, x graph.Array) *Grouping {
	var columns []int
	for _, term := range kernel.Terms(k) {
		vec.IndexOrAdd(&columns, offsetColumn(term))
	}
	if len(columns) == 1 {
		return nil
	}
	return FinestGrouping(x, slices.DeleteFunc(columns, func(j int) bool { return j < 0 }), func(int) bool { return true })
}

// WithoutOffsets is the part of k that inducing points must hold, and whether that leaves any out.
func WithoutOffsets(k kernel.Kernel, x graph.Array) (kernel.Kernel, bool) {
	g := offsetGrouping(k, x)
	rest, _ := g.split(k)
	return rest, g != nil
}

// split sets the offsets apart from the rest of k. Their variance is zero if k does not have them, or g is nil.
func (g *Grouping) split(k kernel.Kernel) (rest kernel.Kernel, variance graph.Expr) {
	if g == nil {
		return k, variance
	}
	var others []kernel.Kernel
	for _, term := range kernel.Terms(k) {
		if offsetColumn(term) == g.column {
			variance = array.Plus(cmp.Or(covariance.Slots(term)[0].Value, graph.Const(1)), variance)
		} else {
			others = append(others, term)
		}
	}
	if others == nil {
		return kernel.Constant{Variance: graph.Const(0)}, variance
	}
	return kernel.Sum(others...), variance
}

// PlacesOf numbers the level of each row of x. New levels share the number after the last.
func (g *Grouping) PlacesOf(x graph.Array) []int {
	places := make([]int, x.Shape.Rows())
	for i := range places {
		place, known := slices.BinarySearch(g.Levels, x.At(i, g.column))
		if places[i] = place; !known {
			places[i] = len(g.Levels)
		}
	}
	return places
}

// sums adds up the rows of a matrix in each level. The last row, for new levels, is 0.
func (g *Grouping) sums(rows, places graph.Expr) graph.Expr {
	return graph.Scatter(rows, places, array.Zeros(len(g.Levels)+1, rows.Shape().Cols()).Expr())
}

// offsets hold the posterior of each level's offset, given the whitened values w at the inducing points. Its mean is
// means - loadings·w, were each of the columns the data.
type offsets struct {
	*Grouping
	variances, means, loadings graph.Expr // Each has a row for a level.
}
