package pwlr

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// details is the key "pwlr" of result.json.
type details struct {
	Level     float64           `json:"level"`
	Rate      *rateDetails      `json:"rate,omitempty"`
	Curves    []curveDetails    `json:"curves"`
	Distances []distanceDetails `json:"distances"`
}

// An estimate is an [optim.Estimate] whose place in the file names it.
type estimate struct {
	Name     string  `json:"-"`
	Value    float64 `json:"value"`
	StdError float64 `json:"std_error"`
	Lower    float64 `json:"lower"`
	Upper    float64 `json:"upper"`
}

type rateDetails struct {
	estimate
	Note   string    `json:"note"`
	Shape  string    `json:"shape"`
	Fronts []float64 `json:"fronts"`
}

type curveDetails struct {
	Name      string         `json:"name"`
	Rows      int            `json:"rows"`
	Direction pwlr.Direction `json:"direction"`
	Link      string         `json:"link,omitempty"`
	Knots     []float64      `json:"knots"`
	KnotDates []string       `json:"knot_dates,omitempty"`
	Heights   []float64      `json:"heights"`
	Slopes    []float64      `json:"slopes"`
	SSE       float64        `json:"sse"`
	Objective float64        `json:"objective"`
	Scale     float64        `json:"scale"`
	BreakSE   []float64      `json:"break_se"`
	SlopeSE   []float64      `json:"slope_se"`

	SlopeIntervals []task.Interval     `json:"slope_intervals,omitempty"`
	Jumps          []estimate          `json:"jumps,omitempty"`
	Covariates     map[string]estimate `json:"covariates,omitempty"`
	Correlation    float64             `json:"correlation"`
	Dispersion     float64             `json:"dispersion"`
	Unidentified   []string            `json:"unidentified"`

	// These are for learned breaks.
	BreakIntervals     []task.Interval `json:"break_intervals,omitempty"`
	BreakIntervalDates [][2]string     `json:"break_interval_dates,omitempty"`
	PValue             float64         `json:"p_value"`
	BIC                []float64       `json:"bic,omitempty"`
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

func (f *fit) learnsBreaks() bool { return f.keys.Segments+f.keys.MaxSegments > 0 }
func (f *fit) dated() bool        { return f.data.X[0].Kind == table.Date }

// isGene reports whether this is one of many fits that are wanted for their rates. What would make up most
// of such a run's files is left out: the bands, and the intervals of slopes between fixed knots.
func (f *fit) isGene() bool { return f.Rate != nil && len(f.setup.Data.GroupBy) > 0 }

// prefix tells a curve's figures from those of the others, if there are any.
func (f *fit) prefix(curve int) string {
	if len(f.Curves) == 1 && f.course.CurveOf == nil {
		return ""
	}
	return f.course.Names[curve] + "."
}

func (f *fit) outcome() *task.Outcome {
	all := details{Level: f.keys.Level}
	o := &task.Outcome{Fit: f.Fit, Warnings: slices.Concat(f.coding, f.Warnings), Figures: f.figures, Predictions: f.predictions, Tables: f.tables}
	if f.isGene() {
		o.Warnings = slices.Concat(f.coding, f.Fit.Warnings)
	}
	var sizes, rates, distances []task.Cell
	for i, c := range f.Curves {
		all.Curves, o.Params = append(all.Curves, f.describe(i)), append(o.Params, f.estimates(i)...)
		if sizes = append(sizes, task.Cell{Name: f.prefix(i) + "sse", Value: c.SSE}); f.keys.MaxSegments > 0 {
			sizes = append(sizes, task.Cell{Name: f.prefix(i) + "segments", Value: float64(len(c.Knots) - 1)})
		}
		if f.learnsBreaks() {
			sizes = append(sizes, task.Cell{Name: f.prefix(i) + "p_value", Value: c.PValue})
		}
		for j := 0; j < len(f.errors[i].Breaks) && f.dated(); j++ {
			sizes = append(sizes, task.Cell{Name: fmt.Sprintf("%sbreak_dates[%d]", f.prefix(i), j), Value: math.NaN(), Text: f.place(c.Knots[j+1])})
		}
		if !f.isGene() {
			for _, warning := range f.errors[i].Warnings[len(c.Warnings):] {
				o.Warnings = append(o.Warnings, f.course.Names[i]+": "+warning)
			}
			f.saved.Bands = append(f.saved.Bands, f.errors[i].Band)
		}
	}
	for i, distance := range f.Distances {
		d := distanceDetails{From: f.course.Names[i], To: f.course.Names[i+1], Mean: distance.Mean, Median: distance.Median, Rate: distance.Rate, Count: distance.Count}
		prefix := d.From + "_to_" + d.To + "."
		distances = append(distances, task.Cell{Name: prefix + "mean", Value: d.Mean}, task.Cell{Name: prefix + "median", Value: d.Median})
		if f.Rate != nil {
			rates = append(rates, task.Cell{Name: prefix + "rate", Value: d.Rate})
		}
		if len(f.setup.Data.GroupBy) == 0 { // For thousands of groups these would be most of the file.
			d.Levels, d.Values = distance.Levels, distance.Values
		}
		all.Distances = append(all.Distances, d)
	}
	if r := f.Rate; r != nil {
		all.Rate = &rateDetails{estimate(r.Estimate), r.Note, r.Shape, r.Fronts}
		o.Cells = []task.Cell{{Name: "rate", Value: r.Value}, {Name: "rate_lower", Value: r.Lower}, {Name: "rate_upper", Value: r.Upper}, {Name: "rate_note", Value: math.NaN(), Text: r.Note}}
	}
	if f.isGene() {
		o.Memo = f.sketch().encode()
	}
	f.saved.Curves = f.Curves
	o.Cells, o.Details, o.Saved = slices.Concat(o.Cells, rates, distances, sizes), task.Object{task.JSON("pwlr", all)}, saved.Fit{PWLR: &f.saved}
	return o
}

// columns takes some estimates apart.
func columns(estimates optim.Estimates) (values, stdErrors []float64, intervals []task.Interval) {
	values, stdErrors, intervals = make([]float64, len(estimates)), make([]float64, len(estimates)), make([]task.Interval, len(estimates))
	for i, e := range estimates {
		values[i], stdErrors[i], intervals[i] = e.Value, e.StdError, task.Interval{e.Lower, e.Upper}
	}
	return values, stdErrors, intervals
}

func (f *fit) estimates(curve int) (list []task.Estimate) {
	u := f.errors[curve]
	add := func(name string, estimates optim.Estimates, levels []string) {
		values, stdErrors, _ := columns(estimates)
		list = append(list, task.Estimate{Name: f.prefix(curve) + name, Value: task.Vector(values), StdError: task.Vector(stdErrors), Levels: levels})
	}
	if f.learnsBreaks() {
		add("breaks", u.Breaks, nil)
		add("slopes", u.Slopes, nil)
	}
	if f.keys.Jumps {
		add("jumps", u.Jumps, nil)
	}
	if u.Coefficients != nil {
		var names []string
		for _, c := range f.course.Covariates {
			names = append(names, c.Name)
		}
		add("covariates", u.Coefficients, names)
	}
	return list
}

func (f *fit) describe(curve int) curveDetails {
	c, u := f.Curves[curve], f.errors[curve]
	d := curveDetails{
		Name: f.course.Names[curve], Rows: c.Rows, Direction: c.Direction, Link: c.Link, Knots: c.Knots, Heights: c.Heights,
		SSE: c.SSE, Objective: c.Objective, Scale: c.Scale, Covariates: map[string]estimate{},
		Correlation: u.Correlation, Dispersion: u.Dispersion, Unidentified: u.Unidentified, PValue: c.PValue, BIC: c.BIC,
	}
	_, d.BreakSE, d.BreakIntervals = columns(u.Breaks)
	if d.Slopes, d.SlopeSE, d.SlopeIntervals = columns(u.Slopes); f.isGene() && !f.learnsBreaks() {
		d.SlopeIntervals = nil
	}
	for _, e := range u.Jumps {
		d.Jumps = append(d.Jumps, estimate(e))
	}
	for _, e := range u.Coefficients {
		d.Covariates[e.Name] = estimate(e)
	}
	if f.dated() {
		for _, knot := range c.Knots {
			d.KnotDates = append(d.KnotDates, epoch.Format(knot))
		}
		for _, e := range u.Breaks {
			d.BreakIntervalDates = append(d.BreakIntervalDates, [2]string{f.place(e.Lower), f.place(e.Upper)})
		}
	}
	return d
}

// place writes an x for people to read. A date has no time of day unless the data's have.
func (f *fit) place(x float64) string {
	if !f.dated() || math.IsNaN(x) {
		return report.Number(x)
	}
	if !slices.ContainsFunc(f.data.X[0].Values, func(day float64) bool { return day != math.Floor(day) }) {
		return epoch.Format(math.Round(x))
	}
	const secondsADay = 24 * 60 * 60
	return epoch.Format(math.Round(x*secondsADay) / secondsADay)
}

// tables lists each curve's segments, if they are few, with their intervals.
func (f *fit) tables() (tables []report.Table) {
	for i, c := range f.Curves {
		u, percent := f.errors[i], report.Number(100*f.keys.Level)+"% interval"
		t := report.Table{Title: "Segments of " + f.course.Names[i], Header: []string{"from", "to", "slope", percent}}
		if len(u.Breaks) > 0 {
			t.Header = append(t.Header, percent+" of its end")
		}
		between := func(e optim.Estimate, write func(float64) string) string {
			if math.IsNaN(e.Lower) {
				return ""
			}
			return write(e.Lower) + " to " + write(e.Upper)
		}
		for j := 0; j < len(u.Slopes) && len(u.Slopes) <= task.LongestList; j++ {
			row := make([]string, len(t.Header))
			copy(row, []string{f.place(c.Knots[j]), f.place(c.Knots[j+1]), report.Number(u.Slopes[j].Value), between(u.Slopes[j], report.Number)})
			if t.Rows = append(t.Rows, row); j < len(u.Breaks) {
				row[len(row)-1] = between(u.Breaks[j], f.place)
			}
		}
		if t.Title = strings.Join(append([]string{t.Title}, u.Notes...), "; "); t.Rows != nil {
			tables = append(tables, t)
		}
	}
	return tables
}

func (f *fit) predictions() ([]table.Column, error) {
	answers, err := f.setup.Answer(saved.Fit{PWLR: &f.saved}, f.data)
	if err != nil {
		return nil, err
	}
	echo := f.data.Echo()
	if f.course.CurveOf != nil {
		echo = append(echo, f.data.Label(f.saved.CurveBy))
	}
	if len(f.data.Y) == 1 && !f.keys.Cumulative {
		residuals := make([]float64, f.data.Rows)
		for row, y := range f.data.Y[0].Values {
			residuals[row] = y - answers[0].Values[row]
		}
		f.blankDropped(residuals)
		answers = append(answers, table.Numbers("residual", residuals))
	}
	return append(echo, answers...), nil
}

// blankDropped sets a column to NaN on the rows that were dropped as trailing zeros.
func (f *fit) blankDropped(column []float64) {
	for i := 0; i < len(f.Curves) && f.keys.DropTrailingZeros; i++ {
		rows, _ := f.Curves[i].Observed()
		least, most := slices.Min(rows.X), slices.Max(rows.X)
		for row, x := range f.data.X[0].Values {
			if (f.course.CurveOf == nil || f.course.CurveOf[row] == i) && (x < least || x > most) {
				column[row] = math.NaN()
			}
		}
	}
}
