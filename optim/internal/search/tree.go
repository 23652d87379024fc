package search

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// A role is what a node means for the sizes of the parameters beneath it.
type role uint8

const (
	opaque      role = iota // nothing is known of it
	data                    // no free parameter enters it
	slot                    // a parameter, or some of its entries
	sum                     // of any number of terms, each added or subtracted
	product                 // of two factors
	quotient                // the first argument over the second
	power                   // a base and an exponent
	root                    // a fixed power: a square, a square root or an absolute value
	exponential             // exp
	logarithm               // log
	wave                    // a periodic function
	smooth                  // any other function of one argument, which is taken to do its bending near 1
	comparison              // its arguments matter where they cross
	solution                // of differential equations
	choice                  // where(condition, a, b)
)

// A node is a part of the loss, with sums flattened and reshaping left out.
type node struct {
	*ir.Node
	role   role
	id     int
	args   []*node
	signs  []float64 // of the terms of a sum
	uses   set
	vector bool  // it follows a column of the data
	gap    *node // of a comparison: the difference of its arguments

	// Of a solution.
	time           *node
	initial, rates []*node
}

// A tree lists the nodes of a loss, arguments first. Those of the prediction come before all others.
type tree struct {
	nodes               []*node
	predicted, observed *node // nil if there is no curve
	loss                *node
	waves               int  // that follow the data
	spelled             bool // the nodes are those of a [spelling]
	couplings           [][2]*node

	model *Model
	made  map[*ir.Node]*node
}

func (m *Model) newTree() *tree {
	t := &tree{model: m, made: map[*ir.Node]*node{}}
	loss, predicted := m.loss, m.predicted
	var couplings [][2]graph.Expr
	if m.hasCentres() {
		s := m.newSpelling()
		if spelled := s.formula(loss); spelled != nil {
			own := *m // Others may be reading the model's map.
			own.uses, t.model, t.spelled = maps.Clone(m.uses), &own, true
			loss, couplings = spelled, s.couplings
			if predicted != nil {
				predicted = cmp.Or(s.formula(predicted), predicted)
			}
		}
	}
	read := func(root *ir.Node) *node {
		if t.spelled {
			t.model.note(root)
		}
		return t.read(root)
	}
	if predicted != nil {
		t.observed, t.predicted = read(m.observed), read(predicted)
	}
	t.loss = read(loss)
	for _, pair := range couplings {
		t.couplings = append(t.couplings, [2]*node{read(nodeOf(pair[0])), read(nodeOf(pair[1]))})
	}
	return t
}

func (t *tree) add(n *node) *node {
	for _, arg := range n.args {
		n.uses, n.vector = n.uses|arg.uses, n.vector || arg.vector
	}
	if n.role == wave && n.vector {
		t.waves++
	}
	n.id, t.nodes = len(t.nodes), append(t.nodes, n)
	return n
}

func (t *tree) read(from *ir.Node) *node {
	if t.made[from] == nil {
		t.made[from] = t.convert(from)
	}
	return t.made[from]
}

func (t *tree) convert(from *ir.Node) *node {
	n := &node{Node: from, role: roleOf(from)}
	switch {
	case t.model.uses[from] == 0:
		n.role, n.vector = data, from.Shape.Rank > 0
	case t.selects(from):
		n.role, n.uses = slot, t.model.uses[from]
	case from.Kind == ir.Broadcast || from.Kind == ir.Reshape || from.Kind == ir.Sum || from.Kind == ir.Custom:
		return t.read(from.Args[0])
	case n.role == sum:
		t.addTerms(n, from, 1)
	default:
		for _, arg := range from.Args {
			n.args = append(n.args, t.read(arg))
		}
	}
	if f, ok := t.model.flows[from]; ok && n.role != data {
		n.role, n.time = solution, t.read(f.time)
		for i := range f.rates {
			n.initial, n.rates = append(n.initial, t.read(f.initial[i])), append(n.rates, t.read(f.rates[i]))
		}
	}
	if n.role == comparison {
		gap := &node{Node: from, role: sum}
		t.addTerms(gap, from.Args[0], 1)
		t.addTerms(gap, from.Args[1], -1)
		n.gap = t.add(gap)
	}
	return t.add(n)
}

// selects reports whether n only picks or repeats the entries of one parameter.
func (t *tree) selects(n *ir.Node) bool {
	switch {
	case n.Kind == ir.Broadcast, n.Kind == ir.Reshape, n.Kind == ir.Slice, n.Kind == ir.Transpose:
		return t.selects(n.Args[0])
	case n.Kind == ir.Apply && (n.Name() == "gather" || n.Name() == "select columns"):
		picked := n.Args[len(n.Args)-1]
		return t.model.uses[picked] == t.model.uses[n] && t.selects(picked)
	}
	return n.Kind == ir.Leaf && t.model.uses[n] != 0
}

func (t *tree) addTerms(to *node, n *ir.Node, sign float64) {
	const mostTerms = 200 // A sum that shares its parts could otherwise be spelled out without end.
	switch {
	case t.model.uses[n] == 0 || roleOf(n) != sum || len(to.args) > mostTerms:
		to.args, to.signs = append(to.args, t.read(n)), append(to.signs, sign)
	case n.Fn == ir.Neg:
		t.addTerms(to, n.Args[0], -sign)
	default:
		t.addTerms(to, n.Args[0], sign)
		if n.Fn == ir.Sub {
			sign = -sign
		}
		t.addTerms(to, n.Args[1], sign)
	}
}

var roles = map[string]role{
	"add": sum, "sub": sum, "neg": sum, "mul": product, "div": quotient, "pow": power,
	"square": root, "sqrt": root, "root": root, "abs": root, "exp": exponential, "log": logarithm,
	"less": comparison, "less or equal": comparison, "min": comparison, "max": comparison, "atan2": comparison, "where": choice,
}

func roleOf(n *ir.Node) role {
	switch {
	case n.Kind == ir.Product:
		return product
	case n.Kind != ir.Map:
		return opaque
	case periodic(n):
		return wave
	case roles[n.Name()] == opaque && len(n.Args) == 1:
		return smooth
	}
	return roles[n.Name()]
}

// samples lists the data and the slots, which are all that the other nodes are computed from.
func (t *tree) samples() (outputs []graph.Expr) {
	for _, n := range t.nodes {
		if n.role == data || n.role == slot {
			outputs = append(outputs, exprOf(n.Node))
		}
	}
	return outputs
}

// isGap reports whether n is a column of a matrix less a centre's coordinate.
func (t *tree) isGap(n *node) bool {
	return t.spelled && n.role == sum && len(n.args) == 2 && n.args[0].vector != n.args[1].vector && slices.Contains(n.args, n.column())
}

// column returns the first column of data that n is computed from, or nil.
func (n *node) column() *node {
	for n.vector && n.role != data {
		n = n.args[slices.IndexFunc(n.args, func(arg *node) bool { return arg.vector })]
	}
	if !n.vector {
		return nil
	}
	return n
}
