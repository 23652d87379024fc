package polyline

import "math"

// ridge is the share of a segment's weight that pulls its rise towards 0 when its
// points do not fix the rise. It selects the smoothest of the equally good fits.
const ridge = 1e-12

// Regularised returns the summary with enough spread that a rise is always determined.
// An empty summary is treated as if it had the fallback weight.
func (s Summary) Regularised(fallback float64) Summary {
	least := ridge * s.Weight
	if s.Weight == 0 {
		least = ridge * fallback
	}
	if s.Spread < least {
		s.Spread, s.Slope = least, s.Slope*s.Spread/least
	}
	return s
}

// A Parabola is the least cost A·h² - 2·B·h + C of all the segments on one side
// of a knot, as a function of the knot's height h.
type Parabola struct{ A, B, C float64 }

// Lowest returns the least value of the sum of two parabolas, and where it lies.
func (p Parabola) Lowest(q Parabola) (cost, height float64) {
	if p.A+q.A == 0 {
		return p.C + q.C, 0
	}
	height = (p.B + q.B) / (p.A + q.A)
	return p.C + q.C - height*(p.B+q.B), height
}

// A Quadratic is a segment's squared error as a quadratic form in the heights l and r of
// its knots: ll·l² + 2·lr·l·r + rr·r² - 2·bl·l - 2·br·r + c.
type Quadratic struct {
	ll, lr, rr, bl, br, c float64
	// The determinant, its product with the best r, and ll + lr, each in a form
	// that does not cancel when the points leave the line almost free.
	det, detRight, leftWeight float64
	weight                    float64
}

// Quadratic returns the quadratic form of a regularised summary in its segment's coordinate.
func (s Summary) Quadratic() Quadratic {
	left, right, tilt := s.Weight*(1-s.X), s.Weight*s.X, s.Spread*s.Slope
	det := s.Weight * s.Spread
	return Quadratic{
		ll: left*(1-s.X) + s.Spread, lr: left*s.X - s.Spread, rr: right*s.X + s.Spread,
		bl: left*s.Y - tilt, br: right*s.Y + tilt, c: s.Weight*s.Y*s.Y + tilt*s.Slope + s.Residual,
		det: det, detRight: det * (s.Y + (1-s.X)*s.Slope), leftWeight: left, weight: s.Weight,
	}
}

// Eliminate minimises over the left height, given the cost so far and a price for a unit of
// rise. It is one step of Gaussian elimination on the tridiagonal system.
func (l *Quadratic) Eliminate(p Parabola, price float64) Parabola {
	inverse, linear := 1/(p.A+l.ll), p.B+l.bl+price/2
	return Parabola{
		A: (p.A*l.rr + l.det) * inverse,
		B: (p.A*l.br + l.detRight - l.lr*p.B - price/2*(p.A+l.leftWeight)) * inverse,
		C: p.C + l.c - linear*linear*inverse,
	}
}

// left returns the best left height, given the right one, in the same elimination.
func (l *Quadratic) left(p Parabola, price, right float64) float64 {
	return (p.B + l.bl + price/2 - l.lr*right) / (p.A + l.ll)
}

// eliminateTied is Eliminate for a segment whose two heights are equal.
func (l *Quadratic) eliminateTied(p Parabola) Parabola {
	return Parabola{p.A + l.weight, p.B + l.bl + l.br, p.C + l.c}
}

// EliminateHinge is Eliminate for a segment whose rise costs more on one side of 0. The true
// cost is then piecewise: this is its piece that is best, given the cost ahead.
func (l *Quadratic) EliminateHinge(p Parabola, price Price, ahead Parabola) Parabola {
	for _, side := range [...]side{falling, rising} {
		if unit := price.on(side); !math.IsInf(unit, 0) {
			next := l.Eliminate(p, unit)
			if _, right := next.Lowest(ahead); side.allows(right - l.left(p, unit, right)) {
				return next
			}
		}
	}
	return l.eliminateTied(p)
}

// regulariseAll regularises each summary, the empty ones by the least weight among the others.
func regulariseAll(segments []Summary) []Summary {
	lightest := math.Inf(1)
	for _, s := range segments {
		if s.Weight > 0 {
			lightest = min(lightest, s.Weight)
		}
	}
	if math.IsInf(lightest, 1) {
		lightest = 1
	}
	regularised := make([]Summary, len(segments))
	for j, s := range segments {
		regularised[j] = s.Regularised(lightest)
	}
	return regularised
}
