package polyline

import (
	"math"
	"slices"
)

// A Shape is a convex loss of a residual r: Curvature·r²/2 until the slope reaches
// its price, and straight from there. So squared error has infinite prices, a hinge
// has infinite curvature, and Huber's loss has neither.
type Shape struct {
	Price
	Curvature float64
}

// Times scales the loss by a positive factor.
func (s Shape) Times(factor float64) Shape { return Shape{s.Price.Times(factor), s.Curvature * factor} }

func (s Shape) loss(r float64) float64 {
	if r == 0 {
		return 0
	}
	slope := min(max(s.Curvature*r, s.Below), s.Above)
	return slope * (r - slope/s.Curvature/2)
}

// A Term is the loss of one residual: the line's height at X in a segment, or else
// that segment's rise, less a target.
type Term struct {
	Segment   int
	Rise      bool
	X, Target float64
	Shape
}

func (t *Term) reads(heights []float64) float64 {
	left, right := heights[t.Segment], heights[t.Segment+1]
	if t.Rise {
		return right - left
	}
	return left + t.X*(right-left)
}

// dual is a term's share of the interior point's state.
type dual struct {
	slope, step    float64 // The loss's slope at the residual, strictly within its prices.
	offset, weight float64 // step = weight·(change in the residual + offset)
	limits         [2]limit
}

// A limit keeps a slope within one price. Its sign is 0 if that price is infinite.
type limit struct{ sign, slack, multiplier, step float64 }

const (
	// The descent ends when the duality gap, which bounds the loss still to be
	// gained, is below closedGap of the loss. It may end sooner at rounding, and has
	// then succeeded if the gap is below narrowGap.
	closedGap, narrowGap = 1e-12, 1e-8
	// toBoundary is how far a step may go towards the nearest limit.
	toBoundary = 0.995
	// levelRise, as a share of the typical residual, is what a tie keeps of its rise.
	levelRise = 1e-9
)

// Interior minimises a sum of terms of any shapes by Mehrotra's predictor-corrector
// method. It is for the Huber and quantile losses, whose kink in every row would
// give ActiveSet as many marks as rows. Each Newton system is a least squares fit.
type Interior struct {
	terms             []Term
	duals             []dual
	heights, feasible []float64
	limits            int
	scale, least      float64 // The typical residual at the start, and a loss that counts as 0.
	loss, gap         float64
	infeasibility     float64 // The share of the start's infeasibility that remains.
}

// NewInterior starts a descent from the given heights.
func NewInterior(terms []Term, start []float64) *Interior {
	p := &Interior{terms: terms, duals: make([]dual, len(terms)), heights: slices.Clone(start), infeasibility: 1}
	p.project()
	copy(p.heights, p.feasible)
	for i := range terms {
		p.scale += math.Abs(terms[i].reads(p.heights)-terms[i].Target) / float64(len(terms))
	}
	p.least = p.loss * closedGap
	if p.loss == 0 {
		p.infeasibility = 0
		return p
	}
	product := p.loss / float64(len(terms))
	for i, t := range terms {
		d := &p.duals[i]
		if t.Below == 0 || t.Above == 0 {
			d.slope = min(max((t.Below+t.Above)/2, -product/p.scale), product/p.scale)
		}
		for k, price := range [2]float64{t.Below, t.Above} {
			if sign := float64(2*k - 1); !math.IsInf(price, 0) {
				slack := sign * (price - d.slope)
				d.limits[k] = limit{sign: sign, slack: slack, multiplier: product/slack + max(0, sign*(t.reads(p.heights)-t.Target))}
				p.limits++
			}
		}
	}
	p.gap = p.gapAfter(0)
	return p
}

// Heights returns the point reached, made feasible. It is valid until the next step.
func (p *Interior) Heights() []float64 { return p.feasible }

// Loss returns the loss at any heights.
func (p *Interior) Loss(heights []float64) (loss float64) {
	for i := range p.terms {
		t := &p.terms[i]
		loss += t.loss(t.reads(heights) - t.Target)
	}
	return loss
}

