package pwlr

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/polyline"
)

// A grid is the places that knots may take, for a dynamic programme over them.
//
// The cost of the segments up to a knot is a parabola in that knot's height, and the
// exact programme would keep every parabola that is lowest for some height. This one keeps
// one: the lowest once the cost beyond the knot is added, as the last sweep in the other
// direction found it. So no sweep does worse than the one before.
type grid struct {
	places   []float64
	cells    []polyline.Summary // Between each place and the next.
	segments int
	price    polyline.Price // Of a unit of slope.
	minWidth float64
	weight   float64 // Of a typical row.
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
	forward := g.sweep(nil)
	backward := g.mirrored().sweep(forward)
	forward = g.sweep(backward)

	type crossing struct{ place, knot int }
	var dips []crossing
	last := len(g.places) - 1
	for j := 1; j < last; j++ {
		for k := 1; k < g.segments; k++ {
			if total := forward[j][k].total; total < forward[j-1][k].total && total <= forward[j+1][k].total {
				dips = append(dips, crossing{j, k})
			}
		}
	}
	slices.SortStableFunc(dips, func(a, b crossing) int {
		return cmp.Compare(forward[a.place][a.knot].total, forward[b.place][b.knot].total)
	})
	var paths [][]float64
	for _, dip := range dips {
		knots := make([]float64, g.segments+1)
		for j, k := dip.place, dip.knot; k > 0; j, k = forward[j][k].from, k-1 {
			knots[k] = g.places[j]
		}
		for j, k := last-dip.place, g.segments-dip.knot; k >= 0; j, k = backward[j][k].from, k-1 {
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
	places, cells := make([]float64, 0, len(g.places)), make([]polyline.Summary, 0, len(g.cells))
	for _, place := range slices.Backward(g.places) {
		places = append(places, -place)
	}
	for _, cell := range slices.Backward(g.cells) {
		cells = append(cells, cell.Within(0, -1))
	}
	g.places, g.cells, g.price = places, cells, g.price.Times(-1)
	return g
}

// sweep returns the node for each place and number of segments.
// Opposite is the mirrored grid's last sweep, or nil.
func (g grid) sweep(opposite [][]node) [][]node {
	last := len(g.places) - 1
	blank := slices.Repeat([]node{{lowest: math.Inf(1), total: math.Inf(1)}}, len(g.places)*(g.segments+1))
	nodes := slices.Collect(slices.Chunk(blank, g.segments+1))
	nodes[0][0] = node{}
	beyond := make([]node, g.segments+1)
	for j := 1; j <= last; j++ {
		if opposite != nil {
			copy(beyond, opposite[last-j])
			slices.Reverse(beyond)
		}
		g.reach(nodes, j, beyond)
	}
	return nodes
}

// reach fills the nodes of place j, by trying each earlier place for the knot before.
func (g grid) reach(nodes [][]node, j int, beyond []node) {
	here, fewest, most := nodes[j], 1, g.segments-1
	if j == len(g.places)-1 {
		fewest, most = g.segments, g.segments
	}
	var span polyline.Summary
	for i := j - 1; i >= 0; i-- {
		span.Add(g.cells[i])
		width := g.places[j] - g.places[i]
		if narrower(width, g.minWidth) {
			continue
		}
		var link polyline.Link
		linked := false
		for k := fewest; k <= most; k++ {
			before := &nodes[i][k-1]
			if !(before.lowest+span.Residual+beyond[k].lowest < here[k].total) {
				continue // It cannot win even if the segments need not join.
			}
			if !linked {
				link, linked = span.Within(g.places[i], width).Firm(g.weight).Link(), true
			}
			var cost polyline.Parabola
			if g.price == (polyline.Price{}) {
				cost = link.Cross(before.Parabola, 0)
			} else {
				cost = link.CrossHinge(before.Parabola, g.price.Times(1/width), beyond[k].Parabola)
			}
			if total, _ := cost.Lowest(beyond[k].Parabola); total < here[k].total {
				here[k].Parabola, here[k].total, here[k].from = cost, total, i
			}
		}
	}
	for k := range here {
		if finite(here[k].total) {
			here[k].lowest, _ = here[k].Lowest(polyline.Parabola{})
		}
	}
}

// narrower reports whether a width is below a limit by more than rounding.
func narrower(width, limit float64) bool { return width < limit-resolution(0, 1) }
