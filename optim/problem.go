package optim

import (
	"context"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Problem is a loss that is differentiated and compiled at most once, however
// often it is fitted. Its methods take assignments that replace data, starts
// and fixed values, and they may be called from several goroutines.
type Problem struct {
	inner *objective.Problem
}

// NewProblem prepares loss. Its methods report any fault in the expression.
func NewProblem(loss graph.Expr) *Problem { return &Problem{marginalProblem(loss)} }

// Evaluate gives the loss at the parameters' starts, as [Evaluated].
func (p *Problem) Evaluate(with ...graph.Assignment) (*Result, error) {
	o, err := p.bind(&Options{}, with)
	if err != nil {
		return nil, err
	}
	at := o.inner.StartingPoint()
	if at.Loss, err = o.Loss(at.X); err != nil {
		return nil, err
	}
	if !at.Defined() {
		return nil, o.inner.Explain(at)
	}
	return o.result(at, outcome{Evaluated, "the loss was evaluated, and nothing was fitted"}), nil
}

// Losses screens starts: it gives the loss at each, or +Inf where that is undefined.
func (p *Problem) Losses(ctx context.Context, starts [][]graph.Assignment, with ...graph.Assignment) ([]float64, error) {
	losses, errs := make([]float64, len(starts)), make([]error, len(starts))
	parallel.Run(parallel.Workers(), len(starts), func(_, i int) {
		o, err := p.inner.Bind(slices.Concat(with, starts[i]))
		if err != nil {
			errs[i] = err
			return
		}
		defer o.Release()
		o.Ctx = ctx
		losses[i], errs[i] = o.Loss(o.StartingPoint().X)
	})
	return losses, firstError(errs)
}

func firstError(errs []error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
