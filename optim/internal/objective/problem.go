package objective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
)

// A Problem is a loss with the programs that have been compiled from it. It is safe to share.
type Problem struct {
	Loss   graph.Expr
	Params []graph.Param // The free ones.
	Leaves []graph.Expr  // The same, as expressions.
	Err    error         // Any fault in the expression.

	Constraints []Constraint
	Hinged      bool // The loss is level on one side of points that are no kinks, like a squared hinge.

	built  sync.Map // for Cached
	spares [programs]sync.Pool
}

// A Constraint requires each element of Expr to be zero, or else at least zero.
type Constraint struct {
	Expr     graph.Expr
	Equality bool
	Name     string
}

// NewProblem prepares loss.
func NewProblem(loss graph.Expr) *Problem {
	p := &Problem{Loss: loss}
	switch {
	case loss.IsZero():
		p.Err = errors.New("optim: no loss was given")
	case loss.Err() != nil:
		p.Err = loss.Err()
	case loss.Shape().Size() != 1:
		p.Err = fmt.Errorf("optim: the loss has shape %v; it must be one number, such as a graph.Sum", loss.Shape())
	default:
		p.Loss = graph.Sum(loss)
		p.findParams()
	}
	return p
}

func (p *Problem) findParams() {
	all := graph.Params(append(p.ConstraintValues(), p.Loss)...)
	p.Params = slices.DeleteFunc(all, func(param graph.Param) bool { return param.Fixed })
	for _, param := range p.Params {
		p.Leaves = append(p.Leaves, param.Expr)
	}
}

// Constrain gives the problem with further constraints.
func (p *Problem) Constrain(constraints []Constraint) *Problem {
	q := &Problem{Loss: p.Loss, Err: p.Err, Constraints: slices.Concat(p.Constraints, constraints)}
	for _, c := range constraints {
		q.Err = cmp.Or(q.Err, c.Expr.Err())
	}
	if q.Err == nil {
		q.findParams()
	}
	return q
}

// ConstraintValues has a vector for each constraint.
func (p *Problem) ConstraintValues() (values []graph.Expr) {
	for _, c := range p.Constraints {
		values = append(values, c.Expr.Flatten())
	}
	return values
}

// Derive gives the problem of another loss with the same parameters and constraints.
func (p *Problem) Derive(loss graph.Expr) *Problem {
	return &Problem{Loss: loss, Params: p.Params, Leaves: p.Leaves, Err: loss.Err(), Constraints: p.Constraints, Hinged: p.Hinged}
}

// WithRidge adds decay/2 times the sum of the squared parameters to the loss.
func (p *Problem) WithRidge(decay float64) *Problem {
	ridge, _ := Cached(p, fmt.Sprint("ridge", decay), func() (*Problem, error) {
		loss := p.Loss
		for _, param := range p.Leaves {
			loss = loss.Add(graph.Sum(graph.Square(param)).Times(decay / 2))
		}
		return p.Derive(loss), nil
	})
	return ridge
}

// Bind gives the loss its data and starts.
func (p *Problem) Bind(with []graph.Assignment) (*Objective, error) {
	if p.Err != nil {
		return nil, p.Err
	}
	space, err := newSpace(p.Params, with)
	if err != nil {
		return nil, err
	}
	return &Objective{Space: space, Problem: p, With: with, Ctx: context.Background()}, nil
}

// Cached calls build the first time that p is asked for key.
func Cached[T any](p *Problem, key string, build func() (T, error)) (T, error) {
	once, found := p.built.Load(key)
	if !found {
		once, _ = p.built.LoadOrStore(key, sync.OnceValues(build))
	}
	return once.(func() (T, error))()
}

// Compile makes a program of the free parameters, once for each key.
func (p *Problem) Compile(key string, outputs func() []graph.Expr) (*graph.Program, error) {
	return Cached(p, key, func() (*graph.Program, error) { return graph.Compile(p.Leaves, outputs()...) })
}

// WithGradient lists loss and then its gradient in each free parameter.
func (p *Problem) WithGradient(loss graph.Expr) []graph.Expr {
	return append([]graph.Expr{loss}, graph.Gradient(loss, p.Leaves...)...)
}

// Gradient is that of the problem's loss, which is differentiated once.
func (p *Problem) Gradient() []graph.Expr {
	gradient, _ := Cached(p, "gradient expressions", func() ([]graph.Expr, error) { return graph.Gradient(p.Loss, p.Leaves...), nil })
	return gradient
}

// Inputs lists the inputs of the loss.
func (p *Problem) Inputs() []graph.Expr {
	inputs, _ := Cached(p, "inputs", func() ([]graph.Expr, error) { return graph.Inputs(p.Loss), nil })
	return inputs
}

// Smoothed is a loss with its kinks rounded off.
type Smoothed struct {
	Loss  graph.Expr
	Kinks []analysis.Kink
}

// Smoothed rounds off the kinks of the loss.
func (p *Problem) Smoothed() Smoothed {
	smoothed, _ := Cached(p, "kinks", func() (s Smoothed, _ error) {
		s.Loss, s.Kinks = analysis.Smooth(p.Loss)
		return s, nil
	})
	return smoothed
}

// Kinked reports whether the gradient of the loss may jump.
func (p *Problem) Kinked() bool { return len(p.Smoothed().Kinks) > 0 }
