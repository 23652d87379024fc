package analysis

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// Summaries lists the largest parts of loss that no free parameter affects and that draw on several
// rows of the data, such as mean(x), x - mean(x) or cumsum(x). Their values would change if the inputs
// were cut to some of their rows. Matrices over pairs of rows are left out, since they are never stored.
func Summaries(loss graph.Expr, shapeOf func(*ir.Node) ir.Shape) (found []graph.Expr) {
	varies, summarises := Varying(loss), map[*ir.Node]bool{}
	for _, n := range ir.Sorted(node(loss)) {
		summarises[n] = readsAcrossRows(n) || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return summarises[arg] })
	}
	seen := map[*ir.Node]bool{}
	var visit func(*ir.Node)
	visit = func(n *ir.Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		shape := shapeOf(n)
		square := shape.Rank == 2 && shape.Rows == shape.Cols
		if !varies[n] && summarises[n] && (shape.Rank < 2 || readsAcrossRows(n) && !square) {
			found = append(found, expr(n))
			return
		}
		for _, arg := range n.Args {
			visit(arg)
		}
	}
	visit(node(loss))
	return found
}

// readsAcrossRows errs on the side of yes.
func readsAcrossRows(n *ir.Node) bool {
	switch n.Kind {
	case ir.Sum, ir.Slice, ir.Cross, ir.Apply:
		return true
	case ir.Product:
		return n.Shape.Rank < 2
	}
	return false
}

// Concave reports whether n is a root or a logarithm, which lies below each of its tangents.
func Concave(n *ir.Node) bool {
	return n.Fn == sqrt || n.Fn == root || n.Fn == logarithm || n.Fn == log1p
}
