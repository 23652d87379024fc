package input

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/table"
)

// Dataset is the rows of one fit, after group_by, where, every and missing. Its
// slices may be those of the file's table, and are never written to.
type Dataset struct {
	Name string // The file, or the value of split_by.
	Rows int
	X, Y []table.Column // Named by the config's text.
	// Each of these is nil if the data section does not give it.
	Weight, Sigma, Frequency []float64
	// Table has every column that the config names, spelled as it does.
	Table  *table.Table
	Versus *Dataset // The second sample, if there is one.

	// With moves what was built over the first dataset, and its second sample, to these rows.
	With     []graph.Assignment
	Frozen   map[string]string // As in saved.Fit.
	Warnings []string

	source *source // Nil without data.
	uses   []int   // The spelling of each column of Table.
}

// Matrix has the columns of X, and then any others.
func (d *Dataset) Matrix(others ...graph.Expr) graph.Expr {
	var columns []graph.Expr
	for _, c := range d.X {
		columns = append(columns, graph.Vector(c.Values))
	}
	return graph.Columns(append(columns, others...)...)
}

// Weights is zero if the data section has none.
func (d *Dataset) Weights() graph.Expr {
	if d.Weight == nil {
		return graph.Expr{}
	}
	return graph.Vector(d.Weight).Named("data.weight")
}

// Position says where a row came from: "a.csv:17".
func (d *Dataset) Position(row int) string { return d.Table.Position(row) }

// Echo is the columns with which predictions.csv begins.
func (d *Dataset) Echo() []table.Column { return slices.Concat(d.X, d.Y) }

// Header lists all the columns of the file, whether read or not.
func (d *Dataset) Header() []table.Field {
	if d.source == nil {
		return nil
	}
	return d.source.file.Fields
}

// Scope puts the columns of the model's own formulas in scope.
func (d *Dataset) Scope() *frame.Scope {
	if d.source == nil {
		return frame.NewScope(d.Table)
	}
	return frame.NewScope(d.Table.With(d.Used()...), d.source.names()...)
}

// Used is the columns that any of the [Needs] name.
func (d *Dataset) Used() []table.Column { return d.columnsOf((*source).modelUses) }

// Inputs is the columns that [Needs.Inputs] and [Needs.Levels] name.
func (d *Dataset) Inputs() []table.Column {
	return d.columnsOf(func(s *source) []int { return s.inputs })
}

// Predictors is the columns from which a saved model predicts these rows.
func (d *Dataset) Predictors() []table.Column { return d.columnsOf((*source).predictors) }

func (d *Dataset) columnsOf(uses func(*source) []int) (columns []table.Column) {
	if d.source == nil {
		return nil
	}
	for _, use := range distinct(uses(d.source)) {
		i, _ := slices.BinarySearch(d.uses, use)
		columns = append(columns, d.Table.Columns[i])
	}
	return columns
}

// Label gives a column of [Needs.Levels] or [Needs.Labels], as the config spells it.
func (d *Dataset) Label(name string) table.Column {
	i := slices.IndexFunc(d.Table.Columns, func(c table.Column) bool { return c.Name == name && c.Kind == table.Text })
	return d.Table.Columns[i]
}
