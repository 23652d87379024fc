package custom

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/table"
)

// A plot is one response against one column, with its fit.
type plot struct {
	X, Y       report.Axis
	Level      float64
	IsRobust   bool // The fit gives outliers little weight.
	Series     []series
	Population *series   // The fit with no random deviations, if that is one curve.
	drawn      []float64 // Each row's place on X.
}

// A series is the rows that share their labels, such as one level's.
type series struct {
	Name        string
	X, Y, Sigma []float64
	// The fit is along Grid. It is a curve, unless other columns move it from row to row.
	Grid, Fit      []float64
	IsCurve        bool
	Band, Observed [2][]float64
	rows           frame.Selection
}

// of picks the series' rows from all the rows' values, if there are any.
func (s *series) of(values []float64) []float64 {
	if values == nil {
		return nil
	}
	return s.rows.Of(table.Numbers("", values)).Values
}

// mostSeries is how many are drawn.
const mostSeries = 24

// plot is nil if no one column stands out as x.
func (f *fitted) plot(response int) *plot {
	inputs := f.data.Table.With(f.data.Inputs()...)
	labels := slices.DeleteFunc(slices.Clone(inputs.Columns), func(c table.Column) bool { return c.Kind.IsNumeric() })
	groups := frame.Groups(f.data.Rows, labels...)
	varying := slices.DeleteFunc(slices.Clone(inputs.Columns), func(c table.Column) bool {
		return !c.Kind.IsNumeric() || !slices.ContainsFunc(groups, func(g frame.Group) bool {
			values := g.Rows.Of(c).Values
			return floats.Min(values) < floats.Max(values)
		})
	})
	x := f.data.X
	if len(x) == 0 {
		x = varying
	}
	if ode := f.predictor.ODE; ode != nil && len(f.data.X) == 0 {
		if time, err := inputs.Find(ode.Time, true); err == nil {
			x = []table.Column{time}
		}
	}
	byRow := len(f.data.X) == 0 && f.followsRows(x, groups)
	if byRow {
		x = []table.Column{table.Numbers("row", floats.Span(make([]float64, f.data.Rows), 1, float64(f.data.Rows)))}
	}
	if len(x) != 1 || !x[0].Kind.IsNumeric() {
		return nil
	}
	p := &plot{Y: f.responseAxis(response), Level: f.keys.Level, IsRobust: task.ResistsOutliers(f.keys.Loss.Text)}
	if p.X, p.drawn = spreadOut(x[0]), x[0].Values; len(groups) > mostSeries {
		p.X.Title += fmt.Sprintf(" (the first %d of %d series)", mostSeries, len(groups))
	}
	observed, fitted := f.observed(response), f.fit.Fitted[response]
	noise := f.noiseBand(fitted)
	var firsts []int
	for _, g := range groups[:min(len(groups), mostSeries)] {
		s := series{Name: g.Key.String(), IsCurve: len(varying) <= 1 || byRow, rows: g.Rows}
		s.X, s.Y, s.Sigma = s.of(p.drawn), s.of(observed), s.of(f.data.Sigma)
		s.Grid, s.Fit, s.Observed = s.X, s.of(fitted), [2][]float64{s.of(noise[0]), s.of(noise[1])}
		p.Series, firsts = append(p.Series, s), append(firsts, g.Rows.At(0))
	}
	if len(varying) == 1 && varying[0].Name == x[0].Name && !byRow && !f.usesRowOrder() {
		batch := len(p.Series)
		if f.predictor.ODE != nil { // Its rows affect each other.
			batch = 1
		}
		for i := 0; i < len(p.Series); i += batch {
			f.smooth(p.Series[i:i+batch], firsts[i:], "fit", "", response, inputs, x[0].Name, p.X)
		}
	}
	isRandom := func(c table.Column) bool {
		return slices.ContainsFunc(f.fit.Effects, func(e regress.Effect) bool {
			return e.Column == c.Name || slices.Contains(strings.Split(e.Column, ":"), c.Name)
		})
	}
	if f.fit.Effects != nil && !slices.ContainsFunc(labels, func(c table.Column) bool { return !isRandom(c) }) && len(varying) == 1 && !f.usesRowOrder() {
		population := []series{{Name: "population", X: p.drawn}}
		if p.Population = &population[0]; len(inputs.Columns) > len(labels)+1 {
			p.Population.Name += ", with the inputs of series " + p.Series[0].Name
		}
		f.smooth(population, []int{0}, "population", "population_", response, inputs, x[0].Name, p.X)
	}
	return p
}

