package breaks

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
)

// A grid is the places that knots may take, for Bellman's dynamic programme over them.
//
// The cost of the segments up to a knot is a parabola in that knot's height, and the
// exact programme would keep every parabola that is lowest for some height. This one keeps
// one: the lowest once the cost beyond the knot is added, as the last sweep in the other
// direction found it. So no sweep does worse than the one before. With jumps the cost is a
// number, and the programme is exact.
type grid struct {
	places      []float64
	cells       []polyline.Summary // Between each place and the next.
	segments    int
	price       polyline.Price // Of a unit of slope.
	minWidth    float64
	weight      float64 // Of a typical row.
	constraints lsq.Constraints
	// ranks is set if the segments need not meet. It counts the values of x before each place.
	ranks []int
}

// A node is the best way found to reach a place with some number of segments.
type node struct {
	polyline.Parabola
	lowest float64 // The parabola's least value; infinite if there is no way.
	total  float64 // The least with the cost beyond the place.
	from   int     // The place of the knot before.
}

// paths returns up to count sets of knots, the best first. Each is the best through some
// place, and better than those through the places beside it.
func (g grid) paths(count int) [][]float64 {
	mirrored := g.mirrored()
	forward := g.sweep(mirrored.firstSegments())
	backward := mirrored.sweep(forward)
	last := len(g.places) - 1
	through := func(place, knot int) float64 { return backward[last-place][g.segments-knot].total }
	if g.segments > 3 { // With fewer, only one segment lies beyond an inner one, so the first sweep was exact.
		forward = g.sweep(backward)
		through = func(place, knot int) float64 { return forward[place][knot].total }
	}

	type crossing struct{ place, knot int }
	var minima []crossing
	for j := 1; j < last; j++ {
		for k := 1; k < g.segments; k++ {
			if total := through(j, k); total < through(j-1, k) && total <= through(j+1, k) {
				minima = append(minima, crossing{j, k})
			}
		}
	}
	slices.SortStableFunc(minima, func(a, b crossing) int {
		return cmp.Compare(through(a.place, a.knot), through(b.place, b.knot))
	})
	var paths [][]float64
	for _, minimum := range minima {
		knots := make([]float64, g.segments+1)
		for j, k := minimum.place, minimum.knot; k > 0; j, k = forward[j][k].from, k-1 {
			knots[k] = g.places[j]
		}
		for j, k := last-minimum.place, g.segments-minimum.knot; k >= 0; j, k = backward[j][k].from, k-1 {
			knots[g.segments-k] = g.places[last-j]
		}
		if !slices.ContainsFunc(paths, func(path []float64) bool { return slices.Equal(path, knots) }) {
			if paths = append(paths, knots); len(paths) == count {
				break
			}
		}
	}
	return paths
}

// mirrored returns the grid as seen from its right end.
func (g grid) mirrored() grid {
	cells := make([]polyline.Summary, 0, len(g.cells))
	for _, cell := range slices.Backward(g.cells) {
		cells = append(cells, cell.Within(0, -1))
	}
	g.places, g.cells, g.price = mirror(g.places), cells, g.price.Times(-1)
	g.constraints.Slopes, g.ranks = mirror(g.constraints.Slopes), mirror(g.ranks)
	return g
}

// mirror negates a list and reverses it. It keeps nil as nil.
func mirror[T int | float64](values []T) []T {
	mirrored := slices.Clone(values)
	for i, v := range values {
		mirrored[len(values)-1-i] = -v
	}
	return mirrored
}

// nodes returns a copy of a node for each place and number of segments.
func (g grid) nodes(blank node) [][]node {
	return slices.Collect(slices.Chunk(slices.Repeat([]node{blank}, len(g.places)*(g.segments+1)), g.segments+1))
}

var unreached = node{lowest: math.Inf(1), total: math.Inf(1)}

// firstSegments stands in for a sweep before there is one. It has the cost of one segment, and none for more.
func (g grid) firstSegments() [][]node {
	nodes, nothing := g.nodes(node{}), make([]node, g.segments+1)
	var span polyline.Summary
	for j, cell := range g.cells {
		span.Add(cell)
		nodes[j+1][1] = unreached
		g.relax(nodes, 0, j+1, &span, 1, 1, nothing)
		nodes[j+1][1].lowest = nodes[j+1][1].total
	}
	return nodes
}

// sweep returns the node for each place and number of segments. Opposite is the mirrored grid's last sweep.
func (g grid) sweep(opposite [][]node) [][]node {
	last, nodes := len(g.places)-1, g.nodes(unreached)
	nodes[0][0] = node{}
	beyond := make([]node, g.segments+1)
	var fromStart polyline.Summary
	for j := 1; j <= last; j++ {
		copy(beyond, opposite[last-j])
		slices.Reverse(beyond)
		fewest, most := 2, g.segments-1
		if fromStart.Add(g.cells[j-1]); j == last {
			fewest, most = g.segments, g.segments
		} else {
			g.relax(nodes, 0, j, &fromStart, 1, 1, beyond)
		}
		var span polyline.Summary
		for i := j - 1; i > 0 && fewest <= most; i-- {
			span.Add(g.cells[i])
			g.relax(nodes, i, j, &span, fewest, most, beyond)
			// A longer span has no smaller residual.
			for fewest <= most && !(span.Residual+beyond[most].lowest < nodes[j][most].total) {
				most--
			}
		}
		for k := range nodes[j] {
			if here := &nodes[j][k]; vec.Finite(here.total) {
				here.lowest, _ = here.Lowest(polyline.Parabola{})
			}
		}
	}
	return nodes
}

// relax tries the span from place i to place j as the last of each number of segments in a range.
func (g *grid) relax(nodes [][]node, i, j int, span *polyline.Summary, fewest, most int, beyond []node) {
	width := g.places[j] - g.places[i]
	if narrower(width, g.minWidth) || g.ranks != nil && g.ranks[j]-g.ranks[i] < FewestBetweenJumps {
		return
	}
	var form polyline.Quadratic
	formed := false
	for k := fewest; k <= most; k++ {
		before, here := &nodes[i][k-1], &nodes[j][k]
		if !(before.lowest+span.Residual+beyond[k].lowest < here.total) {
			continue // It cannot win even if the segments need not meet.
		}
		var cost polyline.Parabola
		if g.ranks != nil {
			cost.C = before.lowest + g.constraints.WithSlope(span.Within(g.places[i], width), k-1, width).Residual
		} else {
			if !formed || g.constraints.Slopes != nil {
				form, formed = g.constraints.WithSlope(span.Within(g.places[i], width), k-1, width).Regularised(g.weight).Quadratic(), true
			}
			if g.price == (polyline.Price{}) {
				cost = form.Eliminate(before.Parabola, 0)
			} else {
				cost = form.EliminateHinge(before.Parabola, g.price.Times(1/width), beyond[k].Parabola)
			}
		}
		if total, _ := cost.Lowest(beyond[k].Parabola); total < here.total {
			here.Parabola, here.total, here.from = cost, total, i
		}
	}
}

// narrower reports whether a width is below a limit by more than rounding.
func narrower(width, limit float64) bool { return width < limit-polyline.Resolution(0, 1) }
