package job

import (
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/table"
)

// table is groups.csv: a row for each group, and a column for every figure that any has.
func (g *groupResults) table() []table.Column {
	texts := func(name string, of func(*groupResult) string) table.Column {
		cells := make([]string, len(g.groups))
		for i, r := range g.groups {
			cells[i] = of(r)
		}
		return table.Strings(name, cells)
	}
	var columns []table.Column
	for j, name := range g.head.Model.GroupBy {
		columns = append(columns, texts(name, func(r *groupResult) string { return r.Key[j] }))
	}
	columns = append(columns, texts("status", func(r *groupResult) string { return string(r.record.Status) }))
	index := map[string]int{}
	for i, r := range g.groups {
		for _, c := range r.Cells {
			if index[c.Name] == 0 {
				index[c.Name] = len(columns)
				columns = append(columns, table.Numbers(c.Name, slices.Repeat([]float64{math.NaN()}, len(g.groups))))
			}
			if column := &columns[index[c.Name]]; column.Kind == table.Number && c.Text != "" {
				*column = texts(c.Name, func(r *groupResult) string { return r.Cell(c.Name).Text })
			} else if column.Kind == table.Number {
				column.Values[i] = c.Value
			}
		}
	}
	return append(columns, texts("reason", func(r *groupResult) string { return r.Reason }))
}

// excerpt is the corner of groups.csv, without the reasons.
func excerpt(columns []table.Column, rows, cols int) report.Table {
	shown, n := columns[:min(len(columns)-1, cols)], columns[0].Len()
	t := report.Table{Title: "Groups", Rows: make([][]string, min(n, rows))}
	if n > rows || len(shown) < len(columns)-1 {
		t.Title = "The start of " + store.GroupsFile
	}
	for _, c := range shown {
		t.Header = append(t.Header, c.Name)
		for i := range t.Rows {
			if c.Kind == table.Number {
				t.Rows[i] = append(t.Rows[i], report.Number(c.Values[i]))
			} else {
				t.Rows[i] = append(t.Rows[i], c.Labels[c.Codes[i]])
			}
		}
	}
	return t
}

func (g *groupResults) page(columns []table.Column, warnings []string) (page report.Page, err error) {
	const rows, cols = 100, 12
	page = report.Page{
		Title: g.head.Name, Status: string(g.status), Reason: g.reason,
		Warnings: warnings, Tables: []report.Table{excerpt(columns, rows, cols)}, Config: g.head.Config,
	}
	overview := g.comparison.Overview
	if overview == nil {
		overview = g.overview(columns)
	}
	page.More = g.comparison.Sections
	if page.Fit, err = overview.Draw(); err != nil || page.More != nil {
		return page, err
	}
	err = g.each(store.FigurePart, func(r *groupResult, p store.Parts) error {
		page.More = append(page.More, report.Section{Title: r.Key.String(), SVG: p[store.FigurePart]})
		return nil
	})
	return page, err
}

// overview compares the groups by their figures: a bar for each if they are few, and otherwise a histogram.
func (g *groupResults) overview(columns []table.Column) (figure report.Figure) {
	const mostPanels = 8
	var names []string
	for _, r := range g.groups {
		names = append(names, r.Key.String())
	}
	numbers := map[string][]float64{}
	for _, c := range columns {
		numbers[c.Name] = c.Values
	}
	isError := func(name string) bool {
		owner, suffix, _ := strings.CutLast(name, "_")
		return numbers[owner] != nil && slices.Contains([]string{"se", "lower", "upper"}, suffix)
	}
	for _, c := range columns {
		if c.Kind != table.Number || c.Name == "rows" || isError(c.Name) || len(figure) == mostPanels ||
			!slices.ContainsFunc(c.Values, func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		panel := report.Panel{X: report.Axis{Title: c.Name}, Y: report.Axis{Title: "share of groups"}, Layers: []report.Layer{report.Histogram(c.Values)}}
		if len(names) <= report.MostBars {
			panel.Y.Title, panel.Layers[0] = frame.Key(g.head.Model.GroupBy).String(), report.Bars(names, c.Values)
			if lower, upper := numbers[c.Name+"_lower"], numbers[c.Name+"_upper"]; lower != nil && upper != nil {
				panel.Layers = append(panel.Layers, report.Whiskers(lower, upper).Named("interval"))
			}
		}
		figure = append(figure, panel)
	}
	if figure == nil {
		return report.Figure{{Title: g.reason}}
	}
	return figure
}
