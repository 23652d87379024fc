package search

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
)

// A response is the curve fit inside a loss. Any of its nodes may be nil.
type response struct {
	predicted, observed *ir.Node
	weight              graph.Expr // of each squared difference between those
	// residuals is a vector. If exact, the loss rises and falls with the sum of its squares.
	// Otherwise least squares is only a surrogate, whose minima are good starts.
	residuals *ir.Node
	exact     bool
	robust    bool // the loss is some other function of the differences
	unscaled  bool // the loss is of the differences alone, with no parameter for their scale
}

func (m *Model) readResponse(squares []analysis.Squares) response {
	if squares == nil {
		return m.surrogate()
	}
	r := response{exact: true}
	var parts []graph.Expr
	for _, term := range squares {
		parts = append(parts, term.Weighted().Flatten())
		if r.predicted == nil {
			m.note(nodeOf(term.Residual))
			r.predicted, r.observed, r.weight = m.difference(nodeOf(term.Residual), term.Weight)
		}
	}
	if r.residuals = nodeOf(parts[0]); len(parts) > 1 {
		r.residuals = nodeOf(graph.Concat(parts...))
	}
	return r
}

// difference reads a residual as a multiple of the difference between a prediction and data.
func (m *Model) difference(n *ir.Node, weight graph.Expr) (predicted, observed *ir.Node, _ graph.Expr) {
	if n.Fn == ir.Neg || n.Kind == ir.Reshape || n.Kind == ir.Broadcast {
		return m.difference(n.Args[0], weight)
	}
	varying, data := m.operands(n)
	switch {
	case varying == nil:
	case n.Fn == ir.Sub && data.Shape.Rank > 0:
		return varying, data, weight
	case n.Fn == ir.Mul:
		return m.difference(varying, weight.Mul(graph.Square(exprOf(data))))
	case n.Fn == ir.Div && varying == n.Args[0]:
		return m.difference(varying, weight.Div(graph.Square(exprOf(data))))
	}
	return nil, nil, weight
}

// operands tells apart the arguments of an operation on one thing that varies and one that does not.
func (m *Model) operands(n *ir.Node) (varying, data *ir.Node) {
	if len(n.Args) != 2 || (m.uses[n.Args[0]] == 0) == (m.uses[n.Args[1]] == 0) {
		return nil, nil
	}
	if m.uses[n.Args[0]] == 0 {
		return n.Args[1], n.Args[0]
	}
	return n.Args[0], n.Args[1]
}

// surrogate looks for where a curve f meets observations y: as y - f in a robust loss, and as y·log f, y/f,
// or y·η beside f = exp η, in the likelihoods of counts and of positive values. The outermost wins.
func (m *Model) surrogate() (r response) {
	nodes := m.nodes
	for _, n := range slices.Backward(nodes) {
		f, y := m.operands(n)
		if f == nil || f.Shape.Rank == 0 || f.Shape != y.Shape {
			continue
		}
		if f.Shape.Rank == 2 && (f.Kind == ir.Broadcast || y.Kind == ir.Broadcast) { // A centre, or one curve among several, as in a mixture.
			continue
		}
		exp := slices.IndexFunc(nodes, func(e *ir.Node) bool { return is(e, "exp") && e.Args[0] == f })
		switch {
		case n.Fn == ir.Mul && is(f, "log"):
			f = f.Args[0]
		case n.Fn == ir.Mul && exp >= 0:
			f = nodes[exp]
		case n.Fn == ir.Sub && !m.isTerm(n), n.Fn == ir.Div && n.Args[0] == y:
		default:
			continue
		}
		// In a density of y, such as a hazard, the curve is itself made of y.
		if inputs := graph.Inputs(exprOf(f)); !slices.ContainsFunc(graph.Inputs(exprOf(y)), func(e graph.Expr) bool { return !slices.Contains(inputs, e) }) {
			continue
		}
		return response{f, y, graph.Const(1), nodeOf(exprOf(y).Sub(exprOf(f)).Flatten()), false, n.Fn == ir.Sub, n.Fn == ir.Sub && m.uses[f] == m.all()}
	}
	return r
}

func is(n *ir.Node, function string) bool { return n.Fn != nil && n.Fn.Name == function }

// isTerm reports whether n is only added up to make the loss, and so is no residual.
func (m *Model) isTerm(n *ir.Node) bool {
	return !slices.ContainsFunc(m.nodes, func(above *ir.Node) bool {
		curved := above.Kind == ir.Map && roleOf(above) != sum && roleOf(above) != product && roleOf(above) != choice
		return curved && above.Shape.Rank > 0 && slices.Contains(ir.Sorted(above), n)
	})
}
