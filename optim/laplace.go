package optim

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/hessian"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A laplace integrates some parameters u out of a joint negative log density f(u, θ), by Laplace's
// approximation: f(û, θ) + ½·log|H/2π|, where û minimises f and H is its Hessian there.
//
// It is one op of all the joint's leaves. The op's result is that value, and then its gradient in θ.
// Each evaluation starts from u's own start, so that it depends on no earlier one.
type laplace struct {
	integrated []graph.Expr // As the user made them. The outer fit takes them for fixed.
	others     []graph.Expr // θ: all the other parameters.
	data       []graph.Expr

	// In the inner problem u is free and θ is fixed.
	inner    *Problem
	u, theta []graph.Expr
	forms    [2]func() (*laplaceForm, error) // Sparse, then dense.
}

// marginalProblem is that of loss, with any integrated parameters integrated out.
func marginalProblem(loss graph.Expr) *objective.Problem {
	l := newLaplace(loss)
	if l == nil {
		return objective.NewProblem(loss)
	}
	p := objective.NewProblem(l.marginal())
	laplaceOf(p, l)
	return p
}

// laplaceOf gives the approximation that p was first said to have, which is nil for most problems.
func laplaceOf(p *objective.Problem, said *laplace) *laplace {
	l, _ := objective.Cached(p, "laplace", func() (*laplace, error) { return said, nil })
	return l
}

// newLaplace is nil if the joint has no parameter to integrate out.
func newLaplace(joint graph.Expr) *laplace {
	params := graph.Params(joint)
	if joint.IsZero() || joint.Err() != nil || !slices.ContainsFunc(params, func(p graph.Param) bool { return p.Integrated }) {
		return nil
	}
	l := &laplace{data: graph.Inputs(joint)}
	var swaps []graph.Assignment
	for _, p := range params {
		var twin graph.Expr
		if p.Integrated {
			twin = graph.NewArrayParam(p.Name, p.Start.Expr())
			l.integrated, l.u = append(l.integrated, p.Expr), append(l.u, twin)
		} else {
			twin = graph.NewArrayParam(p.Name, p.Start.Expr(), graph.Fixed)
			l.others, l.theta = append(l.others, p.Expr), append(l.theta, twin)
		}
		swaps = append(swaps, p.To(twin))
	}
	l.inner = NewProblem(graph.Substitute(joint, swaps...))
	for i, form := range []func(graph.Expr, []graph.Expr) hessian.Form{hessian.Sparse, hessian.Dense} {
		l.forms[i] = sync.OnceValues(func() (*laplaceForm, error) { return l.compile(form(l.inner.inner.Loss, l.u)) })
	}
	return l
}

// leaves lists the op's inputs, and their twins in the inner problem.
func (l *laplace) leaves() (outer, inner []graph.Expr) {
	return slices.Concat(l.others, l.integrated, l.data), slices.Concat(l.theta, l.u, l.data)
}

// marginal is the loss of θ.
func (l *laplace) marginal() graph.Expr {
	if err := l.inner.inner.Err; err != nil {
		return graph.Invalid(err)
	}
	op := &graph.Op{
		Name: "the Laplace approximation",
		Shape: func(in []graph.Shape) (graph.Shape, error) {
			size := 1
			for _, shape := range in[:len(l.others)] {
				size += shape.Size()
			}
			return graph.Shape{size}, nil
		},
		Kernel: func([]graph.Shape) graph.Kernel { return (&laplaceSolver{laplace: l}).run },
	}
	leaves, _ := l.leaves()
	return graph.WithGradient(op.Apply(leaves...).At(0), leaves, func(in []graph.Expr, _, adjoint graph.Expr) []graph.Expr {
		packed, from, gradients := op.Apply(in...), 1, make([]graph.Expr, len(in))
		for i, param := range in[:len(l.others)] {
			shape := param.Shape()
			gradients[i] = packed.Slice(from, from+shape.Size()).Reshape(shape...).Mul(adjoint)
			from += shape.Size()
		}
		return gradients
	})
}

// A laplaceForm is the programs for one form of the Hessian. Their variables are u.
type laplaceForm struct {
	hessian.Form
	indices *graph.Program
	newton  *graph.Program // As newton takes it.
	// With weights on the Hessian's entries, the gradient in u and θ of f + ½·Σ weight·entry.
	direct  *graph.Program
	weights []graph.Expr
	// The gradient in u and θ of the slope of f along a tangent in u.
	mixed    *graph.Program
	tangents []graph.Expr
}

