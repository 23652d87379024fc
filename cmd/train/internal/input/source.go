package input

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/table"
	"github.com/gradfit/gradfit/table/genome"
)

// source is one file.
type source struct {
	plan
	data         config.Data
	needs        Needs
	keepsMissing bool
	takesPer     bool
	offered      []int        // The spellings from which data.x is to be chosen.
	carried      []int        // Those that were chosen to come along, values or none.
	table        *table.Table // A column for each spelling, under that name.
	warnings     []string
}

// openFirst plans what to read from data.path.
func openFirst(c *config.Config, n Needs, stdin io.Reader) (*source, error) {
	s, err := open(c, n, "data.path", c.Data.Paths[0], stdin)
	if err != nil {
		return nil, err
	}
	s.x, s.y, s.splitBy = s.terms(c.Data.X, asFoundIf(n.TextX)), s.terms(c.Data.Y, asFoundIf(n.TextY)), s.column(c.Data.SplitBy, asText)
	s.inputs = slices.Concat(s.modelColumns(c, n.Inputs, asFoundIf(n.TextInputs)), s.labelColumns(slices.Concat(n.Levels, s.uncrossed(n.Crossed))))
	s.others = append(s.others, s.modelColumns(c, n.Others, asNumber)...)
	if s.splitBy != nil {
		s.others = append(s.others, s.modelColumns(c, n.Versus, asNumber)...)
	}
	return s, nil
}

// openVersus plans what to read from data.versus.
func openVersus(c *config.Config, n Needs, stdin io.Reader) (*source, error) {
	s, err := open(c, n, "data.versus", c.Data.Versus, stdin)
	if err != nil {
		return nil, err
	}
	if s.others = append(s.others, s.modelColumns(c, n.Versus, asNumber)...); n.Versus == nil {
		s.x = s.terms(c.Data.X, asFoundIf(n.TextX))
	}
	s.planGroups(nil)
	return s, nil
}

func openFile(data config.Data, path string, stdin io.Reader) (*table.File, error) {
	if data.Regions == "" {
		return table.Open(path, stdin, table.Options(data.Reading))
	}
	coverage, err := genome.Coverage(data.Regions, data.Paths, genome.Options{Bin: data.Bin})
	if err != nil {
		return nil, err
	}
	return table.OpenTable(coverage, table.Options(data.Reading))
}

func open(c *config.Config, n Needs, key, path string, stdin io.Reader) (*source, error) {
	file, err := openFile(c.Data, path, stdin)
	if err != nil {
		return nil, c.Errorf(key, "%w", err)
	}
	s := &source{file: file, defined: append(n.Defined, "pi"), data: c.Data, needs: n, keepsMissing: n.KeepMissing && !c.Has("data.missing")}
	s.takesPer = c.Model.Type == "custom"
	s.weight, s.sigma = s.term(c.Data.Weight, asNumber), s.term(c.Data.Sigma, asNumber)
	s.frequency, s.where = s.term(c.Data.Frequency, asNumber), s.term(c.Data.Where, asNumber)
	s.others = s.labelColumns(n.Labels)
	return s, nil
}

// planGroups leaves a file whole if it has none of the group_by columns and a second file is there to be split.
func (s *source) planGroups(second *source) {
	if second != nil && !slices.ContainsFunc(s.data.GroupBy, func(f config.Formula) bool { return s.has(f.Text) }) {
		return
	}
	for _, f := range s.data.GroupBy {
		s.groupBy = append(s.groupBy, s.column(f, asText))
	}
}

// spelled is the table with only some of its columns.
func (s *source) spelled(uses []int) *table.Table {
	columns := make([]table.Column, len(uses))
	for i, use := range uses {
		columns[i] = s.table.Columns[use]
	}
	return s.table.With(columns...)
}

func (s *source) read() error {
	if len(s.faults) > 0 {
		return errors.Join(s.faults...)
	}
	fields := s.fields
	if len(fields) == 0 { // The count of rows is still needed.
		fields = []table.Field{{Name: s.file.Fields[0].Name, Kind: table.Text}}
	}
	read, err := s.file.Read(fields...)
	if err != nil {
		return s.advised(err)
	}
	columns := make([]table.Column, len(s.spellings))
	for i, spelling := range s.spellings {
		columns[i] = read.Columns[spelling.field]
		if err := s.file.CheckCalculated(read, columns[i]); err != nil {
			return err
		}
		columns[i].Name = spelling.name
	}
	s.table = frame.WithBooleansMerged(read.With(columns...))
	return nil
}

// spellAs makes groups and categories match those of a first file, which may be of another format.
func (s *source) spellAs(first *source) error {
	for i, c := range s.table.Columns {
		if twin, err := first.table.Find(c.Name, false); err == nil && c.Kind == table.Text {
			if s.table.Columns[i], err = frame.SpelledAs(c, twin); err != nil {
				return fmt.Errorf("%s: %w", s.file.Name, err)
			}
		}
	}
	return nil
}

// advised adds a way out to the fault of a column of text that is used as a number.
func (s *source) advised(err error) error {
	cell, ok := errors.AsType[*table.CellError](err)
	if !ok || errors.Is(err, table.ErrUncalculated) || !slices.Contains(s.fields, table.Field{Name: cell.Column, Kind: table.Number}) {
		return err
	}
	if found, _ := s.file.Find(cell.Column); found.Kind != table.Text {
		return err
	}
	name := formula.Quote(cell.Column)
	advice := fmt.Sprintf("if the column holds labels, compare it with one, as in %s == %q", name, cell.Cell)
	if s.takesPer {
		advice += ", or give a parameter a value for each level with per: " + cell.Column
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// compile builds each formula of the data section once, to be bound to the rows of each group.
func (s *source) compile() error {
	for _, t := range s.allTerms() {
		if t.node == nil {
			continue
		}
		t.scope = frame.NewScope(s.spelled(t.uses), s.names()...)
		e, err := t.node.Expr(t.scope.Formula(nil))
		if err == nil {
			t.program, err = graph.Compile(nil, e)
		}
		if err == nil && t != s.where {
			t.summaries, err = frame.FindSummaries(t.Text, t.scope.Formula(nil))
		}
		s.faults, s.warnings = append(s.faults, t.Place(err)), append(s.warnings, t.scope.Warnings()...)
	}
	return errors.Join(s.faults...)
}

func (s *source) groups() []frame.Group {
	return frame.Groups(s.table.Rows, s.spelled(usesOf(nil, s.groupBy...)).Columns...)
}

// modelUses lists the spellings that the model's own formulas name.
func (s *source) modelUses() []int { return distinct(slices.Concat(s.inputs, s.others)) }

// predictors lists the spellings that a saved model reads.
func (s *source) predictors() []int {
	uses := usesOf(s.inputs, s.x...)
	if s.needs.Weighted {
		uses = usesOf(uses, s.weight, s.sigma)
	}
	return uses
}

func distinct(uses []int) []int { return slices.Compact(slices.Sorted(slices.Values(uses))) }
