package kdtree

import "math"

// A Neighbour is a point that a search found.
type Neighbour struct {
	Row             int32
	SquaredDistance float64
}

// A Query asks for the Count points nearest to Point, among those that pass its other fields.
type Query struct {
	Point  []float64
	Count  int
	Before int     // The rows from this one on are passed over.
	From   float64 // So are those with a smaller squared distance than this.
}

// Nearest answers a query, nearest first, in the memory of buffer.
func (t *Tree) Nearest(q Query, buffer []Neighbour) []Neighbour {
	s := search{t, q, buffer[:0], math.Inf(1), mostLeaves}
	if q.Count > 0 {
		s.visit(t.root())
	}
	return s.found
}

type search struct {
	*Tree
	Query
	found      []Neighbour
	radius     float64 // Squared. A point must be nearer than this to be of use.
	leavesLeft int
}

func (s *search) visit(n node) {
	if n.id >= s.firstLeaf {
		s.scan(n)
		return
	}
	near, far, nearGap, farGap := s.nearerFirst(s.Point, n)
	if nearGap < s.radius {
		s.visit(near)
	}
	if farGap < s.radius && (s.leavesLeft > 0 || len(s.found) < s.Count) {
		s.visit(far)
	}
}

// scan is an insertion sort, which for so few neighbours is quicker than a heap.
func (s *search) scan(leaf node) {
	s.leavesLeft--
	found := s.found
	for i := leaf.from; i < leaf.to; i++ {
		d := s.squaredDistance(s.Point, i)
		if d >= s.radius || d < s.From || int(s.rows[i]) >= s.Before {
			continue
		}
		if len(found) < s.Count {
			found = append(found, Neighbour{})
		}
		at := len(found) - 1
		for ; at > 0 && found[at-1].SquaredDistance > d; at-- {
			found[at] = found[at-1]
		}
		if found[at] = (Neighbour{s.rows[i], d}); len(found) == s.Count {
			s.radius = found[len(found)-1].SquaredDistance
		}
	}
	s.found = found
}
