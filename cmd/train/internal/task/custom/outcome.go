package custom

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// fitted is the model after its fit to one dataset.
type fitted struct {
	*model
	fit       *regress.Regression
	predictor *regress.Predictor
	data      *input.Dataset
}

// details is the key "custom" of result.json.
type details struct {
	regress.Statistics
	Level           float64           `json:"level"`
	IntervalMethod  regress.Intervals `json:"interval_method,omitempty"`
	Intervals       task.Object       `json:"intervals,omitempty"`
	Entries         []string          `json:"entries,omitempty"` // The free numbers, in the order of the correlations.
	Correlations    [][]float64       `json:"correlations,omitempty"`
	Effects         task.Object       `json:"effects,omitempty"`
	EffectStdErrors task.Object       `json:"effect_std_errors,omitempty"`
	Unidentified    []string          `json:"unidentified,omitempty"`
	OnBound         []string          `json:"on_bound,omitempty"`
}

// derivedEntry is a number under the key "derived".
type derivedEntry struct {
	Value    float64 `json:"value"`
	StdError float64 `json:"std_error"`
	Lower    float64 `json:"lower"`
	Upper    float64 `json:"upper"`
}

func (f *fitted) outcome(ctx context.Context) (*task.Outcome, error) {
	estimates, err := f.estimates()
	if err != nil {
		return nil, err
	}
	d := f.details()
	o := &task.Outcome{
		Fit: f.fit.Fit, Params: estimates, Cells: f.cells(), Warnings: f.fit.Warnings,
		Saved: saved.Fit{Custom: &saved.Custom{Predictor: *f.predictor}}, Memo: f.memo(),
		Predictions: f.predictions,
		Figures:     func() (_, _ report.Figure, _ error) { return f.figures(ctx) },
		Tables:      func() []report.Table { return f.tables(d) },
	}
	if f.fit.Derived != nil {
		o.Details = append(o.Details, task.JSON("derived", byEntry(f.fit.Derived, func(e optim.Estimate) derivedEntry {
			return derivedEntry{e.Value, e.StdError, e.Lower, e.Upper}
		})))
	}
	o.Details = append(o.Details, task.JSON("custom", d))
	return o, nil
}

func (f *fitted) estimates() ([]task.Estimate, error) {
	var params []graph.Expr
	for _, q := range f.fit.Params {
		params = append(params, q.Expr)
	}
	estimates, err := task.EstimatesOf(f.fit.Fit, nil, params...)
	for i := range estimates {
		q, e := f.fit.Params[i], &estimates[i]
		if e.Levels = q.Levels; f.fit.Intervals != "" && isFree(q) {
			e.StdError.Shape = e.Value.Shape
			for _, entry := range q.Entries {
				e.StdError.Data = append(e.StdError.Data, entry.StdError)
			}
		}
	}
	return estimates, err
}

func isFree(q regress.Quantity) bool {
	param, isParam := q.Expr.Param()
	return isParam && !param.Fixed
}

// free lists the parameters that were fitted.
func (f *fitted) free() []regress.Quantity {
	return slices.DeleteFunc(slices.Clone(f.fit.Params), func(q regress.Quantity) bool { return !isFree(q) })
}

// byEntry has a member for each entry, or for a quantity with levels one that has a member for each of those.
func byEntry[T any](quantities []regress.Quantity, value func(optim.Estimate) T) (object task.Object) {
	for _, q := range quantities {
		var levels task.Object
		for i, e := range q.Entries {
			if q.Levels == nil {
				object = append(object, task.JSON(e.Name, value(e)))
			} else {
				levels = append(levels, task.JSON(q.Levels[i], value(e)))
			}
		}
		if levels != nil {
			object = append(object, task.JSON(q.Name, levels))
		}
	}
	return object
}

func (f *fitted) details() *details {
	d := &details{Statistics: f.fit.Statistics, Level: f.keys.Level, IntervalMethod: f.fit.Intervals}
	if f.fit.Intervals != "" {
		d.Intervals = byEntry(f.free(), func(e optim.Estimate) task.Interval { return task.Interval{e.Lower, e.Upper} })
	}
	d.Effects = f.effects(func(e optim.Estimate) float64 { return e.Value })
	d.EffectStdErrors = f.effects(func(e optim.Estimate) float64 { return e.StdError })
	u := f.fit.Uncertainty
	if u == nil {
		return d
	}
	if d.Unidentified, d.OnBound = u.Unidentified, u.OnBound; u.Blocks != nil { // The correlations of many levels would fill the file.
		return d
	}
	var places []int // In Result.X, where parameters with levels come after the others.
	for _, q := range f.free() {
		first := 0
		for _, earlier := range u.Params[:slices.Index(u.Params, q.Expr)] {
			first += earlier.Shape().Size()
		}
		for i, e := range q.Entries {
			d.Entries, places = append(d.Entries, e.Name), append(places, first+i)
		}
	}
	correlation := u.Correlation()
	for _, place := range places {
		d.Correlations = append(d.Correlations, vec.Take(mat.Row(nil, place, correlation), places))
	}
	return d
}

