// Package custom carries out a config of type custom, through package regress.
package custom

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// Type is model.type custom.
var Type = task.Type{Needs: needs, New: newModel, Starter: starter, Compare: compare}

type model struct {
	setup    *task.Setup
	keys     *config.Custom
	fields   fields
	compiled *regress.Compiled
}

// fields remembers where each field of a regress.Model stands in the config.
type fields map[string][]config.Formula

const listSeparator = ", "

// text gives a field its formula, or its formulas as one list.
func (f fields) text(field string, formulas ...config.Formula) string {
	f[field] = formulas
	texts := make([]string, len(formulas))
	for i, one := range formulas {
		texts[i] = one.Text
	}
	if len(texts) > 1 {
		return "[" + strings.Join(texts, listSeparator) + "]"
	}
	return strings.Join(texts, "")
}

func (f fields) terms(key string, formulas config.Mapping[config.Formula]) (terms []regress.Term) {
	for _, entry := range formulas {
		terms = append(terms, regress.Term{Name: entry.Name, Formula: f.text(key+"."+entry.Name, entry.Value)})
	}
	return terms
}

// describe translates the keys of the model and of its parameters.
func describe(c *config.Config) (regress.Model, fields) {
	keys, f := c.Model.Custom, fields{}
	m := regress.Model{
		Terms:   regress.Terms{Let: f.terms("let", keys.Let)},
		Predict: f.text("predict", keys.Predict...), Loss: f.text("loss", keys.Loss), Penalty: f.text("penalty", keys.Penalty),
		Likelihood: keys.Likelihood, Derived: f.terms("derived", keys.Derived),
		StdErrors: keys.StdErrors, Intervals: regress.Intervals(keys.Intervals), Resamples: keys.Resamples, Level: keys.Level,
		Per: map[string]string{}, Priors: map[string]string{},
	}
	for _, p := range c.Params {
		if !p.Value.Per.IsZero() {
			m.Per[p.Name] = f.text("params."+p.Name+".per", p.Value.Per)
		}
		if !p.Value.Prior.IsZero() {
			m.Priors[p.Name] = f.text("params."+p.Name+".prior", p.Value.Prior)
		}
	}
	return m, f
}

func needs(c *config.Config) input.Needs {
	keys := c.Model.Custom
	m, f := describe(c)
	n := input.Needs{Inputs: keys.Predict, Others: []config.Formula{keys.Loss, keys.Penalty}, Keys: []string{"sigma", "frequency"}}
	n.TextY = strings.HasPrefix(keys.Loss.Text, "softmax")
	needed := m.Needed(m.Predict)
	for _, term := range keys.Let {
		if slices.ContainsFunc(needed.Let, func(t regress.Term) bool { return t.Name == term.Name }) {
			n.Inputs = append(slices.Clip(n.Inputs), term.Value)
		} else {
			n.Others = append(n.Others, term.Value)
		}
	}
	for _, term := range keys.Derived {
		n.Others = append(n.Others, term.Value)
	}
	for _, name := range c.Params.Names() {
		n.Levels = append(n.Levels, f["params."+name+".per"]...)
	}
	return n
}

// The columns that hold the data section's weights. No formula can name them by accident.
const (
	weightColumn    = "data.weight"
	sigmaColumn     = "data.sigma"
	frequencyColumn = "data.frequency"
)

// rowsOf is a dataset as one table.
func rowsOf(d *input.Dataset) *table.Table {
	columns := slices.Concat(d.Used(), d.Y)
	for i, values := range [][]float64{d.Weight, d.Sigma, d.Frequency} {
		if values != nil {
			columns = append(columns, table.Numbers([]string{weightColumn, sigmaColumn, frequencyColumn}[i], values))
		}
	}
	return d.Table.With(columns...)
}

func newModel(s *task.Setup) (task.Model, error) {
	spec, fields := describe(s.Config)
	m, rows := &model{setup: s, keys: s.Model.Custom, fields: fields}, rowsOf(s.First)
	var faults []error
	for _, name := range s.Params.Names() {
		param, err := s.NewParam(name)
		spec.Params, faults = append(spec.Params, param), append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	var responses []string
	for _, y := range s.First.Y {
		spec.Y, responses = y.Name, append(responses, formula.Quote(y.Name))
	}
	if len(responses) > 1 {
		spec.Y = "[" + strings.Join(responses, listSeparator) + "]"
	}
	for name, field := range map[string]*string{weightColumn: &spec.Weight, sigmaColumn: &spec.Sigma, frequencyColumn: &spec.Frequency} {
		if slices.Contains(rows.Names(), name) {
			*field = name
		}
	}
	// The columns that were not read are there by name, for a message to suggest and for no parameter to hide.
	for _, f := range s.First.Header() {
		if !slices.Contains(rows.Names(), f.Name) {
			rows.Columns = append(rows.Columns, table.Column{Field: table.Field{Name: f.Name, Kind: table.Verbatim}})
		}
	}
	var err error
	if m.compiled, err = spec.Compile(rows); err != nil {
		return nil, m.place(err)
	}
	for _, warning := range m.compiled.Warnings {
		s.Warn(warning)
	}
	return m, nil
}

// place moves the faults of fields to their places in the config.
func (m *model) place(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var placed []error
		for _, part := range joined.Unwrap() {
			placed = append(placed, m.place(part))
		}
		return errors.Join(placed...)
	}
	fault, ok := errors.AsType[*regress.FieldError](err)
	if !ok {
		return err
	}
	if formulas := m.fields[fault.Field]; len(formulas) == 1 {
		return formulas[0].Place(fault.Err)
	} else if parts := formula.Errors(fault.Err); formulas != nil && parts != nil {
		return placeInList(formulas, parts)
	}
	key := strings.TrimSuffix("model."+fault.Field, ".")
	if slices.Contains([]string{"y", "weight", "sigma", "frequency"}, fault.Field) {
		key = "data." + fault.Field
	} else if strings.HasPrefix(fault.Field, "params") {
		key = fault.Field
	}
	return m.setup.Errorf(key, "%w", fault.Err)
}

// placeInList undoes what fields.text did to the positions.
func placeInList(formulas []config.Formula, faults []*formula.Error) error {
	var placed []error
	for _, fault := range faults {
		item, offset := 0, max(fault.Offset-len("["), 0)
		for ; item < len(formulas)-1 && offset > len(formulas[item].Text); item++ {
			offset -= len(formulas[item].Text) + len(listSeparator)
		}
		placed = append(placed, formulas[item].Place(&formula.Error{Position: formula.Position{Offset: max(offset, 0)}, Err: fault.Err}))
	}
	return errors.Join(placed...)
}

func (m *model) Loss(d *input.Dataset) (graph.Expr, error) {
	loss, err := m.compiled.Loss(rowsOf(d))
	return loss, m.place(err)
}

func (m *model) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	fit, err := m.compiled.Fit(ctx, rowsOf(d), opts)
	if err != nil {
		return nil, m.place(err)
	}
	predictor, err := fit.Predictor()
	if err != nil {
		return nil, err
	}
	return (&fitted{m, fit, predictor, d}).outcome(ctx)
}
