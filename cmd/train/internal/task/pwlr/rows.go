package pwlr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// A fit is the model on one dataset.
type fit struct {
	*pwlr.CourseFit
	setup  *task.Setup
	keys   *config.PWLR
	data   *input.Dataset
	coding []string // How a y of text was read.
	course pwlr.TimeCourse
	saved  saved.PWLR
	errors []*pwlr.Uncertainty // Of each curve.
}

// prepare gives the model all that it takes from a dataset's rows, besides x and y.
func (m *model) prepare(d *input.Dataset) (f *fit, err error) {
	d, coding, err := d.WithBinaryY()
	if err != nil {
		return nil, err
	}
	f = &fit{setup: m.setup, keys: m.keys, data: d, coding: coding, course: m.course}
	f.course.Weights, f.course.Sigma, f.course.Frequency = d.Weights(), optional(d.Sigma), optional(d.Frequency)
	if f.course.Names, f.saved.Names = m.keys.Names, m.keys.Names; m.keys.Names == nil {
		for _, y := range d.Y {
			f.course.Names = append(f.course.Names, y.Name)
		}
	}
	if !m.keys.Offset.IsZero() {
		if f.course.Offset, f.saved.Offset, err = f.numbers(m.keys.Offset); err != nil {
			return nil, err
		}
	}
	for _, covariate := range m.keys.Covariates {
		if err := f.addCovariate(covariate); err != nil {
			return nil, err
		}
	}
	if by := m.setup.Data.CurveBy; !by.IsZero() {
		if err := f.splitCurves(d.Label(by.Text)); err != nil {
			return nil, err
		}
	}
	if !m.keys.Strand.IsZero() {
		f.course.Reverse, err = f.onMinusStrand(d.Label(m.keys.Strand.Text))
	}
	return f, err
}

// numbers evaluates a formula on each row, and gives the text from which a saved model does the same.
func (f *fit) numbers(formula config.Formula) (_ graph.Expr, frozen string, err error) {
	scope := f.data.Scope().Formula(nil)
	e, err := task.Build(formula, scope)
	if err != nil {
		return e, "", err
	}
	value, err := e.Value()
	if err == nil {
		value.Data, err = frame.PerRow(value, f.data.Rows)
	}
	if row := slices.IndexFunc(value.Data, func(v float64) bool { return !vec.Finite(v) }); err == nil && row >= 0 {
		err = fmt.Errorf("%s is %g at %s", formula.Text, value.Data[row], f.data.Position(row))
	}
	if err == nil {
		frozen, _, err = frame.Freeze(formula.Text, scope, nil)
	}
	return graph.Vector(value.Data), frozen, formula.Place(err)
}

func (f *fit) addCovariate(formula config.Formula) error {
	inputs := f.data.Inputs()
	if i := slices.IndexFunc(inputs, func(c table.Column) bool { return c.Name == formula.Text && c.Kind == table.Text }); i >= 0 {
		cells := inputs[i].Cells()
		kept := saved.Covariate{Formula: formula.Text, Levels: slices.Compact(slices.Sorted(slices.Values(cells)))}
		for k, values := range frame.Indicators(cells, kept.Levels) {
			name := fmt.Sprintf("%s=%s", formula.Text, kept.Levels[k+1])
			f.course.Covariates = append(f.course.Covariates, pwlr.Covariate{Name: name, Values: graph.Vector(values)})
		}
		f.saved.Covariates = append(f.saved.Covariates, kept)
		return nil
	}
	values, frozen, err := f.numbers(formula)
	f.course.Covariates = append(f.course.Covariates, pwlr.Covariate{Name: formula.Text, Values: values})
	f.saved.Covariates = append(f.saved.Covariates, saved.Covariate{Formula: frozen})
	return err
}

// splitCurves makes a curve of each value of a column. Numbers and dates go in rising order, and are
// the times unless those are given. Text goes in the order in which the file first has it.
func (f *fit) splitCurves(by table.Column) error {
	var codes []int32
	for _, code := range by.Codes {
		vec.IndexOrAdd(&codes, code)
	}
	slices.Sort(codes)
	labels := func() (names config.Places) {
		for _, code := range codes {
			names = append(names, by.Labels[code])
		}
		return names
	}
	if len(labels().Values()) == len(codes) {
		value := func(code int32) float64 { return config.Places{by.Labels[code]}.Values()[0] }
		slices.SortFunc(codes, func(a, b int32) int { return cmp.Compare(value(a), value(b)) })
		if f.keys.Times == nil && f.course.Covariates == nil && f.course.Offset.IsZero() {
			f.course.Times = labels().Values()
		}
	}
	if f.keys.Times != nil && len(f.keys.Times) != len(codes) {
		return fmt.Errorf("model.times has %d times, but data.curve_by gives the curves %q", len(f.keys.Times), labels())
	}
	f.course.Names, f.saved.Names, f.saved.CurveBy = labels(), labels(), by.Name
	f.course.CurveOf = make([]int, len(by.Codes))
	for row, code := range by.Codes {
		f.course.CurveOf[row] = slices.Index(codes, code)
	}
	return nil
}

func (f *fit) onMinusStrand(strands table.Column) (bool, error) {
	first := strands.Labels[strands.Codes[0]]
	if first != "+" && first != "-" && first != "." { // BED files have a dot where there is no strand.
		return false, fmt.Errorf("%s: model.strand is %q; it must be + or -", f.data.Position(0), first)
	}
	if row := slices.IndexFunc(strands.Codes, func(code int32) bool { return code != strands.Codes[0] }); row >= 0 {
		return false, fmt.Errorf("%s: model.strand is %q, but %q on an earlier row; the rows of one fit share a strand, so group them by gene",
			f.data.Position(row), strands.Labels[strands.Codes[row]], first)
	}
	return first == "-", nil
}
