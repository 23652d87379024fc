package polyline

import (
	"math"
	"sort"
)

// A Locator finds the segment that a point belongs to: in constant time for even
// knots, and by bisection otherwise.
type Locator struct {
	knots   []float64
	density float64
}

// NewLocator prepares to search two or more rising knots.
func NewLocator(knots []float64) Locator {
	return Locator{knots, float64(len(knots)-1) / (knots[len(knots)-1] - knots[0])}
}

// Segment returns the index of the segment that holds x. A knot belongs to the
// segment on its right, and the end segments go on for ever.
func (l Locator) Segment(x float64) int {
	last := len(l.knots) - 2
	if j := int((x - l.knots[0]) * l.density); 0 <= j && j <= last && l.knots[j] <= x && x < l.knots[j+1] {
		return j
	}
	return sort.Search(last, func(j int) bool { return x < l.knots[j+1] })
}

// Locate returns the segment that holds x, and x in that segment's coordinate.
func (l Locator) Locate(x float64) (segment int, share float64) {
	j := l.Segment(x)
	return j, (x - l.knots[j]) / (l.knots[j+1] - l.knots[j])
}

// At returns the height at x of the line through the knots at the given heights.
func (l Locator) At(x float64, heights []float64) float64 {
	j, share := l.Locate(x)
	return heights[j] + share*(heights[j+1]-heights[j])
}

// Resolution is how far rounding may have moved a number of this size.
func Resolution(a, b float64) float64 {
	const epsilon = 0x1p-52
	return 2 * epsilon * max(math.Abs(a), math.Abs(b))
}

// OnKnot is the share of a segment within which a point counts as lying on its knot.
const OnKnot = 1e-9
