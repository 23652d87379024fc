package search

import (
	"cmp"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// linearIn finds parameters that root is jointly affine in. Where there is a choice, as in a·(x + b), it takes the outermost.
func (m *Model) linearIn(root *ir.Node) (linear set) {
	nodes := ir.Sorted(root)
	depth := map[*ir.Node]int{}
	for _, n := range slices.Backward(nodes) {
		for _, arg := range n.Args {
			depth[arg] = max(depth[arg], depth[n]+1)
		}
	}
	leaves := slices.DeleteFunc(slices.Clone(nodes), func(n *ir.Node) bool { return n.Kind != ir.Leaf || m.uses[n] == 0 })
	slices.SortStableFunc(leaves, func(a, b *ir.Node) int { return cmp.Compare(depth[a], depth[b]) })
	for _, leaf := range leaves {
		if more := linear | m.uses[leaf]; m.affine(nodes, more) {
			linear = more
		}
	}
	return linear
}

func (m *Model) affine(nodes []*ir.Node, in set) bool {
	return !slices.ContainsFunc(nodes, func(n *ir.Node) bool { return !m.keepsAffine(n, in) })
}

// keepsAffine reports whether n is affine in the entries, given that its arguments are.
func (m *Model) keepsAffine(n *ir.Node, in set) bool {
	if m.uses[n]&in == 0 {
		return true
	}
	free := func(arg int) bool { return m.uses[n.Args[arg]]&in == 0 }
	switch n.Kind {
	case ir.Leaf, ir.Broadcast, ir.Sum, ir.Reshape, ir.Slice, ir.Transpose, ir.Diag:
		return true
	case ir.Product, ir.Cross:
		return free(0) || free(1)
	}
	switch n.Name() {
	case "add", "sub", "neg", "cumsum", "concat", "columns", "select columns":
		return true
	case "mul":
		return free(0) || free(1)
	case "div":
		return free(1)
	case "where", "gather":
		return free(0)
	case "interpolate":
		return free(0) && free(1)
	}
	return false
}

// Unimodal reports whether the loss is that of a linear or a generalised linear model, so that the start hardly matters.
func (m *Model) Unimodal() bool { return m.unimodal }

func (m *Model) isUnimodal() bool {
	if m.residuals != nil {
		logLink := !m.exact && is(m.predicted, "exp") && m.affine(ir.Sorted(m.predicted.Args[0]), m.all())
		return m.nonlinear() == 0 || logLink
	}
	// Otherwise the first functions to be applied must all be of one linear predictor.
	curved := map[*ir.Node]bool{}
	for _, n := range m.nodes {
		if curved[n] = slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return curved[arg] }); curved[n] || m.keepsAffine(n, m.all()) {
			continue
		}
		if curved[n] = true; m.uses[n] != m.all() || n.Shape.Rank == 0 || periodic(n) {
			return false
		}
	}
	return true
}

func periodic(n *ir.Node) bool { return is(n, "sin") || is(n, "cos") || is(n, "tan") || is(n, "floor") }
