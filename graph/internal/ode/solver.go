// Package ode solves initial value problems with adaptive steps: by Gragg-Bulirsch-Stoer
// extrapolation or, once the problem proves stiff, by Radau IIA collocation.
package ode

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// System is y′ = f(t, y). The state is made of blocks of one size: a system, and then any variational equations.
type System interface {
	// Rates also returns a number that changes wherever they jump.
	Rates(dst []float64, t float64, y []float64) (branch uint64)
	// Decay is the largest -∂fᵢ/∂yᵢ, or 0. It measures stiffness whatever the states' units.
	Decay(t float64, y []float64) float64
}

// Linearisable is a system that can be solved where it is stiff.
type Linearisable interface {
	// Slopes gives the Jacobian of the first block, row by row, which is also that of each other in itself.
	Slopes(dst []float64, t float64, y []float64)
}

var errStiff = errors.New("the system is stiff, and has no Jacobian")

const (
	// These bound the relative error of a step. An optimiser compares losses that differ in their
	// last digits, so those need more accuracy than the derivatives that only steer it.
	valueTolerance, derivativeTolerance = 1e-10, 1e-9

	// A derivative's error counts as absolute below this share of its peak so far. A state's does not,
	// since it may be fitted on a log scale, or grow again.
	peakShare = 1e-3

	mostSteps = 50_000 // between two times

	safety     = 0.85 // of the step that would just meet the tolerance
	mostGrowth = 5
	mostShrink = 0.1
	jumpShrink = 0.25

	// A step this short beside the time itself is taken by Euler's rule, to pass a jump in the rates.
	// It may be too short to move the state, so it lengthens a little with each attempt that meets the jump.
	resolution, jumpPatience = 0x1p-50, 1.1

	// A state far smaller than the others of its block may be in other units, or may be rounding
	// noise. It is first taken seriously down to leastFloor of their size, and each step that is rejected
	// while it is small raises that floor.
	leastFloor, floorGrowth, highestFloor = 1e-26, 30, 1e-6

	// A step that is cut to this share of the longest stable one, or more, points to no noise.
	ordinaryStep = 0.05

	// An explicit step is stable up to about explicitReach time constants of the fastest decay.
	// An interval of more than stiffSpan of them is stiff.
	explicitReach, stiffSpan = 2, 30
)

// Solver carries Y forward in time.
type Solver struct {
	Y []float64

	system    System
	block     int
	tolerance float64

	t, step               float64
	heldBack              bool // the last attempt was rejected, and noise may be the cause
	stiff, jumped         bool
	branch                uint64 // at the start of the step
	peaks, floors, scales []float64
	rates                 []float64 // at the start of the step
	extrapolation         extrapolation
	collocation           *collocation // made when it is first needed
}

// New prepares for a state of the given size.
func New(system System, size, block int) *Solver {
	s := &Solver{system: system, block: block, tolerance: valueTolerance}
	if size > block {
		s.tolerance = derivativeTolerance
	}
	allocate(size, &s.Y, &s.peaks, &s.floors, &s.scales, &s.rates)
	s.extrapolation.init(s)
	return s
}

// padding keeps two cores' small buffers off one cache line.
const padding = 16

func allocate(size int, buffers ...*[]float64) {
	for _, buffer := range buffers {
		*buffer = make([]float64, size, size+padding)
	}
}

// Start begins a new solution at time t, from the value in Y.
func (s *Solver) Start(t float64) {
	s.t, s.step = t, math.Inf(1)
	clear(s.peaks)
}

// Advance moves on to a later time.
func (s *Solver) Advance(to float64) error {
	s.stiff, s.heldBack = false, false
	clear(s.floors)
	span, patience := to-s.t, 1.0
	for steps := 0; s.t < to; steps++ {
		if branch := s.system.Rates(s.rates, s.t, s.Y); branch != s.branch {
			s.branch, patience = branch, 1
		}
		if steps == mostSteps || !allFinite(s.rates) || !vec.Finite(to) {
			return s.failure(steps)
		}
		left, least := to-s.t, patience*resolution*max(math.Abs(s.t), resolution*span)
		method, longest := s.prepare(span, left)
		if method == nil {
			return errStiff
		}
		h := left / math.Ceil(left/min(max(min(s.step, longest), least), left)) // equal steps leave no sliver at the end
		result, factor, accurate := method.attempt(h)
		if s.jumped { // an error estimate means nothing across a jump, so the steps close in on it
			factor, accurate, patience = jumpShrink, false, patience*jumpPatience
		}
		s.step = h * factor
		s.heldBack = !accurate && (s.stiff || s.step < ordinaryStep*longest)
		switch {
		case accurate:
			copy(s.Y, result)
		case h > least:
			continue
		default:
			addScaled(s.Y, s.Y, h, s.rates)
		}
		if s.t += h; h == left {
			s.t = to
		}
	}
	if !allFinite(s.Y) {
		return s.failure(0)
	}
	return nil
}

