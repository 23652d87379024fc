package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/divergence"
	"github.com/gradfit/gradfit/optim/internal/leastsquares"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// A fit has settled once its steps gain less than this share of the loss, or of what it has gained if that is less.
	settledShare = 1e-6
	// Where the loss heads for zero, this share of what it has gained serves instead.
	settledNearZero = 1e-14
	// A loose tolerance ends the fit sooner, so it has settled at this many times that.
	settledTolerances = 1e3
	// refitIterations is ample for a fit that starts beside its minimum.
	refitIterations = 200
	// lookAheadIterations lets a loss that halves in each step vanish, and costs little beside a default run.
	lookAheadIterations = 500
	// mostResumptions limits the fresh plans that a method gets, in a loss with one saddle after another.
	mostResumptions = 4
	// mostValleys limits the descents along a profile. A floor with one dimension needs one or two.
	mostValleys = 10
)

// conclude is called when the steps have stopped. It sets r.End, unless it finds a lower point to go on from.
func (r *run) conclude() error {
	o := r.o
	defer o.inner.BeginCheck()()
	if o.end.Status == "" {
		if err := o.concludeByCheck(&r.At, outcome{Stalled, "the method has no step left, but this is not a minimum"}); err != nil {
			return err
		}
	}
	// Under Holdout an earlier point is the answer, wherever the fit was heading.
	mayDiverge := !o.opts.AllowInfinite && (r.heldOut == nil || slices.Equal(r.Best.X, r.At.X))
	if o.end.Status == Completed && mayDiverge && r.seeksMinimum() {
		r.End = o.end
		return r.lookAhead()
	}
	if r.batches != nil || !o.verdict.Ended() && !o.inner.Differentiable() {
		r.End = o.end
		return nil
	}
	if o.end.Status == Converged && !o.verdict.Certified {
		var err error
		if o.verdict, err = minimum.LeaveSaddle(o.inner, &r.At); err != nil {
			return err
		}
		if !o.verdict.Ended() {
			return r.resume()
		}
	}
	gaveUp := o.end.Status == Stalled || o.end.Status == Limit && o.opts.MaxIterations == 0
	if !mayDiverge || o.end.Status != Converged && !gaveUp {
		r.End = o.end
		return nil
	}
	return r.concludeUnlessDiverging()
}

// seeksMinimum reports whether a planned run stands in for the minimum of its loss. Decay pulls it elsewhere, and
// a network is trained for its predictions, which are none the worse if it could separate its rows.
func (r *run) seeksMinimum() bool {
	o := r.o.inner
	affordable := r.batches == nil || !r.batches.OfPairs
	return affordable && o.Differentiable() && !r.o.plan.decays && !analysis.Layered(o.Problem.Loss)
}

func (r *run) concludeUnlessDiverging() error {
	o := r.o
	o.verdict.Converged = o.end.Status == Converged
	finding, err := divergence.Find(o.inner, &r.At, o.verdict, r.Settled, r.refit)
	switch {
	case err != nil:
		return err
	case finding.InValley && r.Valleys == mostValleys:
		r.End = outcome{Stalled, "the loss still falls along a valley that is too narrow to follow; write the model in parameters that depend less on each other"}
		return nil
	case finding.Lower != nil && o.end.Status == Converged:
		if r.At.Set(finding.Lower); finding.InValley {
			r.Valleys++
		}
		return r.resume()
	}
	if finding.Entries == nil && finding.Plateau == nil && o.verdict.Converged && !o.verdict.Isolated {
		finding.Plateau = leastsquares.Collapsed(o.inner, r.At.X)
	}
	r.End = o.end
	r.endOn(finding)
	if r.End == o.end && (o.plan.counted || o.end.Status != Converged && o.opts.Method != nil) {
		return r.lookAhead()
	}
	return nil
}

// lookAhead goes on by the default method, to learn whether a slower one stopped on its way to infinity.
// The tests for that need a point where the loss is level, which Adam and SGD are far from reaching.
func (r *run) lookAhead() error {
	o, err := r.rebind(r.At.X, &Options{MaxIterations: lookAheadIterations})
	if err != nil {
		return err
	}
	fit, err := r.descendAside(o)
	if fit != nil && fit.Diverging != nil {
		r.End, r.Diverging = outcome{fit.Status, fit.Reason}, fit.Diverging
	}
	return err
}

