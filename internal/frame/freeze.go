package frame

import (
	"strconv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
)

// Summaries are the parts of a formula that reduce a column to one number, such as mean(x). A saved
// model keeps their fitted values, so that a new row's answer does not depend on the rows that come with it.
type Summaries struct {
	// Rigid says that one uses a parameter too, so that the frozen formula misses some of its effect.
	Rigid bool

	source string
	nodes  []*formula.Node
	exprs  []graph.Expr
}

// FindSummaries reads a formula that builds in the scope.
func FindSummaries(source string, scope formula.Scope) (Summaries, error) {
	if _, isName := scope.Values[source]; isName {
		return Summaries{source: formula.Quote(source)}, nil
	}
	s := Summaries{source: source}
	root, err := formula.Parse(source)
	if err != nil {
		return s, err
	}
	root.Walk(func(n *formula.Node) bool {
		if n.Kind != formula.Call && n.Kind != formula.Index && n.Name != "@" {
			return true
		}
		e, _ := n.Expr(scope) // It was built once, as part of the whole.
		if len(e.Shape()) == 0 && len(graph.Inputs(e)) > 0 {
			s.nodes, s.exprs, s.Rigid = append(s.nodes, n), append(s.exprs, e), s.Rigid || len(graph.Params(e)) > 0
		}
		return len(e.Shape()) > 0
	})
	return s, nil
}

// Any reports whether the formula has one.
func (s Summaries) Any() bool { return s.nodes != nil }

// Freeze gives the formula with each summary replaced by its value under the assignments.
func (s Summaries) Freeze(at []graph.Assignment) (text string, err error) {
	copied := 0
	for i, n := range s.nodes {
		value, err := graph.Eval(s.exprs[i], at...)
		if err != nil {
			return "", err
		}
		text += s.source[copied:n.Offset] + "(" + strconv.FormatFloat(value.Scalar(), 'g', -1, 64) + ")"
		copied = n.Offset + len(n.Source)
	}
	return text + s.source[copied:], nil
}

// Freeze is [FindSummaries] and then [Summaries.Freeze], for a formula that is frozen once.
func Freeze(source string, scope formula.Scope, at []graph.Assignment) (text string, rigid bool, err error) {
	s, err := FindSummaries(source, scope)
	if err == nil {
		text, err = s.Freeze(at)
	}
	return text, s.Rigid, err
}
