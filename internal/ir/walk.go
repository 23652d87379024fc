package ir

import "slices"

// TypicalNodes sizes a table for a small loss. Growing it from nothing would take longer than the walk that fills it.
const TypicalNodes = 28

// Sorted lists the roots and all that their values depend on, arguments first.
func Sorted(roots ...*Node) []*Node {
	order := make([]*Node, 0, TypicalNodes)
	var seen map[*Node]bool // nil while searching the order is quicker
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] || seen == nil && slices.Contains(order, n) {
			return
		}
		for _, arg := range n.Args {
			visit(arg)
		}
		if order = append(order, n); seen != nil {
			seen[n] = true
		} else if len(order) > 2*TypicalNodes {
			seen = make(map[*Node]bool, 2*len(order))
			for _, listed := range order {
				seen[listed] = true
			}
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// Rewriter returns a function that rebuilds a graph from the leaves up, each node once.
// It calls change with the old node and that node on its rewritten arguments and sizes.
func Rewriter(change func(old, rebuilt *Node) *Node) func(*Node) *Node {
	done := make(map[*Node]*Node, TypicalNodes)
	var rewrite func(*Node) *Node
	rewrite = func(n *Node) *Node {
		if result, ok := done[n]; ok {
			return result
		}
		var few [3]*Node // most nodes have no more, and keep the ones they have
		args, sizes := few[:0], slices.Clone(n.Sizes)
		for _, arg := range n.Args {
			args = append(args, rewrite(arg))
		}
		for i, size := range sizes {
			if size.Of != nil {
				sizes[i].Of = rewrite(size.Of)
			}
		}
		rebuilt := n
		if !slices.Equal(args, n.Args) || !slices.Equal(sizes, n.Sizes) {
			next := *n
			next.Args, next.Sizes = slices.Clone(args), sizes
			rebuilt = New(next)
		}
		result := change(n, rebuilt)
		done[n] = result
		return result
	}
	return rewrite
}
