package ode

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

const (
	// The defect at the start of a step has order 8 and the method 13, so it counts for only this share of itself.
	// Where the system is stiff the order falls, and it counts for more.
	defectShare, stiffShare = 1e-4, 1e-3
	// The high order holds where the polynomial's Legendre coefficients fall quickly. At a kink in the rates
	// they do not, and the error is up to this many times the last two.
	roughness = 10
	// A slight kink hides among the smooth terms. Where there is known to be one, the defect counts for this share.
	kinkShare = 0.1
	// Between its nodes the polynomial errs by about this share of its last coefficient.
	denseShare = 0.1

	mostIterations   = 24
	easyIterations   = 14   // a step that needed more does not grow
	settleIterations = 8    // a change takes some iterations to pass down a chain of states
	weighEvery       = 4    // a state that leaves zero has a size only once the change reaches it
	iterationShare   = 0.03 // of the tolerance
	leastContraction = 0.05 // a quicker one may be that of another state than the slowest
	failureShrink    = 0.3

	// Carried on for more than this many of its own lengths, the last step's polynomial is no guide.
	longestPrediction = 6
)

// collocation is the memory of a step. Its arrays have a row of Nodes numbers for each state.
type collocation struct {
	*tableau
	start, increments []float64 // their sum is the points
	points, times     []float64 // in the system's memory, as the rates are
	memory            []float64
	rates             []int

	// The Legendre coefficients of the attempt's polynomial, and of the last accepted step's.
	trial, polynomial    []float64
	last                 float64 // that step's length, or 0 if there is none to go by
	ratio                float64 // of the lengths for which predictor was made
	stretched, predictor transform

	integrate, expand, makePredictor, extrapolate *simd.Mixer
	newton                                        *newton // made when the system proves stiff
}

func (c *collocation) init(memory []float64, rates []int, weights []float64) {
	length := len(rates) * Nodes
	c.tableau, c.memory, c.rates, c.points, c.times = radau(), memory, rates, memory[:length], memory[length:][:Nodes]
	allocate(length, &c.start, &c.increments, &c.trial, &c.polynomial)
	c.integrate = simd.NewMixer(c.points, c.start, memory, rates, &c.integral, weights)
	c.expand = mixer(c.trial, nil, c.increments, &c.legendre, nil)
	c.makePredictor = mixer(c.predictor[:], nil, c.stretched[:], &c.powers, nil)
	c.extrapolate = mixer(c.points, c.start, c.polynomial, &c.predictor, nil)
}

// firstRate is that of the i-th state at the start of the step.
func (c *collocation) firstRate(i int) float64 { return c.memory[c.rates[i]] }

// A verdict says whether a step is accurate at its end and throughout, and by what factor the next should differ to be so.
type verdict struct {
	accurate, dense     bool
	factor, denseFactor float64
}

func (s *Solver) attempt(h, horizon float64) verdict {
	iterations, converged := s.iterate(h, horizon)
	if !converged {
		return verdict{factor: failureShrink}
	}
	size, denseSize := s.estimate(h)
	v := verdict{size <= 1, denseSize <= 1, stepFactor(size), stepFactor(denseSize)}
	if !v.accurate && size*derivativeTolerance < 1 {
		s.foresee(h)
	}
	if iterations > easyIterations {
		v.factor = min(v.factor, 1)
	}
	return v
}

// iterate finds the states at the nodes.
func (s *Solver) iterate(h, horizon float64) (iterations int, converged bool) {
	for j, node := range s.nodes {
		s.times[j] = s.t + h*node
	}
	simd.RepeatEach(s.start, s.Y, Nodes)
	predicted, previous := s.predict(h), 0.0
	for iterations = 1; iterations <= mostIterations; iterations++ {
		if s.system.Evaluate(); iterations == 1 {
			s.setScales(horizon)
		}
		fresh := iterations == 1 || iterations == 2 && !predicted // by the second, there is a fair guess at the step
		if fresh || iterations%weighEvery == 0 {
			s.weigh()
		}
		var size float64
		if s.stiff {
			if fresh {
				s.linearise(h)
			}
			simd.Sub(s.increments, s.points, s.start)
			size = s.newton.improve(h)
		} else {
			size = s.integrate.Run(h)
		}
		size /= Nodes / 2 // changes grow across a step, so this is about the last node's
		switch rate := size / previous; {
		case size <= iterationShare, size*larger(rate, leastContraction) <= iterationShare:
			return iterations, true
		case iterations > 2 && rate >= 1 && size <= 1: // it has reached the rounding errors
			return iterations, true
		case iterations > settleIterations && rate >= 1, !vec.Finite(size):
			return iterations, false
		}
		previous = size
	}
	return mostIterations, false
}

