package saved

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
)

// Ahead makes the rows of a forecast, to pass to [Model.PredictTable]: count steps past the end of a series,
// at its usual step. Dates go by months or weekdays if the rows did.
// A model with groups gets so many for each. The model must be of type gp.
func (m *Model) Ahead(count int) (*frame.Table, error) {
	return m.makeRows(func(g *GP) (graph.Array, error) {
		values, err := g.Posterior.Ahead(count)
		if err == nil && slices.ContainsFunc(m.Inputs, func(f Field) bool { return f.Date && slices.Contains(m.X, f.Name) }) {
			err = g.followCalendar(values)
		}
		return graph.Array{Shape: graph.Shape{len(values), 1}, Data: values}, err
	})
}

// Grid is like Ahead, but makes count even values across the range of each column of data.x, in every combination.
func (m *Model) Grid(count int) (*frame.Table, error) {
	return m.makeRows(func(g *GP) (graph.Array, error) { return g.Posterior.Grid(count) })
}

// newLevel stands in made rows for a level that the kernel has not seen, so that they describe the population.
const newLevel = "(new)"

func (m *Model) makeRows(points func(*GP) (graph.Array, error)) (*frame.Table, error) {
	if m.Type != "gp" {
		return nil, fmt.Errorf("only a model of type gp makes its own rows, and this one is %s", m.Type)
	}
	if m.GroupBy == nil {
		columns, err := m.madeColumns(points)
		if err != nil {
			return nil, err
		}
		return frame.New(tableColumns(columns...)...)
	}
	var all []Column
	for _, g := range m.Groups {
		one, err := m.decode(g)
		if err != nil {
			return nil, err
		}
		columns, err := one.madeColumns(points)
		if err != nil {
			return nil, fmt.Errorf("group %q: %w", g.Key, err)
		}
		count := len(columns[0].Values)
		for i, name := range slices.Backward(m.GroupBy) {
			columns = slices.Insert(columns, 0, Column{Name: name, Text: slices.Repeat(g.Key[i:i+1], count)})
		}
		for j := range all {
			columns[j].Values, columns[j].Text = append(all[j].Values, columns[j].Values...), append(all[j].Text, columns[j].Text...)
		}
		all = columns
	}
	return frame.New(tableColumns(all...)...)
}

func (m *Model) madeColumns(points func(*GP) (graph.Array, error)) (columns []Column, err error) {
	if m.GP == nil || m.GP.Posterior == nil {
		return nil, errNoPosterior
	}
	x, err := points(m.GP)
	if err != nil {
		return nil, err
	}
	for _, name := range m.X {
		i := slices.IndexFunc(m.Inputs, func(f Field) bool { return f.Name == name && !f.Text })
		switch {
		case slices.Contains(m.GP.Groups, name):
		case i < 0 || len(columns) == x.Shape.Cols():
			return nil, fmt.Errorf("data.x has %q, whose columns cannot be made from its values; give the rows in a file", name)
		default:
			c := Column{Name: name, Values: mat.Col(nil, len(columns), x), Date: m.Inputs[i].Date}
			if c.Date {
				roundDays(c.Values)
			}
			columns = append(columns, c)
		}
	}
	for _, name := range m.GP.Groups {
		columns = append(columns, Column{Name: name, Text: slices.Repeat([]string{newLevel}, x.Shape.Rows())})
	}
	t, err := frame.New(tableColumns(columns...)...)
	if err == nil {
		_, err = m.GP.matrix(newRows(m, t, false))
	}
	if err != nil {
		return nil, fmt.Errorf("the basis reads more than data.x, so give the rows in a file: %w", err)
	}
	return columns, nil
}
