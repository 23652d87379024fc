package regress

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// minimiseMixed starts from the population's fit, with each spread where one row would just notice it, as lme4 does.
func (f *fitting) minimiseMixed(ctx context.Context) error {
	if f.opts.Holdout > 0 || f.opts.Batch > 0 {
		return errors.New("holdout and batch do not work with random effects, which tie a level's rows together")
	}
	pop, err := f.population.prepare(f.table)
	if err != nil {
		return err
	}
	pop.opts = optim.Options{MaxIterations: min(f.opts.MaxIterations, 0), Seed: f.opts.Seed, NoSearch: f.opts.NoSearch, Restarts: f.opts.Restarts, AllowInfinite: true}
	if err := pop.minimise(ctx); err != nil {
		return pop.explainStart(err)
	}
	pop.result.Warnings = nil // They are about a model that nobody asked for.
	f.result = pop.result
	s := &stages{fitting: f, ctx: ctx, from: slices.Clip(f.with), next: f.opts}
	s.next.NoSearch, s.next.Restarts = true, 0
	for _, p := range pop.params {
		value, err := pop.result.Value(p.Expr)
		if err != nil {
			return err
		}
		s.from = append(s.from, f.params[slices.IndexFunc(f.params, func(q parameter) bool { return q.name == p.name })].To(value.Expr()))
	}
	for i, curvature := range f.curvatures {
		for _, e := range f.params[i].effects {
			f.spreadStarts = append(f.spreadStarts, e.spread.To(graph.Const(pop.noticeable(i, curvature))))
		}
	}
	if err := s.refuseSaturated(); err != nil {
		return err
	}
	if err := s.run(f.problem, s.settleSpreads(f.spreadStarts)...); err != nil {
		return err
	}
	if err := s.retryFactored(); err != nil {
		return err
	}
	if err := s.retryVanished(); err != nil {
		return err
	}
	return s.roundCorrelations()
}

// noticeable is the change in a parameter that raises the loss by a half on a typical row.
func (f *fitting) noticeable(param int, curvature inference.Linear) float64 {
	value, _ := f.result.Value(f.params[param].Expr)
	if times, err := curvature.Bind(f.result.Assignments()); err == nil {
		sums, _ := times(ones(len(value.Data)))
		if change := math.Sqrt(f.observations() / floats.Sum(sums)); change > 0 && vec.Finite(change) {
			return change
		}
	}
	return cmp.Or(floats.Norm(value.Data, math.Inf(1)), 1) / 10
}

// settleSpreads brings the starts of the spreads and of a learned scale to where the loss is convex in them, and starts
// the deviations at their modes there, which halves the steps of each inner fit. Any fault is left for the fit to report.
func (s *stages) settleSpreads(starts []graph.Assignment) []graph.Assignment {
	const rounds = 3 // Later ones gain less than the fit's own steps.
	best, least := starts, math.Inf(1)
	for round := 0; round < rounds && s.opts.MaxIterations != optim.NoSteps && s.ctx.Err() == nil; round++ {
		at, err := s.problem.Evaluate(slices.Concat(s.from, starts)...)
		if err != nil || !(at.Loss < least) {
			return best
		}
		best, least = slices.Clone(starts), at.Loss
		for _, e := range s.effects() {
			if mode, err := at.Value(e.own); err == nil {
				best = append(best, e.own.To(mode.Expr()))
			}
		}
		if starts, err = s.reestimate(at); err != nil {
			return best
		}
	}
	return best
}

// reestimate is a step of MacKay's fixed point. The loss's slope in the logarithm of a spread is γ − |u|², where γ
// is the effective number of its deviations, and the step multiplies its square by |u|²/γ.
func (s *stages) reestimate(at *optim.Result) (next []graph.Assignment, err error) {
	gradients, err := at.Gradients(s.free...)
	if err != nil {
		return nil, err
	}
	slope := func(e graph.Expr) float64 { return at.Scalar(e) * gradients[slices.Index(s.free, e)].Scalar() }
	rescale := func(e graph.Expr, count float64) {
		const most = 100 // Of the factor on a variance.
		if factor := 1 - slope(e)/count; count > 0 {
			next = append(next, e.To(graph.Const(at.Scalar(e)*math.Sqrt(min(max(factor, 1.0/most), most)))))
		} else {
			next = append(next, e.To(graph.Const(at.Scalar(e))))
		}
	}
	left := s.observations()
	for _, e := range s.effects() {
		u, err := at.Value(e.own)
		if err != nil {
			return nil, err
		}
		count := slope(e.spread) + floats.Dot(u.Data, u.Data)
		rescale(e.spread, count)
		left -= count
	}
	for _, r := range s.responses {
		if s.family.Tuning > 0 && !r.autoScale.IsZero() {
			rescale(r.autoScale, left/float64(len(s.responses)))
		}
	}
	return next, nil
}

// retryVanished fits again from above for the spreads that have ended at about 0, where the loss is always level
// in them. If that does no better, it makes them exactly 0.
func (s *stages) retryVanished() error {
	const above = 0.2 // A share of the first start.
	for _, share := range []float64{above, 0} {
		again := s.unvanished(share)
		if again == nil || s.result.Status == optim.Interrupted {
			return nil
		}
		s.from = s.fittedValues()
		if err := s.runIfBetter(s.result, again...); err != nil {
			return err
		}
	}
	return nil
}

// unvanished gives each spread that has ended at about 0 a share of its first start.
func (f *fitting) unvanished(share float64) (moved []graph.Assignment) {
	const vanished = 1e-4
	for _, start := range f.spreadStarts {
		if first, _ := start.Value.Value(); f.result.Scalar(start.Target) < vanished*first.Scalar() {
			moved = append(moved, start.Target.To(graph.Const(share*first.Scalar())))
		}
	}
	return moved
}

// runIfBetter fits the whole loss, and goes back to an earlier result if that was lower or the fit cannot start.
func (s *stages) runIfBetter(before *optim.Result, more ...graph.Assignment) error {
	const rounding = 1e-9
	err := s.run(s.problem, more...)
	if errors.Is(err, graph.ErrUndefined) || err == nil && s.result.Loss > before.Loss+rounding*math.Abs(before.Loss) {
		before.Evaluations, s.result, err = s.result.Evaluations, before, nil
	}
	return err
}

// fittedValues lists the data and the latest fit's parameters, without the modes that Result.Assignments would find.
func (f *fitting) fittedValues() []graph.Assignment {
	with := slices.Clone(f.with)
	for _, param := range f.result.Params {
		value, _ := f.result.Value(param.Expr) // A free parameter's cannot fail.
		with = append(with, param.To(value.Expr()))
	}
	return with
}
