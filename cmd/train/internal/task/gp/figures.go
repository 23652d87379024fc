package gp

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/table"
)

func (f *fitted) figures() (fit, residuals report.Figure, err error) {
	answers, err := f.answers()
	if err != nil {
		return nil, nil, err
	}
	y, mean, axes := f.data.Y[0], expected(answers), f.axes()
	misses := floats.SubTo(make([]float64, len(mean)), y.Values, mean)
	if grid, points := f.line(axes); grid != nil {
		fit, err = f.curves(axes[0], grid, points)
		return fit, report.Figure{report.Residuals(task.AxisOf(axes[0]), axes[0].Values, misses)}, err
	}
	if fit, err = f.maps(axes); err != nil {
		return nil, nil, err
	}
	agreement := report.Agreement(y.Name, y.Values, mean)
	if f.loo != nil && !f.hasLink() {
		agreement = report.Agreement(y.Name, y.Values, f.loo.Mean)
		agreement.Title = "Each row predicted from the others"
	}
	return slices.Concat(fit, report.Figure{agreement}, f.relevance()), report.Figure{report.Residuals(report.Axis{Title: "mean"}, mean, misses)}, nil
}

// hasLink holds if the function is not on y's scale.
func (f *fitted) hasLink() bool {
	return f.post.Likelihood == gp.Bernoulli || f.post.Likelihood == gp.Poisson
}

// axes are the columns of data.x that label no groups.
func (f *fitted) axes() []table.Column {
	return slices.DeleteFunc(slices.Clone(f.data.X), func(c table.Column) bool { return slices.Contains(f.model.groups, c.Name) })
}

// points is the model's x at some values of the axes, for a new level of any group. It is zero if the
// basis reads another column, or if the model is undefined there.
func (f *fitted) points(axes []table.Column, values ...[]float64) graph.Expr {
	scope := formula.Scope{Values: map[string]graph.Expr{}}
	for j, c := range axes {
		scope.Values[c.Name] = graph.Vector(values[j])
	}
	var columns []graph.Expr
	for _, name := range f.model.inputs {
		columns = append(columns, cmp.Or(scope.Values[name], graph.Const(float64(len(f.design.saved.GroupLevels[name])))))
	}
	for _, text := range f.design.saved.Basis {
		e, err := frame.Build(text, scope)
		if err != nil {
			return graph.Expr{}
		}
		columns = append(columns, e)
	}
	points := graph.Columns(columns...)
	if _, _, err := f.post.Trend(points); err != nil {
		return graph.Expr{}
	}
	return points
}

// line runs a little beyond a single axis. It is nil if the model reads any other column.
func (f *fitted) line(axes []table.Column) (grid []float64, points graph.Expr) {
	const count, margin = 800, 0.2
	if len(axes) != 1 {
		return nil, points
	}
	low, high := floats.Min(axes[0].Values), floats.Max(axes[0].Values)
	// A kernel or a basis function may be undefined beyond the data.
	for _, beyond := range [][2]float64{{margin, margin}, {0, margin}, {0, 0}} {
		grid = floats.Span(make([]float64, count), low-beyond[0]*(high-low), high+beyond[1]*(high-low))
		if points = f.points(axes, grid); low < high && !points.IsZero() {
			return grid, points
		}
	}
	return nil, points
}

// curves draws the posterior, and below it each term of a sum.
func (f *fitted) curves(x table.Column, grid []float64, points graph.Expr) (report.Figure, error) {
	const samples, mostPairs = 3, 800_000 // Of a row and a point. With more, the samples are slow, and lie on the mean.
	y, level, subject := f.data.Y[0], f.model.keys.Level, "the function"
	if f.model.groups != nil {
		subject = "a new level's function"
	}
	at, err := f.post.Intervals(points, graph.Expr{}, level)
	if err != nil {
		return nil, err
	}
	if f.hasLink() {
		terms, err := f.terms(x, grid, points)
		return append(report.Figure{{X: task.AxisOf(x), Y: task.AxisOf(y), Wide: true, Layers: []report.Layer{
			report.Band(grid, at.ResponseLower, at.ResponseUpper).Colored(report.Orange).Named(f.model.percent() + " interval of the expected " + y.Name),
			report.Points(x.Values, y.Values).Named("data"), report.Line(grid, at.Response).Colored(report.Orange).Named("response"),
		}}}, terms...), err
	}
	var layers []report.Layer
	if f.design.saved.Noise == "" && f.data.Weight == nil { // Otherwise new rows differ in their noise.
		layers = append(layers, report.Band(grid, at.LowerObserved, at.UpperObserved).Colored(report.Grey).Faint().Named(f.model.percent()+" of new observations"))
	}
	layers = append(layers, report.Band(grid, at.Lower, at.Upper).Colored(report.Orange).Named(f.model.percent()+" interval of "+subject))
	if coarse := following(at.Mean, grid); f.data.Rows*len(coarse) <= mostPairs {
		draws, err := f.post.Sample(f.points([]table.Column{x}, coarse), samples, f.model.setup.Seed)
		if err != nil {
			return nil, err
		}
		for _, draw := range draws {
			layers = append(layers, report.Line(coarse, draw).Colored(report.Grey).Faint().Named("samples"))
		}
	}
	layers = append(layers, report.Points(x.Values, y.Values).Named("data"))
	if len(f.design.functions) > 0 {
		trend, _, err := f.post.Trend(points)
		if err != nil {
			return nil, err
		}
		name := "trend"
		if floats.Min(trend) == floats.Max(trend) {
			name = "prior mean"
		}
		layers = append(layers, report.Line(grid, trend).Colored(report.Green).Dashed().Named(name))
	}
	layers = append(layers, report.Line(grid, at.Mean).Colored(report.Orange).Named("mean"))
	panel := report.Panel{X: task.AxisOf(x), Y: task.AxisOf(y), Layers: layers, Wide: true}
	if f.post.Likelihood == gp.StudentT {
		panel = panel.PinOutliers()
	}
	terms, err := f.terms(x, grid, points)
	return append(report.Figure{panel}, terms...), err
}

