package job

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// source is one file, read and split into groups.
type source struct {
	plan
	data   config.Data
	table  *table.Table
	groups []group
	warn   func(format string, args ...any)
}

// readFirst reads data.path.
func readFirst(c *config.Config, n needs, stdin io.Reader, warn func(string, ...any)) (*source, error) {
	s, err := open(c, "data.path", c.Data.Path, stdin, warn)
	if err != nil {
		return nil, err
	}
	defer s.file.Close()
	kind := asNumber
	if n.categories {
		kind = asFound
	}
	s.x, s.y, s.splitBy = s.terms(c.Data.X, kind), s.terms(c.Data.Y, asNumber), s.column(c.Data.SplitBy, asText)
	s.inputs, s.others = s.modelColumns(c, n.inputs), s.modelColumns(c, n.others)
	if s.splitBy != nil {
		s.others = append(s.others, s.modelColumns(c, n.versus)...)
	}
	if len(c.Data.X) == 0 && n.defaultX != nil {
		return s, s.readChoosingX(c, n.defaultX)
	}
	return s, s.read()
}

// readVersus reads data.versus, whose columns take the kinds that they have in the first file.
func readVersus(c *config.Config, n needs, first *source, stdin io.Reader) (*source, error) {
	s, err := open(c, "data.versus", c.Data.Versus, stdin, first.warn)
	if err != nil {
		return nil, err
	}
	defer s.file.Close()
	if s.others = s.modelColumns(c, n.versus); n.versus != nil {
		return s, s.read()
	}
	for _, t := range first.x {
		s.x = append(s.x, s.term(t.Formula, func(table.Field) table.Kind { return first.fields[first.field(t)].Kind }))
	}
	return s, s.read()
}

func open(c *config.Config, key, path string, stdin io.Reader, warn func(string, ...any)) (*source, error) {
	file, err := table.Open(path, stdin, table.Options(c.Data.Reading))
	if err != nil {
		return nil, c.Errorf(key, "%w", err)
	}
	s := &source{plan: plan{file: file}, data: c.Data, warn: warn}
	s.planRows(c.Data)
	return s, nil
}

func (s *source) readChoosingX(c *config.Config, choose func([]table.Column) (names, warnings []string)) error {
	var candidates []table.Field
	taken := s.fieldsOf(nil, append(s.groupBy, s.splitBy)...)
	for _, f := range s.file.Fields {
		if !slices.ContainsFunc(taken, func(i int) bool { return s.fields[i].Name == f.Name }) {
			if candidates = append(candidates, f); f.Kind != table.Text {
				indexOrAdd(&s.fields, f)
			}
		}
	}
	if err := s.read(); err != nil {
		return err
	}
	columns := make([]table.Column, len(candidates))
	for j, f := range candidates {
		if columns[j].Field = f; f.Kind != table.Text {
			columns[j] = s.table.Columns[slices.Index(s.fields, f)]
		}
	}
	names, warnings := choose(columns)
	for _, warning := range warnings {
		s.warn("%s", warning)
	}
	if len(names) == 0 {
		return c.Errorf("data.x", "%s has no column to use by default; list the columns in data.x", s.file.Name)
	}
	for _, name := range names {
		s.x = append(s.x, s.term(config.Formula{Text: name}, asNumber))
	}
	return nil
}

func (s *source) read() (err error) {
	if len(s.faults) > 0 {
		return errors.Join(s.faults...)
	}
	if len(s.fields) == 0 { // The count of rows is still needed.
		s.fields = []table.Field{{Name: s.file.Fields[0].Name, Kind: table.Text}}
	}
	if s.table, err = s.file.Read(s.fields...); err != nil {
		return err
	}
	for _, note := range s.file.Notes {
		s.warn("%s", note)
	}
	s.groups = groupRows(s.table, s.fieldsOf(nil, s.groupBy...))
	var largest group
	for _, g := range s.groups {
		if g.rows.len() > largest.rows.len() {
			largest = g
		}
	}
	for _, t := range s.allTerms() {
		if t.node != nil {
			s.faults = append(s.faults, t.Place(s.compile(t, largest.rows)))
		}
	}
	return errors.Join(s.faults...)
}

func (s *source) compile(t *term, example selection) error {
	t.leaves = s.leaves(t.uses, example)
	e, err := t.node.Expr(s.scope(t.uses, t.leaves))
	if err != nil {
		return err
	}
	t.program, err = graph.Compile(nil, e)
	return err
}

// leaves makes an input of each spelling's column. Text is given by its codes.
func (s *source) leaves(uses []int, rows selection) []graph.Expr {
	leaves := make([]graph.Expr, len(uses))
	for i, use := range uses {
		c := rows.of(s.table.Columns[s.spelling[use].field])
		if c.Kind == table.Text {
			c.Values = make([]float64, len(c.Codes))
			for row, code := range c.Codes {
				c.Values[row] = float64(code)
			}
		}
		leaves[i] = graph.Vector(c.Values).Named(c.Name)
	}
	return leaves
}

// scope names the leaves, and the file's other columns so that they can be suggested.
func (s *source) scope(uses []int, leaves []graph.Expr) formula.Scope {
	values, columns := map[string]graph.Expr{}, map[string]table.Column{}
	for _, name := range s.names() {
		values[name] = graph.Invalid(fmt.Errorf("the column %q cannot be used here", name))
	}
	for i, use := range uses {
		name := s.spelling[use].name
		values[name], columns[name] = leaves[i], s.table.Columns[s.spelling[use].field]
	}
	return formula.Scope{Values: values, Text: func(name, text string) (column, value graph.Expr, err error) {
		c, ok := columns[name]
		if !ok {
			return column, value, fmt.Errorf("unknown column %q%s", name, suggest.Hint(name, s.names()))
		}
		if c.Kind == table.Date {
			day, err := epoch.ParseDays(text)
			return values[name], graph.Const(day), err
		}
		code := slices.Index(c.Labels, text)
		if code < 0 {
			s.warn("%s: no row has %q in column %q%s", s.file.Name, text, c.Name, suggest.Hint(text, c.Labels))
		}
		return values[name], graph.Const(float64(code)), nil
	}}
}

// describe is the part of model.json that says how to read new rows.
func (s *source) describe(m *saved.Model) {
	fields := func(uses []int, terms ...*term) (list []saved.Field) {
		for _, use := range usesOf(uses, slices.Concat(terms, s.groupBy)...) {
			kind := s.fields[s.spelling[use].field].Kind
			indexOrAdd(&list, saved.Field{Name: s.spelling[use].name, Text: kind == table.Text, Date: kind == table.Date})
		}
		return list
	}
	m.X, m.Y, m.GroupBy, m.Weight = texts(s.x), texts(s.y), texts(s.groupBy), s.data.Weight.Text
	m.Inputs = fields(s.inputs, s.x...)
	if m.Type == "gp" { // Its sd_observed depends on the weight.
		m.Inputs = fields(s.inputs, append(slices.Clip(s.x), s.weight)...)
	}
	if m.Type == "pwlr" {
		m.InverseInputs = fields(nil, s.y...)
		indexOrAdd(&m.InverseInputs, saved.Field{Name: "y"})
	}
}

func texts(terms []*term) (list []string) {
	for _, t := range terms {
		list = append(list, t.name)
	}
	return list
}
