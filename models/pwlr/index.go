package pwlr

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/polyline"
)

// blockRows is how many rows are cheaper to sum again than to look up in the tree.
const blockRows = 32

// An index summarises any stretch of the data in logarithmic time. Running sums would
// be faster, but their differences lose all digits for a short stretch of a long series.
//
// It holds the rows that have weight, in order, with x scaled to run from 0 to 1 and y to
// have variance 1. So a search over it does not depend on the units.
type index struct {
	polyline.Points
	distinct []float64          // The values of X.
	tree     []polyline.Summary // Node i pools nodes 2i and 2i+1. The second half is the blocks.
	data     *sample
	yScale   float64
	weight   float64
}

func newIndex(data *sample) (*index, error) {
	all := data.Summary()
	t := &index{data: data, weight: all.Weight, yScale: math.Sqrt(all.Error(all.Y, all.Y) / all.Weight)}
	if !finite(t.yScale) {
		return nil, notFinite("y", data.Y)
	}
	t.yScale = cmp.Or(t.yScale, 1)
	t.X, t.Y = make([]float64, 0, data.count), make([]float64, 0, data.count)
	for _, i := range data.order() {
		if w := data.Weight(i); w > 0 {
			t.X, t.Y = append(t.X, t.scaled(data.X[i])), append(t.Y, (data.Y[i]-all.Y)/t.yScale)
			if data.W != nil {
				t.W = append(t.W, w)
			}
		}
	}
	t.distinct = slices.Compact(slices.Clone(t.X))
	blocks := len(t.X) / blockRows
	t.tree = make([]polyline.Summary, 2*blocks)
	for b := range blocks {
		t.tree[blocks+b] = t.Slice(b*blockRows, (b+1)*blockRows).Summary()
	}
	for i := blocks - 1; i > 0; i-- {
		t.tree[i] = t.tree[2*i]
		t.tree[i].Add(t.tree[2*i+1])
	}
	return t, nil
}

// bucketRows is the mean size of the buckets that order sorts one by one.
const bucketRows = 64

// order lists the rows by rising x. Dealing them into buckets first makes that
// several times faster than one sort, and lets the cores share it.
func (s *sample) order() []int {
	order := make([]int, len(s.X))
	if slices.IsSorted(s.X) {
		for i := range order {
			order[i] = i
		}
		return order
	}
	last := len(s.X) / bucketRows
	bucketOf := func(x float64) int { return int((x - s.least) / (s.most - s.least) * float64(last)) }
	ends := make([]int, last+3)
	for _, x := range s.X {
		ends[bucketOf(x)+2]++
	}
	for b := range ends[1:] {
		ends[b+1] += ends[b]
	}
	for i, x := range s.X {
		next := &ends[bucketOf(x)+1]
		order[*next] = i
		*next++
	}
	parallel.Run(parallel.Workers(), last+1, func(_, b int) {
		slices.SortFunc(order[ends[b]:ends[b+1]], func(i, j int) int { return cmp.Compare(s.X[i], s.X[j]) })
	})
	return order
}

func (t *index) scaled(x float64) float64 { return (x - t.data.least) / (t.data.most - t.data.least) }

// unscaled returns knots in the data's units. One that lies on a row keeps that row's x to the bit.
func (t *index) unscaled(knots []float64) []float64 {
	out := make([]float64, len(knots))
	for j, knot := range knots {
		out[j] = t.data.least + knot*(t.data.most-t.data.least)
		if _, onRow := slices.BinarySearch(t.distinct, knot); onRow {
			out[j] = t.data.X[slices.IndexFunc(t.data.X, func(x float64) bool { return t.scaled(x) == knot })]
		}
	}
	out[len(out)-1] = t.data.most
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

// segments is cells, with each in its segment's own coordinate.
func (t *index) segments(knots []float64) []polyline.Summary {
	segments := t.cells(knots)
	for j, s := range segments {
		segments[j] = s.Within(knots[j], knots[j+1]-knots[j])
	}
	return segments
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
