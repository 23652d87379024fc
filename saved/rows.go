package saved

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
)

// rows is the data that one fit is asked about.
type rows struct {
	model   *Model
	table   *frame.Table
	scope   *frame.Scope
	n       int
	inverse bool
	notes   []string // What the fit has to say of them.
}

func newRows(m *Model, t *frame.Table, inverse bool) *rows {
	return &rows{model: m, table: t, scope: frame.NewScope(t), n: t.Rows, inverse: inverse}
}

// text reads a column of labels, of which the fit had the known ones.
func (r *rows) text(name string, known []string) (frame.Column, error) {
	c, err := r.table.Find(name, false)
	if err != nil {
		return c, fmt.Errorf("the model needs a column of text named %q", name)
	}
	return c.Respelled(known)
}

// expr builds a formula over the columns and the given values.
func (r *rows) expr(text string, values map[string]graph.Expr) (graph.Expr, error) {
	scope := r.scope.Formula(values)
	for _, f := range slices.Concat(r.model.Inputs, r.model.InverseInputs) {
		if _, isThere := scope.Values[f.Name]; !isThere {
			scope.Values[f.Name] = graph.Invalid(fmt.Errorf("the model needs a column of numbers named %q", f.Name))
		}
	}
	e, err := frame.Build(text, scope)
	if faults := formula.Errors(err); len(faults) > 0 {
		return e, fmt.Errorf("%s: %w", text, faults[0].Err)
	}
	return e, err
}

// numbers evaluates an entry of the data section.
func (r *rows) numbers(text string) ([]float64, error) {
	e, err := r.expr(cmp.Or(r.model.Frozen[text], text), nil)
	if err != nil {
		return nil, err
	}
	value, err := e.Value()
	if err != nil {
		return nil, err
	}
	return frame.PerRow(value, r.n)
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
	c, err := r.text(name, labels)
	codes := make([]float64, len(c.Codes))
	for i, code := range c.Codes {
		codes[i] = places[c.Labels[code]] - 1
	}
	return codes, err
}

// y evaluates an entry of data.y, or else takes the column named y.
func (r *rows) y(i int) ([]float64, error) {
	values, err := r.numbers(r.model.Y[i])
	if c, missing := r.table.Find("y", true); err != nil && missing == nil {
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
