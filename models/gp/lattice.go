package gp

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/toeplitz"
)

// lattice is the exact solver for a stationary kernel on evenly spaced rows, whose covariance is Toeplitz. It serves only
// the search, since it moves each row onto the lattice.
type lattice struct {
	exact
	lags    []float64   // From the first place to each.
	rowAt   []int       // For each place. An empty one repeats the row before it.
	vacancy graph.Array // An indicator column for each empty place.
}

// asLattice reports false if the rows or the model do not suit one, or if a dense search on so many rows is cheaper.
func (t task) asLattice(denseRows int) (lattice, bool) {
	const (
		leastRows = 128  // With fewer, a second program costs more to compile than it saves.
		leeway    = 0.01 // Of a step, for the rounding in a file.
		slowness  = 12   // The time for a pair of places and a column, over that for a dense triple of rows.
	)
	n := t.rows.count()
	if n < leastRows || t.rows.X.Shape.Cols() > 1 || !covariance.IsStationary(t.Kernel) ||
		t.Likelihood != Gaussian || t.rows.Weights != nil || len(t.Noise.Shape()) > 0 || t.isNoiseless() {
		return lattice{}, false
	}
	e := t.columns[0]().extent
	places := math.Round((e.High-e.Low)/e.Step) + 1
	columns := places - float64(n) + float64(t.rows.Columns.Shape.Cols())
	if !(places >= float64(n) && slowness*places*places*(columns+2) <= math.Pow(float64(min(n, denseRows)), 3)) {
		return lattice{}, false
	}
	step := (e.High - e.Low) / (places - 1)
	l := lattice{rowAt: slices.Repeat([]int{-1}, int(places)), vacancy: newMatrix(int(places), int(places)-n)}
	for row, x := range t.rows.X.Data {
		place := math.Round((x - e.Low) / step)
		if math.Abs((x-e.Low)/step-place) > leeway || l.rowAt[int(place)] >= 0 {
			return lattice{}, false
		}
		l.rowAt[int(place)] = row
	}
	empty := 0
	for place, row := range l.rowAt {
		if l.lags = append(l.lags, float64(place)*step); row < 0 {
			l.rowAt[place], l.vacancy.Row(place)[empty] = l.rowAt[place-1], 1
			empty++
		}
	}
	return l, true
}

func (l lattice) likelihood(s system) (r reduced) {
	byLag := s.kernel.Matrix(graph.Vector(l.lags), graph.Vector(l.lags[:1])).Flatten()
	byLag = graph.Concat(byLag.Slice(0, 1).Add(s.diagonal()), byLag.Slice(1, graph.End))
	columns, empty := s.columns.Gather(indices(l.rowAt)), l.vacancy.Shape.Cols()
	if empty == 0 {
		r.gram, r.logDet = toeplitz.Reduce(byLag, columns)
		return r
	}
	// A free coefficient on an empty place's indicator takes that place out.
	r.gram, r.logDet = toeplitz.Reduce(byLag, graph.Columns(l.vacancy.Expr(), columns))
	return r.integrateFirst(empty, graph.Expr{})
}
