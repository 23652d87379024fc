package search

import (
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// A curve is the parts of a prediction that show whether its fit can be trusted. Every fit has them evaluated
// once, and for a small one, compiling and binding them would add a third to its time. So where they are
// elementwise they are evaluated node by node.
type curve struct {
	outputs      []*ir.Node // the prediction, the observations and their weights; then the denominators; then the inputs
	denominators int

	nodes    []*ir.Node // arguments first; nil unless all are elementwise
	args     [][3]int   // the places in nodes of each one's arguments
	places   []int      // of the outputs
	compiled func() (*graph.Program, error)
}

// curveValues are a curve's outputs. They must not be changed.
type curveValues struct {
	predicted, observed, weights []float64
	denominators, inputs         [][]float64
}

func (m *Model) newCurve() *curve {
	const mostInputs = 4
	var denominators, inputs []*ir.Node
	for _, n := range ir.Sorted(m.predicted) {
		// A quotient such as sin(z)/z has no pole.
		if n.Fn == ir.Div && m.uses[n.Args[1]] != 0 && n.Args[1].Shape.Rank > 0 && !slices.Contains(ir.Sorted(n.Args[0]), n.Args[1]) {
			denominators = append(denominators, n.Args[1])
		}
		if n.Kind == ir.Leaf && m.uses[n] == 0 && n.Shape == m.observed.Shape && len(inputs) < mostInputs {
			inputs = append(inputs, n)
		}
	}
	c := &curve{denominators: len(denominators)}
	c.outputs = slices.Concat([]*ir.Node{m.predicted, m.observed, nodeOf(m.weight)}, denominators, inputs)
	c.compiled = m.program(func() (outputs []graph.Expr) {
		for _, n := range c.outputs {
			outputs = append(outputs, exprOf(n))
		}
		return outputs
	})
	const mostNodes = 200
	nodes := ir.Sorted(c.outputs...)
	if len(nodes) > mostNodes || slices.ContainsFunc(nodes, func(n *ir.Node) bool { return n.Kind != ir.Map && n.Kind != ir.Leaf && n.Kind != ir.Const }) {
		return c
	}
	c.nodes, c.args = nodes, make([][3]int, len(nodes))
	for i, n := range nodes {
		for k, arg := range n.Args {
			c.args[i][k] = slices.Index(nodes, arg)
		}
	}
	for _, n := range c.outputs {
		c.places = append(c.places, slices.Index(nodes, n))
	}
	return c
}

// curveAt evaluates the curve, and passes the values to use. It does nothing if they are undefined.
func (m *Model) curveAt(with []graph.Assignment, x []float64, use func(curveValues)) error {
	c := m.curve
	outputs := make([][]float64, len(c.outputs))
	memory := scratch.Get().(*[]float64)
	defer scratch.Put(memory)
	if values := m.elementwise(with, x, memory); values != nil {
		for i, place := range c.places {
			outputs[i] = values[place]
		}
	} else {
		binding, err := bind(c.compiled, with)
		if err != nil || binding.Run(x) != nil {
			return err
		}
		for i := range outputs {
			outputs[i] = binding.Output(i).Data
		}
	}
	use(curveValues{outputs[0], outputs[1], outputs[2], outputs[3:][:c.denominators], outputs[3+c.denominators:]})
	return nil
}

var scratch = sync.Pool{New: func() any { return new([]float64) }}

// elementwise gives the value of each of the curve's nodes, or nil if that takes a compiled program.
func (m *Model) elementwise(with []graph.Assignment, x []float64, memory *[]float64) [][]float64 {
	const mostRows = 1 << 15 // More would not stay in the cache.
	c := m.curve
	values, free := make([][]float64, len(c.nodes)), *memory
	for i, n := range c.nodes {
		if n.Kind == ir.Leaf && m.uses[n] != 0 {
			values[i] = x[m.uses[n].first():][:m.uses[n].size()]
			continue
		}
		if n.Kind == ir.Leaf {
			if n = nodeOf(analysis.Assigned(exprOf(n), with)); n.Kind == ir.Leaf && n.Shape.Rows <= mostRows {
				values[i] = n.Source.Data
				continue
			} else if n.Kind != ir.Const {
				return nil
			}
		}
		var in [3][]float64
		length := 1
		for k := range n.Args {
			in[k] = values[c.args[i][k]]
			length = max(length, len(in[k]))
		}
		if len(free) < length {
			*memory = make([]float64, 2*len(*memory)+length)
			free = *memory
		}
		if values[i], free = free[:length], free[length:]; n.Kind == ir.Const {
			simd.Fill(values[i], n.Value)
		} else {
			n.Fn.Eval(values[i], in[0], in[1], in[2])
		}
	}
	if len(values) == 0 {
		return nil
	}
	return values
}
