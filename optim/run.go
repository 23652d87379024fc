package optim

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/rows"
)

const (
	defaultPatience = 20
	// Each step to where the loss is undefined halves the later ones, and each other step lets them
	// recover a little. Below leastDamping they are lost in rounding.
	dampingRecovery, leastDamping = 1.05, 1e-12
)

var interrupted = outcome{Interrupted, "the fit was interrupted; this is the best point so far"}

// A run is the one loop that every method's steps go through.
type run struct {
	runState
	o        *Objective
	problem  *objective.Problem // as the result reports it, without Options.WeightDecay
	method   Method
	stepper  Stepper
	heldOut  *rows.HeldOut // nil unless rows are held out
	batches  *rows.Batches // nil when a step sees all rows
	previous objective.Point
}

// runState is what a checkpoint keeps of the loop.
type runState struct {
	At, Best  objective.Point
	BestScore float64   // the loss at Best, or its held-out loss
	Waited    int       // scores since Best
	Damping   float64   // on every step
	Began     int       // the iteration from which a default number of steps is counted
	Escaped   int       // the iteration that last left a point which had seemed to be a minimum, or 0
	Valleys   int       // the times that it has followed a narrow valley by its profile
	Settled   []float64 // the point after the last step that gained much
	History   []Record
	End       outcome
	Diverging []string

	// These are copies, made when the state is saved.
	Evaluations     int
	Scale, Tangents []float64
	Linear          bool
}

func descendWithinBounds(ctx context.Context, o *Objective) (*Result, error) {
	defer func() {
		for _, cleanup := range o.cleanups {
			cleanup()
		}
		o.inner.Release()
	}()
	r, err := startRun(o)
	if err != nil {
		return nil, err
	}
	journal, err := o.opts.Checkpoint.resume(r)
	if err != nil {
		return nil, err
	}
	o.inner.Ctx = ctx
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
	o.inner.Ctx = context.Background()
	return r.result()
}

// startRun evaluates the start. It cannot be cancelled, so that every fit has a point to return.
func startRun(o *Objective) (*run, error) {
	r := &run{o: o}
	r.At, r.BestScore, r.Damping = *o.inner.StartingPoint(), math.Inf(1), 1
	if err := r.prepareLoss(); err != nil {
		return nil, err
	}
	if err := r.startMethod(); err != nil {
		return nil, err
	}
	if !r.At.Defined() {
		return nil, o.inner.Explain(&r.At)
	}
	o.inner.FirstLoss, r.Settled = r.At.Loss, slices.Clone(r.At.X)
	if err := r.leaveStationaryStart(); err != nil {
		return nil, err
	}
	r.Best.Set(&r.At)
	return r, r.record()
}

// prepareLoss applies Holdout, WeightDecay and Batch, in that order.
func (r *run) prepareLoss() (err error) {
	o, opts := r.o.inner, r.o.opts
	var split *rows.Split
	if opts.Holdout > 0 || opts.Batch > 0 {
		if split, err = rows.NewSplit(o, opts.Rows); err != nil {
			return err
		}
	}
	if opts.Holdout > 0 {
		if r.heldOut, err = split.HoldOut(opts.Holdout, opts.Seed); err != nil {
			return err
		}
	}
	if r.problem = o.Problem; opts.WeightDecay > 0 {
		o.Replace(o.Problem.WithRidge(opts.WeightDecay))
	}
	if opts.Batch > 0 {
		r.batches, err = split.Batches(opts.Batch, opts.Seed, r.At.X)
	}
	return err
}

func (r *run) startMethod() (err error) {
	perPass := 0
	if r.batches != nil {
		perPass = r.batches.PerPass
	}
	r.o.plan, r.At.Loss = newPlan(r.o.opts, perPass), math.NaN()
	r.o.end, r.o.verdict = outcome{}, objective.Verdict{}
	r.o.plan.taken = max(r.iterations(), 0) - r.Began
	if r.method, r.stepper, err = startMethod(r.o, (*Point)(&r.At)); err == nil && math.IsNaN(r.At.Loss) {
		err = r.o.inner.Evaluate(&r.At)
	}
	return err
}

func (r *run) iterations() int { return len(r.History) - 1 }

