// Package objective binds a loss to its data and evaluates it, in the coordinates that all methods share.
package objective

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/vec"
)

const (
	// Epsilon is the relative spacing of float64.
	Epsilon = 0x1p-52
	// Negligible is a share of the loss that is not worth calling a failure.
	Negligible = 1e-10
	// FewEntries is the most parameters for which one evaluation each is a small price.
	FewEntries = 64
)

// A Point is a position in a [Space].
type Point struct {
	X        []float64
	Loss     float64 // +Inf where the loss or its gradient is undefined.
	Gradient []float64
}

// Set copies from into p's own memory.
func (p *Point) Set(from *Point) {
	p.X, p.Loss, p.Gradient = append(p.X[:0], from.X...), from.Loss, append(p.Gradient[:0], from.Gradient...)
}

// Defined reports whether the loss is finite.
func (p *Point) Defined() bool { return vec.Finite(p.Loss) }

// A Verdict is a method's judgement of the point where it stopped. It is zero until then.
type Verdict struct {
	Converged bool
	Certified bool // Saddles have been ruled out too.
	Reason    string

	// The rest is what the method knows of the curvature there.
	Isolated bool        // The loss rises in every direction.
	Idle     []int       // The coordinates that have no effect.
	Flat     []float64   // The point's projection on the directions in which the loss is level.
	Valleys  [][]float64 // A few directions whose curvature is too slight to measure beside that of the others.
	Hessian  [][]float64 // In the coordinates, if it was measured to six digits of its inverse.
	Noise    float64     // Changes in the loss up to this size mean nothing.
}

// Ended reports whether there is a verdict.
func (v Verdict) Ended() bool { return v.Reason != "" }

// An Objective is a problem bound to its data, for one goroutine.
type Objective struct {
	Space
	Problem *Problem
	With    []graph.Assignment
	Ctx     context.Context // Evaluations fail once it is cancelled.

	Tolerance   float64 // The share of the loss that is not worth gaining.
	FirstLoss   float64
	Evaluations int
	// Linear says that the parameters are mostly the coefficients of one linear predictor, and are scaled by
	// their columns. Such a fit that ends quickly was well conditioned, and needs no Hessian to confirm it.
	Linear bool

	// Surrogate replaces the loss and its gradient in Evaluate, while they are smoothed or batched.
	Surrogate *graph.Binding
	// Scratch is for trial points. Any function that is given the Objective may overwrite it.
	Scratch [2]Point

	// Check counts the evaluations while a point is tested for a minimum, and is otherwise nil.
	Check *stage.Stage

	bindings [programs]*graph.Binding // bound on first use
}

// Evaluate sets the loss and gradient at at.X.
func (o *Objective) Evaluate(at *Point) (err error) {
	binding := o.Surrogate
	if binding == nil {
		if binding, err = o.GradientBinding(); err != nil {
			return err
		}
	}
	at.Gradient = slices.Grow(at.Gradient[:0], len(at.X))[:len(at.X)]
	if at.Loss, err = o.Run(binding, at.X); err != nil || !at.Defined() {
		return err
	}
	rest := at.Gradient
	for i := range o.Params {
		rest = rest[copy(rest, binding.Output(1+i).Data):]
	}
	for _, i := range o.positive {
		at.Gradient[i] *= o.Stretch(i)
	}
	if vec.Finite(floats.Sum(at.Gradient)) {
		return nil
	}
	for i, g := range at.Gradient {
		switch {
		case vec.Finite(g):
		case o.Blocked(at.X, i, -g):
			at.Gradient[i] = 0 // as for sqrt(x) on its bound at 0
		default:
			at.Loss = math.Inf(1)
		}
	}
	return nil
}

// Loss evaluates the loss alone, which needs no differentiation.
func (o *Objective) Loss(x []float64) (float64, error) {
	binding, err := o.valueBinding()
	if err != nil {
		return 0, err
	}
	return o.Run(binding, x)
}

