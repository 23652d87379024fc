// Package bridge has gorgonia differentiate our nodes. Backpropagate has it build a gradient
// graph from our ops, and Tape runs a graph on its tape machine.
package bridge

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gorgonia.org/gorgonia"

	"github.com/gradfit/gradfit/internal/ir"
)

// errMerged means that gorgonia took two different sums for one, their 32-bit hashes being equal.
var errMerged = errors.New("gorgonia merged two different gradients")

const (
	// segmentNodes is how many trees gorgonia sees at a time. Its cost is quadratic in a graph's
	// size, so a long graph goes in segments, last first, each seeded by the adjoints of those after it.
	segmentNodes = 24
	// salts bounds the attempts on a segment. Each fails about once in a million times.
	salts = 16
)

// Rule is an [ir.Rule] for any node. It gives a term for each argument, but only those of the active ones are used.
type Rule func(n, adjoint *ir.Node, active []int) []*ir.Node

// Backpropagate gives the adjoint of each node of wrt when those of the outputs are the seeds; nil stands for zero.
func Backpropagate(outputs, seeds, wrt []*ir.Node, rule Rule) ([]*ir.Node, error) {
	r := reverseMode{rule: rule, nodes: make(map[*ir.Node]*activeNode, ir.TypicalNodes), adjoints: map[*ir.Node]*ir.Node{}}
	for _, n := range wrt {
		r.nodes[n] = &activeNode{Node: n}
	}
	for i, output := range outputs {
		r.adjoints[output] = accumulate(r.adjoints[output], seeds[i])
		r.visit(output)
	}
	r.formTrees()
	for end := len(r.order); end > 0; end -= segmentNodes {
		if err := r.differentiate(r.order[max(end-segmentNodes, 0):end]); err != nil {
			return nil, fmt.Errorf("graph: differentiating: %w", err)
		}
	}
	adjoints := make([]*ir.Node, len(wrt))
	for i, n := range wrt {
		adjoints[i] = r.adjoints[n]
	}
	return adjoints, nil
}

type reverseMode struct {
	rule     Rule
	nodes    map[*ir.Node]*activeNode // nil for one that does not depend on wrt
	order    []*activeNode            // arguments first, without wrt itself
	adjoints map[*ir.Node]*ir.Node    // what the segments so far have contributed
}

func (r *reverseMode) differentiate(nodes []*activeNode) (err error) {
	size := 2 * len(nodes) // with their inputs
	for salt := range uint32(salts) {
		s := segment{
			reverseMode: r, builder: newBuilder(salt), forward: make(map[*ir.Node]*gorgonia.Node, size),
			terms: map[*gorgonia.Node]term{}, expected: make(map[*ir.Node]int, size), sole: make(map[*ir.Node]*ir.Node, size),
		}
		if err = s.backpropagate(nodes); !s.merged {
			break
		}
	}
	return err
}

// segment is one gorgonia graph. Its nodes remember their first derivative, so it serves once.
type segment struct {
	*reverseMode
	*builder
	forward  map[*ir.Node]*gorgonia.Node
	inputs   []*ir.Node // the active arguments from outside the segment
	terms    map[*gorgonia.Node]term
	expected map[*ir.Node]int      // how many terms each node's adjoint has
	sole     map[*ir.Node]*ir.Node // the adjoints that have one term, which gorgonia need not add up
	merged   bool
}

// term is one contribution to the adjoint of a node.
type term struct{ of, value *ir.Node }

func (s *segment) backpropagate(nodes []*activeNode) error {
	var outputs, seeds, inputs gorgonia.Nodes
	for _, n := range nodes {
		if err := s.translate(n); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		if adjoint, isOutput := s.adjoints[n.Node]; isOutput {
			s.expected[n.Node]++
			seed, err := s.contribute(n.Node, adjoint)
			if err != nil {
				return err
			}
			outputs, seeds = append(outputs, s.forward[n.Node]), append(seeds, seed)
		}
	}
	for _, n := range s.inputs {
		inputs = append(inputs, s.forward[n])
	}
	sums, err := gorgonia.Backpropagate(outputs, seeds, inputs)
	if err != nil {
		return err
	}
	totals := make([]*ir.Node, len(sums))
	for i, n := range s.inputs {
		if totals[i], err = s.adjoint(n, sums[i]); err != nil {
			return err
		}
	}
	for i, n := range s.inputs {
		s.adjoints[n] = accumulate(s.adjoints[n], totals[i])
	}
	return nil
}

// translate adds n's tree to gorgonia's graph, as one op on its leaves.
func (s *segment) translate(n *activeNode) (err error) {
	args := make(gorgonia.Nodes, len(n.leaves))
	for i, leaf := range n.leaves {
		if s.forward[leaf] == nil {
			s.forward[leaf] = gorgonia.NewVector(s.graph, gorgonia.Float64, gorgonia.WithShape(nominalLength),
				gorgonia.WithName(strconv.Itoa(len(s.inputs))))
			s.inputs = append(s.inputs, leaf)
		}
		s.expected[leaf]++
		args[i] = s.forward[leaf]
	}
	s.forward[n.Node], err = s.apply(op{symDiff: func(sum *gorgonia.Node) (gorgonia.Nodes, error) { return s.pullBack(n, sum) }}, args...)
	return err
}

// pullBack passes n's adjoint on to the leaves of its tree.
func (s *segment) pullBack(n *activeNode, sum *gorgonia.Node) (gorgonia.Nodes, error) {
	adjoint, err := s.adjoint(n.Node, sum)
	if err != nil {
		return nil, err
	}
	values, nodes := make([]*ir.Node, len(n.leaves)), make(gorgonia.Nodes, len(n.leaves))
	s.descend(n, adjoint, n.leaves, values)
	for i, leaf := range n.leaves {
		if nodes[i], err = s.contribute(leaf, values[i]); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (s *segment) contribute(of, value *ir.Node) (*gorgonia.Node, error) {
	if s.expected[of] == 1 {
		s.sole[of] = value
		return s.origin, nil
	}
	node, err := s.apply(op{})
	s.terms[node] = term{of, value}
	return node, err
}

// adjoint reads gorgonia's sum of n's terms back into our nodes, and checks that it is whole.
func (s *segment) adjoint(n *ir.Node, sum *gorgonia.Node) (total *ir.Node, err error) {
	if s.expected[n] == 1 {
		return s.sole[n], nil
	}
	terms := s.summands(sum, nil)
	if len(terms) != s.expected[n] || slices.ContainsFunc(terms, func(part term) bool { return part.of != n }) {
		s.merged = true
		return nil, errMerged
	}
	for _, part := range terms {
		total = accumulate(total, part.value)
	}
	return total, nil
}

func accumulate(total, part *ir.Node) *ir.Node {
	switch {
	case total == nil:
		return part
	case part == nil:
		return total
	}
	return ir.Accumulate.Of(total, part)
}

// summands relies on addition being the only op that gorgonia puts in.
func (s *segment) summands(node *gorgonia.Node, found []term) []term {
	if part, ok := s.terms[node]; ok {
		return append(found, part)
	}
	for children := s.graph.From(node.ID()); children.Next(); {
		found = s.summands(children.Node().(*gorgonia.Node), found)
	}
	return found
}
