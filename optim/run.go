package optim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

const (
	defaultIterations = 20000
	defaultPatience   = 20
	// runaway is the factor by which a parameter or the loss must move for the
	// loss to count as having no minimum. No sane start is that far out.
	runaway = 1e50
)

var interrupted = outcome{Interrupted, "the fit was interrupted; this is the best point so far"}

// A run is the one loop that every method's steps go through.
type run struct {
	runState
	o       *Objective
	method  Method
	stepper Stepper
	heldOut *graph.Binding // nil unless rows are held out
}

// runState is what a checkpoint keeps of the loop.
type runState struct {
	At, Best    Point
	BestScore   float64 // the loss at Best, or its held-out loss
	Waited      int     // scores since Best
	Evaluations int
	Scale       []float64
	History     []Record
	End         outcome
}

func descend(ctx context.Context, o *Objective) (*Result, error) {
	r, err := startRun(o)
	if err != nil {
		return nil, err
	}
	journal, err := o.opts.Checkpoint.resume(r)
	if err != nil {
		return nil, err
	}
	o.ctx = ctx
	for err == nil && r.End.Status == "" && ctx.Err() == nil {
		if err = r.advance(); err == nil {
			err = journal.note(r.End.Status != "" || ctx.Err() != nil)
		}
	}
	if err != nil && !errors.Is(err, ctx.Err()) {
		return nil, err
	}
	if r.End.Status == "" {
		r.End = interrupted
	}
	o.ctx = context.Background()
	return r.result()
}

// startRun evaluates the start. It cannot be cancelled, so that every fit has a point to return.
func startRun(o *Objective) (r *run, err error) {
	r = &run{o: o}
	r.At, r.BestScore = *o.startingPoint(), math.Inf(1)
	if o.opts.Holdout > 0 {
		if r.heldOut, err = o.holdOut(); err != nil {
			return nil, err
		}
	}
	if r.method, r.stepper, err = startMethod(o, &r.At); err != nil {
		return nil, err
	}
	if _, planned := r.stepper.(*descent); o.opts.Batch > 0 && !planned {
		return nil, fmt.Errorf("optim: Batch needs Adam or SGD; %s uses all rows in every step", methodName(r.method))
	}
	if math.IsNaN(r.At.Loss) {
		if err := o.Evaluate(&r.At); err != nil {
			return nil, err
		}
	}
	if !r.At.defined() {
		return nil, o.explain(&r.At)
	}
	o.firstLoss = r.At.Loss
	r.Best.set(&r.At)
	return r, r.record()
}

func (r *run) iterations() int { return len(r.History) - 1 }

// advance takes one step, or sets r.End.
func (r *run) advance() (err error) {
	if r.End = r.earlyEnd(); r.End.Status != "" {
		return nil
	}
	_, planned := r.stepper.(*descent)
	if limit := cmp.Or(r.o.opts.MaxIterations, defaultIterations); !planned && r.iterations() >= limit {
		r.End, err = r.o.check(&r.At, outcome{Limit, fmt.Sprintf("the limit of %d iterations was reached short of a minimum", limit)})
		return err
	}
	moved, err := r.stepper.Step(&r.At)
	if err != nil {
		return err
	}
	if !moved {
		return r.conclude()
	}
	if err := r.record(); err != nil {
		return err
	}
	if callback := r.o.opts.Callback; callback != nil {
		callback(Progress{r.History[r.iterations()], r.o.restart, r.o.valuesAt(r.At.X)})
	}
	return nil
}

func (r *run) conclude() (err error) {
	if j, ok := r.stepper.(judge); ok {
		r.End.Status, r.End.Reason = j.verdict(&r.At)
		return nil
	}
	r.End, err = r.o.check(&r.At, outcome{Stalled, "the method has no step left, but this is not a minimum"})
	return err
}

