package optim

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/polyline"
)

// ActiveSet finds the exact minimum of a loss that [graph.AsPiecewise] recognises: the
// error of a line through fixed knots, with hinges or a sign constraint on its slopes. It is
// the default for such a loss, and needs nothing differentiated or compiled.
//
// Under squared error it reads the rows once, and then takes a few Newton steps that
// each cost O(knots), marking every segment as falling, level or rising. Huber and quantile
// losses have a kink in every row, so for them it finds the marks by an interior-point path,
// in some tens of steps that each read the rows.
type ActiveSet struct{}

func (ActiveSet) String() string { return "activeset" }

func (ActiveSet) suits(o *Objective) bool {
	if o.piecewise == nil {
		o.piecewise = readPiecewise(o)
	}
	return o.piecewise != nil
}

// Start implements [Method].
func (m ActiveSet) Start(o *Objective, at *Point) (Stepper, error) {
	if !m.suits(o) {
		return nil, errors.New("optim: ActiveSet needs a convex loss of graph.Interpolate and graph.Slopes, with finite data and fixed knots")
	}
	heights := slices.Clone(at.X)
	if o.piecewise.byRises {
		floats.CumSum(heights, at.X)
	}
	s := &activeSetStepper{o, o.piecewise.descent(heights)}
	at.Loss = s.Loss(heights) + o.piecewise.constant
	o.evaluations++
	return s, nil
}

// A lineDescent is one of package polyline's solvers.
type lineDescent interface {
	Step() bool
	Heights() []float64
	Loss(heights []float64) float64
	Optimal() bool
}

type activeSetStepper struct {
	o *Objective
	lineDescent
}

func (s *activeSetStepper) Step(at *Point) (bool, error) {
	if !s.lineDescent.Step() {
		return false, nil
	}
	s.o.evaluations++
	heights := s.Heights()
	if copy(at.X, heights); s.o.piecewise.byRises {
		floats.SubTo(at.X[1:], heights[1:], heights[:len(heights)-1])
	}
	at.Loss = s.Loss(heights) + s.o.piecewise.constant
	return true, nil
}

func (s *activeSetStepper) verdict(*Point) (Status, string) {
	if s.Optimal() {
		return Converged, "the heights meet the conditions for the minimum of this convex loss"
	}
	return Stalled, "rounding stopped the descent short of the minimum"
}

// A piecewiseLoss is a recognised loss with its data, in the form that package polyline takes.
type piecewiseLoss struct {
	segments []polyline.Summary // The squared errors.
	prices   []polyline.Price   // The hinges and bounds at a rise of 0.
	terms    []polyline.Term    // All else.
	constant float64
	byRises  bool // The parameters are the first height and the rises.
}

func (p *piecewiseLoss) descent(start []float64) lineDescent {
	if len(p.terms) == 0 {
		return polyline.NewActiveSet(p.segments, p.prices)
	}
	terms, inf := p.terms, math.Inf(1)
	squared := polyline.Shape{Price: polyline.Price{Below: -inf, Above: inf}, Curvature: 2}
	for j, s := range p.segments {
		if p.constant += s.Residual; s.Weight > 0 {
			terms = append(terms, polyline.Term{Segment: j, X: s.X, Target: s.Y, Shape: squared.Times(s.Weight)})
		}
		if s.Spread > 0 {
			terms = append(terms, polyline.Term{Segment: j, Rise: true, Target: s.Slope, Shape: squared.Times(s.Spread)})
		}
		if p.prices[j] != (polyline.Price{}) {
			terms = append(terms, polyline.Term{Segment: j, Rise: true, Shape: polyline.Shape{Price: p.prices[j], Curvature: inf}})
		}
	}
	return polyline.NewInterior(terms, start)
}
