package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// window is the number of steps over which an automatic rate is judged: twice Adam's memory of the gradient.
	window = 20
	// The rate then rises more slowly than it falls, as in Rprop (Riedmiller and Braun 1993).
	rateRise, rateFall = 1.5, 0.5
)

// A rule is what tells Adam from SGD.
type rule interface {
	// direction turns a gradient into the step to subtract at a rate of 1.
	direction(s *moments, gradient []float64)
	// firstRate is the automatic rate, for a scaled gradient whose largest entry is 1.
	firstRate(curvature float64) float64
}

type moments struct {
	Count                 int
	Mean, Square, Largest []float64
}

// descent is the stepper of the methods that follow the gradient at a rate.
type descent struct {
	rule        rule
	rate, decay float64
	decoupled   bool

	o     *Objective
	state descentState
	step  []float64
}

type descentState struct {
	Moments moments
	Steps   int // as planned
	Rate    float64
	Factor  float64   // on Rate, from tuning
	Scale   []float64 // nil when the user gave the rate
	Unit    float64   // the largest entry of the first scaled gradient

	Best       objective.Point
	LastLoss   float64
	WindowBest float64 // Best.Loss when the window began
	Rose       bool    // a step in this window raised the loss
}

func (d *descent) start(o *Objective, at *Point) (Stepper, error) {
	if err := errors.Join(notNegative("Rate", d.rate), notNegative("WeightDecay", d.decay)); err != nil {
		return nil, err
	}
	if d.rate == 0 && o.plan.schedule == nil && (o.opts.Batch > 0 || d.decay > 0) {
		o.plan.schedule = Cosine // The loss cannot tell whether such steps help, so it cannot tune them.
	}
	o.plan.decays = d.decay > 0
	n := len(at.X)
	d.o, d.step = o, make([]float64, n)
	d.state = descentState{
		Steps: o.Plan(defaultSteps), Rate: d.rate, Factor: 1,
		Moments: moments{0, make([]float64, n), make([]float64, n), make([]float64, n)},
	}
	if err := o.Evaluate(at); err != nil || !at.inner().Defined() {
		return d, err
	}
	d.state.Best.Set(at.inner())
	if d.state.WindowBest = at.Loss; d.rate > 0 {
		return d, nil
	}
	return d, d.chooseRate(at.inner())
}

// chooseRate works out the scales and the first rate.
func (d *descent) chooseRate(at *objective.Point) (err error) {
	s := &d.state
	if s.Scale, err = curvature.MeasureScales(d.o.inner, at); err != nil {
		return err
	}
	floats.MulTo(d.step, at.Gradient, s.Scale)
	s.Unit = cmp.Or(floats.Norm(d.step, math.Inf(1)), 1)
	floats.Scale(-1/cmp.Or(floats.Norm(d.step, 2), 1), d.step)
	floats.Mul(d.step, s.Scale)
	b, err := curvature.Along(d.o.inner, at, d.step)
	s.Rate = d.rule.firstRate(cmp.Or(b.Curvature/s.Unit, 1))
	return err
}

func (d *descent) State() any { return &d.state }

func (d *descent) Step(at *Point) (moved bool, err error) {
	s := &d.state
	if d.o.opts.Batch == 0 && s.Moments.Count > 0 {
		d.tune(at.inner())
	}
	if s.Moments.Count >= s.Steps || s.Factor < leastDamping {
		return false, d.finish(at.inner())
	}
	d.propose(at)
	floats.Add(at.X, d.step)
	s.LastLoss, at.Loss = at.Loss, math.NaN()
	return true, nil
}

// propose sets d.step.
func (d *descent) propose(at *Point) {
	s, entries := &d.state, d.o.inner.Entries
	copy(d.step, at.Gradient)
	if d.decay > 0 && !d.decoupled {
		for i, value := range d.o.inner.ValuesAt(at.X) {
			d.step[i] += d.decay * value * d.o.inner.Stretch(i)
		}
	}
	for i, scale := range s.Scale {
		// A parameter that has come a long way may have a long way to go.
		if e := entries[i]; !e.Param.Positive && len(at.X) <= objective.FewEntries {
			scale = max(scale, math.Abs(at.X[i]-e.Start)/2)
		}
		s.Scale[i] = scale
		d.step[i] *= scale / s.Unit
	}
	s.Moments.Count++
	d.rule.direction(&s.Moments, d.step)
	rate := s.Rate * s.Factor
	floats.Scale(-rate, d.step)
	if s.Scale != nil {
		floats.Scale(1/max(1, floats.Norm(d.step, math.Inf(1))), d.step) // one scale at the most
		floats.Mul(d.step, s.Scale)
	}
	if d.decoupled {
		share := min(rate*d.decay, 1)
		inLogarithm := max(math.Log1p(-share), -objective.LongestLogStep)
		for i, e := range entries {
			if e.Param.Positive {
				d.step[i] += inLogarithm
			} else {
				d.step[i] -= share * at.X[i]
			}
		}
	}
}

// tune keeps the best point. After each window it raises an automatic rate if
// every step went downhill, and lowers it if none reached a new low.
func (d *descent) tune(at *objective.Point) {
	s := &d.state
	if s.Rose = s.Rose || at.Loss >= s.LastLoss; at.Loss < s.Best.Loss {
		s.Best.Set(at)
	}
	if s.Moments.Count%window != 0 {
		return
	}
	switch {
	case d.rate > 0 || d.o.plan.schedule != nil:
	case !s.Rose:
		s.Factor *= rateRise
	case s.Best.Loss == s.WindowBest:
		s.Factor *= rateFall
		at.Set(&s.Best)
		clear(s.Moments.Mean)
	}
	s.WindowBest, s.Rose = s.Best.Loss, false
}

func (d *descent) finish(at *objective.Point) error {
	s, opts := &d.state, d.o.opts
	end, ranAll := completed(s.Moments.Count), s.Moments.Count >= s.Steps
	asked := opts.MaxIterations > 0 && ranAll
	if opts.Batch > 0 || d.decay > 0 || asked && d.rate > 0 {
		d.o.end = end
		return nil
	}
	at.Set(&s.Best)
	switch {
	case d.o.inner.Problem.Kinked(): // the gradient cannot vouch for a minimum
		d.o.end = end
		return nil
	case !ranAll:
		end = outcome{Stalled, "no step at any rate lowers the loss, but this is not a minimum; try LBFGS"}
	case !asked:
		end = outcome{Limit, fmt.Sprintf("the default of %d steps was run short of a minimum; ask for more, or try LBFGS", s.Steps)}
	}
	return d.o.concludeByCheck(at, end)
}
