package input

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/table"
)

// preparation narrows the rows of a group down to those that are fitted.
type preparation struct {
	*source
	rows         frame.Selection
	dropsMissing bool
	warnings     []string
}

func (s *source) prepare(rows frame.Selection) (*Dataset, error) {
	p := preparation{source: s, rows: rows, dropsMissing: s.data.Missing == "drop"}
	if s.where != nil {
		if err := p.applyWhere(); err != nil {
			return nil, err
		}
	}
	if s.data.Every > 1 {
		p.rows = p.rows.Filter(func(i int) bool { return i%s.data.Every == 0 })
	}
	required := slices.DeleteFunc(s.allTerms(), func(t *term) bool { return s.keepsMissing && t.node == nil && slices.Contains(s.x, t) })
	if err := p.applyMissing(usesOf(s.modelUses(), required...)); err != nil {
		return nil, err
	}
	uses := distinct(usesOf(slices.Concat(s.modelUses(), s.carried), s.allTerms()...))
	d := &Dataset{Name: s.file.Name, Rows: p.rows.Len(), Table: s.spelled(uses).Select(p.rows), Warnings: p.warnings, source: s, uses: uses}
	if err := d.evaluate(); err != nil {
		return nil, err
	}
	if s.splitBy != nil {
		return d.split()
	}
	return d, nil
}

func (p *preparation) applyWhere() error {
	if err := p.applyMissing(p.where.uses); err != nil {
		return err
	}
	uses := distinct(p.where.uses)
	keep, err := (&Dataset{Table: p.spelled(uses).Select(p.rows), uses: uses}).column(p.where)
	if err != nil {
		return err
	}
	if p.rows = p.rows.Filter(func(i int) bool { return keep.Values[i] != 0 }); p.rows.Len() == 0 {
		return p.where.Errorf("%w in %s: data.where is false on all of them", ErrNoRows, p.file.Name)
	}
	return nil
}

func (p *preparation) applyMissing(uses []int) error {
	for _, use := range distinct(uses) {
		c, rows := p.table.Columns[use], p.rows
		first := rows.Of(c).FirstMissing()
		if first < 0 {
			continue
		}
		where := p.table.Position(rows.At(first))
		if !p.dropsMissing {
			return fmt.Errorf("%s: column %q has no value; set data.missing to drop to leave out such rows", where, c.Name)
		}
		p.rows = rows.Filter(func(i int) bool { return !c.Missing(rows.At(i)) })
		p.warnings = append(p.warnings, fmt.Sprintf("dropped %s with no value in column %q, the first at %s", suggest.Count(rows.Len()-p.rows.Len(), "row"), c.Name, where))
	}
	if p.rows.Len() == 0 {
		return fmt.Errorf("%s: no row has a value in every column in use; data.where leaves out rows, and data.skip_footer lines below the table", p.file.Name)
	}
	return nil
}

func (d *Dataset) evaluate() (err error) {
	s := d.source
	if d.X, err = d.columns(s.x); err != nil {
		return err
	}
	if d.Y, err = d.columns(s.y); err != nil {
		return err
	}
	if d.Weight, err = d.multiplier("weight", s.weight, true); err != nil {
		return err
	}
	if d.Frequency, err = d.multiplier("frequency", s.frequency, true); err != nil {
		return err
	}
	d.Sigma, err = d.multiplier("sigma", s.sigma, false)
	return err
}

// multiplier evaluates a key whose values may not be negative. It is nil if that was left out.
func (d *Dataset) multiplier(key string, t *term, mayBeZero bool) ([]float64, error) {
	if t == nil {
		return nil, nil
	}
	c, err := d.column(t)
	if err != nil {
		return nil, err
	}
	rule := "be above 0"
	if mayBeZero {
		rule = "not be negative"
	}
	if i := slices.IndexFunc(c.Values, func(v float64) bool { return v < 0 || v == 0 && !mayBeZero }); i >= 0 {
		return nil, fmt.Errorf("%s: data.%s (%s) is %g; it must %s", d.Position(i), key, c.Name, c.Values[i], rule)
	}
	if slices.Max(c.Values) == 0 {
		return nil, t.Errorf("data.%s is 0 on every row", key)
	}
	return c.Values, nil
}

func (d *Dataset) columns(terms []*term) (columns []table.Column, err error) {
	columns = make([]table.Column, len(terms))
	for i := 0; i < len(terms) && err == nil; i++ {
		columns[i], err = d.column(terms[i])
	}
	return columns, err
}

// column evaluates a term, and notes its frozen form if it summarises a column.
func (d *Dataset) column(t *term) (table.Column, error) {
	if t.node == nil {
		i, _ := slices.BinarySearch(d.uses, t.uses[0])
		return d.Table.Columns[i], nil
	}
	with := t.scope.Bind(d.Table)
	binding, err := t.program.Bind(with...)
	if err == nil {
		err = binding.Run(nil)
	}
	var values []float64
	if err == nil {
		values, err = frame.PerRow(binding.Output(0), d.Table.Rows)
	}
	if err == nil && t.summaries.Any() {
		if d.Frozen == nil {
			d.Frozen = map[string]string{}
		}
		d.Frozen[t.name], err = t.summaries.Freeze(with)
	}
	if err != nil {
		return table.Column{}, t.Place(err)
	}
	if i := slices.IndexFunc(values, func(v float64) bool { return !vec.Finite(v) }); i >= 0 {
		return table.Column{}, fmt.Errorf("%s: %s is %g; data.where can leave out such rows", d.Position(i), t.Text, values[i])
	}
	return table.Numbers(t.name, values), nil
}

// split makes the rows of each of split_by's two values a sample, in order of appearance in the file.
func (d *Dataset) split() (*Dataset, error) {
	splitBy := d.source.splitBy
	by, _ := d.column(splitBy) // It is a bare column.
	sides := frame.Groups(d.Rows, by)
	slices.SortFunc(sides, func(a, b frame.Group) int { return int(by.Codes[a.Rows.At(0)] - by.Codes[b.Rows.At(0)]) })
	if len(sides) != 2 {
		const shown = 5
		var labels []string
		for _, side := range sides[:min(len(sides), shown)] {
			labels = append(labels, side.Key[0])
		}
		return nil, splitBy.Errorf("data.split_by needs 2 values, and column %q has %d, beginning %q; data.where can choose two", by.Name, len(sides), labels)
	}
	first := d.sample(sides[0])
	first.Versus, first.Warnings, first.Frozen = d.sample(sides[1]), d.Warnings, d.Frozen
	return first, nil
}

func (d *Dataset) sample(side frame.Group) *Dataset {
	numbers := func(values []float64) []float64 {
		if values == nil {
			return nil
		}
		return side.Rows.Of(table.Numbers("", values)).Values
	}
	return &Dataset{
		Name: side.Key[0], Rows: side.Rows.Len(), Table: d.Table.Select(side.Rows), X: d.Table.With(d.X...).Select(side.Rows).Columns,
		Weight: numbers(d.Weight), Sigma: numbers(d.Sigma), Frequency: numbers(d.Frequency), source: d.source, uses: d.uses,
	}
}