func (l *laplace) compile(form hessian.Form) (_ *laplaceForm, err error) {
	f, joint, both := &laplaceForm{Form: form}, l.inner.inner.Loss, slices.Concat(l.u, l.theta)
	input := func(like graph.Expr) graph.Expr {
		return graph.Array{Shape: like.Shape(), Data: make([]float64, like.Shape().Size())}.Expr().Named("the Laplace approximation")
	}
	gradients, weighted, slope := graph.Gradient(joint, l.u...), joint, graph.Const(0)
	for _, values := range form.Values() {
		weight := input(values)
		f.weights, weighted = append(f.weights, weight), weighted.Add(graph.Sum(weight.Mul(values)).Times(0.5))
	}
	for _, gradient := range gradients {
		tangent := input(gradient)
		f.tangents, slope = append(f.tangents, tangent), slope.Add(graph.Sum(tangent.Mul(gradient)))
	}
	var errs [4]error
	f.indices, errs[0] = graph.Compile(nil, form.Indices()...)
	f.newton, errs[1] = graph.Compile(l.u, slices.Concat([]graph.Expr{joint}, gradients, form.Values())...)
	f.direct, errs[2] = graph.Compile(l.u, graph.Gradient(weighted, both...)...)
	f.mixed, errs[3] = graph.Compile(l.u, graph.Gradient(slope, both...)...)
	if err := firstError(errs[:]); err != nil {
		return nil, fmt.Errorf("optim: to integrate parameters out, the loss needs three derivatives: %w", err)
	}
	return f, nil
}

// at solves the inner problem for some values of the leaves.
func (l *laplace) at(with []graph.Assignment) (*laplaceSolver, error) {
	leaves, _ := l.leaves()
	in := make([]graph.Array, len(leaves))
	for i, leaf := range leaves {
		var err error
		if in[i], err = objective.Assigned(leaf, with).Value(); err != nil {
			return nil, err
		}
	}
	s := &laplaceSolver{laplace: l}
	return s, s.solve(in)
}

// modes gives the integrated parameters their most probable values at a fit.
func (l *laplace) modes(with []graph.Assignment) (modes []graph.Assignment) {
	s, err := l.at(with)
	for i, param := range l.integrated {
		if err != nil {
			modes = append(modes, param.To(graph.Invalid(err)))
		} else {
			modes = append(modes, param.To(objective.Assigned(l.u[i], s.mode.Assignments())))
		}
	}
	return modes
}

// ConditionalVariance gives the variance of each entry of e in the [graph.Integrated] parameters, with
// the others at their fitted values. Entry i of e must depend only on entry i of each, as a level's deviation does.
func (r *Result) ConditionalVariance(e graph.Expr) ([]float64, error) {
	if r.laplace == nil {
		return nil, errors.New("optim: the loss has no integrated parameter")
	}
	// From the starts, as in the fit: at a mode on the edge of the loss's domain, the solver's check of the Hessian can fail.
	s, err := r.laplace.at(r.withoutModes())
	if err != nil {
		return nil, err
	}
	values, err := graph.EvalAll(append(graph.Gradient(graph.Sum(e), r.laplace.integrated...), e), r.Assignments()...)
	if err != nil {
		return nil, err
	}
	variances := make([]float64, len(values[len(values)-1].Data))
	var slopes [][]float64
	var offsets []int
	for i, offset := 0, 0; i < len(r.laplace.integrated); i, offset = i+1, offset+len(values[i].Data) {
		if !e.DependsOn(r.laplace.integrated[i]) {
			continue
		} else if len(values[i].Data) != len(variances) {
			return nil, fmt.Errorf("optim: the expression has %d entries, and an integrated parameter in it has %d", len(variances), len(values[i].Data))
		}
		slopes, offsets = append(slopes, values[i].Data), append(offsets, offset)
	}
	inverse := s.newton.matrix.Invert(hessian.Inverse{})
	for i := range variances {
		for j := range slopes {
			for k := range slopes {
				variances[i] += slopes[j][i] * slopes[k][i] * inverse.At(offsets[j]+i, offsets[k]+i)
			}
		}
	}
	return variances, nil
}
