package mmd

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/holm"
)

// compareWindows adjusts the p-values of groups that were tested against one reference, and lets their
// verdicts follow. Such a group's memo is the level, and any other has none.
func compareWindows(groupBy []string, groups []*task.Group) (task.Comparison, error) {
	memo, err := groups[0].Memo()
	if err != nil || len(memo) == 0 {
		return task.Comparison{}, err
	}
	level, err := strconv.ParseFloat(string(memo), 64)
	if err != nil {
		return task.Comparison{}, err
	}
	adjusted := holm.Adjust(figures(groups, "p_value"))
	for i, g := range groups {
		reviseWindow(g, adjusted[i], level)
	}
	return task.Comparison{Overview: overTime(groupBy, groups, level)}, nil
}

func reviseWindow(g *task.Group, adjusted, level float64) {
	none := differingCell(nil)
	g.Drift = adjusted <= level
	g.Reason = verdict(level, "adjusted p", adjusted, g.Cell(none.Name).Text != none.Text)
	g.Revised = task.Object{task.JSON("adjusted_p_value", adjusted), task.JSON("test", task.Object{task.JSON("reject", g.Drift)})}
	at := slices.IndexFunc(g.Cells, func(c task.Cell) bool { return c.Name == none.Name })
	if !g.Drift {
		g.Cells[at] = none
		g.Revised = append(g.Revised, task.JSON(none.Name, []string{}), task.JSON("witness_rows", []witnessRow{}))
	}
	g.Cells = slices.Insert(g.Cells, at, task.Cell{Name: "adjusted_p_value", Value: adjusted})
}

func figures(groups []*task.Group, name string) (values []float64) {
	for _, g := range groups {
		values = append(values, g.Cell(name).Value)
	}
	return values
}

// overTime plots each window's MMD² and adjusted p-value, and marks those that differ.
func overTime(groupBy []string, groups []*task.Group, level float64) report.Figure {
	axis, x := timeAxis(groupBy, groups)
	panel := func(y report.Axis, name string, layers ...report.Layer) report.Panel {
		differing := figures(groups, name)
		for i, g := range groups {
			if !g.Drift {
				differing[i] = math.NaN()
			}
		}
		layers = append(layers, report.Line(x, figures(groups, name)).Faint(), report.Marks(x, differing).Colored(report.Red).Named("differs"))
		return report.Panel{X: axis, Y: y, Layers: layers, Wide: true}
	}
	return report.Figure{
		panel(report.Axis{Title: "MMD² from the reference"}, "unbiased", report.Horizontal(0).Colored(report.Grey),
			report.ErrorBars(x, figures(groups, "unbiased"), figures(groups, "lower"), figures(groups, "upper"))),
		panel(report.Axis{Title: "adjusted p", Log: true}, "adjusted_p_value", report.Horizontal(level).Colored(report.Grey).Dashed().Named("level"),
			report.Points(x, figures(groups, "adjusted_p_value"))),
	}
}

// timeAxis places the windows at their keys, if those are numbers or dates, and otherwise counts them.
func timeAxis(groupBy []string, groups []*task.Group) (report.Axis, []float64) {
	name, x := strings.Join(groupBy, "/"), make([]float64, len(groups))
	number := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	for i, parse := range []func(string) (float64, error){number, epoch.ParseDays} {
		var err error
		for j := 0; j < len(groups) && err == nil; j++ {
			x[j], err = parse(groups[j].Key.String())
		}
		if err == nil {
			return report.Axis{Title: name, Dates: i == 1}, x
		}
	}
	for j := range x {
		x[j] = float64(j + 1)
	}
	return report.Axis{Title: name + ", counted in order of appearance"}, x
}
