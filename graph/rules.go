package graph

import (
	"fmt"

	"github.com/gradfit/gradfit/internal/ir"
)

// chain multiplies an adjoint by a slope. Zero times anything is zero.
func chain(adjoint, slope Expr) Expr { return apply(ir.Chain, adjoint, slope) }

// accumulate adds two terms of a derivative.
func accumulate(a, b Expr) Expr { return apply(ir.Accumulate, a, b) }

func rule(gradient GradientFunc) ir.Rule {
	return func(n, adjoint *ir.Node) []*ir.Node {
		return optionalNodes(gradient(exprs(n.Args), wrap(n), wrap(adjoint)))
	}
}

// optionalNodes keeps the zero Expr as nil.
func optionalNodes(terms []Expr) []*ir.Node {
	result := make([]*ir.Node, len(terms))
	for i, term := range terms {
		result[i] = ir.Ref(term).Node()
	}
	return result
}

// derivative is the rule for any node: what each argument gets of its adjoint, in that argument's shape.
func derivative(n, adjoint *ir.Node, active []int) []*ir.Node {
	terms := make([]*ir.Node, len(n.Args))
	copy(terms, contributions(n, adjoint, active))
	for i, arg := range exprs(n.Args) {
		term := wrap(terms[i])
		switch {
		case term.IsZero() || term.Err() != nil:
			continue
		case n.Kind == ir.Map && arg.rank() == 0:
			term = Sum(term)
		case term.shape().Rows == arg.shape().Rows && term.shape().Cols == arg.shape().Cols:
			term = term.shapedLike(arg)
		default:
			term = Invalid(fmt.Errorf("graph: %s: the gradient in input %d has shape %v, not %v", n.Name(), i+1, term.shape(), arg.shape()))
		}
		if terms[i] = term.node(); terms[i] != adjoint && len(terms[i].Args) > 0 {
			marked := *terms[i]
			marked.Primal, terms[i] = n, &marked
		}
	}
	return terms
}

func contributions(n, adjoint *ir.Node, active []int) []*ir.Node {
	in, g := exprs(n.Args), wrap(adjoint)
	switch {
	case n.Kind == ir.Custom:
		return n.Rule(n, adjoint)
	case n.Kind == ir.Map && n.Fn.Rule != nil:
		return n.Fn.Rule(n, adjoint)
	case n.Kind == ir.Map:
		return optionalNodes(arithmeticRule(n.Fn, in, wrap(n), g))
	case n.Kind != ir.Apply:
		return optionalNodes(structuralRule(n, in, g))
	case n.Op.RuleFor != nil:
		return n.Op.RuleFor(active)(n, adjoint)
	case n.Op.Rule != nil:
		return n.Op.Rule(n, adjoint)
	}
	terms := make([]*ir.Node, len(in))
	for i := range terms {
		terms[i] = ir.Fail(fmt.Errorf("graph: %s has no derivative", n.Name()))
	}
	return terms
}

func arithmeticRule(fn *ir.Function, in []Expr, out, g Expr) []Expr {
	switch fn {
	case ir.Add, ir.Accumulate, ir.Symmetric:
		return []Expr{g, g}
	case ir.Sub:
		return []Expr{g, g.Neg()}
	case ir.Neg:
		return []Expr{g.Neg()}
	case ir.Mul, ir.Chain:
		return []Expr{chain(g, in[1]), chain(g, in[0])}
	case ir.Square:
		return []Expr{chain(Const(2), chain(g, in[0]))}
	case ir.Div:
		byNumerator := chain(g, Const(1).Div(in[1]))
		return []Expr{byNumerator, chain(byNumerator, out).Neg()}
	}
	return nil
}

func structuralRule(n *ir.Node, in []Expr, g Expr) []Expr {
	x := in[0]
	switch n.Kind {
	case ir.Broadcast:
		return []Expr{sumOver(n.Axis, g)}
	case ir.Sum:
		return []Expr{broadcastTo(g, n.Axis, ir.SizesOf(x.node())...)}
	case ir.Reshape:
		return []Expr{g.resize(ir.SizesOf(x.node())...)}
	case ir.Slice:
		return []Expr{build(ir.Node{Kind: ir.Pad, Sizes: []ir.Size{n.Sizes[0], x.rows()}}, g)}
	case ir.Pad:
		return []Expr{g.between(n.Sizes[0], g.rows()).between(ir.Size{}, x.rows())}
	case ir.Transpose:
		return []Expr{transpose(g)}
	case ir.Diag:
		return []Expr{Diagonal(g)}
	case ir.Product:
		return []Expr{product(g, transpose(in[1])), cross(x, g)}
	case ir.Cross:
		if x == in[1] && x.rank() == 2 {
			return []Expr{product(x, g.Add(transpose(g)))}
		}
		return []Expr{product(in[1], transpose(g)), product(x, g)}
	}
	return pairRule(n, in, g)
}
