package job

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/table"
)

// dataset is the rows of one fit, after group_by, where, every and missing. Its
// slices may be those of the table, and are never written to.
type dataset struct {
	rows   int
	x, y   []table.Column // Named by the config's text.
	weight []float64      // Nil if not given.
	versus *dataset       // The second sample, if there is one.
	name   string         // The file, or the value of split_by.
	// with rebinds what was built over setup.first, and its second sample, to these rows.
	with []graph.Assignment

	source   *source // Nil without data.
	selected selection
	leaves   []graph.Expr      // The columns of the model's own formulas.
	frozen   map[string]string // As in saved.Fit.
	warnings []string
}

// errNoRows marks a group that the user left out, which is no failure.
var errNoRows = errors.New("no row is left")

// inputs is a matrix of the columns of x, and then of any others.
func (d *dataset) inputs(others ...graph.Expr) graph.Expr {
	var columns []graph.Expr
	for _, c := range d.x {
		columns = append(columns, graph.Vector(c.Values))
	}
	return graph.Columns(append(columns, others...)...)
}

// weights is zero if the data section has none.
func (d *dataset) weights() graph.Expr {
	if d.weight == nil {
		return graph.Expr{}
	}
	return graph.Vector(d.weight).Named("data.weight")
}

// position says where a row came from: "a.csv:17".
func (d *dataset) position(row int) string { return d.source.table.Position(d.selected.at(row)) }

// echo is the columns with which predictions.csv begins.
func (d *dataset) echo() []table.Column { return slices.Concat(d.x, d.y) }

// used gives the rows of some spellings, under the names that the formulas use.
func (d *dataset) used(uses []int) (columns []table.Column) {
	for _, use := range slices.Compact(slices.Sorted(slices.Values(uses))) {
		spelling := d.source.spelling[use]
		c := d.selected.of(d.source.table.Columns[spelling.field])
		c.Name = spelling.name
		columns = append(columns, c)
	}
	return columns
}

// modelInputs is the columns from which a saved model predicts these rows.
func (d *dataset) modelInputs() []table.Column {
	s := d.source
	return d.used(usesOf(s.inputs, append(slices.Clip(s.x), s.weight)...))
}

func axisOf(c table.Column) report.Axis {
	return report.Axis{Title: c.Name, Dates: c.Kind == table.Date}
}

// modelUses lists the spellings behind dataset.leaves.
func (s *source) modelUses() (uses []int) {
	for _, use := range slices.Concat(s.inputs, s.others) {
		indexOrAdd(&uses, use)
	}
	return uses
}

// prepare treats a group just as it would a file of that group's rows alone.
func (s *source) prepare(rows selection) (d *dataset, err error) {
	d = &dataset{source: s, name: s.file.Name, selected: rows}
	if s.where != nil {
		if err := d.applyWhere(); err != nil {
			return nil, err
		}
	}
	if s.data.Every > 1 {
		d.selected = d.selected.filter(func(i int) bool { return i%s.data.Every == 0 })
	}
	if err := d.applyMissing(s.fieldsOf(s.modelUses(), s.allTerms()...)); err != nil {
		return nil, err
	}
	if err := d.evaluate(); err != nil {
		return nil, err
	}
	if s.splitBy != nil {
		return d.split()
	}
	return d, nil
}

func (d *dataset) applyWhere() error {
	s := d.source
	if err := d.applyMissing(s.fieldsOf(nil, s.where)); err != nil {
		return err
	}
	keep, err := d.column(s.where)
	if err != nil {
		return err
	}
	if d.selected = d.selected.filter(func(i int) bool { return keep.Values[i] != 0 }); d.selected.len() == 0 {
		return s.where.Errorf("%w in %s: data.where is false on all of them", errNoRows, s.file.Name)
	}
	return nil
}

func (d *dataset) applyMissing(fields []int) error {
	for _, field := range fields {
		c, rows := d.source.table.Columns[field], d.selected
		first := firstMissing(rows.of(c))
		if first < 0 {
			continue
		}
		if d.source.data.Missing != "drop" {
			return fmt.Errorf("%s: column %q has no value; set data.missing to drop to leave out such rows", d.position(first), c.Name)
		}
		where := d.position(first)
		d.selected = rows.filter(func(i int) bool { return !c.Missing(rows.at(i)) })
		d.warnings = append(d.warnings, fmt.Sprintf("dropped %s with no value in column %q, the first at %s", count(rows.len()-d.selected.len(), "row"), c.Name, where))
	}
	if d.selected.len() == 0 {
		return fmt.Errorf("%s: no row has a value in every column in use", d.name)
	}
	return nil
}

