package polyline

import (
	"math"
	"slices"
)

// A Price is the slope of a hinge on each side of 0: a value v costs Above·v when
// it is positive and Below·v when it is negative, with Below ≤ 0 ≤ Above.
// An infinite price forbids that side.
type Price struct{ Below, Above float64 }

// Times scales the hinge by a factor that is not 0. A negative one mirrors it.
func (p Price) Times(factor float64) Price {
	return Price{min(p.Below*factor, p.Above*factor), max(p.Below*factor, p.Above*factor)}
}

// At returns the price of a unit at v, which is 0 at 0.
func (p Price) At(v float64) float64 { return p.on(sideOf(v)) }

func (p Price) on(s side) float64 {
	switch s {
	case falling:
		return p.Below
	case rising:
		return p.Above
	}
	return 0
}

// A side is the sign that a segment's rise is held to.
type side int8

const (
	falling side = iota - 1
	tied
	rising
)

func sideOf(rise float64) side {
	switch {
	case rise < 0:
		return falling
	case rise > 0:
		return rising
	}
	return tied
}

func (s side) allows(rise float64) bool { return float64(s)*rise >= 0 }

const (
	// rounding bounds the relative error of a gradient entry, with a wide margin.
	rounding = 1e-14
	// patience is how many steps in a row may gain less than rounding can show.
	patience = 8
)

// ActiveSet minimises squared error plus a hinge on each rise, exactly, by the primal active-set method.
//
// It marks each segment falling, tied or rising. With the marks fixed the loss is
// quadratic, and one sweep finds its minimum. Segments that come out against their
// mark are tied, and ties whose multiplier is beyond their price are released.
// Every step ends feasible and lower, so no set of marks can come back.
type ActiveSet struct {
	segments, regularised []Summary
	prices                []Price
	forms                 []Quadratic
	behind                []Parabola
	sides                 []side
	heights, trial        []float64
	cost                  float64 // Of heights under regularised. Infinite before the first step.
	idle                  int
}

// NewActiveSet starts a descent. The first step is from the unpenalised fit.
func NewActiveSet(segments []Summary, prices []Price) *ActiveSet {
	n := len(segments)
	a := &ActiveSet{
		segments: segments, regularised: regulariseAll(segments), prices: prices,
		forms: make([]Quadratic, n), behind: make([]Parabola, n), sides: make([]side, n),
		heights: make([]float64, n+1), trial: make([]float64, n+1), cost: math.Inf(1),
	}
	for j, s := range a.regularised {
		a.forms[j], a.sides[j] = s.Quadratic(), rising
		a.regularised[j].Residual = 0 // A constant, which would only hide small gains.
	}
	a.solve(make([]Price, n))
	for j, price := range prices {
		if price != (Price{}) {
			a.sides[j] = sideOf(a.trial[j+1] - a.trial[j])
		}
		if math.IsInf(price.on(a.sides[j]), 0) {
			a.sides[j] = tied
		}
	}
	return a
}

// Heights returns the point reached. It is valid until the next step.
func (a *ActiveSet) Heights() []float64 { return a.heights }

// Loss returns the loss at any heights.
func (a *ActiveSet) Loss(heights []float64) float64 { return a.costOf(a.segments, heights) }

// Optimal reports whether the descent, once ended, reached the minimum.
func (a *ActiveSet) Optimal() bool { return a.cost < math.Inf(1) }

// Step moves to a lower point, or reports that there is none.
func (a *ActiveSet) Step() bool {
	first := !a.Optimal()
	if a.idle == patience || !first && !a.release() {
		return false
	}
	released := slices.Clone(a.sides)
	for a.solve(a.prices); a.tieAll(); {
		a.solve(a.prices)
	}
	cost := a.costOf(a.regularised, a.trial)
	if !first && !(cost < a.cost) { // Tying them all at once went too far.
		copy(a.sides, released)
		for a.solve(a.prices); a.tieFirst(); {
			a.solve(a.prices)
		}
		cost = a.costOf(a.regularised, a.trial)
	}
	if a.idle++; cost < a.cost {
		a.idle, a.cost = 0, cost
	}
	a.heights, a.trial = a.trial, a.heights
	return true
}

