package breaks

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gradfit/gradfit/internal/polyline"
)

// blockRows is how many rows are cheaper to sum again than to look up in the tree.
const blockRows = 16

// An Index is a segment tree, which summarises any stretch of the data in logarithmic time. Running
// sums would be faster, but their differences lose all digits for a short stretch of a long series.
//
// Its x is scaled to run from 0 to 1, and its y to have variance 1. So a search over it does not
// depend on the units.
type Index struct {
	polyline.Points
	distinct        []float64          // The values of X.
	tree            []polyline.Summary // Node i pools nodes 2i and 2i+1. The second half is the blocks.
	given           []float64          // X in the data's units.
	least, most     float64            // The ends of the curve, in those units.
	minWidth        float64            // Of a segment.
	yCentre, yScale float64
	weight          float64
}

// NewIndex takes a sorted x, the ends of the curve, and the least width of a segment. Zero means half the least step in x.
func NewIndex(x []float64, least, most, minWidth float64) Index {
	t := Index{given: x, least: least, most: most}
	t.X = t.scaled(x...)
	t.distinct = slices.Compact(slices.Clone(t.X))
	if t.minWidth = minWidth / t.span(); minWidth == 0 {
		t.minWidth = 1
		for i, x := range t.distinct[1:] {
			t.minWidth = min(t.minWidth, (x-t.distinct[i])/2)
		}
	}
	// Knots must stay apart in the data's units too.
	t.minWidth = max(t.minWidth, 2*polyline.Resolution(least, most)/t.span(), 2*polyline.Resolution(0, 1))
	return t
}

// Positions is the number of different x.
func (t *Index) Positions() int { return len(t.distinct) }

// MinWidth is the least width of a segment.
func (t *Index) MinWidth() float64 { return t.minWidth * t.span() }

// MostSegments is how many of that width there is room for.
func (t *Index) MostSegments() int { return int((1 + polyline.OnKnot) / t.minWidth) }

// Quantiles returns the knots of up to so many segments, which have equal shares of the different x.
func (t *Index) Quantiles(segments int) []float64 {
	knots := make([]float64, segments+1)
	for j := range knots {
		knots[j] = t.at(float64(j*(len(t.distinct)-1)) / float64(segments))
	}
	return slices.Compact(t.unscaled(knots...))
}

// of returns the index of a response and its weights, at the same x.
func (t Index) of(y, weights []float64) Index {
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

func (t *Index) span() float64 { return t.most - t.least }

func (t *Index) scaled(xs ...float64) []float64 {
	out := make([]float64, len(xs))
	for i, x := range xs {
		out[i] = (x - t.least) / t.span()
	}
	return out
}

// unscaled returns knots in the data's units. One that lies on a row keeps that row's x to the bit.
func (t *Index) unscaled(knots ...float64) []float64 {
	out := make([]float64, len(knots))
	for j, knot := range knots {
		switch row, onRow := slices.BinarySearch(t.X, knot); {
		case onRow:
			out[j] = t.given[row]
		case knot == 1:
			out[j] = t.most
		default:
			out[j] = t.least + knot*t.span()
		}
	}
	return out
}

// between summarises the rows from one index up to another.
func (t *Index) between(from, to int) polyline.Summary {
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
func (t *Index) cells(knots []float64) []polyline.Summary {
	cells, from := make([]polyline.Summary, len(knots)-1), 0
	for j, right := range knots[1:] {
		to := sort.Search(len(t.X), func(i int) bool { return t.X[i] > right })
		cells[j], from = t.between(from, to), to
	}
	return cells
}

// rank returns how many distinct values of x lie below x.
func (t *Index) rank(x float64) int {
	rank, _ := slices.BinarySearch(t.distinct, x)
	return rank
}

// at returns the x of a rank, which may lie between two values.
func (t *Index) at(rank float64) float64 {
	whole, share := math.Modf(min(max(rank, 0), float64(len(t.distinct)-1)))
	x := t.distinct[int(whole)]
	if share > 0 {
		x += share * (t.distinct[int(whole)+1] - x)
	}
	return x
}

func (t *Index) onRow(x float64) bool {
	_, found := slices.BinarySearch(t.distinct, x)
	return found
}

// gap returns the rows on each side of a knot. One on a row has the gap to its left, or else to its right.
func (t *Index) gap(knot float64, rightwards bool) (low, high float64) {
	rank := float64(t.rank(knot))
	if rightwards && t.onRow(knot) {
		rank++
	}
	return t.at(rank - 1), t.at(rank)
}
