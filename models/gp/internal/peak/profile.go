package peak

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/vec"
)

// Reach is the step along axis i at which the loss, with the other axes at their best, has risen by z²/2. It has the sign
// of z, is at least z standard errors, and is infinite if eight times that will not do.
//
// It follows the ridge by predictor and corrector, with the curvature at the peak in place of that on the way. The root of
// twice the rise is nearly linear in the step, so one gradient is often enough.
func (p *Peak) Reach(i int, z float64) float64 {
	const mostTrials, farthest = 12, 8
	const closeShare, closeGain = 0.1, 0.5 // An extrapolation or a correction below these needs no trial of its own.
	sd, goal := math.Copysign(p.StdError(i), z), math.Abs(z)
	ridge := floats.ScaleTo(make([]float64, len(p.units)), 1/sd, p.covariance.RawRowView(i))
	step := floats.ScaleTo(make([]float64, len(ridge)), goal, ridge)
	before, rootBefore, here := 0.0, 0.0, goal // Places count standard errors.
	stepBefore, uncorrected := make([]float64, len(step)), math.Inf(1)
	for range mostTrials {
		value, gradient := p.loss(step)
		if !vec.Finite(value + floats.Sum(gradient)) {
			break
		}
		gain := p.correct(step, gradient, ridge)
		root := math.Sqrt(2 * max(value-p.lowest-gain, 0))
		if gain > closeGain && value < uncorrected && root < 2*goal {
			uncorrected = value
			continue
		}
		next := 2 * here
		if root > rootBefore {
			next = min(next, here+(goal-root)*(here-before)/(root-rootBefore))
		}
		if root >= goal || next < (1+closeShare)*here {
			return sd * max(next, goal)
		}
		if here >= farthest*goal {
			return sd * math.Inf(1)
		}
		onward := floats.SubTo(make([]float64, len(step)), step, stepBefore)
		stepBefore, step = step, floats.AddScaledTo(onward, step, (next-here)/(here-before), onward)
		before, rootBefore, here, uncorrected = here, root, next, math.Inf(1)
	}
	return sd * here
}

// correct takes Newton's step across a ridge, of at most one unit, and gives the gain that it promises.
func (p *Peak) correct(step, gradient, ridge []float64) (gain float64) {
	uphill, longest := make([]float64, len(step)), 1.0
	for j := range uphill {
		uphill[j] = floats.Dot(p.covariance.RawRowView(j), gradient) - ridge[j]*floats.Dot(ridge, gradient)
		longest = max(longest, math.Abs(uphill[j])/p.units[j])
	}
	share := 1 / longest
	floats.AddScaled(step, -share, uphill)
	return floats.Dot(gradient, uphill) * share * (1 - share/2)
}