// record adds the current point to the history, and keeps it if it is the best so far.
func (r *run) record() (err error) {
	record := Record{Iteration: len(r.History), Loss: r.At.Loss, HeldOut: math.NaN()}
	score, period := r.At.Loss, 1
	if d, ok := r.stepper.(*descent); ok {
		period = d.stepsPerPass()
	}
	if r.heldOut != nil {
		score = math.NaN()
		if record.Iteration%period == 0 {
			if score, err = r.o.run(r.heldOut, r.At.X); err != nil {
				return err
			}
			record.HeldOut = score
			r.Waited++
		}
	}
	// One batch's loss says little about a point, so the latest counts as the best.
	if score < r.BestScore || r.heldOut == nil && r.o.opts.Batch > 0 {
		r.Best.set(&r.At)
		r.BestScore, r.Waited = score, 0
	}
	record.Evaluations = r.o.evaluations
	r.History = append(r.History, record)
	return nil
}

// earlyEnd applies the tests that are the same for every method.
func (r *run) earlyEnd() outcome {
	opts := r.o.opts
	if patience := cmp.Or(opts.Patience, defaultPatience); r.Waited >= patience {
		return outcome{Completed, fmt.Sprintf("the held-out loss has not improved in %d passes over the data", patience)}
	}
	if opts.GradientTolerance > 0 && opts.Batch == 0 && r.gradientWithin(opts.GradientTolerance) {
		return outcome{Converged, fmt.Sprintf("no entry of the gradient is above %g", opts.GradientTolerance)}
	}
	return r.unbounded()
}

func (r *run) gradientWithin(tolerance float64) bool {
	r.o.valuesAt(r.At.X)
	for i, g := range r.At.Gradient {
		if math.Abs(g) > tolerance*r.o.stretch(i) && !r.o.blocked(r.At.X, i, -g) {
			return false
		}
	}
	return len(r.At.Gradient) > 0
}

// unbounded ends a run whose loss keeps falling as a parameter heads for zero or infinity.
func (r *run) unbounded() outcome {
	o, at := r.o, &r.At
	const largeStepsPerLook = 16 // With many parameters, a look costs a good share of a step.
	if at.Loss >= o.firstLoss || len(at.X) > mostSurveyed && r.iterations()%largeStepsPerLook != 0 {
		return outcome{}
	}
	for i, value := range o.valuesAt(at.X) {
		size, start := math.Abs(value), math.Abs(o.entries[i].start)
		grown, vanished := size > runaway*max(start, 1), size*runaway < cmp.Or(start, 1)
		if !grown && !vanished || len(at.Gradient) == 0 {
			continue
		}
		// A parameter may well end at zero, unless each further halving still pays.
		pays := math.Abs(at.Gradient[i]/o.stretch(i)*value) > math.Sqrt(epsilon)*(o.firstLoss-at.Loss)
		if pays {
			return outcome{Stalled, fmt.Sprintf("the loss is unbounded below: it is still falling at %s = %.3g", o.entryName(i), value)}
		}
		if grown && !o.entries[i].param.Positive {
			return outcome{Stalled, fmt.Sprintf("the loss has no minimum: it is still falling at %s = %.3g", o.entryName(i), value)}
		}
	}
	if at.Loss < -runaway*runaway*max(math.Abs(o.firstLoss), 1) {
		return outcome{Stalled, fmt.Sprintf("the loss is unbounded below: it has fallen to %.3g", at.Loss)}
	}
	return outcome{}
}

func (r *run) result() (_ *Result, err error) {
	at := &r.Best
	if r.End.Status.OK() && r.heldOut == nil {
		at = &r.At
	}
	if r.heldOut != nil && r.End.Status == Converged && !slices.Equal(r.Best.X, r.At.X) {
		r.End = outcome{Completed, "the fit converged; this earlier point did better on the held-out rows"}
	}
	if r.o.opts.Batch > 0 {
		if at.Loss, err = r.o.loss(at.X); err != nil {
			return nil, err
		}
	}
	result := r.o.result(at, r.End)
	result.Method, result.Iterations, result.History = methodName(r.method), r.iterations(), r.History
	if result.score = at.Loss; r.heldOut != nil {
		result.score = r.BestScore
	}
	return result, nil
}
