package regress

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/models/regress/internal/levels"
	"github.com/gradfit/gradfit/models/regress/internal/mixed"
)

// A prediction is a predictor's expressions on some rows.
type prediction struct {
	curves      []curve // One for each response.
	free        []graph.Expr
	params      []parameter
	shifts      map[string]graph.Expr // Zeros that are added to the random parameters, for the slopes in their deviations.
	columns     *frame.Scope
	steps       graph.Expr         // As scope.rows.
	covariances []mixed.Covariance // Nil unless the means have random deviations.
	form        *form              // As Predictor.form gives.

	rows int
	with []graph.Assignment // Moves the expressions to these rows and parameters, if they were built on others.
}

// A curve is one response's mean, with what its band needs. Nothing is compiled until it is used.
type curve struct {
	linear       graph.Expr // The mean on the link's scale.
	values       evaluator  // The mean, and then that.
	ofMean, band *inference.Function
}

// A form is all that a prediction's expressions depend on, but for the numbers in the rows and parameters.
type form struct {
	predictor Predictor // Without its numbers.
	sizes     []int     // Of the parameters.
	columns   []frame.Column
	isLoneRow bool
}

// form is nil where other numbers are built in.
func (p *Predictor) form(data *frame.Table, deviates bool) *form {
	if deviates || p.Origins != nil {
		return nil
	}
	terms := p.rewritten(func(text string) string { return text }) // A copy, which no later change to p can reach.
	f := &form{predictor: Predictor{Terms: terms, Formula: p.Formula, Responses: p.Responses, Link: p.Link}, isLoneRow: data.Rows < 2}
	for _, v := range p.Params {
		f.sizes, v.Value, v.Random = append(f.sizes, len(v.Value)), nil, nil
		f.predictor.Params = append(f.predictor.Params, v)
	}
	for _, c := range data.Columns {
		f.columns = append(f.columns, frame.Column{Name: c.Name, Kind: c.Kind})
	}
	return f
}

// prediction takes over a spare one of the same form, or else builds one.
func (p *Predictor) prediction(data *frame.Table, deviates bool) (*prediction, error) {
	form, spare := p.form(data, deviates), any(nil)
	if form != nil && p.spares != nil {
		spare = p.spares.Get()
	}
	if b, ok := spare.(*prediction); ok && reflect.DeepEqual(b.form, form) {
		b.rows, b.with = data.Rows, b.columns.Bind(data)
		for i, v := range p.Params {
			b.with = append(b.with, b.params[i].To(v.expr()))
		}
		if !b.steps.IsZero() {
			b.with = append(b.with, b.steps.To(graph.Vector(make([]float64, data.Rows))))
		}
		if !slices.ContainsFunc(b.with, func(a graph.Assignment) bool { return a.Value.Err() != nil }) { // Building tells whether that matters.
			return b, nil
		}
	}
	b, err := p.build(data, deviates)
	if err == nil {
		b.form = form
	}
	return b, err
}

func (v Value) expr() graph.Expr {
	if !v.List && len(v.Value) == 1 {
		return graph.Const(v.Value[0])
	}
	return graph.Vector(v.Value)
}

// build gives the means with or without random deviations.
func (p *Predictor) build(data *frame.Table, deviates bool) (_ *prediction, err error) {
	b := &prediction{rows: data.Rows}
	for _, v := range p.Params {
		if v.Per != "" && len(v.Levels) != len(v.Value) {
			return nil, fmt.Errorf("the parameter %q has %d values for %d levels", v.Name, len(v.Value), len(v.Levels))
		}
		e := graph.NewArrayParam(v.Name, v.expr())
		if b.params = append(b.params, parameter{Expr: e, name: v.Name, per: v.Per, levels: v.Levels}); v.Free {
			b.free = append(b.free, e)
		}
	}
	if deviates {
		if data, err = p.addDeviations(b, data); err != nil {
			return nil, err
		}
	}
	var faults faults
	b.columns = frame.NewScope(data)
	s := newScope(b.columns, data, b.params, true, &faults)
	for _, name := range p.Names() { // New rows may have columns that the fitted ones had not.
		delete(s.Values, name)
	}
	s.defineTerms(p.Terms, p.Origins)
	b.steps = s.rows
	nodes := []*formula.Node{s.parse("predict", p.Formula)}
	if p.Responses != nil {
		if nodes = items(nodes[0]); len(nodes) != len(p.Responses) {
			return nil, fmt.Errorf("the model has %d formulas for %d responses", len(nodes), len(p.Responses))
		}
	}
	for _, n := range nodes {
		mean := s.expr("predict", n)
		linear := family.Link(p.Link).Linear(mean)
		b.curves = append(b.curves, curve{linear, newEvaluator(mean, linear), inference.NewFunction(mean, b.free), inference.NewFunction(linear, b.free)})
	}
	if causes := formula.Errors(faults.err()); len(causes) > 0 {
		return nil, fmt.Errorf("%s: %w", p.Formula, causes[0].Err)
	}
	return b, faults.err()
}

// addDeviations gives the table with a column for each effect. One that it lacks has a new level on every row.
func (p *Predictor) addDeviations(b *prediction, data *frame.Table) (*frame.Table, error) {
	b.covariances, b.shifts = p.Covariances, map[string]graph.Expr{}
	for i, v := range p.Params {
		if v.Random != nil && p.Covariances != nil {
			b.shifts[v.Name] = graph.NewParam(v.Name, 0)
			b.params[i].Expr = b.params[i].Add(b.shifts[v.Name])
		}
		for _, d := range v.Random {
			if len(d.Levels) != len(d.Values) {
				return nil, fmt.Errorf("the parameter %q has %d deviations for %d levels", v.Name, len(d.Values), len(d.Levels))
			}
			values, err := d.following(b.free)
			if err != nil {
				return nil, err
			}
			if data, err = levels.WithCrossing(data, d.Column, d.Levels); err != nil {
				return nil, err
			}
			if !slices.Contains(data.Names(), d.Column) {
				data = data.With(append(slices.Clip(data.Columns), frame.Strings(d.Column, slices.Repeat([]string{"\x00new"}, data.Rows)))...)
			}
			b.params[i].effects = append(b.params[i].effects, effect{column: d.Column, levels: d.Levels, values: values})
		}
	}
	return data, nil
}
