package optim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

// A Point is a position in the search.
type Point struct {
	// X holds the free parameters end to end. A graph.Positive one appears as
	// the logarithm of its value over its start.
	X        []float64
	Loss     float64   // +Inf where the loss or its gradient is undefined.
	Gradient []float64 // Of Loss in X. A method that needs none leaves it empty.
}

func (p *Point) set(from *Point) {
	p.X, p.Loss, p.Gradient = append(p.X[:0], from.X...), from.Loss, append(p.Gradient[:0], from.Gradient...)
}

func (p *Point) defined() bool { return finite(p.Loss) }

// An Objective is a loss bound to its data, as a [Method] sees it.
type Objective struct {
	Lower, Upper []float64 // The bounds of each coordinate, which may be infinite.
	Scale        []float64 // A typical size of each, or 0 where the start gives no hint.

	ctx         context.Context
	problem     *Problem
	opts        *Options
	given, with []graph.Assignment // with also leaves out the held-out rows
	params      []graph.Param      // with the starts that with gives them
	entries     []entry
	positive    []int // the entries that are fitted by their logarithms
	values      []float64
	restart     int
	evaluations int
	firstLoss   float64
	piecewise   *piecewiseLoss // once ActiveSet has read it
	scratch     [2]Point

	value, gradient *graph.Binding // bound on first use
	standIn         *graph.Binding // replaces gradient while the loss is smoothed or batched
}

// Evaluate sets the loss and gradient at at.X. An error, such as a cancelled
// context, ends the fit, and the method should pass it on.
func (o *Objective) Evaluate(at *Point) (err error) {
	binding := o.standIn
	if binding == nil {
		if binding, err = o.gradientBinding(); err != nil {
			return err
		}
	}
	at.Gradient = slices.Grow(at.Gradient[:0], len(at.X))[:len(at.X)]
	if at.Loss, err = o.run(binding, at.X); err != nil || !at.defined() {
		return err
	}
	rest := at.Gradient
	for i := range o.params {
		rest = rest[copy(rest, binding.Output(1+i).Data):]
	}
	for _, i := range o.positive {
		at.Gradient[i] *= o.stretch(i)
	}
	if finite(floats.Sum(at.Gradient)) {
		return nil
	}
	for i, g := range at.Gradient {
		switch {
		case finite(g):
		case o.blocked(at.X, i, -g):
			at.Gradient[i] = 0 // as for sqrt(x) on its bound at 0
		default:
			at.Loss = math.Inf(1)
		}
	}
	return nil
}

// loss evaluates the loss alone, which needs no differentiation.
func (o *Objective) loss(x []float64) (float64, error) {
	binding, err := o.valueBinding()
	if err != nil {
		return 0, err
	}
	return o.run(binding, x)
}

// run runs a program at x and gives its first output, or +Inf if that is undefined.
func (o *Objective) run(binding *graph.Binding, x []float64) (float64, error) {
	if err := o.ctx.Err(); err != nil {
		return 0, err
	}
	o.evaluations++
	err := binding.Run(o.valuesAt(x))
	if err != nil && !errors.Is(err, graph.ErrNotPositiveDefinite) {
		return 0, err
	}
	if err != nil || !finite(binding.Output(0).Scalar()) {
		return math.Inf(1), nil
	}
	return binding.Output(0).Scalar(), nil
}

func (o *Objective) valueBinding() (_ *graph.Binding, err error) {
	if o.value == nil {
		o.value, err = o.bindProgram("value", func() []graph.Expr { return []graph.Expr{o.problem.loss} })
	}
	return o.value, err
}

func (o *Objective) gradientBinding() (_ *graph.Binding, err error) {
	if o.gradient == nil {
		o.gradient, err = o.bindProgram("gradient", func() []graph.Expr { return o.problem.withGradient(o.problem.loss) })
	}
	return o.gradient, err
}

// bindProgram binds the problem's program of that name, which outputs describes.
func (o *Objective) bindProgram(name string, outputs func() []graph.Expr, with ...graph.Assignment) (*graph.Binding, error) {
	program, err := o.problem.compile(name, outputs)
	if err != nil {
		return nil, err
	}
	return program.Bind(slices.Concat(o.with, with)...)
}

// errUndefined marks a start where the loss or its gradient is not finite.
var errUndefined = errors.New("undefined at the start")

// explain says why the start is undefined.
func (o *Objective) explain(at *Point) error {
	for _, part := range []struct {
		name string
		bind func() (*graph.Binding, error)
	}{{"loss", o.valueBinding}, {"gradient", o.gradientBinding}} {
		binding, err := part.bind()
		if err != nil {
			return err
		}
		if cause := binding.Explain(o.valuesAt(at.X)); cause != nil {
			return fmt.Errorf("optim: the %s is %w: %w", part.name, errUndefined, cause)
		}
	}
	return fmt.Errorf("optim: the loss is %w", errUndefined)
}