// predict guesses the points from the last step's polynomial, if it can.
func (c *collocation) predict(h float64) bool {
	const alike = 1e-12 // evenly spaced times differ by rounding
	if h > longestPrediction*c.last {
		copy(c.points, c.start)
		return false
	}
	if ratio := h / c.last; math.Abs(ratio-c.ratio) > alike {
		power := 1.0
		for m := 1; m < Nodes; m++ {
			power *= ratio
			for e := m*Nodes + m; e < len(c.taylor); e += Nodes {
				c.stretched[e] = c.taylor[e] * power
			}
		}
		c.ratio = ratio
		c.makePredictor.Run(1)
	}
	c.extrapolate.Run(1)
	return true
}

// linearise takes the Jacobian at the middle of the step.
func (s *Solver) linearise(h float64) {
	if s.newton == nil {
		s.newton = newNewton(&s.collocation, s.block, s.weights)
	}
	y := s.trial[:s.block] // it is free until the step is judged
	for i := range y {
		y[i] = row(s.points, i)[middle]
	}
	s.system.Slopes(s.jacobian, s.times[middle], y)
	s.newton.invert(s.jacobian, h)
}

// estimate returns the error at the end of the step, and between its nodes, in tolerances.
func (s *Solver) estimate(h float64) (size, denseSize float64) {
	const lastCoefficient = 1.0 / 60 // that of degree 8, for each unit of defect
	simd.Sub(s.increments, s.points, s.start)
	s.expand.Run(1)
	s.weigh()
	judged, share, kinked := s.Y, defectShare, s.system.Kinked()
	if kinked {
		share = kinkShare
	} else if s.stiff {
		share = stiffShare
	}
	if s.stiff && s.transients {
		judged = s.Y[:s.block]
	}
	for i := range judged { // The first coefficient has no other use.
		row(s.trial, i)[0] = h*s.firstRate(i) - row(s.trial, i)[0]
	}
	for i := range judged {
		a, weight := row(s.trial, i), s.weights[i]
		var err float64
		if s.stiff {
			err = share * math.Abs(s.newton.filter(s.trial, i))
		} else {
			tail := math.Abs(a[7]) + lastCoefficient*math.Abs(a[0])
			fall := tail / (larger(math.Abs(a[5])+math.Abs(a[6]), tail) + smallestScale)
			if !kinked {
				tail *= fall * fall
			}
			err = larger(share*math.Abs(a[0]), roughness*tail)
		}
		if size, denseSize = larger(size, err*weight), larger(denseSize, denseShare*math.Abs(a[7])*weight); math.IsNaN(err * weight) {
			return math.Inf(1), math.Inf(1)
		}
	}
	return size, denseSize
}

// accept moves y to the end of the attempt.
func (c *collocation) accept(y []float64, h float64) {
	for i := range y {
		y[i] = row(c.points, i)[stages]
	}
	copy(c.polynomial, c.trial)
	c.last = h
}

// euler moves y along the rates at the start of the attempt.
func (c *collocation) euler(y []float64, h float64) {
	for i := range y {
		y[i] += h * c.firstRate(i)
	}
	c.last = 0
}

func (c *collocation) startsFinite() bool {
	return !slices.ContainsFunc(c.rates, func(at int) bool { return !vec.Finite(c.memory[at]) })
}

// interpolate moves y from the end of the last step by a negative time.
func (c *collocation) interpolate(y []float64, by float64) {
	changes := legendreChanges(by / c.last)
	for i := range y {
		a, change := row(c.polynomial, i), 0.0
		for k := stages; k > 0; k-- {
			change += a[k] * changes[k]
		}
		y[i] += change
	}
}
