package frame

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
)

// A Scope gives formulas the columns of a table. What was built and compiled in it moves to the
// rows of another table by [Scope.Bind]. Its methods may be called side by side.
type Scope struct {
	table  *Table
	values map[string]graph.Expr

	mutex    sync.Mutex
	inputs   []input
	warnings []string
}

// An input is a leaf of the graph, and how its numbers come from a column.
type input struct {
	leaf         graph.Expr
	column, role string
	numbers      func(Column) ([]float64, error)
}

// NewScope puts t's columns in scope. A name may be both a column of numbers and one of text.
// The others are names that a formula cannot use, but that a message may suggest.
func NewScope(t *Table, others ...string) *Scope {
	s := &Scope{table: t, values: map[string]graph.Expr{}}
	for _, name := range others {
		s.values[name] = graph.Invalid(fmt.Errorf("the column %q cannot be used here", name))
	}
	for _, c := range t.Columns {
		if !c.Kind.IsNumeric() {
			s.values[c.Name] = graph.Invalid(fmt.Errorf("the column %q holds text; compare it with a quoted label", c.Name))
		}
	}
	for _, c := range t.Columns {
		if c.Kind.IsNumeric() {
			s.values[c.Name] = s.Input(c.Name, "", func(c Column) ([]float64, error) { return c.Values, nil })
		}
	}
	return s
}

// Input makes a leaf from a column, once for each role. The empty role reads a column of numbers,
// and any other prefers one of text.
func (s *Scope) Input(column, role string, numbers func(Column) ([]float64, error)) graph.Expr {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if i := slices.IndexFunc(s.inputs, func(in input) bool { return in.column == column && in.role == role }); i >= 0 {
		return s.inputs[i].leaf
	}
	in := input{column: column, role: role, numbers: numbers}
	if in.leaf = in.on(s.table).Named(column); in.leaf.Err() == nil {
		s.inputs = append(s.inputs, in)
	}
	return in.leaf
}

func (in input) on(t *Table) graph.Expr {
	c, err := t.Find(in.column, in.role == "")
	if err == nil && in.role == "" && !c.Kind.IsNumeric() {
		err = fmt.Errorf("the column %q of %s holds text, not numbers", c.Name, t.Name)
	}
	var values []float64
	if err == nil {
		values, err = in.numbers(c)
	}
	if err != nil {
		return graph.Invalid(err)
	}
	return graph.Vector(values)
}

// Find is [Table.Column] for a table that may hold a name both as numbers and as text, and says which to prefer.
func (t *Table) Find(name string, numeric bool) (Column, error) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name && c.Kind.IsNumeric() == numeric }); i >= 0 {
		return t.Columns[i], nil
	}
	return t.Column(name)
}

// Bind moves the scope's leaves to the rows of t. It skips the columns that t lacks.
func (s *Scope) Bind(t *Table) (with []graph.Assignment) {
	s.mutex.Lock()
	inputs := s.inputs
	s.mutex.Unlock()
	for _, in := range inputs {
		if slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Name == in.column }) {
			with = append(with, in.leaf.To(in.on(t)))
		}
	}
	return with
}

// Formula is a fresh scope of the columns and of some more values, such as parameters, which hide columns.
func (s *Scope) Formula(more map[string]graph.Expr) formula.Scope {
	values := maps.Clone(s.values)
	maps.Copy(values, more)
	return formula.Scope{Values: values, Text: s.compare}
}

// compare gives both sides of name < "text" as numbers. Text is ordered by its bytes, whatever rows there are.
func (s *Scope) compare(name, text string) (column, value graph.Expr, err error) {
	c, err := s.table.Find(name, true)
	if err != nil {
		return column, value, fmt.Errorf("unknown column %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(s.values))))
	}
	if c.Kind == Date {
		day, err := parseMoment(text)
		isClock := !strings.Contains(text, "-")
		if err == nil && isClock && slices.ContainsFunc(c.Values, func(v float64) bool { return v < 0 || v >= 1 }) {
			err = fmt.Errorf("%q has no date, and column %q has; for its time of day in hours, write %s %% 1 * 24", text, name, formula.Quote(name))
		}
		return s.values[name], graph.Const(day), err
	}
	c, _ = s.table.Find(name, false)
	against := comparedWith(text, c.Kind)
	if labels := c.AsText().Labels; !slices.ContainsFunc(labels, func(label string) bool { return against(label) == 0 }) {
		s.mutex.Lock()
		vec.IndexOrAdd(&s.warnings, fmt.Sprintf("%s: no row has %q in column %q%s", s.table.Name, text, name, suggest.Hint(text, labels)))
		s.mutex.Unlock()
	}
	column = s.Input(name, "compared with "+text, func(c Column) ([]float64, error) {
		against := comparedWith(text, c.Kind)
		c = c.AsText()
		order := make([]float64, len(c.Codes))
		for row, code := range c.Codes {
			order[row] = float64(against(c.Labels[code]))
		}
		return order, nil
	})
	return column, graph.Const(0), column.Err()
}

// parseMoment reads a date, or a time alone, which falls on day 0 as it does in a file.
func parseMoment(text string) (days float64, err error) {
	if days, err := epoch.ParseDays("1970-01-01 " + text); err == nil {
		return days, nil
	}
	return epoch.ParseDays(text)
}

// Warnings names the labels that formulas have compared a column with, and that no row has.
func (s *Scope) Warnings() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.warnings)
}

// Build takes text as a name in scope if it is one, and otherwise as a formula.
func Build(text string, scope formula.Scope) (graph.Expr, error) {
	if e, isName := scope.Values[text]; isName {
		return e, e.Err()
	}
	return formula.Build(text, scope)
}

// PerRow gives a value's number for each row, and repeats one that is the same for all.
func PerRow(value graph.Array, rows int) ([]float64, error) {
	if len(value.Shape) == 0 {
		return slices.Repeat(value.Data, rows), nil
	}
	if len(value.Data) != rows {
		return nil, fmt.Errorf("this gives %d values for %d rows", len(value.Data), rows)
	}
	return value.Data, nil
}
