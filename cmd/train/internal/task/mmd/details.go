package mmd

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/mmd"
)

// details is the key "mmd" of result.json. A figure that the task does not give is NaN.
type details struct {
	Task        string         `json:"task"`
	Samples     []string       `json:"samples"`
	Rows        []int          `json:"rows"`
	X           []string       `json:"x"`
	Unbiased    float64        `json:"unbiased"`
	Interval    *task.Interval `json:"interval,omitzero"`
	Biased      float64        `json:"biased"`
	LinearTime  float64        `json:"linear_time"`
	Lengthscale graph.Array    `json:"lengthscale"`
	Criterion   float64        `json:"criterion"`
	PValue      float64        `json:"p_value"`

	Test             *testDetails    `json:"test,omitzero"`
	DifferingColumns []string        `json:"differing_columns"`
	Columns          []columnDetails `json:"columns,omitzero"`
	WitnessRows      []witnessRow    `json:"witness_rows,omitzero"`
	Points           graph.Array     `json:"points,omitzero"`
}

type testDetails struct {
	Method       mmd.Method `json:"method"`
	Reject       bool       `json:"reject"`
	Statistic    float64    `json:"statistic"`
	Relabellings int        `json:"relabellings"`
	Exact        bool       `json:"exact"`
	Block        int        `json:"block"`
}

type columnDetails struct {
	Name       string            `json:"name"`
	Score      float64           `json:"score"`
	PValue     float64           `json:"p_value"`
	Effect     float64           `json:"effect"`
	Means      []float64         `json:"means,omitzero"`
	SDs        []float64         `json:"sds,omitzero"`
	Missing    [2]float64        `json:"missing,omitzero"`
	Categories []categoryDetails `json:"categories,omitzero"`
	Unseen     float64           `json:"unseen,omitzero"`
}

type categoryDetails struct {
	Label  string     `json:"label"`
	Shares [2]float64 `json:"shares"`
}

type witnessRow struct {
	Sample  string  `json:"sample"`
	Row     string  `json:"row"`
	Witness float64 `json:"witness"`
}

func (m *model) newDetails(samples ...*input.Dataset) *details {
	nan := math.NaN()
	d := &details{Task: m.keys.Task, X: frame.Names(samples[0].X), Unbiased: nan, Biased: nan, LinearTime: nan, Criterion: nan, PValue: nan}
	for _, s := range samples {
		d.Samples, d.Rows = append(d.Samples, s.Name), append(d.Rows, s.Rows)
	}
	return d
}

// lengthscale is a number, unless there is one for each column.
func lengthscale(values []float64) graph.Array {
	if len(values) == 1 {
		return graph.Array{Data: values}
	}
	return task.Vector(values)
}

func (d *details) addComparison(c *mmd.Comparison) {
	e := c.Estimate
	d.Unbiased, d.Biased, d.LinearTime, d.Criterion = e.Unbiased, e.Biased, e.LinearTime, e.Criterion
	d.Interval, d.Lengthscale, d.DifferingColumns = &task.Interval{e.Lower, e.Upper}, lengthscale(e.Lengthscale), c.Differing()
	if c.Fit != nil {
		d.Criterion = -c.Fit.Loss
	}
	if t := c.Test; t != nil {
		d.PValue, d.Test = t.PValue, &testDetails{t.Method, t.Reject, t.Statistic, len(t.Null) + 1, t.Exact, t.Block}
	}
	for _, column := range c.Columns {
		more := columnDetails{Name: column.Name, Score: column.Score, PValue: column.PValue, Effect: column.Effect, Missing: column.Missing, Unseen: column.Unseen}
		for _, category := range column.Categories {
			more.Categories = append(more.Categories, categoryDetails(category))
		}
		if more.Categories == nil {
			more.Means, more.SDs = column.Mean[:], column.SD[:]
		}
		d.Columns = append(d.Columns, more)
	}
}

// complete adds to an outcome all that is made of the details.
func (d *details) complete(out *task.Outcome) *task.Outcome {
	out.Details, out.Cells, out.Tables = task.Object{task.JSON("mmd", d)}, d.cells(), d.tables
	return out
}

func (d *details) cells() (cells []task.Cell) {
	if len(d.Rows) > 1 {
		cells = append(cells, task.Cell{Name: "versus_rows", Value: float64(d.Rows[1])})
	}
	if d.Test != nil {
		cells = append(cells, task.Cell{Name: "p_value", Value: d.PValue}, differingCell(d.DifferingColumns))
	}
	if d.Interval != nil {
		cells = append(cells, task.Cell{Name: "unbiased", Value: d.Unbiased}, task.Cell{Name: "lower", Value: d.Interval[0]}, task.Cell{Name: "upper", Value: d.Interval[1]})
	}
	return append(cells, task.Cell{Name: "biased", Value: d.Biased})
}

// listed is the most columns or points that a summary shows.
const listed = 10

func differingCell(names []string) task.Cell {
	text := cmp.Or(strings.Join(names[:min(len(names), listed)], ", "), "none")
	if len(names) > listed {
		text += fmt.Sprintf(" and %d more", len(names)-listed)
	}
	return task.Cell{Name: "differing_columns", Text: text}
}

func (d *details) tables() (tables []report.Table) {
	if d.Columns != nil {
		t := report.Table{Header: []string{"column", "effect", "adjusted p", "change"}}
		ranked := slices.SortedStableFunc(slices.Values(d.Columns), func(a, b columnDetails) int {
			return cmp.Or(cmp.Compare(a.PValue, b.PValue), cmp.Compare(b.Effect, a.Effect))
		})
		for _, c := range ranked[:min(len(ranked), listed)] {
			t.Rows = append(t.Rows, []string{c.Name, strconv.FormatFloat(c.Effect, 'f', 2, 64), report.Number(c.PValue), c.change()})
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
	if d.Points.Data != nil && len(d.X) <= listed {
		t := report.Table{Title: "Points", Header: d.X, Rows: make([][]string, min(d.Points.Shape.Rows(), 2*listed))}
		for i := range t.Rows {
			for _, v := range d.Points.Row(i) {
				t.Rows[i] = append(t.Rows[i], report.Number(v))
			}
		}
		tables = append(tables, t)
	}
	return tables
}

// change says in a few words what a column was, and what it became.
func (c columnDetails) change() string {
	shares := func(of string, s [2]float64) string {
		return fmt.Sprintf("%s %.1f%% → %.1f%%", of, 100*s[0], 100*s[1])
	}
	var parts []string
	if c.Categories == nil {
		digits := 4 // And more for a mean that is large beside the spread.
		if ratio := math.Abs(c.Means[0]) / c.SDs[0]; ratio > 1 {
			digits += int(min(math.Log10(ratio), 8))
		}
		parts = append(parts, fmt.Sprintf("mean %.*g → %.*g, sd %.3g → %.3g", digits, c.Means[0], digits, c.Means[1], c.SDs[0], c.SDs[1]))
	} else if top := c.Categories[0]; top.Label != "" {
		parts = append(parts, shares(strconv.Quote(top.Label), top.Shares))
	}
	if c.Unseen > 0 {
		parts = append(parts, fmt.Sprintf("%.1f%% unseen", 100*c.Unseen))
	}
	if c.Missing != [2]float64{} {
		parts = append(parts, shares("missing", c.Missing))
	}
	return strings.Join(parts, ", ")
}
