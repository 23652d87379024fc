// Package analysis recognises the form of a loss, whichever way it is spelled, so that an
// optimiser can use it: a sum of squares, kinks, a line through knots. It computes no values.
package analysis

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// mostTerms stops a search in an expression that shares its parts so often that spelling it out would not end.
const mostTerms = 10000

func node(e graph.Expr) *ir.Node { return ir.Ref(e).Node() }
func expr(n *ir.Node) graph.Expr { return graph.Expr(ir.RefTo(n)) }

func args(n *ir.Node) []graph.Expr {
	in := make([]graph.Expr, len(n.Args))
	for i, arg := range n.Args {
		in[i] = expr(arg)
	}
	return in
}

// Functions and ops are known by identity, since a user's own may have any name. Applying each to a sample finds it.
var (
	sample = graph.Vector([]float64{0, 1})

	abs, sign        = node(graph.Abs(sample)).Fn, node(graph.Sign(sample)).Fn
	sqrt, root, pow  = node(graph.Sqrt(sample)).Fn, node(graph.Root(sample)).Fn, node(sample.Pow(sample)).Fn
	logarithm, log1p = node(graph.Log(sample)).Fn, node(graph.Log1p(sample)).Fn
	least, greatest  = node(graph.Min(sample, sample)).Fn, node(graph.Max(sample, sample)).Fn
	less, lessEqual  = node(sample.Less(sample)).Fn, node(sample.LessEqual(sample)).Fn
	equal, where     = node(sample.Equal(sample)).Fn, node(graph.Where(sample, sample, sample)).Fn

	cumSum, concat      = node(graph.CumSum(sample)).Op, node(graph.Concat(sample, sample)).Op
	interpolate, slopes = node(graph.Interpolate(sample, sample, sample)).Op, node(graph.Slopes(sample, sample)).Op
)

// Varying is the set of e's nodes that depend on a parameter that is not fixed.
func Varying(e graph.Expr) map[*ir.Node]bool {
	varies := map[*ir.Node]bool{}
	for _, n := range ir.Sorted(node(e)) {
		free := n.Source != nil && n.Source.Param != nil && !n.Source.Param.Fixed
		if free || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return varies[arg] }) {
			varies[n] = true
		}
	}
	return varies
}

// product is a × b without a factor of 1, so that a lone input stays one and is read without compiling.
func product(a, b graph.Expr) graph.Expr {
	switch {
	case node(a).Is(1):
		return b
	case node(b).Is(1):
		return a
	}
	return a.Mul(b)
}

// Terms splits a scalar into the scalars that add up to it, such as the misfit and the penalties of a loss.
func Terms(loss graph.Expr) []graph.Expr {
	varies, budget := Varying(loss), mostTerms
	var split func(e graph.Expr) []graph.Expr
	each := func(e graph.Expr, change func(graph.Expr) graph.Expr) []graph.Expr {
		terms := split(e)
		for i, term := range terms {
			terms[i] = change(term)
		}
		return terms
	}
	split = func(e graph.Expr) []graph.Expr {
		in := args(node(e))
		budget--
		switch fn := node(e).Fn; {
		case budget < 0:
		case fn == ir.Add:
			return append(split(in[0]), split(in[1])...)
		case fn == ir.Sub:
			return append(split(in[0]), each(in[1], graph.Expr.Neg)...)
		case fn == ir.Neg:
			return each(in[0], graph.Expr.Neg)
		case fn == ir.Mul && !varies[node(in[0])]:
			return each(in[1], in[0].Mul)
		case (fn == ir.Mul || fn == ir.Div) && !varies[node(in[1])]:
			return each(in[0], func(term graph.Expr) graph.Expr { return expr(fn.Of(node(term), node(in[1]))) })
		}
		return []graph.Expr{e}
	}
	return split(loss)
}
