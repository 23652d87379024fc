package front

import "math"

type form int

const (
	step form = iota
	ramp
	cappedRamp
	pulse
)

// A shape is the form of a front, blurred by the biweight kernel.
//
// A step is a plateau on one side of the front, which may sag along x as polymerases drop off. Its
// front is the middle of the blur. A ramp grows with the distance from the front, as labelled RNA
// does, and may bend towards a plateau or away from one. Its front is its foot.
// A capped ramp levels off within a distance that all the curves share. A pulse is the kernel
// itself: a cohort of polymerases with none behind it.
type shape struct {
	form
	side float64 // 1 if the plateau or the ramp lies behind the front, and -1 if ahead.
}

// shapesFor lists the shapes that are always tried, the step first.
// A curve rises at a clearing wave, and also where what was
// there before is used up behind the front, which is a ramp of negative height.
func shapesFor(rising bool) []shape {
	if rising {
		return []shape{{step, -1}, {ramp, -1}, {ramp, 1}}
	}
	return []shape{{step, 1}, {ramp, 1}}
}

// at returns the shape's height at x, and its derivatives in the front, the blur's half-width and the bend.
func (s shape) at(x, front, blur, bend float64) (height, byFront, byBlur, byBend float64) {
	z := s.side * (front - x) / blur
	if z <= -1 {
		return 0, 0, 0, 0
	}
	density, share, area := biweight(z)
	if s.form == pulse {
		slope := -15.0 / 4 * z * max(1-z*z, 0) / blur
		return density, slope, -z * slope, 0
	}
	if s.form == step {
		sag := math.Exp(-bend * x)
		return share * sag, s.side * density * sag / blur, -z * density * sag / blur, -x * share * sag
	}
	distance := area * blur
	if s.form == cappedRamp { // Here the bend is the log of the distance in which it levels off.
		inverse := math.Exp(-bend)
		height = math.Tanh(distance * inverse)
		slope := (1 - height*height) * inverse
		return height, s.side * share * slope, (area - z*share) * slope, -distance * slope
	}
	u := bend * distance
	slope := math.Exp(-u)
	const series = 1e-4 // Below this the closed forms cancel.
	if math.Abs(u) < series {
		height, byBend = distance*(1-u/2), -distance*distance/2
	} else {
		height = (1 - slope) / bend
		byBend = (distance*slope - height) / bend
	}
	return height, s.side * share * slope, (area - z*share) * slope, byBend
}

// biweight returns the kernel 15/16·(1 - z²)² at a z above -1, and its first two integrals.
func biweight(z float64) (density, share, area float64) {
	if z >= 1 {
		return 0, 1, z
	}
	const c = 15.0 / 16
	q := z * z
	return c * (1 - q) * (1 - q), 0.5 + c*z*(1+q*(q/5-2.0/3)), 5.0/32 + z/2 + c*q*(0.5+q*(q/30-1.0/6))
}
