package regress

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/regress/internal/levels"
)

// coded gives a table, which may be nil, the columns that the model makes of its labels: crossings, and under the
// logistic loss each y of two labels as 0 and 1. The notes say which label is which.
func (c *Compiled) coded(data *frame.Table) (_ *frame.Table, notes []string, err error) {
	data = c.withCrossings(frame.WithBooleansMerged(cmp.Or(data, &frame.Table{})))
	for _, name := range c.binary {
		if y, err := data.Column(name); err == nil && y.Kind == frame.Text {
			numbers, note, err := frame.Binary(y)
			if err != nil {
				return nil, nil, &FieldError{Field: "y", Err: err}
			}
			data, notes = data.With(slices.Concat([]frame.Column{numbers}, data.Columns)...), append(notes, note)
		}
	}
	return data, notes, nil
}

// binaryResponses lists the names in Y that may be columns of two labels.
func (m Model) binaryResponses() []string {
	if loss, err := formula.Parse(m.Loss); err != nil || loss.Name != "logistic" {
		return nil
	}
	names := []string{m.Y}
	if y, err := formula.Parse(m.Y); err == nil {
		for _, item := range items(y) {
			if item.Kind == formula.Name {
				names = append(names, item.Name)
			}
		}
	}
	return names
}

// withCrossings adds those that the model's deviations belong to.
func (c *Compiled) withCrossings(data *frame.Table) *frame.Table {
	for _, name := range c.labelled {
		if slices.ContainsFunc(slices.Collect(maps.Values(c.model.Random)), func(columns []string) bool { return slices.Contains(columns, name) }) {
			data, _ = levels.WithCrossing(data, name, nil) // With no level known, none is in doubt.
		}
	}
	return data
}