// Run runs a program at x and gives its first output, or +Inf if that is undefined.
func (o *Objective) Run(binding *graph.Binding, x []float64) (float64, error) {
	if err := o.Ctx.Err(); err != nil {
		return 0, err
	}
	if o.Evaluations++; o.Check != nil {
		o.Check.Advance()
	}
	err := binding.Run(o.ValuesAt(x))
	if err != nil && !errors.Is(err, graph.ErrUndefined) {
		return 0, err
	}
	if err != nil || !vec.Finite(binding.Output(0).Scalar()) {
		return math.Inf(1), nil
	}
	return binding.Output(0).Scalar(), nil
}

// BeginCheck reports evaluations as progress until end is called, since a test for a minimum takes no steps.
func (o *Objective) BeginCheck() (end func()) {
	if o.Check != nil {
		return func() {}
	}
	o.Check = stage.Begin(o.Ctx, "evaluations to check the minimum", 0)
	return func() {
		o.Check.End()
		o.Check = nil
	}
}

func (o *Objective) valueBinding() (*graph.Binding, error) {
	return o.Binding(value, func() []graph.Expr { return []graph.Expr{o.Problem.Loss} })
}

// GradientBinding gives the loss, and then its gradient in the value of each parameter.
func (o *Objective) GradientBinding() (*graph.Binding, error) {
	return o.Binding(gradient, func() []graph.Expr { return append([]graph.Expr{o.Problem.Loss}, o.Problem.Gradient()...) })
}

// Differentiable reports whether the loss has a gradient. An op may lack one.
func (o *Objective) Differentiable() bool {
	return !slices.ContainsFunc(o.Problem.Gradient(), func(e graph.Expr) bool { return e.Err() != nil })
}

// BindProgram binds the problem's program of that name, which outputs describes.
func (o *Objective) BindProgram(name string, outputs func() []graph.Expr, with ...graph.Assignment) (*graph.Binding, error) {
	program, err := o.Problem.Compile(name, outputs)
	if err != nil {
		return nil, err
	}
	return program.Bind(slices.Concat(o.With, with)...)
}

// ErrUndefined marks a start where the loss or its gradient is not finite.
var ErrUndefined = errors.New("undefined at the start")

// Explain says why the start is undefined.
func (o *Objective) Explain(at *Point) error {
	for _, part := range []struct {
		name string
		bind func() (*graph.Binding, error)
	}{{"loss", o.valueBinding}, {"gradient", o.GradientBinding}} {
		binding, err := part.bind()
		if err != nil {
			return err
		}
		if cause := binding.Explain(o.ValuesAt(at.X)); cause != nil {
			return fmt.Errorf("optim: the %s is %w: %w", part.name, ErrUndefined, cause)
		}
	}
	return fmt.Errorf("optim: the loss is %w", ErrUndefined)
}

// Try evaluates trial at from + step·direction, kept within the bounds.
func (o *Objective) Try(trial, from *Point, step float64, direction []float64) (clipped bool, err error) {
	trial.X = append(trial.X[:0], from.X...)
	clipped = o.Move(trial.X, from.X, step, direction)
	return clipped, o.Evaluate(trial)
}

// Steepness is the most that the loss would change, at its present slope, if a
// free coordinate moved by its own size.
func (o *Objective) Steepness(at *Point) float64 {
	steepness := 0.0
	for i, g := range at.Gradient {
		if !o.Blocked(at.X, i, -g) {
			steepness = max(steepness, math.Abs(g)*o.Magnitude(at.X, i))
		}
	}
	return steepness
}

// Replace gives o another loss of the same parameters, with further data.
func (o *Objective) Replace(p *Problem, with ...graph.Assignment) {
	o.Problem, o.With = p, slices.Concat(o.With, with)
	clear(o.bindings[:])
}

// RowsOf is the length of an input as it is bound, or 0 for a scalar.
func (o *Objective) RowsOf(input graph.Expr) int {
	if shape := analysis.Assigned(input, o.With).Shape(); len(shape) > 0 {
		return shape.Rows()
	}
	return 0
}

// LongestInput is the most rows that any input has.
func (o *Objective) LongestInput() (rows int) {
	for _, input := range o.Problem.Inputs() {
		rows = max(rows, o.RowsOf(input))
	}
	return rows
}
