package regress

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/suggest"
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
