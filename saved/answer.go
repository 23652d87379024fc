package saved

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
)

func viaTable(answer func(*frame.Table) (*frame.Table, error), columns []Column) ([]Column, error) {
	t, err := frame.New(tableColumns(columns...)...)
	if err != nil {
		return nil, err
	}
	found, err := answer(t)
	if err != nil {
		return nil, err
	}
	var answers []Column
	for _, c := range found.Columns {
		a := Column{Name: c.Name, Values: c.Values, Date: c.Kind == frame.Date}
		if !c.Kind.IsNumeric() {
			a.Text = c.Cells()
		}
		answers = append(answers, a)
	}
	return answers, nil
}

func tableColumns(columns ...Column) []frame.Column {
	converted := make([]frame.Column, len(columns))
	for j, c := range columns {
		if converted[j] = frame.Numbers(c.Name, c.Values); c.Text != nil {
			converted[j] = frame.Strings(c.Name, c.Text)
		} else if c.Date {
			converted[j].Kind = frame.Date
		}
	}
	return converted
}

// answer sends each complete row to the fit of its group.
func (m *Model) answer(t *frame.Table, inverse bool) (*frame.Table, error) {
	t = m.inputsOf(t, inverse)
	groups, err := m.groupsOf(t)
	if err != nil {
		return nil, err
	}
	fits := make(map[string]Group, len(m.Groups))
	for _, g := range m.Groups {
		fits[frame.Key(g.Key).ID()] = g
	}
	var answers []Column
	var previous *Custom
	var notes []string
	for _, g := range groups {
		one, which := m, g.Rows.Filter(func(i int) bool { return inverse || m.isComplete(t, g.Rows.At(i)) })
		if fit, ok := fits[g.Key.ID()]; which.Len() == 0 || !ok && m.GroupBy != nil {
			continue
		} else if ok {
			if one, err = m.decode(fit); err != nil {
				return nil, err
			}
		}
		if one.Custom != nil && previous != nil {
			one.Custom.Reuse(&previous.Predictor)
		}
		previous = one.Custom
		rows := newRows(one, t.Select(which), inverse)
		part, err := one.predict(rows)
		if err != nil && m.GroupBy != nil {
			return nil, fmt.Errorf("group %q: %w", g.Key, err)
		} else if err != nil {
			return nil, err
		}
		answers = scatter(answers, part, which, t.Rows)
		for _, note := range rows.notes {
			if m.GroupBy != nil {
				note = fmt.Sprintf("group %q: %s", g.Key, note)
			}
			notes = append(notes, note)
		}
	}
	switch {
	case answers == nil && m.GroupBy != nil:
		return nil, fmt.Errorf("no complete row belongs to a group of the model, which was fitted by %q", m.GroupBy)
	case answers == nil:
		return nil, errors.New("no row has a value in every column that the model reads")
	}
	const mostNotes = 10
	if len(notes) > mostNotes+1 {
		notes = append(notes[:mostNotes], fmt.Sprintf("and %d more like those", len(notes)-mostNotes))
	}
	t = t.With(tableColumns(answers...)...)
	t.Notes = notes
	return t, nil
}

// inputsOf keeps the columns that the model reads, each as the kind that it had in the fit.
func (m *Model) inputsOf(t *frame.Table, inverse bool) *frame.Table {
	fields := m.Inputs
	if inverse {
		fields = m.InverseInputs
	}
	var columns []frame.Column
	for _, f := range fields {
		switch c, err := t.Find(f.Name, !f.Text); {
		case err != nil:
		case f.Text:
			if c = c.AsText(); f.Verbatim {
				c.Kind = frame.Verbatim
			}
			columns = append(columns, c)
		case c.Kind.IsNumeric():
			columns = append(columns, tableColumns(Column{Name: f.Name, Values: c.Values, Date: f.Date})...)
		}
	}
	return t.With(columns...)
}

func (m *Model) groupsOf(t *frame.Table) ([]frame.Group, error) {
	by := make([]frame.Column, len(m.GroupBy))
	for i, name := range m.GroupBy {
		c, err := t.Find(name, false)
		if err != nil {
			return nil, fmt.Errorf("the model needs a column of text named %q", name)
		}
		var known []string
		for _, g := range m.Groups {
			if i < len(g.Key) {
				known = append(known, g.Key[i])
			}
		}
		if by[i], err = c.Respelled(known); err != nil {
			return nil, err
		}
	}
	return frame.Groups(t.Rows, by...), nil
}

// isComplete overlooks a missing weight or sigma, which only some answers need.
func (m *Model) isComplete(t *frame.Table, row int) bool {
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Missing(row) && !m.KeepsMissing && c.Name != m.Weight && c.Name != m.Sigma {
			return false
		}
	}
	return true
}

// scatter puts the answers for some of n rows in their places among all.
func scatter(all, part []Column, which frame.Selection, n int) []Column {
	if which.Len() == n {
		return part
	}
	for _, column := range part {
		j := slices.IndexFunc(all, func(c Column) bool { return c.Name == column.Name })
		if j < 0 {
			blank := Column{Name: column.Name, Date: column.Date, Values: slices.Repeat([]float64{math.NaN()}, n)}
			if column.Text != nil {
				blank.Values, blank.Text = nil, make([]string, n)
			}
			j, all = len(all), append(all, blank)
		}
		for i, value := range column.Values {
			all[j].Values[which.At(i)] = value
		}
		for i, text := range column.Text {
			all[j].Text[which.At(i)] = text
		}
	}
	return all
}
