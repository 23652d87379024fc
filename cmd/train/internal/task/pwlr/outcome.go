package pwlr

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// pwlrFit is the curves of one dataset.
type pwlrFit struct {
	*pwlrModel
	data      *input.Dataset
	curves    []*pwlr.Curve
	scales    []float64       // Of each curve's loss, if it came from the residuals.
	distances []pwlr.Distance // From each curve to the next.
}

// pwlrDetails is the key "pwlr" of result.json.
type pwlrDetails struct {
	Curves    []curveDetails    `json:"curves"`
	Distances []distanceDetails `json:"distances"`
}

type curveDetails struct {
	Name      string    `json:"name"`
	Rows      int       `json:"rows"`
	Knots     []float64 `json:"knots"`
	KnotDates []string  `json:"knot_dates,omitempty"`
	Heights   []float64 `json:"heights"`
	Slopes    []float64 `json:"slopes"`
	SSE       float64   `json:"sse"`
	Objective float64   `json:"objective"`
	Scale     float64   `json:"scale"`
	BreakSE   []float64 `json:"break_se"`
	SlopeSE   []float64 `json:"slope_se"`

	// These are for learned breaks.
	BreakIntervals []task.Interval `json:"break_intervals,omitempty"`
	SlopeIntervals []task.Interval `json:"slope_intervals,omitempty"`
	BIC            []float64       `json:"bic,omitempty"`
}

type distanceDetails struct {
	From   string    `json:"from"`
	To     string    `json:"to"`
	Mean   float64   `json:"mean"`
	Median float64   `json:"median"`
	Rate   float64   `json:"rate"`
	Count  int       `json:"count"`
	Levels []float64 `json:"levels,omitempty"`
	Values []float64 `json:"values,omitempty"`
}

func (f *pwlrFit) learnsBreaks() bool { return f.keys.Segments+f.keys.MaxSegments > 0 }

// prefix tells a curve's figures from those of the others, if there are any.
func (f *pwlrFit) prefix(curve int) string {
	if len(f.curves) == 1 {
		return ""
	}
	return f.data.Y[curve].Name + "."
}

func (f *pwlrFit) outcome() *task.Outcome {
	var details pwlrDetails
	var rates, distances, sizes []task.Cell
	kept := saved.Fit{PWLR: &saved.PWLR{Curves: f.curves}}
	o := &task.Outcome{Fit: together(f.curves), Saved: kept, Figures: f.figures}
	for i, c := range f.curves {
		details.Curves = append(details.Curves, f.describe(i))
		if sizes = append(sizes, task.Cell{Name: f.prefix(i) + "sse", Value: c.SSE}); f.keys.MaxSegments > 0 {
			sizes = append(sizes, task.Cell{Name: f.prefix(i) + "segments", Value: float64(len(c.Knots) - 1)})
		}
		if f.learnsBreaks() {
			o.Params = append(o.Params,
				task.Estimate{Name: f.prefix(i) + "breaks", Value: task.Vector(c.Knots[1 : len(c.Knots)-1]), StdError: task.Vector(c.BreakSE)},
				task.Estimate{Name: f.prefix(i) + "slopes", Value: task.Vector(c.Slopes()), StdError: task.Vector(c.SlopeSE)})
		}
	}
	for i, distance := range f.distances {
		d := distanceDetails{From: f.data.Y[i].Name, To: f.data.Y[i+1].Name, Mean: distance.Mean, Median: distance.Median, Rate: math.NaN(), Count: distance.Count}
		prefix := d.From + "_to_" + d.To + "."
		distances = append(distances, task.Cell{Name: prefix + "mean", Value: d.Mean}, task.Cell{Name: prefix + "median", Value: d.Median})
		if times := f.keys.Times; times != nil {
			d.Rate = d.Mean / (times[i+1] - times[i])
			rates = append(rates, task.Cell{Name: prefix + "rate", Value: d.Rate})
		}
		if len(f.Data.GroupBy) == 0 { // For thousands of groups these would be most of the file.
			d.Levels, d.Values = distance.Levels, distance.Values
		}
		if details.Distances = append(details.Distances, d); d.Count == 0 {
			o.Warnings = append(o.Warnings, fmt.Sprintf("%s and %s have no distance: at no level does each have one x on a sloping segment", d.From, d.To))
		}
	}
	o.Details = task.Object{task.JSON("pwlr", details)}
	o.Cells = slices.Concat(rates, distances, sizes)
	o.Predictions = func() ([]table.Column, error) {
		answers, err := f.Answer(kept, f.data)
		if err == nil && len(f.curves) == 1 {
			answers = append(answers, table.Numbers("residual", f.residuals(0)))
		}
		return append(f.data.Echo(), answers...), err
	}
	return o
}

