package inference

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// RowLosses gives each row's part in a loss: how fast the loss would grow with that row's weight in
// its sums. The rows are those of the longest inputs. Its derivatives are the scores of a sandwich.
func RowLosses(loss graph.Expr) graph.Expr {
	rows := 0
	for _, input := range graph.Inputs(loss) {
		rows = max(rows, input.Shape().Rows())
	}
	hasRows := func(e graph.Expr) bool { return len(e.Shape()) > 0 && e.Shape().Rows() == rows }
	var sums, terms []graph.Expr
	for _, n := range ir.Sorted(ir.Ref(loss).Node()) {
		if n.Kind != ir.Sum || n.Axis != ir.All {
			continue
		}
		if term := graph.Expr(ir.RefTo(n.Args[0])); hasRows(term) && len(graph.Params(term)) > 0 && slices.ContainsFunc(graph.Inputs(term), hasRows) {
			sums, terms = append(sums, graph.Expr(ir.RefTo(n))), append(terms, term)
		}
	}
	if len(sums) == 0 {
		return graph.Invalid(errors.New("a sandwich estimate needs a loss that is a sum over rows"))
	}
	parts := graph.Const(0)
	for i, slope := range graph.Gradient(loss, sums...) {
		if len(terms[i].Shape()) == 2 {
			terms[i] = graph.RowSums(terms[i])
		}
		parts = parts.Add(graph.Constant(slope).Mul(terms[i]))
	}
	return parts
}
