package custom

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/models/regress"
)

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
		Terms:   regress.Terms{Let: f.terms("let", keys.Let), Series: f.text("series", keys.Series)},
		Predict: f.text("predict", keys.Predict...), Loss: f.text("loss", keys.Loss), Penalty: f.text("penalty", keys.Penalty),
		Likelihood: keys.Likelihood, Derived: f.terms("derived", keys.Derived),
		StdErrors: keys.StdErrors, Intervals: regress.Intervals(keys.Intervals), Resamples: keys.Resamples, Level: keys.Level,
		Correlated: keys.Correlated, Random: map[string][]string{}, Per: map[string]string{}, Priors: map[string]string{},
	}
	if ode := keys.ODE; ode != nil {
		m.ODE = &regress.ODE{Time: f.text("ode.time", ode.Time), From: f.text("ode.from", ode.From)}
		for _, s := range ode.States {
			key := "ode.states." + s.Name
			m.ODE.States = append(m.ODE.States, regress.State{Name: s.Name, Initial: f.text(key+".initial", s.Value.Initial), Rate: f.text(key+".rate", s.Value.Rate)})
		}
	}
	for i, constraint := range keys.Constraints {
		m.Constraints = append(m.Constraints, f.text(fmt.Sprint("constraints.", i), constraint))
	}
	for _, s := range keys.Recur {
		key := "recur." + s.Name
		m.Recur = append(m.Recur, regress.Recurrence{Name: s.Name, Initial: f.text(key+".initial", s.Value.Initial), Next: f.text(key+".next", s.Value.Next)})
	}
	for _, p := range c.Params {
		if !p.Value.Per.IsZero() {
			m.Per[p.Name] = f.text("params."+p.Name+".per", p.Value.Per)
		}
		for _, column := range p.Value.Random {
			m.Random[p.Name], f["params."+p.Name+".random"] = append(m.Random[p.Name], column.Text), p.Value.Random
		}
		if !p.Value.Prior.IsZero() {
			m.Priors[p.Name] = f.text("params."+p.Name+".prior", p.Value.Prior)
		}
	}
	return m, f
}

func needs(c *config.Config) input.Needs {
	m, f := describe(c)
	n := input.Needs{Defined: m.Names(), Keys: []string{"sigma", "frequency"}, TextY: strings.HasPrefix(m.Loss, "softmax") || strings.TrimSuffix(m.Loss, "()") == "logistic"}
	predicts := m.PredictFields()
	for _, field := range predicts {
		if field != "series" {
			n.Inputs = append(n.Inputs, f[field]...)
		}
	}
	for _, field := range slices.Sorted(maps.Keys(f)) {
		switch isPredictor := slices.Contains(predicts, field); {
		case strings.HasPrefix(field, "params.") && strings.HasSuffix(field, ".random"):
			n.Crossed = append(n.Crossed, f[field]...)
		case strings.HasPrefix(field, "params.") && !strings.HasSuffix(field, ".prior"), field == "series" && isPredictor:
			n.Levels = append(n.Levels, f[field]...)
		case field == "series":
			n.Labels = append(n.Labels, f[field]...)
		case !isPredictor && !strings.HasPrefix(field, "params."):
			n.Others = append(n.Others, f[field]...)
		}
	}
	return n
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