// advance takes one step, or sets r.End.
func (r *run) advance() error {
	r.o.end = r.earlyEnd()
	if err := r.checkOnAllRows(); err != nil {
		return err
	}
	if r.o.end.Status != "" {
		return r.conclude()
	}
	plan, step := &r.o.plan, r.iterations()-r.Began
	if step > plan.steps || step == plan.steps && !plan.counted {
		return r.concludeAtLimit()
	}
	r.previous.Set(&r.At)
	factor := r.Damping * plan.beforeStep(step, r.At.Gradient)
	moved, err := r.stepper.Step((*Point)(&r.At))
	concluded := r.o.end.Status != ""
	// Having no step for one batch says nothing about the next.
	if moved = moved || r.batches != nil && !concluded && step < plan.steps; moved && err == nil {
		err = r.finishStep(factor)
	}
	if err != nil || moved && !concluded || r.End.Status != "" {
		return err
	}
	if !concluded && step == plan.steps {
		return r.concludeAtLimit()
	}
	return r.conclude()
}

// finishStep shortens the step by factor, moves on to the next batch, evaluates the point if that is still to do, and records it.
func (r *run) finishStep(factor float64) error {
	o, at := r.o.inner, &r.At
	if factor != 1 {
		floats.Sub(at.X, r.previous.X)
		floats.AddScaledTo(at.X, r.previous.X, factor, at.X)
	}
	if factor != 1 || r.batches != nil || math.IsNaN(at.Loss) {
		o.Project(at.X)
		if r.batches != nil {
			if err := r.batches.Next(len(r.History), r.previous.X); err != nil {
				return err
			}
		}
		if err := o.Evaluate(at); err != nil {
			return err
		}
	}
	if at.Defined() {
		r.Damping = min(r.Damping*dampingRecovery, 1)
	} else {
		at.Set(&r.previous)
		r.Damping /= 2
	}
	r.noteGain(r.previous.Loss - at.Loss)
	if err := r.report(); err != nil {
		return err
	}
	return r.checkVanishedLoss()
}

// report records a step, and tells the callback.
func (r *run) report() error {
	if err := r.record(); err != nil {
		return err
	}
	if callback := r.o.opts.Callback; callback != nil {
		callback(Progress{Record: r.History[r.iterations()], Restart: r.o.restart, X: r.o.inner.ValuesAt(r.At.X)})
	}
	return nil
}

// record adds the current point to the history, and keeps it if it is the best so far.
func (r *run) record() (err error) {
	record := Record{Iteration: len(r.History), Loss: r.At.Loss, HeldOut: math.NaN()}
	score := r.At.Loss
	if r.heldOut != nil {
		score = math.NaN()
		if r.batches == nil || record.Iteration%r.batches.PerPass == 0 || record.Iteration == r.o.plan.steps {
			if score, err = r.o.inner.Run(r.heldOut.Loss, r.At.X); err != nil {
				return err
			}
			record.HeldOut = score
			r.Waited++
		}
	}
	if score < r.BestScore && !r.keepsLatest() {
		r.Best.Set(&r.At)
		r.BestScore, r.Waited = score, 0
	}
	record.Evaluations = r.o.inner.Evaluations
	r.History = append(r.History, record)
	return nil
}

// keepsLatest reports whether the latest point counts as the best, since one batch's loss says little about a point.
func (r *run) keepsLatest() bool { return r.batches != nil && r.heldOut == nil }

func (r *run) result() (_ *Result, err error) {
	o, at := r.o.inner, &r.Best
	if r.End.Status.OK() && r.heldOut == nil || r.keepsLatest() {
		at = &r.At
	}
	if r.heldOut != nil && r.End.Status == Converged && !slices.Equal(r.Best.X, r.At.X) {
		r.End = outcome{Completed, "the fit converged; this earlier point did better on the held-out rows"}
	}
	score := at.Loss
	if r.batches != nil {
		if score, err = o.Loss(at.X); err != nil {
			return nil, err
		}
	}
	if at.Loss = score; o.Problem != r.problem {
		o.Replace(r.problem)
		if at.Loss, err = o.Loss(at.X); err != nil {
			return nil, err
		}
	}
	result := r.o.result(at, r.End)
	result.Method, result.Iterations, result.History = methodName(r.method), r.iterations(), r.History
	if result.score, result.Diverging = score, r.Diverging; r.heldOut != nil {
		result.score, result.HeldOut = r.BestScore, r.heldOut.Rows
	}
	return result, nil
}
