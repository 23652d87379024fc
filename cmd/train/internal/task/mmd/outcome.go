package mmd

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// mmdDetails is the key "mmd" of result.json. A figure that the task does not give is NaN.
type mmdDetails struct {
	Task        string      `json:"task"`
	Samples     []string    `json:"samples"`
	Rows        []int       `json:"rows"`
	X           []string    `json:"x"`
	Unbiased    float64     `json:"unbiased"`
	Biased      float64     `json:"biased"`
	LinearTime  float64     `json:"linear_time"`
	Lengthscale graph.Array `json:"lengthscale"`
	Criterion   float64     `json:"criterion"`
	PValue      float64     `json:"p_value"`

	Test             *testDetails    `json:"test,omitempty"`
	DifferingColumns []string        `json:"differing_columns"`
	Columns          []columnDetails `json:"columns,omitempty"`
	WitnessRows      []witnessRow    `json:"witness_rows,omitempty"`
	Points           graph.Array     `json:"points,omitempty"`
}

type testDetails struct {
	Method       mmd.Method `json:"method"`
	Reject       bool       `json:"reject"`
	Statistic    float64    `json:"statistic"`
	Relabellings int        `json:"relabellings"`
	Exact        bool       `json:"exact"`
}

type columnDetails struct {
	Name   string  `json:"name"`
	Score  float64 `json:"score"`
	PValue float64 `json:"p_value"`
}

type witnessRow struct {
	Sample  string  `json:"sample"`
	Row     string  `json:"row"`
	Witness float64 `json:"witness"`
}

// samples lists the datasets that were compared or fitted.
func (f *mmdFit) samples() []*input.Dataset {
	if f.keys.Compares() {
		return []*input.Dataset{f.data, f.data.Versus}
	}
	return []*input.Dataset{f.data}
}

func (f *mmdFit) outcome() (*task.Outcome, error) {
	witnesses := sync.OnceValues(func() (values [2][]float64, err error) {
		if values[0], err = f.witness.At(f.x); err == nil {
			values[1], err = f.witness.At(f.y)
		}
		return values, err
	})
	d := f.details()
	if f.test != nil && f.test.Reject && f.result.Status != optim.Interrupted {
		values, err := witnesses()
		if err != nil {
			return nil, err
		}
		d.WitnessRows = slices.Concat(extremeRows(f.data, values[0], 1), extremeRows(f.data.Versus, values[1], -1))
	}
	kept := &saved.MMD{Witness: f.witness}
	if f.model.Categories != nil {
		kept.Labels = f.labels
	}
	return &task.Outcome{
		Fit: f.result, Drift: f.test != nil && f.test.Reject, Params: f.params, Details: task.Object{task.JSON("mmd", d)}, Cells: d.cells(), Warnings: f.notes, Saved: saved.Fit{MMD: kept}, Tables: d.tables,
		Predictions: func() ([]table.Column, error) {
			values, err := witnesses()
			return f.predictions(values), err
		},
		Figures: func() (_, _ report.Figure, _ error) {
			values, err := witnesses()
			if err != nil {
				return nil, nil, err
			}
			figure, err := f.figure(values)
			return figure, nil, err
		},
	}, nil
}

func (f *mmdFit) details() *mmdDetails {
	nan := math.NaN()
	d := &mmdDetails{Task: f.keys.Task, X: frame.Names(f.data.X), Unbiased: nan, Biased: nan, LinearTime: nan, Criterion: nan, PValue: nan}
	for _, s := range f.samples() {
		d.Samples, d.Rows = append(d.Samples, s.Name), append(d.Rows, s.Rows)
	}
	if e := f.estimate; e != nil {
		d.Unbiased, d.Biased, d.LinearTime, d.Criterion, d.Lengthscale = e.Unbiased, e.Biased, e.LinearTime, e.Criterion, task.Vector(e.Lengthscale)
	} else if d.Biased, d.Lengthscale = f.result.Loss, task.Vector(f.matched.Lengthscale); f.keys.Task == "compress" {
		d.Points = f.matched.Sample
	}
	if len(d.Lengthscale.Data) == 1 {
		d.Lengthscale.Shape = nil
	}
	if f.keys.Task == "learn" {
		d.Criterion = -f.result.Loss
	}
	if t := f.test; t != nil {
		d.PValue, d.Test = t.PValue, &testDetails{t.Method, t.Reject, t.Statistic, len(t.Null) + 1, t.Exact}
	}
	for j, c := range f.columns {
		if d.Columns = append(d.Columns, columnDetails{d.X[j], c.Score, c.PValue}); c.Differs {
			d.DifferingColumns = append(d.DifferingColumns, d.X[j])
		}
	}
	return d
}