// endOn ends the fit if the finding is a divergence or a plateau.
func (r *run) endOn(finding divergence.Finding) {
	if finding.Entries != nil || finding.Plateau != nil {
		r.End = outcome{Stalled, finding.Reason(r.o.inner)}
	}
	for _, i := range finding.Entries {
		vec.IndexOrAdd(&r.Diverging, r.o.inner.EntryName(i))
	}
}

// checkVanishedLoss looks for complete separation as soon as the loss has lost all the digits
// that it began with, and so spares the thousand steps that it would take to underflow.
func (r *run) checkVanishedLoss() error {
	o, opts := r.o.inner, r.o.opts
	vanished := objective.Epsilon * objective.Epsilon * o.FirstLoss
	if !(r.At.Loss > 0 && r.At.Loss <= vanished && r.previous.Loss > vanished) || opts.AllowInfinite || opts.Holdout > 0 || r.o.plan.counted || r.batches != nil {
		return nil
	}
	if _, err := leastsquares.Terms(o.Problem); err == nil || !o.Differentiable() {
		return nil // That is only a perfect fit.
	}
	finding, err := divergence.Find(o, &r.At, objective.Verdict{Flat: slices.Clone(r.At.X)}, r.Settled, r.refit)
	r.endOn(finding)
	return err
}

// resume counts the move to r.At as a step, and starts the method afresh from there.
func (r *run) resume() error {
	o := r.o
	if r.iterations()-r.Began >= o.plan.steps && (o.opts.MaxIterations > 0 || r.Began >= mostResumptions*o.plan.steps) {
		r.End = outcome{Limit, fmt.Sprintf("the limit of %d iterations was reached at a saddle or a plateau", o.plan.steps)}
		return nil
	}
	if err := r.report(); err != nil {
		return err
	}
	if r.Escaped = r.iterations(); o.opts.MaxIterations == 0 && o.plan.counted && r.Began < mostResumptions*o.plan.steps {
		r.Began = r.iterations()
	}
	return r.startMethod()
}

// leaveStationaryStart moves a start that has no gradient at all, from which a planned run would never stir.
func (r *run) leaveStationaryStart() error {
	o := r.o.inner
	if !r.o.plan.counted && r.batches == nil || len(r.At.Gradient) == 0 || o.Steepness(&r.At) > 0 {
		return nil
	}
	if verdict, err := minimum.LeaveSaddle(o, &r.At); err != nil || verdict.Ended() {
		return err
	}
	return r.startMethod()
}

// noteGain keeps the point after the last step that gained much. How far the fit moves after that shows where it is heading.
func (r *run) noteGain(gain float64) {
	opts, size, gained := r.o.opts, math.Abs(r.At.Loss), r.o.inner.FirstLoss-r.At.Loss
	much := max(settledShare*min(size, gained), settledNearZero*gained, settledTolerances*max(opts.Tolerance*size, opts.GradientTolerance))
	if gain > much {
		copy(r.Settled, r.At.X)
	}
}

// refit implements [divergence.Refit], by the default method.
func (r *run) refit(x []float64, pinned int) (*objective.Point, error) {
	o, err := r.rebind(x, &Options{AllowInfinite: true, MaxIterations: refitIterations})
	if err != nil {
		return nil, err
	}
	o.inner.Pin(pinned)
	fit, err := r.descendAside(o)
	if fit == nil {
		return &objective.Point{X: x, Loss: math.Inf(1)}, err
	}
	return &objective.Point{X: r.o.inner.CoordinatesOf(fit.X), Loss: fit.Loss}, nil
}

// rebind is the run's loss on the same data, started from x.
func (r *run) rebind(x []float64, opts *Options) (*Objective, error) {
	outer := r.o.inner
	with := slices.Concat(outer.With, objective.Assign(outer.Params, slices.Clone(outer.ValuesAt(x))))
	return (&Problem{outer.Problem}).bind(opts, with)
}

// descendAside fits o at the run's expense. The fit is nil on an error, and where the loss is undefined at the start.
func (r *run) descendAside(o *Objective) (*Result, error) {
	outer := r.o.inner
	o.inner.Check = outer.Check
	fit, err := descend(outer.Ctx, o)
	outer.Evaluations += o.inner.Evaluations
	if errors.Is(err, objective.ErrUndefined) {
		return nil, nil
	}
	if err = cmp.Or(err, outer.Ctx.Err()); err != nil {
		return nil, err
	}
	return fit, nil
}
