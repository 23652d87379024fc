package saved

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/epoch"
)

// rows is the data that a fit is asked about.
type rows struct {
	model   *Model
	n       int
	inverse bool
	columns []Column
}

// rowsOf keeps the columns that the model reads.
func (m *Model) rowsOf(columns []Column, inverse bool) (*rows, error) {
	r, fields := &rows{model: m, inverse: inverse}, m.Inputs
	if inverse {
		fields = m.InverseInputs
	}
	for i, c := range columns {
		if n := max(len(c.Values), len(c.Text)); i == 0 {
			r.n = n
		} else if n != r.n {
			return nil, fmt.Errorf("column %q has %d rows and column %q has %d", c.Name, n, columns[0].Name, r.n)
		}
		if slices.ContainsFunc(fields, func(f Field) bool { return f.Name == c.Name && f.Text == (c.Text != nil) }) {
			r.columns = append(r.columns, c)
		}
	}
	return r, nil
}

func (r *rows) column(name string, isText bool) (Column, error) {
	for _, c := range r.columns {
		if c.Name == name && (c.Text != nil) == isText {
			return c, nil
		}
	}
	if isText {
		return Column{}, fmt.Errorf("the model needs a column of text named %q", name)
	}
	return Column{}, fmt.Errorf("the model needs a column of numbers named %q", name)
}

func groupID(key []string) (id string) {
	for _, label := range key {
		id += strconv.Itoa(len(label)) + ":" + label
	}
	return id
}

// byGroup lists the complete rows of each group, by groupID.
func (r *rows) byGroup() (map[string][]int, error) {
	var labels [][]string
	for _, name := range r.model.GroupBy {
		c, err := r.column(name, true)
		if err != nil {
			return nil, err
		}
		labels = append(labels, c.Text)
	}
	members, key := map[string][]int{}, make([]string, len(labels))
	for row := range r.n {
		if r.isComplete(row) {
			for j := range labels {
				key[j] = labels[j][row]
			}
			id := groupID(key)
			members[id] = append(members[id], row)
		}
	}
	return members, nil
}

// isComplete overlooks a missing weight, which only some answers need, and under
// inverse any missing y, since each has its own answer.
func (r *rows) isComplete(row int) bool {
	return r.inverse || !slices.ContainsFunc(r.columns, func(c Column) bool {
		return c.Name != r.model.Weight && (c.Text != nil && c.Text[row] == "" || c.Text == nil && math.IsNaN(c.Values[row]))
	})
}

func (r *rows) take(m *Model, which []int) *rows {
	part := &rows{m, len(which), r.inverse, slices.Clone(r.columns)}
	if len(which) < r.n {
		for j, c := range part.columns {
			part.columns[j].Values, part.columns[j].Text = take(c.Values, which), take(c.Text, which)
		}
	}
	return part
}

func take[T any](values []T, which []int) []T {
	if values == nil {
		return nil
	}
	part := make([]T, len(which))
	for i, row := range which {
		part[i] = values[row]
	}
	return part
}

// expr builds a formula over the columns and the given values.
func (r *rows) expr(text string, values map[string]graph.Expr) (graph.Expr, error) {
	scope := formula.Scope{Values: map[string]graph.Expr{}, Text: r.compare}
	for _, f := range slices.Concat(r.model.Inputs, r.model.InverseInputs) {
		if c, err := r.column(f.Name, false); err == nil {
			scope.Values[f.Name] = graph.Vector(c.Values).Named(f.Name)
		} else {
			scope.Values[f.Name] = graph.Invalid(err)
		}
	}
	maps.Copy(scope.Values, values)
	if e, isColumn := scope.Values[text]; isColumn {
		return e, e.Err()
	}
	e, err := formula.Build(text, scope)
	if faults := formula.Errors(err); len(faults) > 0 {
		return e, fmt.Errorf("%s: %w", text, faults[0].Err)
	}
	return e, err
}

// compare gives both sides of name == "text" as numbers.
func (r *rows) compare(name, text string) (column, value graph.Expr, err error) {
	if c, err := r.column(name, false); err == nil && slices.Contains(r.model.Inputs, Field{Name: name, Date: true}) {
		day, err := epoch.ParseDays(text)
		return graph.Vector(c.Values), graph.Const(day), err
	}
	c, err := r.column(name, true)
	order := make([]float64, len(c.Text))
	for i, label := range c.Text {
		order[i] = float64(strings.Compare(label, text))
	}
	return graph.Vector(order), graph.Const(0), err
}

// numbers evaluates an entry of the data section.
func (r *rows) numbers(text string) ([]float64, error) {
	e, err := r.expr(cmp.Or(r.model.Frozen[text], text), nil)
	if err != nil {
		return nil, err
	}
	value, err := e.Value()
	if err == nil && len(value.Shape) == 0 {
		return slices.Repeat(value.Data, r.n), nil
	}
	return value.Data, err
}

// matrix sets some entries of the data section side by side. Text takes its place in that entry's
// labels, or -1 if it is not there.
func (r *rows) matrix(texts []string, labels [][]string) (graph.Expr, error) {
	columns := make([]graph.Expr, len(texts))
	for j, text := range texts {
		values, err := r.numbers(text)
		if j < len(labels) && labels[j] != nil {
			values, err = r.codes(text, labels[j])
		}
		if err != nil {
			return graph.Expr{}, err
		}
		columns[j] = graph.Vector(values)
	}
	return graph.Columns(columns...), nil
}

func (r *rows) codes(name string, labels []string) ([]float64, error) {
	places := map[string]float64{}
	for i, label := range labels {
		places[label] = float64(i + 1)
	}
	c, err := r.column(name, true)
	codes := make([]float64, len(c.Text))
	for i, label := range c.Text {
		codes[i] = places[label] - 1
	}
	return codes, err
}

// y evaluates an entry of data.y, or else takes the column named y.
func (r *rows) y(i int) ([]float64, error) {
	values, err := r.numbers(r.model.Y[i])
	if c, missing := r.column("y", false); err != nil && missing == nil {
		return c.Values, nil
	}
	return values, err
}

// weight is nil if the fit had none, or if the rows lack its columns.
func (r *rows) weight() []float64 {
	if r.model.Weight == "" {
		return nil
	}
	values, _ := r.numbers(r.model.Weight)
	return values
}
