package optim

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// earlyEnd applies the tests that are the same for every method.
func (r *run) earlyEnd() outcome {
	opts := r.o.opts
	if patience := cmp.Or(opts.Patience, defaultPatience); r.Waited >= patience {
		return outcome{Completed, fmt.Sprintf("the held-out loss has not improved in %d passes over the data", patience)}
	}
	if opts.GradientTolerance > 0 && r.batches == nil && r.gradientWithin(opts.GradientTolerance) {
		return outcome{Converged, fmt.Sprintf("no entry of the gradient is above %g", opts.GradientTolerance)}
	}
	if r.Damping < leastDamping {
		return outcome{Stalled, "the loss is undefined after every step, however short"}
	}
	return r.unbounded()
}

func (r *run) gradientWithin(tolerance float64) bool {
	o := r.o.inner
	o.ValuesAt(r.At.X)
	for i, g := range r.At.Gradient {
		if math.Abs(g) > tolerance*o.Stretch(i) && !o.Blocked(r.At.X, i, -g) {
			return false
		}
	}
	return len(r.At.Gradient) > 0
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
			return outcome{Stalled, fmt.Sprintf("the loss has no minimum: it is still falling at %s = %.3g", o.EntryName(i), value)}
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

// conclude is called when the steps have stopped. It sets r.End.
func (r *run) conclude() error {
	if r.o.end.Status == "" {
		if err := r.o.concludeByCheck(&r.At, outcome{Stalled, "the method has no step left, but this is not a minimum"}); err != nil {
			return err
		}
	}
	r.End = r.o.end
	return nil
}

func (r *run) noteGain(float64) {}
