// Package bridge is the one place that talks to gorgonia. Backpropagate has gorgonia build
// a gradient graph from our ops, and Tape runs a graph on gorgonia's tape machine.
package bridge

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/gradfit/gradfit/internal/ir"
)

// errMerged means that gorgonia took two different sums for one, their 32-bit hashes being equal.
var errMerged = errors.New("gorgonia merged two different gradients")

// salts bounds the attempts. Each fails once in a hundred times for a graph of 10,000 nodes.
const salts = 16

// Backpropagate gives the adjoint of each node of wrt when that of output is seed; nil stands for zero.
func Backpropagate(output, seed *ir.Node, wrt []*ir.Node, rule ir.Rule) (adjoints []*ir.Node, err error) {
	for salt := range uint32(salts) {
		t := translation{
			builder: newBuilder(salt), rule: rule, forward: map[*ir.Node]*gorgonia.Node{},
			terms: map[*gorgonia.Node]term{}, expected: map[*ir.Node]int{},
		}
		if adjoints, err = t.backpropagate(output, seed, wrt); !t.merged {
			break
		}
	}
	return adjoints, err
}

// translation is one differentiation. Gorgonia's nodes remember their first derivative, so each needs a new graph.
type translation struct {
	*builder
	rule     ir.Rule
	forward  map[*ir.Node]*gorgonia.Node // nil for a node that does not depend on wrt
	terms    map[*gorgonia.Node]term
	expected map[*ir.Node]int // how many terms each node's adjoint has
	merged   bool
}

// term is one contribution to the adjoint of a node.
type term struct{ of, value *ir.Node }

func (t *translation) backpropagate(output, seed *ir.Node, wrt []*ir.Node) ([]*ir.Node, error) {
	adjoints := make([]*ir.Node, len(wrt))
	var reached gorgonia.Nodes
	root, err := t.translate(output, wrt, &reached)
	if root == nil || err != nil {
		return adjoints, err
	}
	start, err := t.contribute(output, seed)
	if err != nil {
		return nil, err
	}
	sums, err := gorgonia.Backpropagate(gorgonia.Nodes{root}, gorgonia.Nodes{start}, reached)
	if err != nil {
		return nil, fmt.Errorf("graph: differentiating: %w", err)
	}
	for i, n := range wrt {
		if at := slices.Index(reached, t.forward[n]); at >= 0 {
			if adjoints[i], err = t.adjoint(n, sums[at]); err != nil {
				return nil, err
			}
		}
	}
	return adjoints, nil
}

// translate gives gorgonia the part of n that depends on wrt, and notes which of wrt it reaches.
func (t *translation) translate(n *ir.Node, wrt []*ir.Node, reached *gorgonia.Nodes) (node *gorgonia.Node, err error) {
	if known, ok := t.forward[n]; ok {
		return known, nil
	}
	defer func() { t.forward[n] = node }()
	if slices.Contains(wrt, n) {
		node = gorgonia.NewVector(t.graph, gorgonia.Float64, gorgonia.WithShape(nominalLength),
			gorgonia.WithName(fmt.Sprint("variable ", len(*reached))))
		*reached = append(*reached, node)
		return node, nil
	}
	var active []int
	var args gorgonia.Nodes
	for i, arg := range n.Args {
		if n.Kind == ir.Custom && i == 0 {
			continue
		}
		child, err := t.translate(arg, wrt, reached)
		if err != nil {
			return nil, err
		}
		if child != nil {
			active, args = append(active, i), append(args, child)
		}
	}
	if len(active) == 0 {
		return nil, nil
	}
	return t.apply(op{symDiff: func(sum *gorgonia.Node) (gorgonia.Nodes, error) { return t.differentiate(n, active, sum) }}, args...)
}

// differentiate passes n's adjoint on to its active arguments.
func (t *translation) differentiate(n *ir.Node, active []int, sum *gorgonia.Node) (gorgonia.Nodes, error) {
	adjoint, err := t.adjoint(n, sum)
	if err != nil {
		return nil, err
	}
	values := make([]*ir.Node, len(n.Args))
	if adjoint != nil {
		copy(values, t.rule(n, adjoint))
	}
	nodes := make(gorgonia.Nodes, len(active))
	for k, i := range active {
		if nodes[k], err = t.contribute(n.Args[i], values[i]); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (t *translation) contribute(of, value *ir.Node) (*gorgonia.Node, error) {
	node, err := t.apply(op{})
	t.terms[node] = term{of, value}
	t.expected[of]++
	return node, err
}

// adjoint reads gorgonia's sum of n's terms back into our nodes, and checks that it is whole.
func (t *translation) adjoint(n *ir.Node, sum *gorgonia.Node) (*ir.Node, error) {
	terms := t.summands(sum, nil)
	if len(terms) != t.expected[n] || slices.ContainsFunc(terms, func(part term) bool { return part.of != n }) {
		t.merged = true
		return nil, errMerged
	}
	var total *ir.Node
	for _, part := range terms {
		if total == nil {
			total = part.value
		} else if part.value != nil {
			total = ir.Add.Of(total, part.value)
		}
	}
	return total, nil
}

// summands relies on addition being the only op that gorgonia puts in.
func (t *translation) summands(node *gorgonia.Node, found []term) []term {
	if part, ok := t.terms[node]; ok {
		return append(found, part)
	}
	for children := t.graph.From(node.ID()); children.Next(); {
		found = t.summands(children.Node().(*gorgonia.Node), found)
	}
	return found
}
