// Package piecewise hands the loss of a line through fixed knots to the exact solvers of package polyline.
package piecewise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Start begins a run, and sets the loss at its start.
func (p *Loss) Start(o *objective.Objective, at *objective.Point) *Stepper {
	heights := slices.Clone(at.X)
	if p.byRises {
		floats.CumSum(heights, at.X)
	}
	s := &Stepper{o: o, loss: *p}
	s.lineDescent = s.loss.descent(heights)
	at.Loss = s.Loss(heights) + s.loss.constant
	o.Evaluations++
	return s
}

// A lineDescent is one of package polyline's solvers.
type lineDescent interface {
	Step() bool
	Heights() []float64
	Loss(heights []float64) float64
	Optimal() bool
}

// A Stepper is one run.
type Stepper struct {
	loss Loss
	o    *objective.Objective
	lineDescent
}

// Step reports false when there is none left.
func (s *Stepper) Step(at *objective.Point) bool {
	if !s.lineDescent.Step() {
		return false
	}
	s.o.Evaluations++
	heights := s.Heights()
	if copy(at.X, heights); s.loss.byRises {
		floats.SubTo(at.X[1:], heights[1:], heights[:len(heights)-1])
	}
	at.Loss = s.Loss(heights) + s.loss.constant
	return true
}

// Verdict judges the point where the steps ended.
func (s *Stepper) Verdict() objective.Verdict {
	if s.Optimal() {
		return objective.Verdict{Converged: true, Certified: true, Isolated: true, Reason: "the heights meet the conditions for the minimum of this convex loss"}
	}
	return objective.Verdict{Reason: "rounding stopped the descent short of the minimum"}
}

// A Loss is a recognised loss with its data, in the form that package polyline takes.
type Loss struct {
	segments []polyline.Summary // The squared errors.
	prices   []polyline.Price   // The hinges and bounds at a rise of 0.
	terms    []polyline.Term    // All else.
	constant float64
	byRises  bool // The parameters are the first height and the rises.
}

func (p *Loss) descent(start []float64) lineDescent {
	if len(p.terms) == 0 {
		return polyline.NewActiveSet(p.segments, p.prices)
	}
	terms, inf := p.terms, math.Inf(1)
	squared := polyline.Shape{Below: -inf, Above: inf, Curvature: 2}
	for j, s := range p.segments {
		if p.constant += s.Residual; s.Weight > 0 {
			terms = append(terms, polyline.Term{Segment: j, X: s.X, Target: s.Y, Shape: squared.Times(s.Weight)})
		}
		if s.Spread > 0 {
			terms = append(terms, polyline.Term{Segment: j, Rise: true, Target: s.Slope, Shape: squared.Times(s.Spread)})
		}
		if p.prices[j] != (polyline.Price{}) {
			terms = append(terms, polyline.Term{Segment: j, Rise: true, Price: p.prices[j], Curvature: inf})
		}
	}
	return polyline.NewInterior(terms, start)
}
