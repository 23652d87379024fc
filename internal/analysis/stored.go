package analysis

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// Assigned gives the last value that with assigns to leaf, or leaf itself.
func Assigned(leaf graph.Expr, with []graph.Assignment) graph.Expr {
	for _, a := range slices.Backward(with) {
		if a.Target == leaf {
			return a.Value
		}
	}
	return leaf
}

// Stored gives the values of some expressions without compiling or copying, if each is a constant
// or a leaf that with leaves as one. They are for reading only.
func Stored(exprs []graph.Expr, with []graph.Assignment) (values []graph.Array, ok bool) {
	for _, e := range exprs {
		switch e = Assigned(e, with); node(e).Kind {
		case ir.Const:
			values = append(values, graph.Array{Shape: graph.Shape{}, Data: []float64{node(e).Value}})
		case ir.Leaf:
			values = append(values, graph.Array{Shape: e.Shape(), Data: node(e).Source.Data})
		default:
			return nil, false
		}
	}
	return values, true
}
