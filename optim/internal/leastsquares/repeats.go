package leastsquares

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// withoutRepeats takes the solution of differential equations from their variational equations, which spares a solve.
// Their steps differ, and so do the last digits of the loss. That is safe here, where every point has a Jacobian.
func withoutRepeats(outputs ...graph.Expr) []graph.Expr {
	roots := make([]*ir.Node, len(outputs))
	for i, output := range outputs {
		roots[i] = ir.Ref(output).Node()
	}
	solves := slices.DeleteFunc(ir.Sorted(roots...), func(n *ir.Node) bool { return n.Op == nil || n.Op.Rates == nil })
	parts := map[*ir.Node]*ir.Node{}
	for _, n := range solves {
		for _, other := range solves {
			if n.Op.Repeats != nil && parts[other] == nil {
				parts[other] = n.Op.Repeats(n, other)
			}
		}
	}
	if len(parts) == 0 {
		return outputs
	}
	var rewrite func(*ir.Node) *ir.Node
	rewrite = ir.Rewriter(func(old, rebuilt *ir.Node) *ir.Node {
		if part := parts[old]; part != nil {
			return rewrite(part)
		}
		return rebuilt
	})
	for i, root := range roots {
		outputs[i] = graph.Expr(ir.RefTo(rewrite(root)))
	}
	return outputs
}