// Optimal reports whether the descent, once ended, reached the minimum.
func (p *Interior) Optimal() bool { return p.within(narrowGap) }

func (p *Interior) within(share float64) bool {
	return p.gap <= share*p.loss+p.least && p.infeasibility <= narrowGap
}

// Step moves closer to the minimum, or reports that it cannot.
func (p *Interior) Step() bool {
	if p.within(closedGap) {
		return false
	}
	_, length := p.direction(0, 0)
	shrink := p.gapAfter(min(length, 1)) / p.gap
	change, length := p.direction(shrink*shrink*shrink*p.gap/float64(p.limits), min(length, 1))
	length = min(toBoundary*length, 1)
	gap := p.gapAfter(length)
	if !(length > rounding) || math.IsNaN(gap) {
		return false
	}
	for j := range p.heights {
		p.heights[j] += length * change[j]
	}
	for i := range p.duals {
		d := &p.duals[i]
		d.slope += length * d.step
		for k := range d.limits {
			l := &d.limits[k]
			l.slack -= length * l.sign * d.step
			l.multiplier += length * l.step
		}
	}
	p.gap, p.infeasibility = gap, p.infeasibility*(1-length)
	p.project()
	return true
}

// direction finds the Newton step that takes each slack times its multiplier to
// goal, allowing for a share of the last direction's second-order error. It returns
// the change in the heights and the longest step that stays within the limits.
func (p *Interior) direction(goal, correction float64) (change []float64, length float64) {
	segments := make([]Summary, len(p.heights)-1)
	for i := range p.terms {
		t, d := &p.terms[i], &p.duals[i]
		compliance := 1 / t.Curvature
		d.offset = t.reads(p.heights) - t.Target - d.slope*compliance
		for k := range d.limits {
			if l := &d.limits[k]; l.sign != 0 {
				aim := (goal + correction*l.sign*l.step*d.step) / l.slack
				l.step = aim - l.multiplier
				d.offset -= l.sign * aim
				compliance += l.multiplier / l.slack
			}
		}
		d.weight = 1 / compliance
		if target := -d.offset - d.slope*compliance; t.Rise {
			segments[t.Segment].Add(Summary{Spread: d.weight, Slope: target})
		} else {
			segments[t.Segment].Add(Summary{Weight: d.weight, X: t.X, Y: target})
		}
	}
	change, _ = Minimise(segments, make([]Price, len(segments)))
	var inverseStep float64 // Of the longest step.
	for i := range p.terms {
		d := &p.duals[i]
		d.step = d.weight * (p.terms[i].reads(change) + d.offset)
		for k := range d.limits {
			if l := &d.limits[k]; l.sign != 0 {
				closing := l.sign * d.step / l.slack
				l.step += l.multiplier * closing
				inverseStep = max(inverseStep, closing, -l.step/l.multiplier)
			}
		}
	}
	return change, 1 / inverseStep
}

func (p *Interior) gapAfter(length float64) (gap float64) {
	for i := range p.duals {
		d := &p.duals[i]
		for _, l := range &d.limits {
			gap += (l.slack - length*l.sign*d.step) * (l.multiplier + length*l.step)
		}
	}
	return gap
}

// project levels the rises that are forbidden or all but tied, and finds the loss there.
func (p *Interior) project() {
	level := make([]bool, len(p.heights)-1)
	for i := range p.terms {
		if t := &p.terms[i]; t.Rise && t.Target == 0 && math.IsInf(t.Curvature, 1) {
			rise := t.reads(p.heights)
			level[t.Segment] = level[t.Segment] || math.Abs(rise) <= levelRise*p.scale || math.IsInf(t.At(rise), 0)
		}
	}
	p.feasible = append(p.feasible[:0], p.heights...)
	for j, isLevel := range level {
		p.feasible[j+1] = p.feasible[j]
		if !isLevel {
			p.feasible[j+1] += p.heights[j+1] - p.heights[j]
		}
	}
	p.loss = p.Loss(p.feasible)
}
