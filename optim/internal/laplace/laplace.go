// Package laplace integrates some parameters u out of a joint negative log density f(u, θ), by Laplace's
// approximation: f(û, θ) + ½·log|H/2π|, where û minimises f and H is its Hessian there.
package laplace

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/optim/internal/hessian"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Descend takes the steps of Newton's method through the loop that all fits share, and gives their end.
type Descend func(inner *objective.Problem, finder *ModeFinder, with []graph.Assignment) (objective.Point, objective.Verdict, error)

// An Approximation is one op of all the joint's leaves. The op's result is the marginal loss, and then its
// gradient in θ. Each evaluation starts from u's start, which is an input, so that its bits depend on no earlier one.
type Approximation struct {
	// Penalty is the joint's terms in θ alone. They stay outside the op, where a method can see their kinks.
	Penalty graph.Expr

	integrated []graph.Expr  // As the user made them. The outer fit takes them for fixed.
	starts     []graph.Array // Theirs.
	others     []graph.Expr  // θ: all the other parameters.
	data       []graph.Expr

	// In the inner problem u is free and θ is fixed.
	inner    *objective.Problem
	u, theta []graph.Expr
	descend  Descend
	forms    [2]func() (*form, error) // Sparse, then dense.
	latest   atomic.Pointer[solver]   // A fit's stages, errors and profiles all use its layout and its last factor.
}

// New is nil if the joint has no parameter to integrate out.
func New(joint graph.Expr, descend Descend) *Approximation {
	if joint.IsZero() || joint.Err() != nil || !integrates(joint) {
		return nil
	}
	a := &Approximation{data: graph.Inputs(joint), descend: descend}
	joint, a.Penalty = splitPenalty(joint)
	var swaps []graph.Assignment
	for _, p := range graph.Params(joint) {
		var twin graph.Expr
		if p.Integrated {
			twin = graph.NewArrayParam(p.Name, p.Start.Expr())
			a.integrated, a.starts, a.u = append(a.integrated, p.Expr), append(a.starts, p.Start), append(a.u, twin)
		} else {
			twin = graph.NewArrayParam(p.Name, p.Start.Expr(), graph.Fixed)
			a.others, a.theta = append(a.others, p.Expr), append(a.theta, twin)
		}
		swaps = append(swaps, p.To(twin))
	}
	a.inner = objective.NewProblem(graph.Substitute(joint, swaps...))
	for i, structure := range []func(graph.Expr, []graph.Expr) hessian.Form{hessian.Sparse, hessian.Dense} {
		a.forms[i] = sync.OnceValues(func() (*form, error) { return a.compile(structure(a.inner.Loss, a.u)) })
	}
	return a
}

func integrates(e graph.Expr) bool {
	return slices.ContainsFunc(graph.Params(e), func(p graph.Param) bool { return p.Integrated })
}

func splitPenalty(joint graph.Expr) (rest, penalty graph.Expr) {
	rest, penalty = graph.Const(0), graph.Const(0)
	if joint.Shape().Size() != 1 { // It is no loss, and is reported as it stands.
		return joint, penalty
	}
	for _, term := range analysis.Terms(graph.Sum(joint)) {
		if integrates(term) || len(graph.Inputs(term)) > 0 {
			rest = rest.Add(term)
		} else {
			penalty = penalty.Add(term)
		}
	}
	return rest, penalty
}

// Attach says of a new problem that its loss is a's marginal one. It gives what the problem was first said to have.
func (a *Approximation) Attach(p *objective.Problem) *Approximation {
	first, _ := objective.Cached(p, "laplace", func() (*Approximation, error) { return a, nil })
	return first
}

// Of gives a problem's approximation, which is nil for most.
func Of(p *objective.Problem) *Approximation { return (*Approximation)(nil).Attach(p) }

// leaves lists the op's inputs, and their twins in the inner problem.
func (a *Approximation) leaves() (outer, inner []graph.Expr) {
	return slices.Concat(a.others, a.integrated, a.data), slices.Concat(a.theta, a.u, a.data)
}