// solve sets trial to the minimum under the present marks.
func (a *ActiveSet) solve(prices []Price) {
	var p Parabola
	for j, side := range a.sides {
		a.behind[j] = p
		if side == tied {
			p = a.forms[j].eliminateTied(p)
		} else {
			p = a.forms[j].Eliminate(p, prices[j].on(side))
		}
	}
	_, height := p.Lowest(Parabola{})
	a.trial[len(a.sides)] = height
	for j, side := range slices.Backward(a.sides) {
		if side != tied {
			height = a.forms[j].left(a.behind[j], prices[j].on(side), height)
		}
		a.trial[j] = height
	}
}

// violates reports whether trial is against the mark of a segment with a hinge.
func (a *ActiveSet) violates(j int) bool {
	return a.sides[j] != tied && a.prices[j] != Price{} && !a.sides[j].allows(a.trial[j+1]-a.trial[j])
}

// tieAll ties every segment that violates its mark, and reports whether any did.
func (a *ActiveSet) tieAll() (changed bool) {
	for j := range a.sides {
		if a.violates(j) {
			a.sides[j], changed = tied, true
		}
	}
	return changed
}

// tieFirst moves towards trial until a segment is about to violate its mark, and ties it.
func (a *ActiveSet) tieFirst() (changed bool) {
	reach := func(j int) float64 {
		from, to := a.heights[j+1]-a.heights[j], a.trial[j+1]-a.trial[j]
		if !a.sides[j].allows(from) {
			return 0
		}
		return from / (from - to)
	}
	step := 1.0
	for j := range a.sides {
		if a.violates(j) {
			step = min(step, reach(j))
		}
	}
	for j := range a.sides {
		if a.violates(j) && !(reach(j) > step) {
			a.sides[j], changed = tied, true
		}
	}
	for j := range a.heights {
		a.heights[j] += step * (a.trial[j] - a.heights[j])
	}
	return changed
}

// release unties the segments that would gain by it, and reports whether any would.
// A tie's multiplier is the gradient summed from the start of its level stretch.
func (a *ActiveSet) release() (changed bool) {
	var carried, roundOff float64
	for j, s := range a.regularised {
		miss, tilt := s.misses(a.heights[j], a.heights[j+1])
		byHeight, byRise := 2*s.Weight*miss, 2*s.Spread*tilt
		multiplier := carried + (1-s.X)*byHeight - byRise
		size := rounding * s.Weight * (math.Abs(s.Y) + math.Abs(a.heights[j]) + math.Abs(a.heights[j+1]))
		roundOff += size
		switch {
		case a.sides[j] != tied:
			multiplier = a.prices[j].on(a.sides[j])
			roundOff = size + rounding*math.Abs(multiplier)
		case multiplier > a.prices[j].Above+roundOff:
			a.sides[j], changed = rising, true
		case multiplier < a.prices[j].Below-roundOff:
			a.sides[j], changed = falling, true
		}
		carried = multiplier + s.X*byHeight + byRise
	}
	return changed
}

func (a *ActiveSet) costOf(segments []Summary, heights []float64) (cost float64) {
	for j, s := range segments {
		rise := heights[j+1] - heights[j]
		cost += s.Error(heights[j], heights[j+1]) + a.prices[j].At(rise)*rise
	}
	return cost
}

// Minimise returns the heights of least loss, and that loss.
func Minimise(segments []Summary, prices []Price) (heights []float64, loss float64) {
	a := NewActiveSet(segments, prices)
	for moved := true; moved; {
		moved = a.Step()
	}
	return a.heights, a.Loss(a.heights)
}