// followsRows reports whether the rows' order is a better x than the inputs that vary: if the model runs down the rows
// and no input counts them off, or if it predicts one number for them all.
func (f *fitted) followsRows(varying []table.Column, groups []frame.Group) bool {
	if f.data.Rows < 2 || f.predictor.ODE != nil {
		return false
	}
	isClock := len(varying) == 1 && !slices.ContainsFunc(groups, func(g frame.Group) bool { return !slices.IsSorted(g.Rows.Of(varying[0]).Values) })
	return !isClock && (f.keys.Recur != nil || f.usesRowOrder()) || len(varying) == 0 && len(groups) == 1
}

func (f *fitted) responseAxis(response int) report.Axis {
	axis := task.AxisOf(f.data.Y[response])
	if strings.HasPrefix(f.keys.Loss.Text, "binomial") {
		axis.Title += ", as a share of the trials"
	}
	return axis
}

// observed is y on the scale of the fit, which for a binomial's counts is a share.
func (f *fitted) observed(response int) []float64 {
	return floats.AddTo(make([]float64, f.data.Rows), f.fit.Fitted[response], f.fit.Residuals[response])
}

// smooth predicts across each series' span of x, with the other columns as on the given one of its rows.
func (f *fitted) smooth(all []series, like []int, fit, prefix string, response int, inputs *table.Table, x string, axis report.Axis) {
	const points = 300
	var grid []float64
	var taken []int
	for i, s := range all {
		grid = append(grid, axis.Span(points, floats.Min(s.X), floats.Max(s.X))...)
		taken = append(taken, slices.Repeat(like[i:i+1], points)...)
	}
	rows := inputs.Take(taken)
	for j, c := range rows.Columns {
		if c.Name == x && c.Kind.IsNumeric() {
			rows.Columns[j].Values = grid
		}
	}
	answers, err := f.predictor.Predict(rows)
	for i := 0; i < len(all) && err == nil; i++ {
		answer := func(name string) []float64 {
			if c, err := answers.Column(name + f.suffix(response)); err == nil {
				return c.Values[i*points : (i+1)*points]
			}
			return nil
		}
		s := &all[i]
		s.Grid, s.Fit = grid[i*points:(i+1)*points], answer(fit)
		s.Band, s.Observed = [2][]float64{answer(prefix + "lower"), answer(prefix + "upper")}, [2][]float64{answer("lower_observed"), answer("upper_observed")}
	}
}

// usesRowOrder reports whether the prediction has no meaning between the rows.
func (f *fitted) usesRowOrder() (found bool) {
	texts := []string{f.predictor.Formula}
	for _, term := range f.predictor.Let {
		texts = append(texts, term.Formula)
	}
	found = f.predictor.Recur != nil
	for _, text := range texts {
		root, _ := formula.Parse(text)
		root.Walk(func(n *formula.Node) bool {
			found = found || n.Kind == formula.Slice || n.Kind == formula.Call && (n.Name == "cumsum" || n.Name == "diff")
			return !found
		})
	}
	return found
}

// mostNamed is how many series have a colour of their own.
const mostNamed = 8

// panels gives each of many series its own, unless they are there to be seen around the population.
func (p *plot) panels() (panels []report.Panel) {
	if len(p.Series) <= mostNamed || p.Population != nil {
		return []report.Panel{p.panel()}
	}
	for i, s := range p.Series {
		one := *p
		one.Series = p.Series[i : i+1]
		panels = append(panels, one.panel())
		panels[i].Title = s.Name
	}
	return panels
}