// Marginal is the loss of θ.
func (a *Approximation) Marginal() graph.Expr {
	if err := a.inner.Err; err != nil {
		return graph.Invalid(err)
	}
	op := &graph.Op{
		Name: "the Laplace approximation",
		Shape: func(in []graph.Shape) (graph.Shape, error) {
			size := 1
			for _, shape := range in[:len(a.others)] {
				size += shape.Size()
			}
			return graph.Shape{size}, nil
		},
		Kernel: func([]graph.Shape) graph.Kernel {
			var own *solver
			return func(out graph.Array, in []graph.Array) error {
				return a.atMode(own, in, func(s *solver) error {
					own = s
					return s.marginal(out.Data)
				})
			}
		},
	}
	leaves, _ := a.leaves()
	return graph.WithGradient(op.Apply(leaves...).At(0), leaves, func(in []graph.Expr, _, adjoint graph.Expr) []graph.Expr {
		packed, from, gradients := op.Apply(in...), 1, make([]graph.Expr, len(in))
		for i, param := range in[:len(a.others)] {
			shape := param.Shape()
			gradients[i] = packed.Slice(from, from+shape.Size()).Reshape(shape...).Mul(adjoint)
			from += shape.Size()
		}
		return gradients
	}).Add(a.Penalty)
}

// Pooled is the misfit to the data with the integrated parameters held at their starts. Unlike the marginal loss
// a search can read it, and it gives starts to all but the parameters of their priors.
func (a *Approximation) Pooled() graph.Expr {
	var swaps []graph.Assignment
	for i, twin := range a.theta {
		swaps = append(swaps, twin.To(a.others[i]))
	}
	for i, twin := range a.u {
		param, _ := a.integrated[i].Param()
		swaps = append(swaps, twin.To(graph.NewArrayParam(param.Name, param.Start.Expr(), graph.Fixed)))
	}
	loss := graph.Const(0)
	for _, term := range analysis.Terms(a.inner.Loss) {
		if len(graph.Inputs(term)) > 0 {
			loss = loss.Add(term)
		}
	}
	return graph.Substitute(loss, swaps...)
}

// A form is the programs for one form of the Hessian.
type form struct {
	hessian.Form
	indices *graph.Program
	newton  *graph.Program // Of u, as a ModeFinder takes it.
	// Of θ, u and weights on the Hessian's entries: the gradient in θ and u of f + ½·Σ weight·entry.
	direct  *graph.Program
	weights []graph.Expr
	// Of θ, u and a tangent in u: the gradient in θ and u of the slope of f along it.
	mixed    *graph.Program
	tangents []graph.Expr
}

func (a *Approximation) compile(structure hessian.Form) (*form, error) {
	f, joint, both := &form{Form: structure}, a.inner.Loss, slices.Concat(a.theta, a.u)
	input := func(like graph.Expr) graph.Expr {
		return graph.Array{Shape: like.Shape(), Data: make([]float64, like.Shape().Size())}.Expr().Named("the Laplace approximation")
	}
	gradients, weighted, slope := graph.Gradient(joint, a.u...), joint, graph.Const(0)
	for _, values := range f.Values() {
		weight := input(values)
		f.weights, weighted = append(f.weights, weight), weighted.Add(graph.Sum(weight.Mul(values)).Times(0.5))
	}
	for _, gradient := range gradients {
		tangent := input(gradient)
		f.tangents, slope = append(f.tangents, tangent), slope.Add(graph.Sum(tangent.Mul(gradient)))
	}
	var errs [4]error
	f.indices, errs[0] = graph.Compile(nil, f.Indices()...)
	f.newton, errs[1] = graph.Compile(a.u, slices.Concat([]graph.Expr{joint}, gradients, f.Values())...)
	f.direct, errs[2] = graph.Compile(slices.Concat(both, f.weights), graph.Gradient(weighted, both...)...)
	f.mixed, errs[3] = graph.Compile(slices.Concat(both, f.tangents), graph.Gradient(slope, both...)...)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, fmt.Errorf("optim: to integrate parameters out, the loss needs three derivatives: %w", err)
	}
	return f, nil
}
