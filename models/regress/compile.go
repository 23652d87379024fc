package regress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/regress/internal/levels"
)

// Compiled is a model that is built and differentiated once, for tables with the same columns.
// Its methods may be called side by side.
type Compiled struct {
	// Warnings name the labels that a formula compares a column with, and that no row of the first table has.
	Warnings []string

	model    Model
	labelled []string // The columns whose levels shape the program.
	binary   []string // Those that are coded as 0 and 1, if they hold text.
	programs sync.Map // From those levels to a function that gives their *program.
}

// Compile builds the model over a table, and reports all the faults of its fields as [FieldError]s.
func (m Model) Compile(data *frame.Table) (*Compiled, error) {
	m.Level, m.Resamples = cmp.Or(m.Level, 0.95), cmp.Or(m.Resamples, 1999)
	if err := m.validate(); err != nil {
		return nil, err
	}
	labelled := slices.Concat(slices.Collect(maps.Values(m.Per)), slices.Concat(slices.Collect(maps.Values(m.Random))...))
	c := &Compiled{model: m, labelled: slices.Compact(slices.Sorted(slices.Values(labelled))), binary: m.binaryResponses()}
	data, _, err := c.coded(data)
	if err != nil {
		return nil, err
	}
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
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(m.Per)), slices.Sorted(maps.Keys(m.Priors)), slices.Sorted(maps.Keys(m.Random))) {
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
	faults.add("level", confidence.Validate(m.Level))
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
	byColumn := map[string][]string{}
	for _, name := range c.labelled {
		if column, err := data.Find(name, false); err == nil {
			byColumn[name] = levels.Of(column)
		}
	}
	// A lone row broadcasts like a number, so it is no pattern for other tables.
	key := fmt.Sprintf("%t %q", data.Rows == 1, byColumn)
	once, found := c.programs.Load(key)
	if !found {
		once, _ = c.programs.LoadOrStore(key, sync.OnceValues(func() (*program, error) { return build(&c.model, data, byColumn) }))
	}
	return once.(func() (*program, error))()
}

// Loss is what a fit to the table would lower, with the parameters at their starts and any scale
// that it would estimate at 1. With random effects it is the joint density, before they are integrated out.
func (c *Compiled) Loss(data *frame.Table) (graph.Expr, error) {
	f, err := c.prepare(data)
	if err != nil {
		return graph.Expr{}, err
	}
	return graph.Substitute(f.total, f.with...), nil
}
