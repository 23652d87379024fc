// Package ode solves initial value problems by Radau IIA collocation, with adaptive steps. A step's stages fill
// one vector. They are found by fixed-point iteration or, where the problem is stiff, by Newton's method.
package ode

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// System is y′ = f(t, y). The state is made of blocks of one size: a system, and then any variational equations.
type System interface {
	// Memory begins with [Nodes] values of each state, and then of the time. As many of each rate lie at the given positions.
	Memory() (memory []float64, rates []int)
	// Evaluate computes the rates at those points.
	Evaluate()
	// Branches gives, for each point, a number that changes wherever the rates jump.
	Branches() [Nodes]uint64
	// Kinked reports whether they are known to have a kink among those points.
	Kinked() bool
	// Slopes gives the Jacobian of the first block, row by row, which is also that of each other in itself.
	Slopes(dst []float64, t float64, y []float64)
}

const (
	// Tolerance bounds the relative error of a step. An optimiser compares losses that differ in their
	// last digits, so those need more accuracy than the derivatives that only steer it.
	Tolerance           = 1e-10
	derivativeTolerance = 1e-9

	mostSteps = 50_000 // between two times

	safety     = 0.9 // of the step that would just meet the tolerance
	mostGrowth = 5
	mostShrink = 0.1
	jumpShrink = 0.25

	// A step this short beside the time itself is taken by Euler's rule, to pass a jump in the rates.
	// It may be too short to move the state, so it lengthens a little with each attempt that meets the jump.
	resolution, jumpPatience = 0x1p-50, 1.1

	// A step that is cut to this share of the longest stable one, or more, points to no noise.
	ordinaryStep = 0.05

	// Fixed-point iteration converges quickly on up to this many time constants of the fastest decay.
	explicitReach = 2
	// Newton's method costs as much as one such step, and one more for so many entries of the Jacobian.
	entriesPerStep = 32

	// Derivatives in the state at the start of an interval begin with a transient, which need not be followed if the interval
	// has more than transientSpan time constants. The steps are then chosen for the system alone, which makes them the exact
	// derivative of its numerical solution. Each leaves at most a few per cent of a transient, so there are at least dampingSteps.
	transientSpan, dampingSteps = 30, 3
)

// Solver carries Y forward in time.
type Solver struct {
	Y []float64 // set it before Start

	system     System
	block      int
	transients bool
	stiffSpan  float64 // an interval of more time constants than this repays Newton's method

	t, limit        float64
	step, denseStep float64 // the next: at most, and if its polynomial is to be accurate throughout
	stiff           bool
	branch          uint64 // at the start of the step
	jacobian        []float64
	errorScales
	collocation
}

// New prepares for a state in blocks of the given size. With transients, its derivatives start afresh on each interval.
func New(system System, block int, transients bool) *Solver {
	memory, rates := system.Memory()
	size := len(rates)
	s := &Solver{system: system, block: block, transients: transients, stiffSpan: explicitReach * (1 + float64(block*block)/entriesPerStep)}
	if transients {
		s.stiffSpan = max(s.stiffSpan, transientSpan)
	}
	allocate(size, &s.Y, &s.peaks, &s.floors, &s.scales, &s.tolerances, &s.foreseen, &s.weights)
	if simd.Fill(s.tolerances, derivativeTolerance); !transients {
		simd.Fill(s.tolerances[:block], Tolerance)
	}
	allocate(block*block, &s.jacobian)
	s.init(memory, rates, s.weights)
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
	s.t, s.limit, s.foreseenUntil, s.step, s.ratio = t, t, t, math.Inf(1), math.Inf(1)
	clear(s.peaks)
}

// Advance sets dst to the solution at a time, which is no earlier than the last. The system
// will not change before limit, so one step may serve several times up to there.
func (s *Solver) Advance(dst []float64, to, limit float64) error {
	if limit != s.limit {
		s.last, s.denseStep = 0, 0
	}
	s.limit, s.stiff, s.heldBack = limit, false, false
	clear(s.floors)
	span, patience := to-s.t, 1.0
	for steps := 0; s.t < to; steps++ {
		if steps == mostSteps || !vec.Finite(to) {
			return s.failure(steps)
		}
		end, least := to, patience*resolution*max(math.Abs(s.t), resolution*span)
		if s.denseStep > 2*larger(to-s.t, least) {
			end = min(limit, s.t+s.denseStep)
		}
		left := end - s.t
		longest, horizon := s.chooseIteration(span, left)
		h := left / math.Ceil(left/min(max(min(s.step, longest), least), left)) // equal steps leave no sliver at the end
		shortest := h <= least
		if h < left {
			h = s.t + h - s.t // far from zero, the time's rounding would otherwise add up
		}
		outcome := s.attempt(h, horizon)
		branches := s.system.Branches()
		if branches[0] != s.branch {
			s.branch, patience = branches[0], 1
		}
		if slices.ContainsFunc(branches[1:], func(branch uint64) bool { return branch != s.branch }) {
			// An error estimate means nothing across a jump, so the steps close in on it.
			outcome, patience = verdict{factor: jumpShrink}, patience*jumpPatience
		}
		if !outcome.accurate || outcome.factor < mostGrowth || h*mostGrowth > s.step { // a step cut short by a row says little
			s.step = h * outcome.factor
		}
		s.denseStep = min(s.step, h*outcome.denseFactor)
		s.heldBack = !outcome.accurate && (s.stiff || s.step < ordinaryStep*longest)
		switch {
		case outcome.accurate && (outcome.dense || end == to):
			s.accept(s.Y, h)
		case !outcome.accurate && !s.startsFinite():
			return s.failure(steps)
		case !shortest || end > to:
			continue
		default:
			s.euler(s.Y, h)
		}
		if s.t += h; h == left {
			s.t = end
		}
	}
	if copy(dst, s.Y); to < s.t {
		s.interpolate(dst, to-s.t)
	}
	if slices.ContainsFunc(dst, func(y float64) bool { return !vec.Finite(y) }) {
		return s.failure(0)
	}
	return nil
}

func (s *Solver) failure(steps int) error {
	if steps == mostSteps {
		return ir.Undefined(fmt.Sprintf("%d steps got no further than time %g", steps, s.t))
	}
	return ir.Undefined(fmt.Sprintf("the solution is not finite beyond time %g", s.t))
}

// chooseIteration sets s.stiff. It returns the longest step that the iteration allows, and the time over which a rate lasts.
func (s *Solver) chooseIteration(span, left float64) (longest, horizon float64) {
	s.system.Slopes(s.jacobian, s.t, s.Y)
	decay := 0.0 // the largest -∂fᵢ/∂yᵢ measures stiffness whatever the states' units
	for i := range s.block {
		if rate := -s.jacobian[i*(s.block+1)]; rate > decay && vec.Finite(rate) {
			decay = rate
		}
	}
	s.stiff = decay*min(s.step, left) > explicitReach && (s.stiff || decay*left > s.stiffSpan)
	switch longest = math.Inf(1); {
	case !s.stiff:
		longest = explicitReach / decay
	case s.transients:
		longest = span / dampingSteps
	}
	return longest, min(left, 1/decay)
}

// stepFactor scales a step so that an error of this size, in tolerances, and of order 8 becomes 1.
func stepFactor(size float64) float64 {
	return min(max(safety/math.Sqrt(math.Sqrt(math.Sqrt(size))), mostShrink), mostGrowth)
}
