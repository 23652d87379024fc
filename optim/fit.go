package optim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/optim/internal/laplace"
	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/search"
)

// Fit minimises loss over those of its parameters that are not fixed. It searches for any starts that are missing,
// and for better ones if the fit of a formula looks wrong; see [Options.NoSearch]. If ctx is cancelled it returns
// the best point so far, as [Interrupted], and no error.
func Fit(ctx context.Context, loss graph.Expr, opts Options) (*Result, error) {
	return NewProblem(loss).Fit(ctx, opts)
}

// Fit is like the function [Fit].
func (p *Problem) Fit(ctx context.Context, opts Options, with ...graph.Assignment) (*Result, error) {
	if err := errors.Join(p.inner.Err, opts.validate()); err != nil {
		return nil, err
	}
	missing := slices.IndexFunc(p.inner.Params, func(param graph.Param) bool { return lacksStart(param, with) })
	switch {
	case missing >= 0 && opts.NoSearch:
		return nil, fmt.Errorf("optim: %s has no start, and the search for one is turned off", p.inner.Params[missing].Name)
	case missing >= 0 && opts.MaxIterations == NoSteps:
		return nil, fmt.Errorf("optim: %s has no start at which to evaluate the loss", p.inner.Params[missing].Name)
	case missing >= 0:
		return p.fromMissingStarts(ctx, opts, with)
	case len(p.inner.Params) == 0 || opts.MaxIterations == NoSteps:
		return p.Evaluate(with...)
	case opts.NoSearch || opts.trains():
		return p.fromStarts(ctx, opts, with)
	}
	s, err := p.newSearcher(opts, with)
	if err != nil || s == nil {
		return p.fromStarts(ctx, opts, with)
	}
	if s.model.Formula() {
		opts.Restarts = 0 // The search takes their place.
	}
	given, err := p.fromStarts(ctx, opts, with)
	if !s.model.Formula() && (err != nil || !s.died(given)) {
		return given, err
	}
	return s.reconsider(ctx, given, err)
}

func lacksStart(param graph.Param, with []graph.Assignment) bool {
	return param.NoStart && analysis.Assigned(param.Expr, with) == param.Expr
}

// trains reports whether the options ask for a particular course of steps, and not just for the minimum.
func (opts Options) trains() bool {
	switch opts.Method.(type) {
	case nil, LevenbergMarquardt, LBFGS:
		return opts.Batch > 0 || opts.Holdout > 0 || opts.WeightDecay > 0 || opts.Schedule != nil
	}
	return true
}

func (p *Problem) fromMissingStarts(ctx context.Context, opts Options, with []graph.Assignment) (*Result, error) {
	if l := laplace.Of(p.inner); l != nil {
		pooled, err := NewProblem(l.Pooled()).Fit(ctx, Options{Seed: opts.Seed}, with...)
		if err != nil {
			return nil, err
		}
		with = slices.Concat(with, objective.Assign(pooled.Params, pooled.X))
	}
	s, err := p.newSearcher(opts, with)
	if err != nil {
		return nil, err
	}
	const fewCoordinates = 24 // For more, and nothing else to find, seeding is a hundred times as quick as a search.
	if s != nil && len(s.start) <= fewCoordinates {
		return s.fromNothing(ctx)
	}
	missing := slices.DeleteFunc(slices.Clone(p.inner.Leaves), func(leaf graph.Expr) bool {
		param, _ := leaf.Param()
		return !lacksStart(param, with)
	})
	centres, err := search.ReadCentres(p.inner.Loss, missing, with)
	if err != nil {
		return nil, err
	}
	if s == nil || centres.Params != nil && len(centres.Params) == len(missing) {
		opts, with = seedCentres(centres, opts, with)
		return p.fromTiedArrays(ctx, opts, with)
	}
	return s.fromNothing(ctx)
}

// fromTiedArrays serves a loss in too many numbers to search. It searches one value for each array that has no
// start, with the other arrays held and no constraints, and then frees them all.
func (p *Problem) fromTiedArrays(ctx context.Context, opts Options, with []graph.Assignment) (*Result, error) {
	o, err := p.inner.Bind(with)
	if err != nil {
		return nil, err
	}
	var ties []graph.Assignment
	for _, param := range o.Params {
		if value := param.Start.Expr(); len(param.Start.Shape) > 0 {
			if lacksStart(param, with) {
				alike := func(one *graph.Param) { one.Lower, one.Upper, one.Positive = param.Lower, param.Upper, param.Positive }
				value = graph.Broadcast(graph.Unknown(param.Name, alike), value)
			}
			ties = append(ties, param.To(value))
		}
	}
	tied := NewProblem(graph.Substitute(p.inner.Loss, ties...))
	if count := len(tied.inner.Params); count > search.MostEntries {
		return nil, fmt.Errorf("optim: some starts are missing, and %d parameters are too many to search; the limit is %d", count, search.MostEntries)
	}
	first, err := tied.Fit(ctx, Options{Seed: opts.Seed, Holdout: opts.Holdout, Rows: opts.Rows}, with...)
	if err != nil {
		return nil, err
	}
	with = slices.Clone(with)
	for _, param := range o.Params {
		start, err := first.Value(analysis.Assigned(param.Expr, ties))
		if err != nil {
			return nil, err
		}
		with = append(with, param.To(start.Expr()))
	}
	fit, err := p.fromStarts(ctx, opts, with)
	if err == nil {
		fit.Evaluations += first.Evaluations
	}
	return fit, err
}

// seedCentres gives any centres several sets of starts, since tied centres would never part.
func seedCentres(centres search.Centres, opts Options, with []graph.Assignment) (Options, []graph.Assignment) {
	const seedings = 10
	random := rand.New(rand.NewPCG(opts.Seed, centreStream))
	for i := 1; i < seedings && centres.Params != nil && !opts.trains(); i++ {
		opts.Starts = append(slices.Clip(opts.Starts), centres.Draw(random))
	}
	return opts, slices.Concat(with, centres.Draw(random))
}
