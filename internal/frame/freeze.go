package frame

import (
	"strconv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
)

// Freeze replaces each summary of a column in a formula, such as mean(x), by its value under the
// assignments. A saved model needs that, so that a new row's answer does not depend on the rows that
// come with it. The result is rigid if a summary used a parameter too, as it then misses some of its effect.
func Freeze(source string, scope formula.Scope, at []graph.Assignment) (text string, rigid bool, err error) {
	if _, isName := scope.Values[source]; isName {
		return formula.Quote(source), false, nil
	}
	root, err := formula.Parse(source)
	if err != nil {
		return "", false, err
	}
	copied := 0
	root.Walk(func(n *formula.Node) bool {
		if n.Kind != formula.Call && n.Kind != formula.Index && n.Name != "@" || err != nil {
			return err == nil
		}
		e, _ := n.Expr(scope) // It was built once, as part of the whole.
		if len(e.Shape()) > 0 || len(graph.Inputs(e)) == 0 {
			return len(e.Shape()) > 0
		}
		var value graph.Array
		if value, err = graph.Eval(e, at...); err == nil {
			text += source[copied:n.Offset] + "(" + strconv.FormatFloat(value.Scalar(), 'g', -1, 64) + ")"
			copied, rigid = n.Offset+len(n.Source), rigid || len(graph.Params(e)) > 0
		}
		return false
	})
	return text + source[copied:], rigid, err
}
