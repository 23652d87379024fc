package kdtree

import (
	"math"
	"slices"
)

// MaxMinOrder lists the points so that each is the farthest from all those before it. Every prefix
// then covers the data evenly.
func (t *Tree) MaxMinOrder() []int {
	n := len(t.rows)
	o := ordering{Tree: t, gaps: slices.Repeat([]float64{math.Inf(1)}, n), widest: slices.Repeat([]float64{math.Inf(1)}, 2*t.firstLeaf)}
	order := make([]int, n)
	for k := range order {
		i := o.farthest()
		// The k-th point is the nearest to about 1/k of the others, so early ones reach more leaves.
		const margin = 8
		order[k], o.gaps[i], o.chosen, o.leavesLeft = int(t.rows[i]), -1, i, mostLeaves+margin*t.firstLeaf/(k+1)
		o.narrow(t.root())
	}
	return order
}

type ordering struct {
	*Tree
	gaps       []float64 // Each point's squared distance to the nearest that is chosen, or -1 once it is itself.
	widest     []float64 // The largest gap in each node.
	chosen     int
	leavesLeft int
}

func (o *ordering) farthest() int {
	n := o.root()
	for n.id < o.firstLeaf {
		left, right := n.children()
		if n = left; o.widest[right.id] > o.widest[left.id] {
			n = right
		}
	}
	return n.from + slices.Index(o.gaps[n.from:n.to], o.widest[n.id])
}

// narrow updates the gaps in a node for the point just chosen.
func (o *ordering) narrow(n node) {
	q := o.point(o.chosen)
	if n.id >= o.firstLeaf {
		widest := -1.0
		for i := n.from; i < n.to; i++ {
			gap := min(o.gaps[i], o.squaredDistance(q, i))
			if o.gaps[i] = gap; gap > widest {
				widest = gap
			}
		}
		o.widest[n.id] = widest
		o.leavesLeft--
		return
	}
	near, far, nearGap, farGap := o.nearerFirst(q, n)
	if o.reaches(near, nearGap) {
		o.narrow(near)
	}
	if o.reaches(far, farGap) {
		o.narrow(far)
	}
	o.widest[n.id] = max(o.widest[near.id], o.widest[far.id])
}

func (o *ordering) reaches(n node, squaredGap float64) bool {
	return squaredGap < o.widest[n.id] && o.leavesLeft > 0 || n.from <= o.chosen && o.chosen < n.to
}
