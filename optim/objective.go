package optim

import (
	"cmp"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Point is a position in the search.
type Point struct {
	// X holds the free parameters end to end. A graph.Positive one appears as
	// the logarithm of its value over its start.
	X        []float64
	Loss     float64   // +Inf where the loss or its gradient is undefined.
	Gradient []float64 // Of Loss in X. A method that needs none leaves it empty.
}

func (p *Point) inner() *objective.Point { return (*objective.Point)(p) }

// An Objective is a loss bound to its data, as a [Method] sees it. Under
// [Options].Batch it is the estimate from one batch, and each step gets the next.
type Objective struct {
	Lower, Upper []float64 // The bounds of each coordinate, which may be infinite.
	Scale        []float64 // A typical size of each, or 0 where the start gives no hint.

	inner   *objective.Objective
	opts    *Options
	given   []graph.Assignment // inner.With also leaves out any held-out rows
	restart int

	plan     plan
	end      outcome
	verdict  objective.Verdict // what a built-in method knows of the point where it ended
	hessian  *[][]float64      // where a method leaves the one that it measured at the minimum
	cleanups []func()          // for the end of the fit
}

func (p *Problem) bind(opts *Options, with []graph.Assignment) (*Objective, error) {
	inner, err := p.inner.Bind(with)
	if err != nil {
		return nil, err
	}
	inner.Tolerance = opts.Tolerance
	return &Objective{Lower: inner.Lower, Upper: inner.Upper, Scale: inner.Scale, inner: inner, opts: opts, given: with}, nil
}

// Evaluate sets the loss and gradient at at.X. An error, such as a cancelled
// context, ends the fit, and the method should pass it on.
func (o *Objective) Evaluate(at *Point) error { return o.inner.Evaluate(at.inner()) }

// Loss is like Evaluate for a method that needs no gradient.
func (o *Objective) Loss(x []float64) (float64, error) {
	if batch := o.inner.Surrogate; batch != nil {
		return o.inner.Run(batch, x)
	}
	return o.inner.Loss(x)
}

// Plan is for the Start of a method that runs a set number of steps, and returns that number: what
// MaxIterations or Batch call for, or else byDefault. A schedule spans them. After the last, Step
// is called once more, so that the method can conclude.
func (o *Objective) Plan(byDefault int) int {
	o.plan.steps, o.plan.counted = cmp.Or(o.plan.fixed, byDefault), true
	return o.plan.steps - o.plan.taken
}

// Conclude ends the fit after the present step, with the method's own verdict. A fit
// that is said to have [Converged] is still tested for a saddle and for infinite parameters.
func (o *Objective) Conclude(status Status, reason string) { o.end = outcome{status, reason} }

// conclude passes on the verdict of a built-in method, if it has one.
func (o *Objective) conclude(v objective.Verdict) {
	switch o.verdict = v; {
	case v.Converged:
		o.Conclude(Converged, v.Reason)
	case v.Ended():
		o.Conclude(Stalled, v.Reason)
	}
}

// concludeByCheck ends the fit as Converged if at is stationary, and otherwise as given.
func (o *Objective) concludeByCheck(at *objective.Point, otherwise outcome) error {
	if !o.inner.Differentiable() {
		if o.end = otherwise; otherwise.Status == Stalled {
			o.end = outcome{Completed, "the method has no step left; without a gradient the point is not known to be a minimum"}
		}
		return nil
	}
	verdict, err := minimum.Check(o.inner, at)
	if o.end = otherwise; verdict.Converged {
		o.Conclude(Converged, verdict.Reason)
	}
	return err
}
