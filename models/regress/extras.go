package regress

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/optim"
)

// buildExtra builds the penalty and the priors.
func (b *builder) buildExtra() {
	if b.Penalty != "" {
		b.penalty = graph.Sum(b.whole.build("penalty", b.Penalty))
	}
	for _, p := range b.params {
		field, text := "params."+p.name+".prior", b.Priors[p.name]
		if text == "" {
			continue
		}
		if call := b.whole.parse(field, text); call != nil {
			term, err := family.Prior(call, p.Expr)
			b.faults.add(field, err)
			b.prior = plus(b.prior, term)
		}
	}
}

// buildDerived builds the derived quantities, each of which may use the earlier ones.
func (b *builder) buildDerived() {
	for _, q := range b.derived { // The model's own.
		b.whole.Values[q.name] = q.Expr
	}
	for _, term := range b.Derived {
		field := "derived." + term.Name
		q := parameter{Expr: b.whole.build(field, term.Formula), name: term.Name}
		for _, p := range b.params {
			if p.levels != nil && q.DependsOn(p.Expr) && slices.Equal(q.Shape(), p.Shape()) {
				q.levels = p.levels
			}
		}
		if len(q.Shape()) > 1 || len(q.Shape()) == 1 && len(graph.Inputs(q.Expr)) > 0 && q.Shape().Rows() == b.table.Rows && q.levels == nil {
			b.faults.addf(field, "a derived quantity is a number, or one for each level, and this has shape %v; put a value in place of each column", q.Shape())
		}
		if slices.ContainsFunc(slices.Concat(b.params, b.derived), func(p parameter) bool { return p.name == q.name }) {
			b.faults.addf(field, "%q is already a parameter or a derived quantity; give this another name", q.name)
		}
		b.whole.Values[q.name], b.derived = q.Expr, append(b.derived, q)
	}
}

// buildConstraints builds those that name a column on each row, and the others once.
func (b *builder) buildConstraints() {
	for i, text := range b.Constraints {
		field, s := fmt.Sprint("constraints.", i), b.whole
		if slices.ContainsFunc(namesIn(text), func(name string) bool { return slices.Contains(b.table.Names(), name) }) {
			s = b.byRow
		}
		root := s.parse(field, text)
		if root == nil {
			continue
		}
		root.Walk(func(n *formula.Node) bool {
			relation := map[string]func(a, b graph.Expr) optim.Constraint{
				"==": optim.Equal, ">=": optim.AtLeast, ">": optim.AtLeast, "<=": optim.AtMost, "<": optim.AtMost,
			}[n.Name]
			if n.Kind != formula.Operator || relation == nil && n.Name != "and" {
				b.faults.add(field, n.Errorf("a constraint compares two formulas with ==, <= or >="))
			} else if relation != nil {
				c := relation(s.expr(field, n.Args[0]), s.expr(field, n.Args[1]))
				b.faults.add(field, c.Expr.Err())
				c.Name, b.constrained = n.Source, append(b.constrained, c.Expr)
				b.constraints = append(b.constraints, c)
			}
			return n.Kind == formula.Operator && n.Name == "and"
		})
	}
}