// effects has a number for each parameter, column and level.
func (f *fitted) effects(number func(optim.Estimate) float64) (object task.Object) {
	for _, param := range f.fit.Params {
		var columns []regress.Quantity
		for _, e := range f.fit.Effects {
			if e.Name == param.Name {
				columns = append(columns, regress.Quantity{Name: e.Column, Levels: e.Levels, Entries: e.Entries})
			}
		}
		if columns != nil {
			object = append(object, task.JSON(param.Name, byEntry(columns, number)))
		}
	}
	return object
}

func entriesOf(quantities []regress.Quantity) (entries []optim.Estimate) {
	for _, q := range quantities {
		entries = append(entries, q.Entries...)
	}
	return entries
}

func (f *fitted) cells() (cells []task.Cell) {
	s := f.fit.Statistics
	for _, c := range []task.Cell{
		{Name: "residual_sd", Value: s.ResidualSD}, {Name: "r_squared", Value: s.RSquared}, {Name: "reduced_chi_squared", Value: s.ReducedChiSquared},
		{Name: "aic", Value: s.AIC}, {Name: "bic", Value: s.BIC}, {Name: s.ScaleName, Value: s.Scale},
	} {
		if !math.IsNaN(c.Value) {
			cells = append(cells, c)
		}
	}
	for _, q := range f.fit.Derived {
		for i := 0; i < len(q.Entries) && len(q.Entries) <= task.LongestList && f.setup.Files.GroupBy != nil; i++ {
			e := q.Entries[i]
			cells = append(cells, task.Cell{Name: e.Name, Value: e.Value}, task.Cell{Name: e.Name + "_se", Value: e.StdError},
				task.Cell{Name: e.Name + "_lower", Value: e.Lower}, task.Cell{Name: e.Name + "_upper", Value: e.Upper})
		}
	}
	return cells
}

// shown leaves out the quantities that have too many entries for a table.
func shown(quantities []regress.Quantity) []optim.Estimate {
	const mostEntries = 30
	return entriesOf(slices.DeleteFunc(slices.Clone(quantities), func(q regress.Quantity) bool { return len(q.Entries) > mostEntries }))
}

// tables has the intervals, beside as many correlations as a terminal holds, and the derived quantities.
func (f *fitted) tables(d *details) (tables []report.Table) {
	const mostColumns = 8
	if entries := shown(f.free()); f.fit.Intervals != "" && entries != nil {
		t := report.Table{Title: fmt.Sprintf("%.6g%% confidence intervals (%s)", 100*d.Level, d.IntervalMethod), Header: []string{"", "lower", "upper"}}
		correlated := len(d.Entries) <= mostColumns && len(d.Entries) > 1
		if correlated {
			t.Title, t.Header = t.Title+", and correlations", append(t.Header, d.Entries[:len(d.Entries)-1]...)
		}
		for i, e := range entries {
			row := make([]string, len(t.Header))
			copy(row, []string{e.Name, report.Number(e.Lower), report.Number(e.Upper)})
			for j := 0; correlated && j < i; j++ {
				row[3+j] = report.Number(math.Round(100*d.Correlations[i][j]) / 100)
			}
			t.Rows = append(t.Rows, row)
		}
		tables = append(tables, t)
	}
	if entries := shown(f.fit.Derived); entries != nil {
		t := report.Table{Title: "Derived quantities", Header: []string{"", "value", "std. error", "lower", "upper"}}
		for _, e := range entries {
			t.Rows = append(t.Rows, []string{e.Name, report.Number(e.Value), report.Number(e.StdError), report.Number(e.Lower), report.Number(e.Upper)})
		}
		tables = append(tables, t)
	}
	for _, note := range f.fit.Notes {
		tables = append(tables, report.Table{Title: "Note", Rows: [][]string{{note}}})
	}
	return tables
}

func (f *fitted) predictions() ([]table.Column, error) {
	columns := f.inputColumns()
	if f.keys.Predict == nil {
		if f.fit.RowLoss == nil {
			return []table.Column{table.Numbers("loss", []float64{f.fit.Fit.Loss})}, nil
		}
		return append(columns, table.Numbers("loss", f.fit.RowLoss)), nil
	}
	answers, err := f.predictor.Predict(f.data.Table.With(f.data.Inputs()...))
	if err != nil {
		return nil, err
	}
	columns = append(columns, answers.Columns...)
	for i, residuals := range f.fit.Residuals {
		columns = append(columns, table.Numbers("residual"+f.suffix(i), residuals))
	}
	return columns, nil
}

// suffix ends the names of a response's columns.
func (f *fitted) suffix(response int) string {
	if f.predictor.Responses == nil {
		return ""
	}
	return "_" + f.predictor.Responses[response]
}

// inputColumns is the columns that the model's formulas name, unless they are x or y, and then those.
func (f *fitted) inputColumns() (columns []table.Column) {
	echo := f.data.Echo()
	for _, c := range f.data.Used() {
		if !slices.ContainsFunc(slices.Concat(echo, columns), func(other table.Column) bool { return other.Name == c.Name }) {
			columns = append(columns, c)
		}
	}
	return append(columns, echo...)
}