func (p *plot) panel() report.Panel {
	const mostBands = 3
	var bands, data, fits []report.Layer
	for i, s := range p.Series {
		points, fit := report.Points(s.X, s.Y), report.Points(s.Grid, s.Fit)
		if s.Sigma != nil {
			points = report.ErrorBars(s.X, s.Y, floats.SubTo(make([]float64, len(s.Y)), s.Y, s.Sigma), floats.AddTo(make([]float64, len(s.Y)), s.Y, s.Sigma))
		}
		if s.IsCurve {
			fit = report.Line(s.Grid, s.Fit)
		}
		color := report.Color(i)
		switch {
		case len(p.Series) == 1:
			color, points, fit = report.Orange, points.Named("data"), fit.Named("fit")
			if s.Observed[0] != nil {
				bands = append(bands, report.Band(s.Grid, s.Observed[0], s.Observed[1]).Colored(report.Grey).Faint().Named(fmt.Sprintf("%.6g%% band of a new row", 100*p.Level)))
			}
		case len(p.Series) <= mostNamed:
			points = points.Named(s.Name)
		}
		if s.Band[0] != nil && len(p.Series) <= mostBands {
			bands = append(bands, report.Band(s.Grid, s.Band[0], s.Band[1]).Colored(color).Named(fmt.Sprintf("%.6g%% band of the fit", 100*p.Level)))
		}
		data, fits = append(data, points.Colored(report.Color(i))), append(fits, fit.Colored(color))
	}
	if s := p.Population; s != nil && s.Grid != nil {
		if fits = append(fits, report.Line(s.Grid, s.Fit).Colored(report.Grey).Dashed().Named(s.Name)); s.Band[0] != nil {
			bands = append(bands, report.Band(s.Grid, s.Band[0], s.Band[1]).Colored(report.Grey).Named(fmt.Sprintf("%.6g%% band of the population", 100*p.Level)))
		}
	}
	panel := report.Panel{X: p.X, Y: p.Y, Layers: slices.Concat(bands, data, fits)}
	if p.IsRobust {
		return panel.PinOutliers()
	}
	return panel
}

// memo keeps a group's plots, with at most a few hundred rows each, if all groups fit on one page.
func (f *fitted) memo() []byte {
	const mostPlots, mostRows = 48, 500
	if files := f.setup.Files; files.GroupBy == nil || len(files.Groups)*len(f.data.Y) > mostPlots {
		return nil
	}
	var plots []*plot
	for i := range f.fit.Fitted {
		p := f.plot(i)
		if p == nil {
			return nil
		}
		for k := range p.Series {
			s := &p.Series[k]
			var kept []int
			for row := 0; row < len(s.X); row += 1 + f.data.Rows/mostRows {
				kept = append(kept, row)
			}
			if slices.Equal(s.Grid, s.X) && s.Band[0] == nil {
				s.Grid, s.Fit = vec.Take(s.Grid, kept), vec.Take(s.Fit, kept)
				s.Observed = [2][]float64{vec.Take(s.Observed[0], kept), vec.Take(s.Observed[1], kept)}
			}
			s.X, s.Y, s.Sigma = vec.Take(s.X, kept), vec.Take(s.Y, kept), vec.Take(s.Sigma, kept)
		}
		if plots = append(plots, p); p.Population != nil {
			p.Population.X = nil
		}
	}
	var memo bytes.Buffer
	if gob.NewEncoder(&memo).Encode(plots) != nil {
		return nil
	}
	return memo.Bytes()
}

// recall reads a memo. An empty one has no plots.
func recall(memo []byte) (plots []*plot) {
	if gob.NewDecoder(bytes.NewReader(memo)).Decode(&plots) != nil {
		return nil
	}
	return plots
}

// spreadOut takes a log axis for a column, such as a series of doses, that a plain one would bunch up at 0.
func spreadOut(c table.Column) report.Axis {
	axis := task.AxisOf(c)
	const bunchWidth = 0.05 // Of the axis; bunched means that over half of the positive values lie within it.
	top := floats.Max(c.Values)
	least, positive, bunched := top, 0, 0
	for _, v := range c.Values {
		if v > 0 {
			if least, positive = min(least, v), positive+1; v < bunchWidth*top {
				bunched++
			}
		}
	}
	if axis.Log = !axis.Dates && floats.Min(c.Values) >= 0 && 2*bunched > positive; axis.Log && positive < len(c.Values) {
		axis.Title, axis.LinearBelow = fmt.Sprintf("%s (linear below %.3g)", axis.Title, least), least
	}
	return axis
}
