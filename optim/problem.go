package optim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
)

// A Problem is a loss that is differentiated and compiled at most once, however
// often it is fitted. Its methods take assignments that replace data, starts
// and fixed values, and they may be called from several goroutines.
type Problem struct {
	loss   graph.Expr
	params []graph.Param // the free ones
	leaves []graph.Expr  // the same, as expressions
	err    error
	built  sync.Map // for cached
}

// NewProblem prepares loss. Its methods report any fault in the expression.
func NewProblem(loss graph.Expr) *Problem {
	p := &Problem{loss: loss}
	switch {
	case loss.IsZero():
		p.err = errors.New("optim: no loss was given")
	case loss.Err() != nil:
		p.err = loss.Err()
	case loss.Shape().Size() != 1:
		p.err = fmt.Errorf("optim: the loss has shape %v; it must be one number, such as a graph.Sum", loss.Shape())
	default:
		if len(loss.Shape()) > 0 {
			p.loss = graph.Sum(loss)
		}
		p.params = slices.DeleteFunc(graph.Params(loss), func(param graph.Param) bool { return param.Fixed })
		for _, param := range p.params {
			p.leaves = append(p.leaves, param.Expr)
		}
	}
	return p
}

// Evaluate gives the loss at the parameters' starts, as [Evaluated].
func (p *Problem) Evaluate(with ...graph.Assignment) (*Result, error) {
	o, err := p.bind(&Options{}, with)
	if err != nil {
		return nil, err
	}
	at := o.startingPoint()
	if at.Loss, err = o.loss(at.X); err != nil {
		return nil, err
	}
	if !at.defined() {
		return nil, o.explain(at)
	}
	return o.result(at, outcome{Evaluated, "the loss was evaluated, and nothing was fitted"}), nil
}

// Losses screens starts: it gives the loss at each, or +Inf where that is undefined.
func (p *Problem) Losses(ctx context.Context, starts [][]graph.Assignment, with ...graph.Assignment) ([]float64, error) {
	losses, errs := make([]float64, len(starts)), make([]error, len(starts))
	bindings := make([]*graph.Binding, parallel.Workers())
	parallel.Run(len(bindings), len(starts), func(worker, i int) {
		o, err := p.bind(&Options{}, slices.Concat(with, starts[i]))
		if err != nil {
			errs[i] = err
			return
		}
		o.ctx = ctx
		// Starts that only move free parameters can share buffers and hoisted work.
		share := p.movesOnly(starts[i])
		if share {
			o.value = bindings[worker]
		}
		losses[i], errs[i] = o.loss(o.startingPoint().X)
		if share {
			bindings[worker] = o.value
		}
	})
	return losses, firstError(errs)
}

// movesOnly reports whether assignments leave the data and all shapes alone.
func (p *Problem) movesOnly(assignments []graph.Assignment) bool {
	return !slices.ContainsFunc(assignments, func(a graph.Assignment) bool {
		return !slices.Contains(p.leaves, a.Target) || !slices.Equal(a.Target.Shape(), a.Value.Shape())
	})
}

func firstError(errs []error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// cached calls build the first time that p is asked for key.
func cached[T any](p *Problem, key string, build func() (T, error)) (T, error) {
	once, found := p.built.Load(key)
	if !found {
		once, _ = p.built.LoadOrStore(key, sync.OnceValues(build))
	}
	return once.(func() (T, error))()
}

// compile makes a program of the free parameters, once for each key.
func (p *Problem) compile(key string, outputs func() []graph.Expr) (*graph.Program, error) {
	return cached(p, key, func() (*graph.Program, error) { return graph.Compile(p.leaves, outputs()...) })
}

// withGradient lists loss and then its gradient in each free parameter.
func (p *Problem) withGradient(loss graph.Expr) []graph.Expr {
	return append([]graph.Expr{loss}, graph.Gradient(loss, p.leaves...)...)
}
