package mmd

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/table"
)

// figure shows the test, the columns, and then both samples and the witness along the columns that differ most.
func (f *mmdFit) figure(witnesses [2][]float64) (figure report.Figure, err error) {
	if t := f.test; t != nil {
		figure = append(figure, report.Panel{
			Title: fmt.Sprintf("p = %.3g", t.PValue), X: report.Axis{Title: "test statistic"}, Y: report.Axis{Title: "share of relabellings"},
			Layers: []report.Layer{report.Histogram(t.Null).Colored(report.Grey).Named("relabelled"), report.Vertical(t.Statistic).Colored(report.Red).Named("observed")},
		})
	}
	if len(f.columns) > 1 {
		figure = append(figure, f.columnsPanel())
	}
	shown := f.shownColumns()
	if len(shown) == 0 {
		return figure, nil
	}
	var values [2][][]float64 // Of each sample, in each shown column.
	for i, s := range []graph.Expr{f.x, f.y} {
		for _, j := range shown {
			column, err := s.Col(j).Value()
			if err != nil {
				return nil, err
			}
			values[i] = append(values[i], column.Data)
		}
	}
	names := [2]string{"data", "fitted"}
	if f.keys.Compares() {
		names = [2]string{filepath.Base(f.data.Name), filepath.Base(f.data.Versus.Name)}
		if names[0] == names[1] {
			names = [2]string{f.data.Name, f.data.Versus.Name}
		}
	}
	axis := task.AxisOf(f.data.X[shown[0]])
	samples := report.Panel{X: axis, Y: report.Axis{Title: "share of rows"}}
	witness := report.Panel{X: axis, Y: report.Axis{Title: "witness"}, Layers: []report.Layer{report.Horizontal(0).Colored(report.Grey)}}
	for i, name := range names {
		color, layer := report.Color(i), report.Histogram(values[i][0])
		switch isFew := i == 1 && f.keys.Task == "compress"; {
		case len(shown) > 1 && isFew:
			layer = report.Marks(values[i][0], values[i][1])
		case len(shown) > 1:
			layer, samples.Y = report.Points(values[i][0], values[i][1]), task.AxisOf(f.data.X[shown[1]])
		case isFew:
			layer = report.Vertical(values[i][0]...)
		}
		samples.Layers = append(samples.Layers, layer.Colored(color).Named(name))
		witness.Layers = append(witness.Layers, report.Points(values[i][0], witnesses[i]).Colored(color).Named(name))
	}
	return append(figure, samples, witness), nil
}

// shownColumns picks two numeric columns, or one if there is no other.
func (f *mmdFit) shownColumns() (shown []int) {
	for j, c := range f.data.X {
		if c.Kind != table.Text {
			shown = append(shown, j)
		}
	}
	if f.columns != nil {
		slices.SortStableFunc(shown, func(a, b int) int { return cmp.Compare(f.columns[b].Score, f.columns[a].Score) })
	}
	return shown[:min(len(shown), 2)]
}

func (f *mmdFit) columnsPanel() report.Panel {
	alike, differing := make([]float64, len(f.columns)), make([]float64, len(f.columns))
	for j, c := range f.columns {
		if alike[j], differing[j] = c.Score, math.NaN(); c.Differs {
			alike[j], differing[j] = differing[j], alike[j]
		}
	}
	names := frame.Names(f.data.X)
	return report.Panel{Title: "Each column alone", X: report.Axis{Title: "standard deviations above chance"}, Layers: []report.Layer{
		report.Bars(names, alike).Colored(report.Grey), report.Bars(names, differing).Colored(report.Red).Named("differs"),
	}}
}
