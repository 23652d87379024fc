package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/models/pwlr"
)

func (f *fit) figures() (fit, residuals report.Figure, err error) {
	const mostMarks = 120
	x := task.AxisOf(f.data.X[0])
	main, misses := report.Panel{X: x, Y: task.AxisOf(f.data.Y[0]), Wide: true}, report.Residuals(x, nil, nil)
	if len(f.data.Y) > 1 {
		main.Y.Title = "y"
	}
	var lines []report.Layer
	for i, c := range f.Curves {
		color, line := report.Color(i), report.Color(i)
		if len(f.Curves) == 1 {
			line = report.Orange
		}
		rows, y := c.Observed()
		fitted, err := c.PredictRows(rows)
		if err != nil {
			return nil, nil, err
		}
		misses.Layers = append(misses.Layers, report.Points(rows.X, floats.SubTo(make([]float64, len(y)), y, fitted)).Colored(color))
		along := typicalRows(c, rows)
		drawn, _ := c.PredictRows(along)
		if rows.Covariates != nil || rows.Offset != nil {
			main.Title, y = adjustedTitle(rows), adjusted(c, rows, y, fitted)
		}
		points := report.Points(rows.X, y).Colored(color)
		if len(f.Curves) > 1 { // The line has the same colour.
			points = points.Faint()
		}
		main.Layers = append(main.Layers, points)
		if band := f.errors[i].Band; band != nil && len(f.Curves) == 1 {
			lower, upper, _ := band.Interval(c, along)
			lines = append(lines, report.Band(along.X, lower, upper).Colored(line).Named("band of the fit"))
		}
		if lines = append(lines, report.Line(along.X, drawn).Colored(line).Named(f.course.Names[i])); len(c.Knots) <= mostMarks {
			heights, _ := c.PredictRows(atMeans(c.Knots, rows))
			lines = append(lines, report.Marks(c.Knots, heights).Colored(line))
		}
		if f.Rate != nil {
			lines = append(lines, frontAt(f.Rate.Fronts[i], line)...)
		}
	}
	if main.Title != "" {
		main.Y.Title += ", adjusted"
	}
	byLevel := f.drawDistances(&main)
	if main.Layers = slices.Concat(main.Layers, lines); task.ResistsOutliers(f.keys.Loss.Text) {
		main = main.PinOutliers()
	}
	if fit = (report.Figure{main}); len(f.Distances) > 0 {
		fit = append(fit, byLevel)
	}
	return fit, report.Figure{misses}, nil
}

func frontAt(x float64, color report.Color) []report.Layer {
	if math.IsNaN(x) {
		return nil
	}
	return []report.Layer{report.Vertical(x).Colored(color).Dashed().Named("front")}
}

// atMeans gives some x the mean of each covariate and of the offset.
func atMeans(xs []float64, observed pwlr.Rows) pwlr.Rows {
	mean := func(column []float64) []float64 {
		return slices.Repeat([]float64{floats.Sum(column) / float64(len(column))}, len(xs))
	}
	rows := pwlr.Rows{X: xs}
	if observed.Offset != nil {
		rows.Offset = mean(observed.Offset)
	}
	for _, column := range observed.Covariates {
		rows.Covariates = append(rows.Covariates, mean(column))
	}
	return rows
}

// typicalRows are those at which a curve is drawn: its knots, both sides of each jump, and enough between for a band or a link to bend.
func typicalRows(c *pwlr.Curve, observed pwlr.Rows) pwlr.Rows {
	const between = 200
	xs := append(floats.Span(make([]float64, between), c.Knots[0], c.Knots[len(c.Knots)-1]), c.Knots...)
	for j := range c.Jumps {
		xs = append(xs, math.Nextafter(c.Knots[j+1], math.Inf(-1)))
	}
	return atMeans(xs, observed)
}

func adjustedTitle(rows pwlr.Rows) string {
	switch {
	case len(rows.Covariates) == 0:
		return "At the mean of the offset"
	case rows.Offset == nil:
		return "At the mean of the covariates"
	}
	return "At the mean of the covariates and the offset"
}

// adjusted moves each y to where it would lie at the mean of the covariates, as a partial residual plot does.
func adjusted(c *pwlr.Curve, rows pwlr.Rows, y, fitted []float64) []float64 {
	moved, _ := c.PredictRows(atMeans(rows.X, rows))
	for i := range moved {
		if c.Link == "log" {
			moved[i] *= y[i] / fitted[i]
		} else {
			moved[i] += y[i] - fitted[i]
		}
	}
	return moved
}

// drawDistances marks some of them between the curves, unless the fronts are marked, and plots all by level.
func (f *fit) drawDistances(main *report.Panel) report.Panel {
	const drawn = 12
	byLevel := report.Panel{X: report.Axis{Title: "level"}, Y: report.Axis{Title: "distance in " + f.data.X[0].Name}, Wide: true}
	for i, d := range f.Distances {
		var levels, from, to []float64
		for j := 0; j < len(d.Levels); j += 1 + len(d.Levels)/drawn {
			levels, from, to = append(levels, d.Levels[j]), append(from, d.From[j]), append(to, d.To[j])
		}
		if f.Rate == nil {
			main.Layers = append(main.Layers, report.Segments(from, levels, to, levels).Colored(report.Grey).Dashed().Named("distance"))
		}
		byLevel.Layers = append(byLevel.Layers,
			report.Horizontal(d.Mean).Colored(report.Color(i+1)).Dashed(),
			report.Points(d.Levels, d.Values).Colored(report.Color(i+1)).Named(f.course.Names[i]+" → "+f.course.Names[i+1]))
	}
	return byLevel
}