// evaluate gives the rates within a step.
func (s *Solver) evaluate(dst []float64, t float64, y []float64) {
	if s.system.Rates(dst, t, y) != s.branch {
		s.jumped = true
	}
}

func (s *Solver) failure(steps int) error {
	if steps == mostSteps {
		return ir.Undefined(fmt.Sprintf("%d steps got no further than time %g", steps, s.t))
	}
	return ir.Undefined(fmt.Sprintf("the solution is not finite beyond time %g", s.t))
}

func allFinite(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !vec.Finite(x) })
}

// A method attempts a step, and says by what factor the next should differ.
type method interface {
	attempt(h float64) (result []float64, factor float64, accurate bool)
}

// prepare chooses the next step's method, which is nil if there is none.
func (s *Solver) prepare(span, left float64) (m method, longest float64) {
	decay := s.system.Decay(s.t, s.Y)
	s.jumped = false
	s.setScales(min(left, 1/decay))
	if s.stiff = decay*left > stiffSpan || s.stiff && decay*s.step > explicitReach; !s.stiff {
		return &s.extrapolation, explicitReach / decay
	}
	system, ok := s.system.(Linearisable)
	if !ok {
		return nil, 0
	}
	if s.collocation == nil {
		s.collocation = newCollocation(s, system)
	}
	if len(s.Y) > s.block {
		return s.collocation, span / dampingSteps
	}
	return s.collocation, span
}

// setScales gives each state the size below which its error counts as absolute. A state
// that is just leaving zero is judged by where its rate would take it within the horizon.
func (s *Solver) setScales(horizon float64) {
	for first := 0; first < len(s.Y); first += s.block {
		largest := 0.0
		for i := first; i < first+s.block; i++ {
			s.peaks[i] = larger(s.peaks[i], math.Abs(s.Y[i]))
			largest = larger(larger(largest, s.peaks[i]), horizon*math.Abs(s.rates[i]))
		}
		for i := first; i < first+s.block; i++ {
			if s.floors[i] == 0 || math.Abs(s.Y[i]) > highestFloor*largest {
				s.floors[i] = leastFloor
			} else if s.heldBack {
				s.floors[i] = min(s.floors[i]*floorGrowth, highestFloor)
			}
			s.scales[i] = larger(math.Abs(s.Y[i]), s.floors[i]*largest+smallestScale)
			if first > 0 {
				s.scales[i] = larger(s.scales[i], peakShare*s.peaks[i])
			}
		}
	}
}

// smallestScale keeps the error control out of the subnormal numbers, which have few digits.
const smallestScale = 1e-290

// relative is an error in the i-th state, beside its size before and after the step. It is +Inf for NaN.
func (s *Solver) relative(i int, err, after float64) float64 {
	if ratio := math.Abs(err) / larger(s.scales[i], math.Abs(after)); !math.IsNaN(ratio) {
		return ratio
	}
	return math.Inf(1)
}

// stepFactor scales a step so that an error of this size, in tolerances, and of this order becomes 1.
func stepFactor(size float64, order int) float64 {
	return min(max(safety*math.Exp(-math.Log(size)/float64(order)), mostShrink), mostGrowth)
}

// larger is max without the cost of its care for NaN and for the sign of zero.
func larger(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}

// addScaled sets dst to y + a·x.
func addScaled(dst, y []float64, a float64, x []float64) {
	if len(dst) > simd.MaxLanes { // a shorter loop is over before a call would begin
		simd.MulAdd(dst, x, []float64{a}, y)
		return
	}
	for i := range dst {
		dst[i] = y[i] + a*x[i]
	}
}
