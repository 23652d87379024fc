package optim

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/optim/internal/leastsquares"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A racer is LBFGS as a model's own search wraps it, to rank a start. It says for itself when its race is over, given
// the steps so far and the parameters' values, and its end is not tested for a minimum.
type racer interface {
	IsOver(history []Record, values []float64) bool
}

// earlyEnd applies the tests that are the same for every method.
func (r *run) earlyEnd() outcome {
	opts := r.o.opts
	if m, ok := opts.Method.(racer); ok && m.IsOver(r.History, r.o.inner.ValuesAt(r.At.X)) {
		return outcome{Completed, "the descent went far enough to rank its start"}
	}
	if patience := cmp.Or(opts.Patience, defaultPatience); r.Waited >= patience {
		return outcome{Completed, fmt.Sprintf("the held-out loss has not improved in %d passes over the data", patience)}
	}
	// The method gets a step after each escape. Where the loss is all but level, escapes alone would crawl.
	hasEscaped := r.Escaped > 0 && r.Escaped == r.iterations()
	if opts.GradientTolerance > 0 && r.batches == nil && !hasEscaped && r.gradientWithin(&r.At) {
		return outcome{Converged, fmt.Sprintf("no entry of the gradient is above %g", opts.GradientTolerance)}
	}
	if r.Damping < leastDamping {
		return outcome{Stalled, "the loss is undefined after every step, however short"}
	}
	return r.unbounded()
}

func (r *run) gradientWithin(at *objective.Point) bool {
	o, tolerance := r.o.inner, r.o.opts.GradientTolerance
	o.ValuesAt(at.X)
	for i, g := range at.Gradient {
		if math.Abs(g) > tolerance*o.Stretch(i) && !o.Blocked(at.X, i, -g) {
			return false
		}
	}
	return len(at.Gradient) > 0
}

// checkOnAllRows applies the tolerances to a fit by batches, once in each pass.
func (r *run) checkOnAllRows() error {
	o, opts := r.o.inner, r.o.opts
	if r.batches == nil || r.iterations()%r.batches.PerPass != 0 || opts.Tolerance+opts.GradientTolerance == 0 {
		return nil
	}
	batch := o.Surrogate
	defer func() { o.Surrogate = batch }()
	o.Surrogate = nil
	at := &objective.Point{X: r.At.X}
	if err := o.Evaluate(at); err != nil || !at.Defined() {
		return err
	}
	// This is the test that L-BFGS applies for a Tolerance, and needs no Hessian.
	if opts.GradientTolerance > 0 && r.gradientWithin(at) || o.Steepness(at) <= math.Sqrt(opts.Tolerance)*math.Abs(at.Loss) {
		r.o.end = outcome{Completed, "the gradient on all rows is within the tolerance"}
	}
	return nil
}

// runaway is the factor by which a parameter or the loss must move for the
// loss to count as having no minimum. No sane start is that far out.
const runaway = 1e50

// unbounded ends a run whose loss keeps falling as a parameter heads for zero or infinity.
func (r *run) unbounded() outcome {
	o, at := r.o.inner, &r.At
	const largeStepsPerLook = 16 // With many parameters, a look costs a good share of a step.
	if at.Loss >= o.FirstLoss || len(at.X) > minimum.MostDense && r.iterations()%largeStepsPerLook != 0 {
		return outcome{}
	}
	if _, err := leastsquares.Terms(o.Problem); err == nil && at.Loss >= 0 {
		return outcome{} // A sum of squares has a floor, and a·exp(b·year) may need a = 1e-150 to reach it.
	}
	for i, value := range o.ValuesAt(at.X) {
		size, start := math.Abs(value), math.Abs(o.Entries[i].Start)
		grown, vanished := size > runaway*max(start, 1), size*runaway < cmp.Or(start, 1)
		if !grown && !vanished || len(at.Gradient) == 0 {
			continue
		}
		// A parameter may well end at zero, unless each further halving still pays.
		pays := math.Abs(at.Gradient[i]/o.Stretch(i)*value) > math.Sqrt(objective.Epsilon)*(o.FirstLoss-at.Loss)
		if pays {
			return outcome{Stalled, fmt.Sprintf("the loss is unbounded below: it is still falling at %s = %.3g", o.EntryName(i), value)}
		}
		if grown && !o.Entries[i].Param.Positive {
			r.Diverging = []string{o.EntryName(i)}
			return outcome{Stalled, fmt.Sprintf("the loss has no minimum: it is still falling as %s goes to infinity", o.EntryName(i))}
		}
	}
	if at.Loss < -runaway*runaway*max(math.Abs(o.FirstLoss), 1) {
		return outcome{Stalled, fmt.Sprintf("the loss is unbounded below: it has fallen to %.3g", at.Loss)}
	}
	return outcome{}
}

func (r *run) concludeAtLimit() error {
	plan := &r.o.plan
	end := outcome{Limit, fmt.Sprintf("the limit of %d iterations was reached short of a minimum", plan.steps)}
	if plan.counted || r.batches != nil || plan.schedule != nil {
		end = completed(plan.steps)
	}
	if r.o.end = end; r.batches == nil {
		if err := r.o.concludeByCheck(&r.At, end); err != nil {
			return err
		}
	}
	return r.conclude()
}

func completed(steps int) outcome {
	return outcome{Completed, fmt.Sprintf("all %d steps were run; the point is not known to be a minimum", steps)}
}
