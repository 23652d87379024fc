package ode

import (
	"math"

	"github.com/gradfit/gradfit/internal/simd"
)

const (
	// A derivative's error counts as absolute below this share of its peak so far. A state's does not,
	// since it may be fitted on a log scale, or grow again.
	peakShare = 1e-3

	// A state far smaller than the others of its block may be in other units, or may be rounding
	// noise. It is first taken seriously down to leastFloor of their size, and each step that is rejected
	// while it is small raises that floor.
	leastFloor, floorGrowth, highestFloor = 1e-26, 30, 1e-6

	// smallestScale keeps the error control out of the subnormal numbers, which have few digits.
	smallestScale = 1e-290
)

// errorScales says how large an error each state may have.
type errorScales struct {
	heldBack                          bool // the last attempt was rejected, and noise may be the cause
	tolerances, peaks, floors, scales []float64
	weights                           []float64 // the reciprocals of the errors allowed

	foreseen      []float64 // see foresee
	foreseenUntil float64
}

// setScales gives each state the size below which its error counts as absolute. A state
// that is just leaving zero is judged by where its rate would take it within the horizon.
func (s *Solver) setScales(horizon float64) {
	for first := 0; first < len(s.Y); first += s.block {
		y := s.Y[first:][:s.block]
		peaks, floors, scales, largest := s.peaks[first:][:len(y)], s.floors[first:][:len(y)], s.scales[first:][:len(y)], 0.0
		for i := range y {
			peaks[i] = larger(peaks[i], math.Abs(y[i]))
			largest = larger(larger(largest, peaks[i]), horizon*math.Abs(s.firstRate(first+i)))
		}
		for i := range y {
			size := math.Abs(y[i])
			if floors[i] == 0 || size > highestFloor*largest {
				floors[i] = leastFloor
			} else if s.heldBack {
				floors[i] = min(floors[i]*floorGrowth, highestFloor)
			}
			if scales[i] = larger(size, floors[i]*largest+smallestScale); first > 0 {
				scales[i] = larger(scales[i], peakShare*peaks[i])
			}
		}
	}
	if s.t < s.foreseenUntil {
		simd.Max(s.scales, s.scales, s.foreseen)
	}
}

// foresee takes from a rejected step the sizes that the states at zero are about to have. Without it,
// one that rises as a high power of the time has the same relative error however short the step.
func (s *Solver) foresee(h float64) {
	if s.t < s.foreseenUntil || s.stiff { // over a stiff step a state may rise and fall again
		return
	}
	for i, y := range s.Y {
		if s.foreseen[i] = 0; y == 0 {
			s.foreseen[i] = peakShare * math.Abs(row(s.points, i)[stages])
		}
	}
	s.foreseenUntil = s.t + h
}

// weigh sets the weights from the scales, and from the states at the end of the step.
func (s *Solver) weigh() {
	weights, points := s.weights, s.points
	tolerances, scales := s.tolerances[:len(weights)], s.scales[:len(weights)]
	for i := range weights {
		weights[i] = 1 / (tolerances[i] * larger(scales[i], math.Abs(points[i*Nodes+stages])))
	}
}

// larger is max without the cost of its care for NaN and for the sign of zero.
func larger(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}
