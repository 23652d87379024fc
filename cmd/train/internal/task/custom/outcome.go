package custom

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// customDetails is the key "custom" of result.json. A figure that does not apply is NaN.
type customDetails struct {
	Scale            float64                  `json:"scale"` // Huber's delta or Cauchy's scale, if it came from the residuals.
	DegreesOfFreedom float64                  `json:"degrees_of_freedom"`
	ResidualSD       float64                  `json:"residual_sd"`
	RSquared         float64                  `json:"r_squared"`
	AIC              float64                  `json:"aic"`
	BIC              float64                  `json:"bic"`
	Level            float64                  `json:"level"`
	Entries          []string                 `json:"entries,omitempty"` // The free numbers, in the order of the correlations.
	Intervals        map[string]task.Interval `json:"intervals,omitempty"`
	Correlations     [][]float64              `json:"correlations,omitempty"`
	Unidentified     []string                 `json:"unidentified,omitempty"`
	OnBound          []string                 `json:"on_bound,omitempty"`
}

func (f *customFit) outcome() (*task.Outcome, error) {
	params := f.Parameters()
	if _, isParam := f.autoScale.Param(); isParam {
		params = append(params, f.autoScale)
	}
	estimates, err := task.EstimatesOf(f.result, f.uncertainty, params...)
	if err != nil {
		return nil, err
	}
	details, err := f.details()
	if err != nil {
		return nil, err
	}
	kept, err := f.save(estimates)
	if err != nil {
		return nil, err
	}
	return &task.Outcome{
		Fit: f.result, Params: estimates, Details: task.Object{task.JSON("custom", details)}, Cells: f.cells(details),
		Warnings: append(f.notes, details.warnings()...), Saved: saved.Fit{Custom: kept},
		Predictions: func() ([]table.Column, error) { return f.predictions(kept) },
		Figures:     func() (_, _ report.Figure, _ error) { return f.figures(kept, estimates) },
		Tables:      details.tables,
	}, nil
}

func (f *customFit) details() (*customDetails, error) {
	nan, u := math.NaN(), f.uncertainty
	d := &customDetails{Level: f.keys.Level, Scale: nan, DegreesOfFreedom: nan, ResidualSD: nan, RSquared: nan, AIC: nan, BIC: nan}
	if !f.autoScale.IsZero() && !f.named.likelihood {
		d.Scale = f.result.Scalar(f.autoScale)
	}
	if f.named.name == "squared" && f.extra.IsZero() {
		y := f.data.Y[0].Values
		total := stat.PopVariance(y, f.data.Weight) * cmp.Or(floats.Sum(f.data.Weight), float64(len(y)))
		d.RSquared = 1 - f.result.Loss/total
	}
	if u == nil {
		return d, nil
	}
	if f.extra.IsZero() { // A penalty is no part of the likelihood.
		d.AIC, d.BIC = u.AIC(), u.BIC()
	}
	if u.Theory == optim.LeastSquares && !f.named.isRobust() && u.DegreesOfFreedom > 0 {
		d.DegreesOfFreedom, d.ResidualSD = float64(u.DegreesOfFreedom), math.Sqrt(u.ResidualVariance)
	}
	d.Unidentified, d.OnBound, d.Intervals = u.Unidentified, u.OnBound, map[string]task.Interval{}
	for _, param := range f.result.Params {
		lower, upper, err := u.Interval(param.Expr, d.Level)
		if err != nil {
			return nil, err
		}
		for i := range lower.Data {
			name := task.Estimate{Name: param.Name, Value: lower}.EntryName(i)
			d.Entries, d.Intervals[name] = append(d.Entries, name), task.Interval{lower.Data[i], upper.Data[i]}
		}
	}
	correlation := u.Correlation()
	for i := range d.Entries {
		d.Correlations = append(d.Correlations, mat.Row(nil, i, correlation))
	}
	return d, nil
}