func firstMissing(c table.Column) int {
	if c.Kind == table.Text {
		return slices.IndexFunc(c.Codes, func(code int32) bool { return c.Labels[code] == "" })
	}
	for i, v := range c.Values {
		if math.IsNaN(v) {
			return i
		}
	}
	return -1
}

func (d *dataset) evaluate() (err error) {
	s := d.source
	d.rows, d.leaves = d.selected.len(), s.leaves(s.modelUses(), d.selected)
	if d.frozen, err = d.frozenTerms(); err != nil {
		return err
	}
	if d.x, err = d.columns(s.x); err != nil {
		return err
	}
	if d.y, err = d.columns(s.y); err != nil || s.weight == nil {
		return err
	}
	weight, err := d.column(s.weight)
	if err != nil {
		return err
	}
	d.weight = weight.Values
	if i := slices.IndexFunc(d.weight, func(w float64) bool { return w < 0 }); i >= 0 {
		return fmt.Errorf("%s: data.weight (%s) is %g; it must not be negative", d.position(i), weight.Name, d.weight[i])
	}
	if slices.Max(d.weight) == 0 {
		return s.weight.Errorf("data.weight is 0 on every row")
	}
	return nil
}

func (d *dataset) columns(terms []*term) (columns []table.Column, err error) {
	columns = make([]table.Column, len(terms))
	for i := 0; i < len(terms) && err == nil; i++ {
		columns[i], err = d.column(terms[i])
	}
	return columns, err
}

func (d *dataset) column(t *term) (table.Column, error) {
	s := d.source
	if t.node == nil {
		c := d.selected.of(s.table.Columns[s.field(t)])
		c.Name = t.name
		return c, nil
	}
	binding, err := t.program.Bind(rebind(t.leaves, s.leaves(t.uses, d.selected))...)
	if err == nil {
		err = binding.Run(nil)
	}
	if err != nil {
		return table.Column{}, t.Place(err)
	}
	value := binding.Output(0)
	if len(value.Shape) == 0 {
		value.Data = slices.Repeat(value.Data, d.selected.len())
	}
	if len(value.Data) != d.selected.len() {
		return table.Column{}, t.Errorf("this gives %d values for %d rows", len(value.Data), d.selected.len())
	}
	for i, v := range value.Data {
		if math.IsNaN(v - v) {
			return table.Column{}, fmt.Errorf("%s: %s is %g; data.where can leave out such rows", d.position(i), t.Text, v)
		}
	}
	return table.Numbers(t.name, value.Data), nil
}

func rebind(leaves, values []graph.Expr) []graph.Assignment {
	with := make([]graph.Assignment, len(leaves))
	for i, leaf := range leaves {
		with[i] = leaf.To(values[i])
	}
	return with
}

// split makes the rows of each of split_by's two values a sample, in order of appearance in the file.
func (d *dataset) split() (*dataset, error) {
	s := d.source
	by := d.selected.of(s.table.Columns[s.field(s.splitBy)])
	codes := slices.Compact(slices.Sorted(slices.Values(by.Codes)))
	if len(codes) != 2 {
		const shown = 5
		var labels []string
		for _, code := range codes[:min(len(codes), shown)] {
			labels = append(labels, by.Labels[code])
		}
		return nil, s.splitBy.Errorf("data.split_by needs 2 values, and column %q has %d, beginning %q; data.where can choose two", by.Name, len(codes), labels)
	}
	var samples [2]*dataset
	for k, code := range codes {
		which := selection{to: d.rows}.filter(func(i int) bool { return by.Codes[i] == code })
		sample := &dataset{source: s, name: by.Labels[code], rows: which.len()}
		sample.selected = d.selected.filter(func(i int) bool { return by.Codes[i] == code })
		sample.leaves = s.leaves(s.modelUses(), sample.selected)
		for _, c := range d.x {
			sample.x = append(sample.x, which.of(c))
		}
		if d.weight != nil {
			sample.weight = which.of(table.Numbers("", d.weight)).Values
		}
		samples[k] = sample
	}
	samples[0].versus, samples[0].warnings, samples[0].frozen = samples[1], d.warnings, d.frozen
	return samples[0], nil
}

// count is "1 row" or "2 rows".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
