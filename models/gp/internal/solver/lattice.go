package solver

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/toeplitz"
)

// Lattice is the exact solver for a stationary kernel on evenly spaced rows, whose covariance is Toeplitz. It serves only
// the search, since it moves each row onto the lattice.
type Lattice struct {
	Exact
	lags    []float64   // From the first place to each.
	rowAt   []int       // For each place. An empty one repeats the row before it.
	vacancy graph.Array // An indicator column for each empty place.
}

// NewLattice spreads so many places from low to high. It reports false unless each row is at one of its own.
func NewLattice(times []float64, low, high float64, places int) (Lattice, bool) {
	const leeway = 0.01 // Of a step, for the rounding in a file.
	step := (high - low) / float64(places-1)
	l := Lattice{rowAt: slices.Repeat([]int{-1}, places), vacancy: array.Zeros(places, places-len(times))}
	for row, x := range times {
		place := math.Round((x - low) / step)
		if math.Abs((x-low)/step-place) > leeway || l.rowAt[int(place)] >= 0 {
			return Lattice{}, false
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

// Likelihood implements [Solver].
func (l Lattice) Likelihood(s System) (r Reduced) {
	byLag := s.Kernel.Matrix(graph.Vector(l.lags), graph.Vector(l.lags[:1])).Flatten()
	byLag = graph.Concat(byLag.Slice(0, 1).Add(s.Diagonal()), byLag.Slice(1, graph.End))
	columns, empty := s.Columns.Gather(array.Indices(l.rowAt)), l.vacancy.Shape.Cols()
	if empty == 0 {
		r.Gram, r.LogDet = toeplitz.Reduce(byLag, columns)
		return r
	}
	// A free coefficient on an empty place's indicator takes that place out.
	r.Gram, r.LogDet = toeplitz.Reduce(byLag, graph.Columns(l.vacancy.Expr(), columns))
	return r.integrateFirst(empty, graph.Expr{})
}