// extremeRows lists the rows of a sample where it most outnumbers the other.
func extremeRows(d *input.Dataset, witness []float64, sign float64) (rows []witnessRow) {
	const shown = 5
	var top []int
	for i, value := range witness {
		if len(top) < shown || sign*value > sign*witness[top[shown-1]] {
			top = append(top, i)
			slices.SortStableFunc(top, func(a, b int) int { return cmp.Compare(sign*witness[b], sign*witness[a]) })
			top = top[:min(len(top), shown)]
		}
	}
	for _, i := range top {
		rows = append(rows, witnessRow{d.Name, d.Position(i), witness[i]})
	}
	return rows
}

func (d *mmdDetails) cells() []task.Cell {
	cells := slices.DeleteFunc([]task.Cell{
		{Name: "p_value", Value: d.PValue}, {Name: "unbiased", Value: d.Unbiased}, {Name: "biased", Value: d.Biased},
	}, func(c task.Cell) bool { return math.IsNaN(c.Value) })
	if len(d.Rows) > 1 {
		cells = slices.Insert(cells, 0, task.Cell{Name: "versus_rows", Value: float64(d.Rows[1])})
	}
	if d.Columns != nil {
		cells = append(cells, task.Cell{Name: "differing_columns", Text: cmp.Or(strings.Join(d.DifferingColumns, ", "), "none")})
	}
	return cells
}

func (d *mmdDetails) tables() (tables []report.Table) {
	const mostColumns = 10
	if len(d.Columns) > 1 {
		t := report.Table{Header: []string{"column", "score", "adjusted p"}}
		byScore := slices.SortedStableFunc(slices.Values(d.Columns), func(a, b columnDetails) int { return cmp.Compare(b.Score, a.Score) })
		for _, c := range byScore[:min(len(byScore), mostColumns)] {
			t.Rows = append(t.Rows, []string{c.Name, strconv.FormatFloat(c.Score, 'f', 1, 64), report.Number(c.PValue)})
		}
		tables = append(tables, t)
	}
	if d.WitnessRows != nil {
		t := report.Table{Title: "Rows where the samples differ most", Header: []string{"row", "witness"}}
		for _, r := range d.WitnessRows {
			t.Rows = append(t.Rows, []string{r.Row, report.Number(r.Witness)})
		}
		tables = append(tables, t)
	}
	if d.Points.Data != nil && len(d.X) <= mostColumns {
		t := report.Table{Title: "Points", Header: d.X, Rows: make([][]string, min(d.Points.Shape.Rows(), task.LongestList))}
		for i := range t.Rows {
			for _, v := range d.Points.Row(i) {
				t.Rows[i] = append(t.Rows[i], report.Number(v))
			}
		}
		tables = append(tables, t)
	}
	return tables
}

// predictions stacks the samples' rows, each with the witness there.
func (f *mmdFit) predictions(witnesses [2][]float64) []table.Column {
	if !f.keys.Compares() {
		return append(f.data.Echo(), table.Numbers("witness", witnesses[0]))
	}
	first, second := f.data, f.data.Versus
	which := table.Column{Field: table.Field{Name: "sample", Kind: table.Text}, Labels: []string{first.Name, second.Name}}
	which.Codes = append(make([]int32, first.Rows, first.Rows+second.Rows), slices.Repeat([]int32{1}, second.Rows)...)
	columns := []table.Column{which}
	for j, c := range first.X {
		other := second.X[j]
		c.Values, c.Codes = slices.Concat(c.Values, other.Values), slices.Clip(c.Codes)
		for _, code := range other.Codes {
			c.Codes = append(c.Codes, code+int32(len(c.Labels)))
		}
		c.Labels = slices.Concat(c.Labels, other.Labels)
		columns = append(columns, c)
	}
	return append(columns, table.Numbers("witness", slices.Concat(witnesses[0], witnesses[1])))
}
