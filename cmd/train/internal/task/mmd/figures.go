package mmd

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/table"
)

// comparisonFigure shows the test, each column's effect, the columns that differ, and the witness.
func comparisonFigure(d *input.Dataset, c *mmd.Comparison, witness [2][]float64, isWindow bool) (figure report.Figure) {
	const leastPanels, mostPanels = 2, 6
	if t := c.Test; t != nil {
		figure = append(figure, report.Panel{
			Title: fmt.Sprintf("p = %.3g", t.PValue), X: report.Axis{Title: "test statistic"}, Y: report.Axis{Title: "share of relabellings"},
			Layers: []report.Layer{report.Histogram(t.Null).Colored(report.Grey).Named("relabelled"), report.Vertical(t.Statistic).Colored(report.Red).Named("observed")},
		})
	}
	ranked := vec.Sequence(len(c.Columns))
	slices.SortStableFunc(ranked, func(a, b int) int {
		return cmp.Or(cmp.Compare(c.Columns[a].PValue, c.Columns[b].PValue), cmp.Compare(c.Columns[b].Effect, c.Columns[a].Effect))
	})
	if len(ranked) > 1 {
		figure = append(figure, effectsPanel(vec.Take(c.Columns, ranked[:min(len(ranked), 2*listed)]), isWindow))
	}
	names := [2]string{filepath.Base(d.Name), filepath.Base(d.Versus.Name)}
	if names[0] == names[1] {
		names = [2]string{d.Name, d.Versus.Name}
	}
	for _, j := range ranked[:min(len(ranked), max(leastPanels, len(c.Differing())), mostPanels)] {
		figure = append(figure, columnPanel(c.Columns[j], [2]table.Column{d.X[j], d.Versus.X[j]}, names))
	}
	var shown [2][]table.Column
	for _, j := range ranked {
		if c.Labels[j] == nil && d.X[j].Kind.IsNumeric() && d.Versus.X[j].Kind.IsNumeric() && len(shown[0]) < 2 {
			shown[0], shown[1] = append(shown[0], d.X[j]), append(shown[1], d.Versus.X[j])
		}
	}
	if len(shown[0]) > 1 {
		figure = append(figure, samplesPanel(shown, names, false))
	}
	if len(shown[0]) > 0 {
		figure = append(figure, witnessPanel(shown, names, witness))
	}
	return figure
}

func effectsPanel(columns []mmd.Column, isWindow bool) report.Panel {
	legend := "differs"
	if isWindow { // Its verdict waits for the other windows.
		legend = "small p, unadjusted"
	}
	var names []string
	var alike, differing []float64
	for _, c := range columns {
		grey, red := c.Effect, math.NaN()
		if c.Differs {
			grey, red = red, grey
		}
		names, alike, differing = append(names, c.Name), append(alike, grey), append(differing, red)
	}
	return report.Panel{Title: "Each column alone", X: report.Axis{Title: "effect: standard deviations, or a share of rows"}, Layers: []report.Layer{
		report.Bars(names, alike).Colored(report.Grey), report.Bars(names, differing).Colored(report.Red).Named(legend),
	}}
}

// columnPanel shows a column in both samples.
func columnPanel(c mmd.Column, parts [2]table.Column, names [2]string) report.Panel {
	panel := report.Panel{Title: c.Name, X: task.AxisOf(parts[0]), Y: report.Axis{Title: "share of rows"}}
	if c.Missing != [2]float64{} {
		panel.Title += fmt.Sprintf(": %.1f%% missing, then %.1f%%", 100*c.Missing[0], 100*c.Missing[1])
	}
	if c.Categories == nil {
		for i, name := range names {
			panel.Layers = append(panel.Layers, report.Histogram(parts[i].Values).Colored(report.Color(i)).Named(name))
		}
		return panel
	}
	// Each category has two bars, of which the first is labelled.
	const mostCategories = 7
	categories := c.Categories[:min(len(c.Categories), mostCategories)]
	if c.Unseen > 0 {
		categories = slices.Concat([]mmd.Category{{Label: "(all unseen)", Shares: [2]float64{0, c.Unseen}}}, categories)
	}
	var labels []string
	var shares [2][]float64
	for _, category := range categories {
		labels = append(labels, cmp.Or(category.Label, "(missing)"), "")
		shares[0], shares[1] = append(shares[0], category.Shares[0], math.NaN()), append(shares[1], math.NaN(), category.Shares[1])
	}
	panel.X, panel.Y = panel.Y, report.Axis{}
	for i, name := range names {
		panel.Layers = append(panel.Layers, report.Bars(labels, shares[i]).Colored(report.Color(i)).Named(name))
	}
	return panel
}

// matchFigure shows the data and the fitted sample, which may be a few points, in their first two columns.
func matchFigure(d *input.Dataset, sample graph.Array, witness [2][]float64, isFew bool) report.Figure {
	shown, names := [2][]table.Column{d.X[:min(len(d.X), 2)]}, [2]string{"data", "fitted"}
	for j, c := range shown[0] {
		values := make([]float64, sample.Shape.Rows())
		for i := range values {
			values[i] = sample.Row(i)[j]
		}
		shown[1] = append(shown[1], table.Numbers(c.Name, values))
	}
	figure := report.Figure{samplesPanel(shown, names, isFew), witnessPanel(shown, names, witness)}
	for i := 0; i < len(figure) && !isFew; i++ { // A simulator draws more rows than the data have, and would hide them.
		pair := figure[i].Layers[len(figure[i].Layers)-2:]
		pair[0], pair[1] = pair[1].Faint(), pair[0]
	}
	return figure
}

// samplesPanel shows one or two columns of each sample.
func samplesPanel(shown [2][]table.Column, names [2]string, secondIsFew bool) report.Panel {
	panel := report.Panel{X: task.AxisOf(shown[0][0]), Y: report.Axis{Title: "share of rows"}}
	for i, columns := range shown {
		layer := report.Histogram(columns[0].Values)
		switch isFew := i == 1 && secondIsFew; {
		case len(columns) > 1 && isFew:
			layer = report.Marks(columns[0].Values, columns[1].Values)
		case len(columns) > 1:
			layer, panel.Y = report.Points(columns[0].Values, columns[1].Values), task.AxisOf(shown[0][1])
		case isFew:
			layer = report.Vertical(columns[0].Values...)
		}
		panel.Layers = append(panel.Layers, layer.Colored(report.Color(i)).Named(names[i]))
	}
	return panel
}

func witnessPanel(shown [2][]table.Column, names [2]string, witness [2][]float64) report.Panel {
	panel := report.Panel{X: task.AxisOf(shown[0][0]), Y: report.Axis{Title: "witness"}, Layers: []report.Layer{report.Horizontal(0).Colored(report.Grey)}}
	for i, columns := range shown {
		panel.Layers = append(panel.Layers, report.Points(columns[0].Values, witness[i]).Colored(report.Color(i)).Named(names[i]))
	}
	return panel
}
