package gp

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/kernel"
)

func (f *gpFit) figures() (fit, residuals report.Figure, err error) {
	answers, err := f.answers()
	if err != nil {
		return nil, nil, err
	}
	y, mean := f.data.Y[0], answers[0].Values
	misses := floats.SubTo(make([]float64, len(mean)), y.Values, mean)
	if grid, points := f.grid(); grid != nil {
		fit, err = f.curves(grid, points)
		return fit, report.Figure{report.Residuals(task.AxisOf(f.data.X[0]), f.data.X[0].Values, misses)}, err
	}
	fit = report.Figure{report.Agreement(y.Name, y.Values, mean)}
	if f.loo != nil {
		fit[0] = report.Agreement(y.Name, y.Values, f.loo.Mean)
		fit[0].Title = "Each row predicted from the others"
	}
	return append(fit, f.relevance()...), report.Figure{report.Residuals(report.Axis{Title: "mean"}, mean, misses)}, nil
}

// grid runs a little beyond a single x. It is nil if the model reads any other column.
func (f *gpFit) grid() (grid []float64, points graph.Expr) {
	const count, margin = 800, 0.2
	x := f.data.X[0]
	low, high := floats.Min(x.Values), floats.Max(x.Values)
	if len(f.data.X) > 1 || low == high {
		return nil, points
	}
	// A kernel or a basis function may be undefined beyond the data.
	for _, beyond := range [][2]float64{{margin, margin}, {0, margin}, {0, 0}} {
		grid = floats.Span(make([]float64, count), low-beyond[0]*(high-low), high+beyond[1]*(high-low))
		columns := []graph.Expr{graph.Vector(grid)}
		for _, text := range f.kept.GP.Basis {
			e, err := formula.Build(text, formula.Scope{Values: map[string]graph.Expr{x.Name: columns[0]}})
			if err != nil {
				return nil, points
			}
			columns = append(columns, e)
		}
		points = graph.Columns(columns...)
		if _, _, err := f.post.Trend(points); err == nil {
			return grid, points
		}
	}
	return nil, points
}

// curves draws the posterior, and below it each term of a sum.
func (f *gpFit) curves(grid []float64, points graph.Expr) (report.Figure, error) {
	const samples, mostSampledRows = 3, 5000 // With more rows the samples lie on the mean.
	x, y := f.data.X[0], f.data.Y[0]
	mean, variance, err := f.post.Predict(points)
	if err != nil {
		return nil, err
	}
	layers := []report.Layer{twoDeviations(grid, mean, variance).Colored(report.Orange).Named("±2 sd")}
	if f.data.Rows <= mostSampledRows {
		draws, err := f.post.Sample(points, samples, f.Seed)
		if err != nil {
			return nil, err
		}
		for _, draw := range draws {
			layers = append(layers, report.Line(grid, draw).Colored(report.Grey).Faint().Named("samples"))
		}
	}
	layers = append(layers, report.Points(x.Values, y.Values).Named("data"))
	if len(f.basis) > 0 {
		trend, _, err := f.post.Trend(points)
		if err != nil {
			return nil, err
		}
		layers = append(layers, report.Line(grid, trend).Colored(report.Green).Dashed().Named("trend"))
	}
	layers = append(layers, report.Line(grid, mean).Colored(report.Orange).Named("mean"))
	figure := report.Figure{{X: task.AxisOf(x), Y: task.AxisOf(y), Layers: layers, Wide: true}}
	for i, terms := 0, len(kernel.Terms(f.post.Kernel)); i < terms && terms > 1; i++ {
		if mean, variance, err = f.post.Component(i, points); err != nil {
			return nil, err
		}
		figure = append(figure, report.Panel{Title: fmt.Sprintf("Term %d of the kernel", i+1), X: task.AxisOf(x), Y: task.AxisOf(y), Layers: []report.Layer{
			twoDeviations(grid, mean, variance).Colored(report.Orange), report.Line(grid, mean).Colored(report.Orange),
		}})
	}
	return figure, nil
}

func twoDeviations(x, mean, variance []float64) report.Layer {
	lower, upper, sd := slices.Clone(mean), slices.Clone(mean), roots(variance)
	floats.AddScaled(lower, -2, sd)
	floats.AddScaled(upper, 2, sd)
	return report.Band(x, lower, upper)
}

// relevance sets each input's spread against its shortest lengthscale. It is empty if there is none.
func (f *gpFit) relevance() report.Figure {
	relevance := make([]float64, len(f.data.X))
	for _, slot := range kernel.Slots(f.post.Kernel) {
		if slot.Argument != kernel.Lengthscale || slot.Type == "periodic" {
			continue
		}
		lengths, _ := slot.Value.Value() // A fitted kernel's arguments are constants.
		for i, j := range slot.Reads(len(relevance)) {
			relevance[j] = math.Max(relevance[j], stat.PopStdDev(f.data.X[j].Values, nil)/lengths.Data[i%len(lengths.Data)])
		}
	}
	if floats.Max(relevance) == 0 {
		return nil
	}
	return report.Figure{{Title: "Relevance", X: report.Axis{Title: "standard deviation / lengthscale"}, Layers: []report.Layer{report.Bars(frame.Names(f.data.X), relevance)}}}
}