func (f *customFit) cells(d *customDetails) []task.Cell {
	cells := []task.Cell{{Name: "residual_sd", Value: d.ResidualSD}, {Name: "r_squared", Value: d.RSquared}, {Name: "aic", Value: d.AIC}, {Name: "bic", Value: d.BIC}}
	if !math.IsNaN(d.Scale) {
		cells = append(cells, task.Cell{Name: f.named.name + "." + f.named.arguments[0], Value: d.Scale})
	}
	return slices.DeleteFunc(cells, func(c task.Cell) bool { return math.IsNaN(c.Value) })
}

func (d *customDetails) warnings() (warnings []string) {
	if len(d.Unidentified) > 0 {
		warnings = append(warnings, "not identified, so without a standard error: "+strings.Join(d.Unidentified, ", ")+
			"; other values fit as well, or there are too few rows to tell")
	}
	if len(d.OnBound) > 0 {
		warnings = append(warnings, "on a bound, so without a standard error: "+strings.Join(d.OnBound, ", "))
	}
	return warnings
}

// tables has the intervals, beside as many correlations as a terminal holds.
func (d *customDetails) tables() []report.Table {
	const mostColumns, mostRows = 8, 30
	if len(d.Entries) == 0 || len(d.Entries) > mostRows {
		return nil
	}
	t := report.Table{Title: fmt.Sprintf("%.6g%% confidence intervals", 100*d.Level), Header: []string{"", "lower", "upper"}}
	correlated := len(d.Entries) <= mostColumns && len(d.Entries) > 1
	if correlated {
		t.Title, t.Header = t.Title+", and correlations", append(t.Header, d.Entries[:len(d.Entries)-1]...)
	}
	for i, name := range d.Entries {
		row := make([]string, len(t.Header))
		copy(row, []string{name, report.Number(d.Intervals[name][0]), report.Number(d.Intervals[name][1])})
		for j := 0; correlated && j < i; j++ {
			row[3+j] = report.Number(math.Round(100*d.Correlations[i][j]) / 100)
		}
		t.Rows = append(t.Rows, row)
	}
	return []report.Table{t}
}

func (f *customFit) save(estimates []task.Estimate) (*saved.Custom, error) {
	kept := &saved.Custom{Level: f.keys.Level, Classes: f.named.name == "softmax"}
	for _, e := range estimates {
		isFree := slices.ContainsFunc(f.result.Params, func(p graph.Param) bool { return p.Name == e.Name })
		kept.Params = append(kept.Params, saved.Param{Name: e.Name, Value: e.Value.Data, List: len(e.Value.Shape) > 0, Free: isFree})
	}
	if f.predict.IsZero() {
		return kept, nil
	}
	var rigid bool
	var err error
	if kept.Formula, rigid, err = frame.Freeze(f.keys.Predict.Text, f.Scope(), f.result.Assignments()); f.uncertainty != nil && !rigid {
		kept.Uncertainty, kept.Noisy = f.uncertainty, f.named.name == "squared" && f.weight.IsZero()
	}
	return kept, err
}

func (f *customFit) predictions(kept *saved.Custom) ([]table.Column, error) {
	columns := f.inputColumns()
	if f.predict.IsZero() {
		if !f.isPerRow(f.rowLoss) {
			return []table.Column{table.Numbers("loss", []float64{f.result.Loss})}, nil
		}
		rowLoss, err := f.result.Value(f.rowLoss)
		return append(columns, table.Numbers("loss", rowLoss.Data)), err
	}
	answers, err := f.Answer(saved.Fit{Custom: kept}, f.data)
	if columns = append(columns, answers...); err == nil && !kept.Classes {
		columns = append(columns, table.Numbers("residual", floats.SubTo(make([]float64, f.data.Rows), f.data.Y[0].Values, answers[0].Values)))
	}
	return columns, err
}

// inputColumns is the columns that the model's formulas name, unless they are x or y, and then those.
func (f *customFit) inputColumns() (columns []table.Column) {
	if f.data.Rows == 0 {
		return nil
	}
	echo := f.data.Echo()
	for _, c := range f.data.Used() {
		if !slices.ContainsFunc(echo, func(other table.Column) bool { return other.Name == c.Name }) {
			columns = append(columns, c)
		}
	}
	return append(columns, echo...)
}
