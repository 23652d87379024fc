package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	defaultSteps = 10000
	// window is the number of steps over which an automatic rate is judged: twice Adam's memory of the gradient.
	window = 20
	// leastFactor is the fall in the rate after which steps are lost in rounding.
	leastFactor = 1e-12
)

// A rule is what tells Adam from SGD.
type rule interface {
	// steer turns a gradient into the step to subtract at a rate of 1.
	steer(s *moments, gradient []float64)
	// firstRate is the automatic rate, for a scaled gradient whose largest entry is 1.
	firstRate(curvature float64) float64
}

type moments struct {
	Count                 int
	Mean, Square, Largest []float64
}

// descent is the stepper of the methods that follow the gradient at a rate.
type descent struct {
	rule              rule
	rate, decay, clip float64
	decoupled         bool
	schedule          Schedule

	o       *Objective
	steps   int
	batches *batches // nil when a step sees all rows
	state   descentState
	step    []float64
}

type descentState struct {
	Moments moments
	Step    int
	Rate    float64
	Factor  float64   // on Rate, from refused steps and from tuning
	Scale   []float64 // nil when the user gave the rate
	Unit    float64   // the largest entry of the first scaled gradient

	Best       Point
	WindowBest float64 // Best.Loss when the window began
	Rose       bool    // a step in this window raised the loss
	End        outcome
}

func (d *descent) start(o *Objective, r rule) (_ Stepper, err error) {
	if err := errors.Join(notNegative("Rate", d.rate), notNegative("WeightDecay", d.decay), notNegative("Clip", d.clip)); err != nil {
		return nil, err
	}
	d.o, d.rule, d.steps = o, r, cmp.Or(o.opts.MaxIterations, defaultSteps)
	if o.opts.Batch > 0 {
		if d.batches, err = newBatches(o); err != nil {
			return nil, err
		}
		d.steps = cmp.Or(o.opts.MaxIterations, d.batches.defaultSteps())
		if d.rate == 0 && d.schedule == nil {
			d.schedule = Cosine
		}
	}
	n := len(o.entries)
	d.step = make([]float64, n)
	d.state = descentState{Rate: d.rate, Factor: 1, Moments: moments{0, make([]float64, n), make([]float64, n), make([]float64, n)}}
	return d, nil
}

func (d *descent) State() any { return &d.state }

func (d *descent) verdict(*Point) (Status, string) { return d.state.End.Status, d.state.End.Reason }

func (d *descent) stepsPerPass() int {
	if d.batches == nil {
		return 1
	}
	return d.batches.perPass
}

// settings describes all that shapes the run.
func (d *descent) settings() string {
	return fmt.Sprintf("%#v %v %v", d.rule, d.scheduled(0), d.scheduled(d.steps/2))
}

func (d *descent) scheduled(step int) float64 {
	if d.schedule == nil {
		return 1
	}
	return d.schedule(step, d.steps)
}

func (d *descent) Step(at *Point) (moved bool, err error) {
	s := &d.state
	if s.Step == 0 {
		if err := d.begin(at); err != nil {
			return false, err
		}
	}
	if s.Step == d.steps || s.Factor < leastFactor {
		return false, d.finish(at)
	}
	d.propose(at)
	s.Step++
	if d.batches != nil {
		if err := d.batches.choose(s.Step); err != nil {
			return false, err
		}
	}
	trial := &d.o.scratch[0]
	if _, err := d.o.try(trial, at, 1, d.step); err != nil {
		return false, err
	}
	s.Rose = s.Rose || trial.Loss >= at.Loss
	if trial.defined() {
		at.set(trial)
	} else {
		s.Factor /= 2
		clear(s.Moments.Mean)
	}
	if d.batches == nil {
		d.tune(at)
	}
	return true, nil
}

// begin works out the scales and the first rate, unless the user gave a rate.
func (d *descent) begin(at *Point) (err error) {
	s := &d.state
	s.Best.set(at)
	if s.WindowBest = at.Loss; d.rate > 0 {
		return nil
	}
	if s.Scale, err = d.o.measureScales(at); err != nil {
		return err
	}
	floats.MulTo(d.step, at.Gradient, s.Scale)
	s.Unit = cmp.Or(floats.Norm(d.step, math.Inf(1)), 1)
	floats.Scale(-1/cmp.Or(floats.Norm(d.step, 2), 1), d.step)
	floats.Mul(d.step, s.Scale)
	b, err := d.o.bend(at, d.step)
	s.Rate = d.rule.firstRate(cmp.Or(b.curvature/s.Unit, 1))
	return err
}

// propose sets d.step.
func (d *descent) propose(at *Point) {
	s := &d.state
	copy(d.step, at.Gradient)
	if d.clip > 0 {
		floats.Scale(min(1, d.clip/floats.Norm(d.step, 2)), d.step)
	}
	if d.decay > 0 && !d.decoupled {
		floats.AddScaled(d.step, d.decay, at.X)
	}
	for i, scale := range s.Scale {
		// A parameter that has come a long way may have a long way to go.
		if e := d.o.entries[i]; !e.param.Positive && len(at.X) <= fewEntries {
			scale = max(scale, math.Abs(at.X[i]-e.start)/2)
		}
		s.Scale[i] = scale
		d.step[i] *= scale / s.Unit
	}
	s.Moments.Count++
	d.rule.steer(&s.Moments, d.step)
	rate := s.Rate * s.Factor * d.scheduled(s.Step)
	floats.Scale(-rate, d.step)
	if s.Scale != nil {
		floats.Scale(1/max(1, floats.Norm(d.step, math.Inf(1))), d.step) // one scale at the most
		floats.Mul(d.step, s.Scale)
	}
	if d.decoupled {
		floats.AddScaled(d.step, -min(rate*d.decay, 1), at.X)
	}
}

// tune keeps the best point. After each window it raises an automatic rate if
// every step went downhill, and lowers it if none reached a new low.
func (d *descent) tune(at *Point) {
	s := &d.state
	if at.Loss < s.Best.Loss {
		s.Best.set(at)
	}
	if s.Step%window != 0 {
		return
	}
	switch {
	case d.rate > 0 || d.schedule != nil || d.decay > 0:
	case !s.Rose:
		s.Factor *= 1.5
	case s.Best.Loss == s.WindowBest:
		s.Factor /= 2
		at.set(&s.Best)
		clear(s.Moments.Mean)
	}
	s.WindowBest, s.Rose = s.Best.Loss, false
}

func (d *descent) finish(at *Point) (err error) {
	s := &d.state
	s.End = outcome{Completed, fmt.Sprintf("all %d steps were run; the point is not known to be a minimum", s.Step)}
	asked := d.o.opts.MaxIterations > 0 && s.Step == d.steps
	if d.batches != nil || d.decay > 0 || asked && d.rate > 0 {
		if s.Step < d.steps {
			s.End = outcome{Stalled, "the loss is undefined after every step, however short"}
		}
		return nil
	}
	at.set(&s.Best)
	switch {
	case d.o.problem.kinked(): // the gradient cannot vouch for a minimum
		return nil
	case s.Step < d.steps:
		s.End = outcome{Stalled, "no step at any rate lowers the loss, but this is not a minimum; try LBFGS"}
	case !asked:
		s.End = outcome{Limit, fmt.Sprintf("the default of %d steps was run short of a minimum; ask for more, or try LBFGS", d.steps)}
	}
	s.End, err = d.o.check(at, s.End)
	return err
}
