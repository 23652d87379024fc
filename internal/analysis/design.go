package analysis

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// Design gives the data matrix X if the loss has param in one product, X·param. Otherwise it gives the zero Expr.
func Design(loss, param graph.Expr) (design graph.Expr) {
	varies := Varying(loss)
	for _, n := range ir.Sorted(node(loss)) {
		if n.Kind != ir.Product || n.Args[1] != node(param) {
			continue
		}
		if varies[n.Args[0]] || !design.IsZero() && node(design) != n.Args[0] {
			return graph.Expr{}
		}
		design = expr(n.Args[0])
	}
	return design
}

// Layered reports whether the loss multiplies two matrices that both depend on parameters, as a network does.
func Layered(loss graph.Expr) bool {
	varies := Varying(loss)
	for n := range varies {
		if (n.Kind == ir.Product || n.Kind == ir.Cross) && varies[n.Args[0]] && varies[n.Args[1]] {
			return true
		}
	}
	return false
}

// Partials is graph.Partials, at about half the cost if the vector [IsRowwise].
func Partials(vector graph.Expr, params ...graph.Expr) []graph.Expr {
	if IsRowwise(vector, params...) {
		return rowPartials(vector, params)
	}
	return graph.Partials(vector, params...)
}

// IsRowwise reports whether the parameters are scalars that reach a vector through elementwise functions alone.
func IsRowwise(vector graph.Expr, params ...graph.Expr) bool {
	for n := range Varying(vector) {
		if n.Kind != ir.Map && (n.Kind != ir.Leaf || n.Shape.Rank > 0) {
			return false
		}
	}
	return !slices.ContainsFunc(params, func(p graph.Expr) bool { return node(p).Shape.Rank > 0 })
}

// rowPartials gives each row a copy of each parameter, so that the gradient of the vector's sum is its Jacobian.
func rowPartials(vector graph.Expr, params []graph.Expr) []graph.Expr {
	copies, replacements := make([]graph.Expr, len(params)), make([]graph.Assignment, len(params))
	for i, param := range params {
		copies[i] = graph.Broadcast(param, vector)
		replacements[i] = param.To(copies[i])
	}
	return graph.Pullback(graph.Substitute(vector, replacements...), graph.Const(1), copies...)
}
