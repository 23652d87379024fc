package optim

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	defaultIterations = 20000
	// defaultSteps is for a run whose length is planned, since it takes them all.
	defaultSteps = 10000
	// With batches the default is defaultPasses over the data, but enough steps
	// to settle on little data, and fewer passes over much.
	defaultPasses, leastPasses      = 100, 3
	leastBatchSteps, mostBatchSteps = 2000, 20000
)

// A plan is the length of a run, and what shapes each of its steps.
type plan struct {
	steps   int
	fixed   int  // the steps that the options call for, or 0
	taken   int  // of steps, before the method last started
	counted bool // the method stops by itself after them
	decays  bool // the method has a weight decay of its own

	schedule Schedule
	clip     float64
	// curved marks a method that needs true gradients, to model the curvature. Its step is
	// linear in the gradient, so it is the step that is clipped, by the same factor.
	curved bool
}

// newPlan takes 0 for a run without batches.
func newPlan(opts *Options, batchesPerPass int) plan {
	p := plan{fixed: opts.MaxIterations, schedule: opts.Schedule, clip: opts.Clip}
	if p.fixed == 0 && batchesPerPass > 0 {
		p.fixed = max(objective.Clamp(defaultPasses*batchesPerPass, leastBatchSteps, mostBatchSteps), leastPasses*batchesPerPass)
	}
	if p.steps = cmp.Or(p.fixed, defaultIterations); p.schedule != nil {
		p.steps = cmp.Or(p.fixed, defaultSteps)
	}
	return p
}

// adopt takes in the schedule and clipping that a method has among its own settings.
func (p *plan) adopt(method string, schedule Schedule, clip float64) error {
	if schedule != nil && p.schedule != nil || clip > 0 && p.clip > 0 {
		return fmt.Errorf("optim: a Schedule or a Clip is given both in Options and in %s; give it once", method)
	}
	if p.clip = max(p.clip, clip); schedule != nil {
		p.schedule = schedule
	}
	return notNegative(method+".Clip", clip)
}

func (p *plan) scheduled(step int) float64 {
	if p.schedule == nil {
		return 1
	}
	return p.schedule(step, p.steps)
}

// beforeStep clips the gradient, and returns the factor on the step that follows.
func (p *plan) beforeStep(step int, gradient []float64) float64 {
	factor := p.scheduled(step)
	if p.clip == 0 {
		return factor
	}
	clipped := min(1, p.clip/floats.Norm(gradient, 2))
	if p.curved {
		return factor * clipped
	}
	floats.Scale(clipped, gradient)
	return factor
}

// needAllRows is for the Start of a method that models the curvature of the loss.
func (o *Objective) needAllRows(m Method) error {
	if o.plan.curved = true; o.opts.Batch > 0 {
		return fmt.Errorf("optim: Batch does not go with %s, which needs all rows in every step; use Adam or SGD", methodName(m))
	}
	return nil
}

// needWholeSteps is like needAllRows for a method that keeps its own position, and so cannot have its steps shortened.
func (o *Objective) needWholeSteps(m Method) error {
	if o.plan.schedule != nil || o.plan.clip > 0 {
		return fmt.Errorf("optim: Schedule and Clip do not go with %s, whose steps cannot be shortened", methodName(m))
	}
	return o.needAllRows(m)
}
