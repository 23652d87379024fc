package regress

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/optim"
)

// makeParams gives each parameter that has levels a value for every one.
func (b *builder) makeParams() {
	for _, e := range b.Params {
		given, _ := e.Param()
		p, field := parameter{Expr: e, name: given.Name}, "params."+given.Name
		if slices.Contains(b.table.Names(), p.name) {
			b.faults.addf(field, "%q is both a parameter and a column of %s; rename the parameter", p.name, b.table.Name)
		}
		switch per, hasLevels := b.Per[p.name]; {
		case !hasLevels:
		case b.levels[per] == nil:
			b.faults.addf(field+".per", "there is no column %q with a row in it%s", per, suggest.Hint(per, b.table.Names()))
		case len(given.Start.Shape) > 0:
			b.faults.addf(field+".per", "%s has a value for each level, so it takes one start for all of them, not a list", p.name)
		default:
			p.per, p.levels = per, b.levels[per]
			start := graph.Vector(slices.Repeat(given.Start.Data, len(p.levels)))
			p.Expr = graph.NewArrayParam(p.name, start, func(q *graph.Param) {
				given.Start = q.Start
				*q = given
			})
			b.pooling = append(b.pooling, p.To(graph.Broadcast(e, start)))
		}
		b.params = append(b.params, p)
	}
}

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

// checkUse refuses a free parameter that the loss does not depend on, since nothing would fit it.
func (b *builder) checkUse() {
	for _, p := range b.params {
		if param, _ := p.Param(); param.Fixed || slices.Contains(b.free, p.Expr) {
			continue
		}
		if slices.ContainsFunc(b.responses, func(r response) bool { return r.mean.DependsOn(p.Expr) }) {
			b.faults.addf("params."+p.name, "the loss does not use %q; it can call the prediction %q", p.name, fitName)
		} else {
			b.faults.addf("params."+p.name, "no part of the loss uses the parameter %q", p.name)
		}
	}
}

// checkIntervals refuses a kind of interval that the loss cannot have.
func (b *builder) checkIntervals() {
	hasExtra := !b.penalty.IsZero() || !b.prior.IsZero()
	switch {
	case b.Intervals == Profile && b.family.Kind == family.Robust:
		b.faults.addf("intervals", "profile intervals need least squares or a likelihood; for the loss %s choose sandwich or bootstrap", b.family.Name)
	case b.Intervals == Sandwich && hasExtra && (!b.isResidual() || !b.penalty.IsZero()):
		b.faults.addf("intervals", "sandwich intervals do not work with this penalty or prior; choose bootstrap")
	case (b.Intervals == Sandwich || b.Intervals == Bootstrap) && b.family.Name == "" && !b.isPerRow(b.rowLoss):
		b.faults.addf("intervals", "%s intervals need a loss with one value for each row; leave out the sum or mean", b.Intervals)
	}
}

// plus adds two terms, either of which may be absent.
func plus(a, b graph.Expr) graph.Expr {
	switch {
	case a.IsZero():
		return b
	case b.IsZero():
		return a
	}
	return a.Add(b)
}
