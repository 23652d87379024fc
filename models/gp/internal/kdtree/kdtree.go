// Package kdtree finds near neighbours, and the max-min order of points. Unlike gonum's tree it keeps the
// points flat and allocates nothing in a query, as it is asked once for each of a million rows.
package kdtree

import (
	"math"
	"math/bits"
	"slices"
)

const (
	leafSize = 24
	// mostLeaves ends a search. That leaves it exact in a few dimensions. In many, where an exact search
	// would read every point, it finds near points in place of the nearest.
	mostLeaves = 96
)

// A Tree is a k-d tree that halves the widest side at the median. Node 1 is the root, and node i has the
// children 2i and 2i+1. It may be searched from several goroutines.
type Tree struct {
	width     int
	points    []float64 // Row-major, in the order of the leaves.
	rows      []int32   // Where each was among those given.
	boxes     []float64 // The lower and then the upper corner of each node.
	firstLeaf int
}

// New indexes row-major points of the given width, of which there is at least one.
func New(points []float64, width int) *Tree {
	n := len(points) / width
	t := &Tree{width: width, points: slices.Clone(points), rows: make([]int32, n), firstLeaf: 1 << bits.Len(uint((n-1)/leafSize))}
	for i := range t.rows {
		t.rows[i] = int32(i)
	}
	t.boxes = make([]float64, 4*t.firstLeaf*width)
	t.split(t.root())
	return t
}

// Rows lists the points so that those close in the list are close in space.
func (t *Tree) Rows() []int32 { return t.rows }

// A node holds a range of the points.
type node struct{ id, from, to int }

func (t *Tree) root() node { return node{1, 0, len(t.rows)} }

func (n node) children() (left, right node) {
	middle := (n.from + n.to) / 2
	return node{2 * n.id, n.from, middle}, node{2*n.id + 1, middle, n.to}
}

func (t *Tree) point(i int) []float64 { return t.points[i*t.width:][:t.width] }

func (t *Tree) box(n node) (lower, upper []float64) {
	return t.boxes[2*n.id*t.width:][:t.width], t.boxes[(2*n.id+1)*t.width:][:t.width]
}

func (t *Tree) split(n node) {
	lower, upper := t.box(n)
	widest := 0
	for j := range lower {
		low, high := math.Inf(1), math.Inf(-1)
		for i := n.from; i < n.to; i++ {
			v := t.points[i*t.width+j]
			if v < low {
				low = v
			}
			if v > high {
				high = v
			}
		}
		if lower[j], upper[j] = low, high; high-low > upper[widest]-lower[widest] {
			widest = j
		}
	}
	if n.id < t.firstLeaf {
		left, right := n.children()
		t.partition(n.from, n.to-1, right.from, widest)
		t.split(left)
		t.split(right)
	}
}

// partition is Hoare's quickselect. It puts in its place the point that ranks k in column j.
func (t *Tree) partition(first, last, k, j int) {
	for first < last {
		pivot, a, b := t.points[k*t.width+j], first, last
		for a <= b {
			for t.points[a*t.width+j] < pivot {
				a++
			}
			for t.points[b*t.width+j] > pivot {
				b--
			}
			if a <= b {
				t.swap(a, b)
				a, b = a+1, b-1
			}
		}
		if b < k {
			first = a
		}
		if k < a {
			last = b
		}
	}
}

func (t *Tree) swap(a, b int) {
	t.rows[a], t.rows[b] = t.rows[b], t.rows[a]
	p, q := t.point(a), t.point(b)
	for j := range p {
		p[j], q[j] = q[j], p[j]
	}
}

// squaredDistance is that from q to the i-th point of the leaves.
func (t *Tree) squaredDistance(q []float64, i int) (sum float64) {
	for j, v := range t.points[i*len(q):][:len(q)] {
		sum += (v - q[j]) * (v - q[j])
	}
	return sum
}

// squaredGap is the squared distance from q to a node's box.
func (t *Tree) squaredGap(q []float64, n node) (sum float64) {
	lower, upper := t.box(n)
	for j, v := range q {
		below, above := lower[j]-v, v-upper[j]
		gap := (below + math.Abs(below) + above + math.Abs(above)) / 2 // Their positive parts, with no branch.
		sum += gap * gap
	}
	return sum
}

// nearerFirst gives a node's children and their squared gaps from q.
func (t *Tree) nearerFirst(q []float64, n node) (near, far node, nearGap, farGap float64) {
	near, far = n.children()
	if nearGap, farGap = t.squaredGap(q, near), t.squaredGap(q, far); farGap < nearGap {
		return far, near, farGap, nearGap
	}
	return near, far, nearGap, farGap
}
