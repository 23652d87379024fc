package breaks

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/polyline"
)

// A Fit is the best lines between some knots.
type Fit struct {
	Lines []polyline.Line
	Loss  float64
}

// FitAt fits at some knots. The segments need not meet at those that are detached.
func (s *Search) FitAt(knots []float64, detached []bool) Fit {
	c := s.scoreDetached(s.scaled(knots...), detached)
	for j, line := range c.lines {
		c.lines[j] = polyline.Line{Left: s.yCentre + s.yScale*line.Left, Right: s.yCentre + s.yScale*line.Right}
	}
	return Fit{c.lines, c.loss * s.yScale * s.yScale}
}

// Information is that of each line of [Search.FitAt], as from polyline.Information.
func (s *Search) Information(knots []float64, detached []bool) []polyline.Summary {
	return polyline.Information(s.segments(s.scaled(knots...)), detached)
}

// Resolution is the least change in the loss that is not rounding.
func (s *Search) Resolution() float64 { return PerfectFit * s.weight * s.yScale * s.yScale }

// ProfilePlaces lists, in order, where to look at the loss as knot j moves between its neighbours. The standard error may be NaN.
func (t *Index) ProfilePlaces(knots []float64, j int, stdError float64) []float64 {
	const evenPlaces = 32
	scaled := t.scaled(knots...)
	best, first, last := scaled[j], scaled[j-1]+t.minWidth, scaled[j+1]-t.minWidth
	places := []float64{first, last}
	low, high, middle := float64(t.rank(first)), float64(t.rank(last)), float64(t.rank(best))
	for i := range evenPlaces {
		places = append(places, t.at(low+(high-low)*(float64(i)+0.5)/evenPlaces))
	}
	for _, rows := range []float64{0.5, 1, 2, 3, 5} { // The loss is roughest at the ends, and lowest near the estimate.
		step := rows * stdError / t.span()
		places = append(places, t.at(low+2*rows-1), t.at(high-2*rows), best-step, best+step, t.at(middle-2*rows), t.at(middle+2*rows))
	}
	places = slices.DeleteFunc(places, func(x float64) bool { return x == best || !(first <= x && x <= last) })
	places = append(t.unscaled(places...), knots[j])
	slices.Sort(places)
	return slices.Compact(places)
}

// A Box is the bounds within which a break may move, and where it starts.
type Box struct{ Lower, Start, Upper float64 }

// Boxes lets each break move half of the way to where a neighbour would be too close. With
// betweenRows it also stays between two rows, where the loss is smooth, and starts midway.
func (t *Index) Boxes(knots []float64, betweenRows bool) (boxes []Box) {
	scaled := t.scaled(knots...)
	for j := 1; j < len(knots)-1; j++ {
		low, high := min((scaled[j-1]+scaled[j]+t.minWidth)/2, scaled[j]), max((scaled[j]+scaled[j+1]-t.minWidth)/2, scaled[j])
		if betweenRows { // A little inside the rows, so that they keep their segments.
			left, right := t.gap(scaled[j], false)
			low, high = max(low, left+polyline.OnKnot*(right-left)), min(high, right-polyline.OnKnot*(right-left))
		}
		ends := t.unscaled(low, high)
		b := Box{ends[0], min(max(knots[j], ends[0]), ends[1]), ends[1]}
		if betweenRows {
			b.Start = (b.Lower + b.Upper) / 2
		}
		boxes = append(boxes, b)
	}
	return boxes
}

// PathLength sums the angles that a new break's column turns through. While the same rows lie on each
// side of it the column stays in one plane, where the angle is an arctangent. Far from a segment's
// ends it turns slowly, so many gaps are taken at once.
func (s *Search) PathLength(knots []float64) (length float64) {
	const thinning = 4 // A stride is this share of the way to the nearer end.
	from := 0
	for _, knot := range s.scaled(knots[1:]...) {
		to, _ := slices.BinarySearch(s.X, math.Nextafter(knot, 2))
		for i := from; i < to-1; {
			next := i + max(min(i-from, to-1-i)/thinning, 1)
			left, right := s.between(from, (i+next)/2+1), s.between((i+next)/2+1, to)
			if left.Spread > 0 && right.Spread > 0 {
				steepness := 1/left.Spread + 1/right.Spread
				centre := (left.X/left.Spread + right.X/right.Spread) / steepness
				scale := math.Sqrt(steepness / (left.Variance(centre) + right.Variance(centre)))
				length += math.Atan(scale*(s.X[next]-centre)) - math.Atan(scale*(s.X[i]-centre))
			}
			i = next
		}
		from = to
	}
	return length
}
