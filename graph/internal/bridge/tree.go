package bridge

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// A node of gorgonia's costs more than a rule does. So a node with one user joins that
// user's op, and gorgonia sees the places where paths meet and adjoints must be added.

// mostLeaves bounds the trees that join another, as gorgonia's cost grows quickly with an op's arity.
const mostLeaves = 8

// An activeNode depends on the nodes in which a derivative is wanted.
type activeNode struct {
	*ir.Node
	active []int // which of its arguments do too
	uses   int
	inner  bool       // it belongs to its user's tree
	leaves []*ir.Node // of its own tree, each once
}

// visit returns nil unless n is active.
func (r *reverseMode) visit(n *ir.Node) *activeNode {
	found, seen := r.nodes[n]
	if seen {
		return found
	}
	for i, arg := range n.Args {
		if n.Kind == ir.Custom && i == 0 { // its rule stands in for this argument's
			continue
		}
		if a := r.visit(arg); a != nil {
			if a.uses++; found == nil {
				found = &activeNode{Node: n}
			}
			found.active = append(found.active, i)
		}
	}
	if r.nodes[n] = found; found != nil {
		r.order = append(r.order, found)
	}
	return found
}

// formTrees leaves only the roots in the order.
func (r *reverseMode) formTrees() {
	for _, n := range r.order {
		for _, i := range n.active {
			leaves := n.Args[i : i+1]
			if arg := r.nodes[n.Args[i]]; arg.inner {
				leaves = arg.leaves
			}
			for _, leaf := range leaves {
				if !slices.Contains(n.leaves, leaf) {
					n.leaves = append(n.leaves, leaf)
				}
			}
		}
		_, isOutput := r.adjoints[n.Node]
		n.inner = n.uses == 1 && !isOutput && len(n.leaves) <= mostLeaves
	}
	r.order = slices.DeleteFunc(r.order, func(n *activeNode) bool { return n.inner })
}

// descend applies the rules from n down, and adds what reaches each leaf to its sum.
func (r *reverseMode) descend(n *activeNode, adjoint *ir.Node, leaves, sums []*ir.Node) {
	if adjoint == nil {
		return
	}
	terms := r.rule(n.Node, adjoint, n.active)
	for _, i := range slices.Backward(n.active) {
		if arg := r.nodes[n.Args[i]]; arg.inner {
			r.descend(arg, terms[i], leaves, sums)
		} else {
			k := slices.Index(leaves, arg.Node)
			sums[k] = accumulate(sums[k], terms[i])
		}
	}
}
