package pwlr

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gradfit/gradfit/internal/polyline"
)

// blockRows is how many rows are cheaper to sum again than to look up in the tree.
const blockRows = 16

// An index is a segment tree, which summarises any stretch of the data in logarithmic time. Running
// sums would be faster, but their differences lose all digits for a short stretch of a long series.
//
// Its x is scaled to run from 0 to 1, and its y to have variance 1. So a search over it does not
// depend on the units.
type index struct {
	polyline.Points
	distinct        []float64          // The values of X.
	tree            []polyline.Summary // Node i pools nodes 2i and 2i+1. The second half is the blocks.
	data            *sample
	yCentre, yScale float64
	weight          float64
}

// newIndex scales the x of a sorted sample. [index.of] then gives it a y.
func newIndex(data *sample) index {
	t := index{data: data}
	t.X = t.scaled(data.X...)
	t.distinct = slices.Compact(slices.Clone(t.X))
	return t
}

// of returns the index of a response and its weights, at the same x.
func (t index) of(y, weights []float64) index {
	all := polyline.Points{X: t.X, Y: y, W: weights}.Summary()
	t.weight, t.yCentre, t.yScale = all.Weight, all.Y, cmp.Or(math.Sqrt(all.Error(all.Y, all.Y)/all.Weight), 1)
	t.Y, t.W = make([]float64, len(y)), weights
	for i, v := range y {
		t.Y[i] = (v - t.yCentre) / t.yScale
	}
	blocks := len(t.X) / blockRows
	t.tree = make([]polyline.Summary, 2*blocks)
	for b := range blocks {
		t.tree[blocks+b] = t.Slice(b*blockRows, (b+1)*blockRows).Summary()
	}
	for i := blocks - 1; i > 0; i-- {
		t.tree[i] = t.tree[2*i]
		t.tree[i].Add(t.tree[2*i+1])
	}
	return t
}

func (t *index) span() float64 { return t.data.most - t.data.least }

func (t *index) scaled(xs ...float64) []float64 {
	out := make([]float64, len(xs))
	for i, x := range xs {
		out[i] = (x - t.data.least) / t.span()
	}
	return out
}

// unscaled returns knots in the data's units. One that lies on a row keeps that row's x to the bit.
func (t *index) unscaled(knots ...float64) []float64 {
	out := make([]float64, len(knots))
	for j, knot := range knots {
		switch row, onRow := slices.BinarySearch(t.X, knot); {
		case onRow:
			out[j] = t.data.X[row]
		case knot == 1:
			out[j] = t.data.most
		default:
			out[j] = t.data.least + knot*t.span()
		}
	}
	return out
}

// between summarises the rows from one index up to another.
func (t *index) between(from, to int) polyline.Summary {
	first, last := (from+blockRows-1)/blockRows, to/blockRows
	if first >= last {
		return t.Slice(from, to).Summary()
	}
	s := t.Slice(from, first*blockRows).Summary()
	s.Add(t.Slice(last*blockRows, to).Summary())
	for l, r := first+len(t.tree)/2, last+len(t.tree)/2; l < r; l, r = (l+1)/2, r/2 {
		if l%2 == 1 {
			s.Add(t.tree[l])
		}
		if r%2 == 1 {
			s.Add(t.tree[r-1])
		}
	}
	return s
}

// cells summarises the rows between each knot and the next. A row on a knot goes to the left.
func (t *index) cells(knots []float64) []polyline.Summary {
	cells, from := make([]polyline.Summary, len(knots)-1), 0
	for j, right := range knots[1:] {
		to := sort.Search(len(t.X), func(i int) bool { return t.X[i] > right })
		cells[j], from = t.between(from, to), to
	}
	return cells
}

// rank returns how many distinct values of x lie below x.
func (t *index) rank(x float64) int {
	rank, _ := slices.BinarySearch(t.distinct, x)
	return rank
}

// at returns the x of a rank, which may lie between two values.
func (t *index) at(rank float64) float64 {
	whole, share := math.Modf(min(max(rank, 0), float64(len(t.distinct)-1)))
	x := t.distinct[int(whole)]
	if share > 0 {
		x += share * (t.distinct[int(whole)+1] - x)
	}
	return x
}

func (t *index) onRow(x float64) bool {
	_, found := slices.BinarySearch(t.distinct, x)
	return found
}

// gap returns the rows on each side of a knot. One on a row has the gap to its left, or else to its right.
func (t *index) gap(knot float64, rightwards bool) (low, high float64) {
	rank := float64(t.rank(knot))
	if rightwards && t.onRow(knot) {
		rank++
	}
	return t.at(rank - 1), t.at(rank)
}
