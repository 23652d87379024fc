package inference

import (
	"math"
)

// A ProfilePoint is the least loss at one value of a quantity.
type ProfilePoint struct {
	Quantity float64
	Rise     float64 // Of the loss above its minimum, as a share of the rise that ends the interval.
	Slope    float64 // Of Rise in Quantity.
	Values   []float64
}

// root is about linear in the quantity, and is 1 at the interval's end.
func (p ProfilePoint) root() float64 { return math.Sqrt(max(p.Rise, 0)) }

// A Refit minimises Rise + stiffness·(quantity - target)², starting from a point. However stiff that
// penalty is, the minimum lies exactly on the profile, so any expression can be held this way.
type Refit func(from ProfilePoint, target, stiffness float64) (ProfilePoint, error)

// stiff is the penalty's curvature over the profile's. A refit then comes within about 1% of its target.
const stiff = 100

// Step goes from a point to about a given distance along the profile.
func (refit Refit) Step(from ProfilePoint, step float64) (ProfilePoint, error) {
	return refit.towards(from, from.Quantity+step, from.Slope, step)
}

// towards aims at a value where the profile is expected to have the given slope, and resolves the given distance.
func (refit Refit) towards(from ProfilePoint, value, slope, distance float64) (ProfilePoint, error) {
	stiffness := stiff / (distance * distance)
	target := value + slope/(2*stiffness)
	next, err := refit(from, target, stiffness)
	next.Slope = 2 * stiffness * (target - next.Quantity)
	return next, err
}

// End steps away from the minimum until the profile crosses 1, and then closes in on that point. The
// first step is a guess at the whole way. If the quantity can go no further, that limit is the end;
// and if the profile stays below 1, the end is infinite.
func (refit Refit) End(minimum ProfilePoint, step, limit float64) (float64, error) {
	const (
		mostSteps = 60
		growth    = 4    // The most by which one step multiplies the distance.
		far       = 1e6  // In first steps, or in the size of the estimate: a profile this wide has no end.
		resolved  = 1e-6 // Of the distance so far.
	)
	horizon, side := far*max(math.Abs(step), math.Abs(minimum.Quantity)), math.Copysign(1, step)
	inside, first := minimum, math.Abs(step)
	for range mostSteps {
		if inside.Quantity == limit {
			return limit, nil
		}
		next, err := refit.Step(inside, step)
		if err != nil {
			return math.NaN(), err
		}
		if !(next.Rise < 1) {
			return refit.crossing(inside, next, minimum.Quantity)
		}
		moved, distance := side*(next.Quantity-inside.Quantity), math.Abs(next.Quantity-minimum.Quantity)
		switch {
		case distance > horizon:
			return limit, nil
		case moved > math.Abs(step)/2:
			// By the secant, and a little beyond it, so as to cross.
			secant := 1.05 * (1 - next.root()) / max(next.root()-inside.root(), 0) * moved
			step = side * min(max(secant, distance/stiff), (growth-1)*distance)
		case math.Abs(step) < stiff*resolved*max(distance, first*resolved):
			if math.Abs(limit-next.Quantity) < stiff*resolved*distance {
				return limit, nil
			}
			return next.Quantity, nil
		default: // Something resists, and a shorter step pulls harder.
			step = side * max(moved, math.Abs(step)/stiff)
			next.Slope = 0
		}
		inside = next
	}
	return limit, nil
}

// crossing finds where the profile is 1 between two of its points, by the Illinois variant of regula falsi.
func (refit Refit) crossing(inside, outside ProfilePoint, estimate float64) (float64, error) {
	const (
		mostSteps = 40
		tolerance = 1e-5 // Of the distance from the estimate.
		near      = 3e-3 // From this near to 1, one step of Newton's method is within the tolerance.
	)
	below, above, last := 1-inside.root(), outside.root()-1, 0
	for range mostSteps {
		share := below / (below + above)
		if !(share > 0) { // The loss is undefined outside.
			share = 0.5
		}
		width := outside.Quantity - inside.Quantity
		guess := inside.Quantity + share*width
		if math.Abs(width) <= tolerance*math.Abs(guess-estimate) {
			return guess, nil
		}
		// A stiffer penalty is needed only if the profile is too far from convex for this one to land between the two.
		slope := inside.Slope + share*(outside.Slope-inside.Slope)
		next, err := refit.towards(inside, guess, slope, guess-estimate)
		if landed := (next.Quantity - inside.Quantity) / width; err == nil && !(0 < landed && landed < 1) {
			next, err = refit.towards(inside, guess, 0, share*width)
		}
		switch miss := next.root() - 1; {
		case err != nil:
			return math.NaN(), err
		case math.Abs(miss) < near && math.Abs(2*miss/next.Slope) < 4*near*math.Abs(guess-estimate):
			return next.Quantity - 2*miss*next.root()/next.Slope, nil
		case miss < 0:
			if inside, below = next, -miss; last < 0 {
				above /= 2
			}
			last = -1
		default:
			if outside, above = next, miss; last > 0 {
				below /= 2
			}
			last = 1
		}
	}
	return outside.Quantity, nil
}
