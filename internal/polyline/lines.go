package polyline

import "slices"

// A Line is one segment's heights at its two knots.
type Line struct{ Left, Right float64 }

// At returns the height at a point in the segment's coordinate.
func (l Line) At(share float64) float64 { return l.Left + share*l.Rise() }

// Rise is the right height less the left.
func (l Line) Rise() float64 { return l.Right - l.Left }

// Lines is [Minimise] for a curve that need not join at every knot: detached[j] says that segment j
// need not meet the next. Nil means that all must.
func Lines(segments []Summary, prices []Price, detached []bool) (lines []Line, loss float64) {
	lines = make([]Line, 0, len(segments))
	for from, to := 0, 1; to <= len(segments); to++ {
		if to < len(segments) && (detached == nil || !detached[to-1]) {
			continue
		}
		if s := segments[from]; to == from+1 && prices[from] == (Price{}) {
			lines, loss = append(lines, Line{s.Y - s.X*s.Slope, s.Y + (1-s.X)*s.Slope}), loss+s.Residual
		} else {
			heights, cost := Minimise(segments[from:to], prices[from:to])
			for j := range to - from {
				lines = append(lines, Line{heights[j], heights[j+1]})
			}
			loss += cost
		}
		from = to
	}
	return lines, loss
}

// Variance returns that of the least squares line's height at x, when a point of weight 1 has variance 1.
func (s Summary) Variance(x float64) float64 {
	const leastSpread = 1e-18 // Of the weight: points this close to x are at x, but for rounding.
	return 1/s.Weight + square(x-s.X)/max(s.Spread, leastSpread*s.Weight)
}

// Determined reports whether the points fix the slope of their line.
func (s Summary) Determined() bool {
	const leastSpread = 1e-13 // Of the weight. Less is rounding.
	return s.Spread > leastSpread*s.Weight
}

// Information adds to each segment what the others tell of its two ends, as a point at each. So
// each result's [Summary.Variance] is that of the fitted curve, and the inverse of its Spread that
// of its rise. Detached is as for [Lines].
func Information(segments []Summary, detached []bool) []Summary {
	all := slices.Clone(segments)
	// pass gives what a segment, with a point of some weight at one end, tells of its other end.
	pass := func(s Summary, weight, end float64, joint int) float64 {
		if s.Add(Summary{Weight: weight, X: end}); s.Weight == 0 || detached != nil && detached[joint] {
			return 0
		}
		return 1 / s.Variance(1-end)
	}
	var behind, ahead float64
	for j := range len(segments) - 1 {
		back := len(segments) - 2 - j
		behind, ahead = pass(segments[j], behind, 0, j), pass(segments[back+1], ahead, 1, back)
		all[j+1].Add(Summary{Weight: behind})
		all[back].Add(Summary{Weight: ahead, X: 1})
	}
	return all
}
