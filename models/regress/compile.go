package regress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
)

// Compiled is a model that is built and differentiated once, for tables with the same columns.
// Its methods may be called side by side.
type Compiled struct {
	// Warnings name the labels that a formula compares a column with, and that no row of the first table has.
	Warnings []string

	model    Model
	labelled []string // The columns whose levels shape the program.
	programs sync.Map // From those levels to a function that gives their *program.
}

// Compile builds the model over a table, and reports all the faults of its fields as [FieldError]s.
func (m Model) Compile(data *frame.Table) (*Compiled, error) {
	m.Level, m.Resamples = cmp.Or(m.Level, 0.95), cmp.Or(m.Resamples, 1999)
	if err := m.validate(); err != nil {
		return nil, err
	}
	c := &Compiled{model: m, labelled: slices.Compact(slices.Sorted(maps.Values(m.Per)))}
	data = cmp.Or(data, &frame.Table{})
	if y, err := data.Column(m.Y); err == nil && !y.Kind.IsNumeric() {
		c.labelled = append(c.labelled, m.Y)
	}
	p, err := c.program(data)
	if err != nil {
		return nil, err
	}
	c.Warnings = p.columns.Warnings()
	return c, nil
}

// validate checks what needs no table.
func (m Model) validate() error {
	var faults faults
	names := make([]string, len(m.Params))
	for i, e := range m.Params {
		switch p, isParam := e.Param(); {
		case !isParam:
			faults.add("params", cmp.Or(e.Err(), fmt.Errorf("entry %d is not a parameter", i+1)))
		case slices.Contains(names[:i], p.Name):
			faults.addf("params."+p.Name, "two parameters are named %q", p.Name)
		default:
			names[i] = p.Name
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(m.Per)), slices.Sorted(maps.Keys(m.Priors))) {
		if !slices.Contains(names, name) {
			faults.addf("params", "there is no parameter %q%s", name, suggest.Hint(name, names))
		}
	}
	if m.Predict == "" && m.Loss == "" {
		faults.addf("", "a model needs predict, a formula for y, or loss, a formula for one row's loss")
	}
	if m.Predict != "" && m.Y == "" {
		faults.addf("y", "predict needs y, the column that it predicts")
	}
	if m.Series != "" && m.ODE == nil && m.Recur == nil {
		faults.addf("series", "series needs ode or recur, which it starts afresh")
	}
	if m.Weight != "" && m.Sigma != "" {
		faults.addf("sigma", "give weight or sigma, not both")
	}
	if !(m.Level > 0 && m.Level < 1) {
		faults.addf("level", "the level is %g; it must be between 0 and 1", m.Level)
	}
	if m.Resamples < 0 {
		faults.addf("resamples", "resamples is %d; it must not be negative", m.Resamples)
	}
	if !slices.Contains([]Intervals{"", Profile, Wald, Sandwich, Bootstrap}, m.Intervals) {
		faults.addf("intervals", "unknown intervals %q; the choices are profile, wald, sandwich and bootstrap", m.Intervals)
	}
	if m.Intervals != "" && m.StdErrors != nil && !*m.StdErrors {
		faults.addf("intervals", "intervals cannot be chosen when std_errors is false")
	}
	return faults.err()
}

// program gives the program for a table. Tables share one unless their levels differ.
func (c *Compiled) program(data *frame.Table) (*program, error) {
	levels := map[string][]string{}
	for _, name := range c.labelled {
		if column, err := data.Find(name, false); err == nil {
			levels[name] = levelsOf(column)
		}
	}
	// A lone row broadcasts like a number, so it is no pattern for other tables.
	key := fmt.Sprintf("%t %q", data.Rows == 1, levels)
	once, found := c.programs.Load(key)
	if !found {
		once, _ = c.programs.LoadOrStore(key, sync.OnceValues(func() (*program, error) { return build(&c.model, data, levels) }))
	}
	return once.(func() (*program, error))()
}

// Loss is what a fit to the table would lower, with the parameters at their starts and any scale
// that it would estimate at 1.
func (c *Compiled) Loss(data *frame.Table) (graph.Expr, error) {
	f, err := c.prepare(data)
	if err != nil {
		return graph.Expr{}, err
	}
	return graph.Substitute(f.total, f.with...), nil
}

// makeParams gives each parameter that has levels a value for every one.
func (b *builder) makeParams() {
	for _, e := range b.Model.Params {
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
	for _, term := range b.Model.Derived {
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

// checkUse refuses a free parameter that the loss does not depend on, since nothing would fit it.
func (b *builder) checkUse() {
	for _, p := range b.params {
		if param, _ := p.Param(); param.Fixed || b.total.DependsOn(p.Expr) {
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
