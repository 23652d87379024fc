package breaks

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/polyline"
)

// polish moves a candidate's breaks to a local minimum.
//
// While no break passes a row, the best place for one is where the lines on its two sides would
// cross if they did not have to meet (Hudson 1966). Moving all there at once is the Gauss-Newton
// step of Muggeo (2003). The loss has a kink wherever a break meets a row, and the minimum often
// lies on one. So when that step fails, each break in turn tries the gap on each side of it.
func (s *Search) polish(c candidate) candidate {
	const maxPasses = 40 // Far more than the five or so that are usual.
	if s.detached != nil {
		return c
	}
	for pass := range maxPasses {
		before := c
		if c = s.stepAll(c, pass == 0); s.gains(c, before) {
			continue
		}
		for j := 1; j < len(c.knots)-1; j++ {
			onRow := s.onRow(c.knots[j])
			if c = s.stepOne(c, j, false); onRow {
				c = s.stepOne(c, j, true)
			}
		}
		if c = s.shiftTied(c); !s.gains(c, before) {
			break
		}
	}
	return c
}

// better returns the candidate with the given knots if that is lower, and otherwise c.
func (s *Search) better(c candidate, knots []float64) candidate {
	for j, knot := range knots[1:] {
		if !(knot > knots[j]) || narrower(knot-knots[j], s.minWidth) {
			return c
		}
	}
	if slices.Equal(knots, c.knots) {
		return c
	}
	if next := s.score(knots); next.loss < c.loss {
		return next
	}
	return c
}

// crossing returns where the lines on the two sides of knot j cross, or the knot if they do not.
func (c candidate) crossing(j int) float64 {
	left, right := c.lines[j-1], c.lines[j]
	turn := right.Rise()/(c.knots[j+1]-c.knots[j]) - left.Rise()/(c.knots[j]-c.knots[j-1])
	if turn == 0 {
		return c.knots[j]
	}
	return c.knots[j] + (left.Right-right.Left)/turn
}

// tied reports whether segment j is as narrow as it may be.
func (s *Search) tied(knots []float64, j int) bool {
	return knots[j+1]-knots[j] <= s.minWidth*(1+polyline.OnKnot)+polyline.Resolution(0, 1)
}

// stepAll moves the breaks that lie between rows, or else all, towards their crossings: the whole way,
// or part of it, or no further than the next row.
func (s *Search) stepAll(c candidate, all bool) candidate {
	detached := make([]bool, len(c.knots)-2)
	for j := range detached {
		detached[j] = (all || !s.onRow(c.knots[j+1])) && !s.tied(c.knots, j) && !s.tied(c.knots, j+1)
	}
	if !slices.Contains(detached, true) {
		return c
	}
	free := s.scoreDetached(c.knots, detached)
	for _, share := range [...]float64{1, 0.5, 0.2, 0} {
		knots := slices.Clone(c.knots)
		for i, moves := range detached {
			if j := i + 1; moves && share > 0 { // No further than half of the way to a neighbour.
				low, high := (c.knots[j-1]+c.knots[j]+s.minWidth)/2, (c.knots[j]+c.knots[j+1]-s.minWidth)/2
				knots[j] += share * (min(max(free.crossing(j), low), high) - knots[j])
			} else if moves {
				low, high := s.gap(knots[j], true)
				knots[j] = min(max(free.crossing(j), low), high)
			}
		}
		if next := s.better(c, knots); next.loss < c.loss {
			return next
		}
	}
	return c
}

// stepOne moves break j to the best place in one gap between rows.
func (s *Search) stepOne(c candidate, j int, rightwards bool) candidate {
	low, high := s.gap(c.knots[j], rightwards)
	if low, high = max(low, c.knots[j-1]+s.minWidth), min(high, c.knots[j+1]-s.minWidth); !(low < high) {
		return c
	}
	knots, detached := slices.Clone(c.knots), make([]bool, len(c.knots)-2)
	knots[j], detached[j-1] = (low+high)/2, true
	knots[j] = min(max(s.scoreDetached(knots, detached).crossing(j), low), high)
	return s.better(c, knots)
}

// shiftTied moves each run of breaks that are as close as they may be, as one, by a compass search.
func (s *Search) shiftTied(c candidate) candidate {
	const maxSteps, leastStep = 60, 1e-4 // The step is a share of the gap between two rows.
	last := len(c.knots) - 1
	for first, next := 1, 2; first < last; first, next = next, next+1 {
		for next < last && s.tied(c.knots, next-1) {
			next++
		}
		low, high := s.gap(c.knots[first], false)
		step := 0.5
		for i := 0; i < maxSteps && next-first > 1 && math.Abs(step) > leastStep; i++ {
			knots, before := slices.Clone(c.knots), c
			for j := first; j < next; j++ {
				knots[j] += step * (high - low)
			}
			if c = s.better(c, knots); c.loss < before.loss {
				step *= 1.5
			} else {
				step /= -2
			}
		}
	}
	return c
}
