package optim

import (
	"context"
	"errors"

	"github.com/gradfit/gradfit/graph"
)

// Fit minimises loss over those of its parameters that are not fixed. If ctx
// is cancelled it returns the best point so far, as [Interrupted], and no error.
func Fit(ctx context.Context, loss graph.Expr, opts Options) (*Result, error) {
	return NewProblem(loss).Fit(ctx, opts)
}

// Fit is like the function [Fit].
func (p *Problem) Fit(ctx context.Context, opts Options, with ...graph.Assignment) (*Result, error) {
	if err := errors.Join(p.inner.Err, opts.validate()); err != nil {
		return nil, err
	}
	if len(p.inner.Params) == 0 || opts.MaxIterations == NoSteps {
		return p.Evaluate(with...)
	}
	o, err := p.bind(&opts, with)
	if err != nil {
		return nil, err
	}
	if opts.Restarts > 0 || len(opts.Starts) > 0 {
		return bestOfStarts(ctx, o)
	}
	return descend(ctx, o)
}
