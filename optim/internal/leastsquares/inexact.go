package leastsquares

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// accuracyOf is the relative error of the least accurate op in e, or 0 if all are exact but for rounding.
func accuracyOf(e graph.Expr) (accuracy float64) {
	for _, n := range ir.Sorted(ir.Ref(e).Node()) {
		if n.Op != nil {
			accuracy = max(accuracy, n.Op.Accuracy)
		}
	}
	return accuracy
}

// withoutRepeats takes the solution of differential equations from their variational equations, which spares a solve.
// Their steps differ, and so do the last digits of the loss. That is safe here, where every point has a Jacobian.
func (r *Residuals) withoutRepeats(outputs ...graph.Expr) []graph.Expr {
	if r.accuracy == 0 {
		return outputs
	}
	roots := make([]*ir.Node, len(outputs))
	for i, output := range outputs {
		roots[i] = ir.Ref(output).Node()
	}
	solves := slices.DeleteFunc(ir.Sorted(roots...), func(n *ir.Node) bool { return n.Op == nil || n.Op.Accuracy == 0 })
	parts := map[*ir.Node]*ir.Node{}
	for _, n := range solves {
		for _, other := range solves {
			if n.Op.Repeats != nil && parts[other] == nil {
				parts[other] = n.Op.Repeats(n, other)
			}
		}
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
