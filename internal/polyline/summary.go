// Package polyline holds the numerics of fitting a line through knots. Every term
// of such a loss involves one height and the next, so its Hessian is
// tridiagonal and a Newton step is one sweep along the knots and one back.
//
// A segment's own coordinate runs from 0 at its left knot to 1 at its right.
// A rise is the difference between the heights of those two knots.
package polyline

import (
	"math"

	"github.com/gradfit/gradfit/internal/parallel"
)

// A Summary is all that the squared error of a straight line needs from a set of
// points. A line with slope s and height h at X has the error
//
//	Weight·(h - Y)² + Spread·(s - Slope)² + Residual
//
// No term is negative, so nothing cancels however well the line fits.
type Summary struct {
	Weight   float64 // Σ w
	X, Y     float64 // The weighted means.
	Spread   float64 // Σ w·(x - X)²
	Slope    float64 // Of the least squares line.
	Residual float64 // That line's error.
}

// Add takes in the points of another summary.
func (s *Summary) Add(o Summary) {
	if o.Weight > s.Weight { // The means move less from the heavier one, and so round less.
		*s, o = o, *s
	}
	weight := s.Weight + o.Weight
	var share float64
	if weight > 0 {
		share = o.Weight / weight
	}
	dx, dy, between := o.X-s.X, o.Y-s.Y, s.Weight*share
	spread := s.Spread + o.Spread + between*dx*dx
	var slope float64
	if spread > 0 {
		slope = (s.Spread*s.Slope + o.Spread*o.Slope + between*dx*dy) / spread
	}
	s.Residual += o.Residual + s.Spread*square(s.Slope-slope) + o.Spread*square(o.Slope-slope) + between*square(dy-slope*dx)
	s.Weight, s.X, s.Y, s.Spread, s.Slope = weight, s.X+share*dx, s.Y+share*dy, spread, slope
}

// Within returns the summary in the coordinate (x - left) / width.
func (s Summary) Within(left, width float64) Summary {
	s.X, s.Spread, s.Slope = (s.X-left)/width, s.Spread/(width*width), s.Slope*width
	return s
}

// Error returns the squared error of the line from (0, left) to (1, right).
func (s Summary) Error(left, right float64) float64 {
	miss, tilt := s.misses(left, right)
	return s.Weight*miss*miss + s.Spread*tilt*tilt + s.Residual
}

// misses returns how far that line is from the best one, in height and in slope.
func (s Summary) misses(left, right float64) (height, slope float64) {
	return left - s.Y + s.X*(right-left), right - left - s.Slope
}

func square(v float64) float64 { return v * v }

// Points are weighted observations. A nil W weighs each one 1.
type Points struct{ X, Y, W []float64 }

// Weight returns the weight of point i.
func (p Points) Weight(i int) float64 {
	if p.W == nil {
		return 1
	}
	return p.W[i]
}

// Slice returns the points from one index up to another.
func (p Points) Slice(from, to int) Points {
	if p.W != nil {
		p.W = p.W[from:to]
	}
	return Points{p.X[from:to], p.Y[from:to], p.W}
}

// Summary summarises all the points, in their own coordinate.
func (p Points) Summary() Summary {
	var s sums
	for i := 0; i < len(p.X); {
		i = s.addRun(&p, i, math.Inf(-1), math.Inf(1), 1)
	}
	return s.summary(0, 1)
}

const (
	// A chunk has enough rows to repay waking another core, and enough for each
	// segment that its sums cost less to merge than to gather.
	chunkRows           = 1 << 16
	chunkRowsPerSegment = 256
)

// BySegment summarises the points of each segment, in the segment's coordinate.
// It reads them once, in any order. The end segments take the points beyond them.
func (p Points) BySegment(knots []float64) []Summary {
	segments := len(knots) - 1
	rows := max(chunkRows, chunkRowsPerSegment*segments)
	chunks := make([][]sums, (len(p.X)+rows-1)/rows)
	parallel.Run(parallel.Workers(), len(chunks), func(_, c int) {
		chunks[c] = p.Slice(c*rows, min((c+1)*rows, len(p.X))).sumBySegment(knots)
	})
	summaries := make([]Summary, segments)
	for _, chunk := range chunks {
		for j := range chunk {
			if chunk[j].w != 0 {
				summaries[j].Add(chunk[j].summary(knots[j], 1/(knots[j+1]-knots[j])))
			}
		}
	}
	return summaries
}

func (p Points) sumBySegment(knots []float64) []sums {
	bySegment, locator := make([]sums, len(knots)-1), NewLocator(knots)
	for i := 0; i < len(p.X); {
		j := locator.Segment(p.X[i])
		i = bySegment[j].addRun(&p, i, knots[j], knots[j+1], 1/(knots[j+1]-knots[j]))
	}
	return bySegment
}

// sums are moments about the first point, which keeps them exact at any origin.
type sums struct{ x0, y0, w, x, y, xx, xy, yy float64 }

// addRun adds point i and those after it that lie in [left, right), with x
// multiplied by scale. It returns the index of the first point left out.
func (s *sums) addRun(p *Points, i int, left, right, scale float64) int {
	xs, ys, ws := p.X, p.Y[:len(p.X)], p.W
	if s.w == 0 {
		if p.Weight(i) == 0 { // Not a point to measure the others from.
			return i + 1
		}
		s.x0, s.y0 = xs[i], ys[i]
	}
	sw, sx, sy, sxx, sxy, syy := s.w, s.x, s.y, s.xx, s.xy, s.yy // In registers.
	for inside := true; inside; inside = i < len(xs) && left <= xs[i] && xs[i] < right {
		dx, dy := (xs[i]-s.x0)*scale, ys[i]-s.y0
		w, wx, wy := 1.0, dx, dy
		if ws != nil {
			w = ws[i]
			wx, wy = w*dx, w*dy
		}
		sw, sx, sy, sxx, sxy, syy = sw+w, sx+wx, sy+wy, sxx+wx*dx, sxy+wx*dy, syy+wy*dy
		i++
	}
	s.w, s.x, s.y, s.xx, s.xy, s.yy = sw, sx, sy, sxx, sxy, syy
	return i
}

func (s *sums) summary(left, scale float64) Summary {
	if s.w == 0 {
		return Summary{}
	}
	dx, dy := s.x/s.w, s.y/s.w
	out := Summary{Weight: s.w, X: (s.x0-left)*scale + dx, Y: s.y0 + dy, Spread: max(s.xx-s.x*dx, 0)}
	if out.Spread > 0 {
		out.Slope = (s.xy - s.x*dy) / out.Spread
	}
	out.Residual = max(s.yy-s.y*dy-out.Spread*square(out.Slope), 0)
	return out
}
