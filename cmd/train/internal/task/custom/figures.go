package custom

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

func (f *customFit) figures(kept *saved.Custom, estimates []task.Estimate) (fit, residuals report.Figure, err error) {
	if f.predict.IsZero() || kept.Classes {
		return estimatesFigure(estimates), nil, nil
	}
	y := f.data.Y[0]
	misses, err := f.residuals(f.result)
	if err != nil {
		return nil, nil, err
	}
	fitted := floats.SubTo(make([]float64, len(misses)), y.Values, misses)
	inputs, x := f.data.Inputs(), f.data.X
	if len(x) == 0 {
		x = inputs
	}
	if len(x) != 1 || x[0].Kind == table.Text {
		return report.Figure{report.Agreement(y.Name, y.Values, fitted)}, report.Figure{report.Residuals(report.Axis{Title: fitName}, fitted, misses)}, nil
	}
	axis, drawn := spreadOut(x[0])
	layers := []report.Layer{report.Points(drawn, y.Values).Named("data")}
	if len(inputs) != 1 {
		layers = append(layers, report.Points(drawn, fitted).Colored(report.Orange).Named(fitName))
	} else if curve := f.curve(kept, inputs[0], axis, drawn); inputs[0].Name == x[0].Name && curve != nil {
		layers = slices.Insert(curve, len(curve)-1, layers...)
	} else {
		layers = append(layers, report.Line(drawn, fitted).Colored(report.Orange).Named(fitName))
	}
	return report.Figure{{X: axis, Y: task.AxisOf(y), Layers: layers}}, report.Figure{report.Residuals(axis, drawn, misses)}, nil
}

// spreadOut takes a log axis for a column, such as a series of doses, that a plain one would bunch up at 0.
// Zeros are then drawn a decade below the least other value.
func spreadOut(c table.Column) (axis report.Axis, drawn []float64) {
	axis = task.AxisOf(c)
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
	if axis.Log = !axis.Dates && floats.Min(c.Values) >= 0 && 2*bunched > positive; !axis.Log || positive == len(c.Values) {
		return axis, c.Values
	}
	axis.Title += fmt.Sprintf(" (0 is drawn at %.3g)", least/10)
	for _, v := range c.Values {
		drawn = append(drawn, max(v, least/10))
	}
	return axis, drawn
}

// curve draws the bands and then the prediction across the axis. It is nil if
// the formula has no meaning between the rows, as when it uses their order.
func (f *customFit) curve(kept *saved.Custom, x table.Column, axis report.Axis, drawn []float64) (layers []report.Layer) {
	const points = 400
	grid, span := make([]float64, points), floats.Span
	if axis.Log {
		span = floats.LogSpan
	}
	span(grid, floats.Min(drawn), floats.Max(drawn))
	x.Values = grid
	answers, err := f.Answer(saved.Fit{Custom: kept}, f.data, x)
	if err != nil || usesRowOrder(kept.Formula) {
		return nil
	}
	for i := len(answers) - 2; i > 0; i -= 2 {
		band := report.Band(grid, answers[i].Values, answers[i+1].Values)
		if answers[i].Name == "lower" {
			layers = append(layers, band.Colored(report.Orange).Named(fmt.Sprintf("%.6g%% band of the fit", 100*kept.Level)))
		} else {
			layers = append(layers, band.Colored(report.Grey).Faint().Named("of a new row"))
		}
	}
	return append(layers, report.Line(grid, answers[0].Values).Colored(report.Orange).Named(fitName))
}

func usesRowOrder(text string) bool {
	root, _ := formula.Parse(text)
	found := false
	root.Walk(func(n *formula.Node) bool {
		found = found || n.Kind == formula.Slice || n.Kind == formula.Call && (n.Name == "cumsum" || n.Name == "diff")
		return !found
	})
	return found
}

// estimatesFigure stands in for a curve when there is none to draw.
func estimatesFigure(estimates []task.Estimate) report.Figure {
	const mostBars = 30
	var names []string
	var values []float64
	for _, e := range estimates {
		for i, value := range e.Value.Data {
			names, values = append(names, e.EntryName(i)), append(values, value)
		}
	}
	if len(values) > mostBars {
		order := floats.Span(make([]float64, len(values)), 0, float64(len(values)-1))
		return report.Figure{{X: report.Axis{Title: "parameter"}, Y: report.Axis{Title: "estimate"}, Layers: []report.Layer{report.Points(order, values)}}}
	}
	return report.Figure{{X: report.Axis{Title: "estimate"}, Layers: []report.Layer{report.Bars(names, values)}}}
}