func (f *pwlrFit) describe(curve int) curveDetails {
	const level = 0.95
	c := f.curves[curve]
	d := curveDetails{
		Name: f.data.Y[curve].Name, Rows: c.Rows, Knots: c.Knots, Heights: c.Heights, Slopes: c.Slopes(),
		SSE: c.SSE, Objective: c.Objective, Scale: f.scales[curve], BreakSE: c.BreakSE, SlopeSE: c.SlopeSE, BIC: c.BIC,
	}
	if f.data.X[0].Kind == table.Date {
		for _, knot := range c.Knots {
			d.KnotDates = append(d.KnotDates, epoch.Format(knot))
		}
	}
	if f.learnsBreaks() && c.SlopeSE != nil {
		d.BreakIntervals, d.SlopeIntervals = intervals(c.BreakIntervals(level)), intervals(c.SlopeIntervals(level))
	}
	return d
}

func intervals(lower, upper []float64) (list []task.Interval) {
	for i := range lower {
		list = append(list, task.Interval{lower[i], upper[i]})
	}
	return list
}

// residuals are NaN on the rows that were dropped as trailing zeros.
func (f *pwlrFit) residuals(curve int) []float64 {
	x, y := f.data.X[0].Values, f.data.Y[curve].Values
	fitted := f.curves[curve].Predict(x)
	floats.SubTo(fitted, y, fitted)
	if r, _ := f.rowsOf(f.data, curve); len(r.x) < len(x) {
		for i, end := 0, floats.Max(r.x); i < len(x); i++ {
			if x[i] > end {
				fitted[i] = math.NaN()
			}
		}
	}
	return fitted
}

func (f *pwlrFit) figures() (fit, residuals report.Figure, err error) {
	const mostMarks, drawnDistances = 120, 12
	x := f.data.X[0]
	main, misses := report.Panel{X: task.AxisOf(x), Y: task.AxisOf(f.data.Y[0]), Wide: true}, report.Residuals(task.AxisOf(x), nil, nil)
	var lines []report.Layer
	for i, c := range f.curves {
		y, color, line := f.data.Y[i], report.Color(i), report.Color(i)
		if len(f.curves) == 1 {
			line = report.Orange
		} else {
			main.Y.Title = "y"
		}
		main.Layers = append(main.Layers, report.Points(x.Values, y.Values).Colored(color).Faint())
		if lines = append(lines, report.Line(c.Knots, c.Heights).Colored(line).Named(y.Name)); len(c.Knots) <= mostMarks {
			lines = append(lines, report.Marks(c.Knots, c.Heights).Colored(line))
		}
		misses.Layers = append(misses.Layers, report.Points(x.Values, f.residuals(i)).Colored(color))
	}
	byLevel := report.Panel{X: report.Axis{Title: "level"}, Y: report.Axis{Title: "distance in " + x.Name}, Wide: true}
	for i, d := range f.distances {
		var levels, from, to []float64
		for j := 0; j < len(d.Levels); j += 1 + len(d.Levels)/drawnDistances {
			levels, from, to = append(levels, d.Levels[j]), append(from, d.From[j]), append(to, d.To[j])
		}
		main.Layers = append(main.Layers, report.Segments(from, levels, to, levels).Colored(report.Grey).Dashed().Named("distance"))
		byLevel.Layers = append(byLevel.Layers,
			report.Horizontal(d.Mean).Colored(report.Color(i+1)).Dashed(),
			report.Points(d.Levels, d.Values).Colored(report.Color(i+1)).Named(f.data.Y[i].Name+" → "+f.data.Y[i+1].Name))
	}
	main.Layers = slices.Concat(main.Layers, lines)
	if fit = (report.Figure{main}); len(f.distances) > 0 {
		fit = append(fit, byLevel)
	}
	return fit, report.Figure{misses}, nil
}