// following thins a grid to what follows each turn of a curve. A joint answer costs its square or cube, which would be most of a small run.
func following(curve, grid []float64) []float64 {
	const fewest, perTurn = 160, 12
	turns := 0
	for i := 2; i < len(curve); i++ {
		if (curve[i]-curve[i-1])*(curve[i-1]-curve[i-2]) < 0 {
			turns++
		}
	}
	return floats.Span(make([]float64, min(max(fewest, perTurn*turns), len(grid))), grid[0], grid[len(grid)-1])
}

// terms draws the shape of each term of a sum. One that is by group says nothing of a new level.
func (f *fitted) terms(x table.Column, grid []float64, points graph.Expr) (figure report.Figure, err error) {
	titles, z := f.post.Terms(), confidence.Normal(f.model.keys.Level)
	for i, title := range titles {
		if len(titles) == 1 || strings.Contains(title, "group") {
			continue
		}
		mean, _, err := f.post.Component(i, points)
		if err != nil {
			return nil, err
		}
		grid := following(mean, grid)
		mean, variance, err := f.post.Shape(i, f.points([]table.Column{x}, grid))
		if err != nil {
			return nil, err
		}
		lower, upper, sd := slices.Clone(mean), slices.Clone(mean), roots(variance)
		floats.AddScaled(lower, -z, sd)
		floats.AddScaled(upper, z, sd)
		figure = append(figure, report.Panel{Title: title, X: task.AxisOf(x), Y: report.Axis{Title: "term less its average"}, Layers: []report.Layer{
			report.Band(grid, lower, upper).Colored(report.Orange).Named(f.model.percent() + " interval of the term"), report.Line(grid, mean).Colored(report.Orange),
		}})
	}
	return figure, nil
}

// maps shows the mean and the deviation over two axes. It is empty if the model reads any other column.
func (f *fitted) maps(axes []table.Column) (report.Figure, error) {
	const side, mostShownRows = 100, 300
	if len(axes) != 2 {
		return nil, nil
	}
	grid, err := f.post.Grid(side)
	if err != nil {
		return nil, err
	}
	across, up := mat.Col(nil, 0, grid), mat.Col(nil, 1, grid)
	x, y := slices.Compact(slices.Clone(across)), up[:side]
	points := f.points(axes, across, up)
	if points.IsZero() || len(x) < side || y[0] == y[1] {
		return nil, nil
	}
	at, err := f.post.Intervals(points, graph.Expr{}, f.model.keys.Level)
	if err != nil {
		return nil, err
	}
	panel := func(title string, values []float64) report.Panel {
		layers := report.Map(x, y, values)
		if f.data.Rows <= mostShownRows {
			layers = append(layers, report.Points(axes[0].Values, axes[1].Values).Colored(report.Red).Named("rows"))
		}
		return report.Panel{Title: title, X: task.AxisOf(axes[0]), Y: task.AxisOf(axes[1]), Layers: layers}
	}
	return report.Figure{panel("Mean of "+f.data.Y[0].Name, at.Response), panel("Sd of the function", at.SD)}, nil
}

// relevance compares the inputs that label no groups. It is empty if they are one, or if none has a lengthscale.
func (f *fitted) relevance() report.Figure {
	var names []string
	var relevance []float64
	for j, value := range f.post.Relevance() {
		if name := f.model.inputs[j]; !slices.Contains(f.model.groups, name) {
			names, relevance = append(names, name), append(relevance, value)
		}
	}
	if len(names) < 2 || floats.Max(relevance) == 0 {
		return nil
	}
	return report.Figure{{Title: "How quickly the function bends along each input", X: report.Axis{Title: "standard deviation / lengthscale"}, Layers: []report.Layer{report.Bars(names, relevance)}}}
}
