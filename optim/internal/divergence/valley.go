package divergence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

// eachValley tests the directions whose curvature the Hessian could not resolve. Between steep walls every
// straight step rises, so only the profile shows whether the floor runs to infinity, or falls to a minimum elsewhere.
func (t *test) eachValley(valleys [][]float64) Finding {
	if !t.resumable || t.o.Problem.Kinked() {
		return Finding{}
	}
	for _, valley := range valleys {
		const firstShare = 0.01 // of the leading coordinate's magnitude
		shares := make([]float64, len(valley))
		for i, d := range valley {
			shares[i] = math.Abs(d) / t.o.Magnitude(t.at.X, i)
		}
		lead := floats.MaxIdx(shares)
		step := floats.ScaleTo(shares, math.Copysign(firstShare/shares[lead], valley[lead]*t.at.X[lead]), valley)
		// A level line is a plain redundancy. At the edge of the domain every difference is in error, valley or not.
		change := max(math.Abs(t.evaluate(t.moved(step, 1)).Loss-t.at.Loss), math.Abs(t.evaluate(t.moved(step, -1)).Loss-t.at.Loss))
		if change <= t.same || math.IsInf(change, 1) {
			continue
		}
		floor := t.descendProfile(slices.Clone(step), lead)
		if floor.Loss >= t.at.Loss-t.same {
			continue
		}
		if f := t.along(floats.SubTo(step, floor.X, t.at.X)); f.Entries != nil && t.isFar(floor, lead) {
			return f
		}
		return Finding{Lower: t.evaluate(floor.X), InValley: true}
	}
	return Finding{}
}

// isFar reports whether the loss fell for as long as it took to double the leading coordinate twice.
func (t *test) isFar(floor *objective.Point, lead int) bool {
	return math.Abs(floor.X[lead]-t.at.X[lead]) > 3*t.doubling(lead)
}

// descendProfile minimises the profile of one coordinate. It goes by the loss alone, since between steep
// walls the gradient is mostly rounding: the step doubles while it gains, and otherwise shrinks to the vertex of a parabola.
func (t *test) descendProfile(step []float64, lead int) *objective.Point {
	const mostShrinkage = 0.01
	const evaluationsPerEntry = 400 // Ample for a smooth floor.
	last := t.o.Evaluations + evaluationsPerEntry*len(step)
	// The walls make the loss seem rougher than it is on the floor, so gains below t.same are worth adding up.
	best, worthwhile := t.at, max(max(objective.Negligible, t.o.Tolerance)*math.Abs(t.at.Loss), underflowing)
	for t.o.Evaluations < last {
		from, rises := best, [2]float64{}
		for side := 0; side < 2 && best == from; side++ {
			x := make([]float64, len(step))
			t.o.Move(x, from.X, float64(1-2*side), step)
			p := t.profile(x, lead)
			if rises[side] = p.Loss - from.Loss; rises[side] < -worthwhile {
				best = p
			}
		}
		if best != from {
			floats.Scale(2, floats.SubTo(step, best.X, from.X))
			continue
		}
		slope, curvature := (rises[0]-rises[1])/2, rises[0]+rises[1]
		switch {
		case math.IsInf(curvature, 1) || curvature <= worthwhile || curvature <= t.same && best.Loss >= t.at.Loss-t.same:
			return best
		case slope*slope <= 2*curvature*worthwhile:
			return best
		default:
			floats.Scale(math.Copysign(objective.Clamp(math.Abs(slope/curvature), mostShrinkage, 0.5), -slope), step)
		}
	}
	return best
}
