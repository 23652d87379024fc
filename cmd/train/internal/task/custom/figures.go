package custom

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
)

// mostPanels is how many estimates are drawn one by one.
const mostPanels = 8

func (f *fitted) figures(ctx context.Context) (fit, diagnostics report.Figure, err error) {
	if f.fit.Fitted == nil {
		return f.estimatePanels(ctx), f.effectPanels(), nil
	}
	for i := range f.data.Y {
		fitted, misses := f.fit.Fitted[i], f.fit.Residuals[i]
		if plot := f.plot(i); plot != nil {
			fit, diagnostics = append(fit, plot.panels()...), append(diagnostics, report.Residuals(plot.X, plot.drawn, misses))
			if i == len(f.data.Y)-1 {
				fit = append(fit, f.statePanels(plot)...)
			}
		} else {
			fit, diagnostics = append(fit, report.Agreement(f.responseAxis(i).Title, f.observed(i), fitted)), append(diagnostics, report.Residuals(report.Axis{Title: "fit"}, fitted, misses))
		}
	}
	for _, q := range slices.Concat(f.fit.Params, f.fit.Derived) {
		if q.Levels != nil && len(diagnostics) < mostPanels {
			diagnostics = append(diagnostics, entriesPanel(q))
		}
	}
	diagnostics = append(diagnostics, f.effectPanels()...)
	for _, curve := range f.profiles(ctx) {
		diagnostics = append(diagnostics, f.profilePanel(curve))
	}
	return fit, diagnostics, nil
}

func (f *fitted) effectPanels() (panels report.Figure) {
	for _, e := range f.fit.Effects[:min(len(f.fit.Effects), mostPanels)] {
		panel := entriesPanel(e.Quantity)
		panel.Title, panel.Y.Title = fmt.Sprintf("Deviations of %s by %s", e.Name, e.Column), "deviation"
		panel.Layers = append(panel.Layers, report.Horizontal(0).Colored(report.Grey))
		panels = append(panels, panel)
	}
	return panels
}

// profiles traces those of the first few plain numbers. That costs ten times as much as their intervals, so for
// large data or random effects it waits until profiles are asked for by name.
func (f *fitted) profiles(ctx context.Context) []regress.ProfileCurve {
	const mostRows = 5000
	if f.setup.Files.GroupBy != nil || (f.data.Rows > mostRows || f.fit.Effects != nil) && f.keys.Intervals == "" {
		return nil
	}
	var names []string
	for _, q := range slices.Concat(f.fit.Derived, f.free()) {
		if len(q.Entries) == 1 && len(names) < mostPanels {
			names = append(names, q.Entries[0].Name)
		}
	}
	curves, _ := f.fit.Profiles(ctx, names...) // An interrupted run goes without.
	return curves
}

func (f *fitted) profilePanel(curve regress.ProfileCurve) report.Panel {
	e := curve.Estimate
	return report.Panel{
		Title: "Profile of " + e.Name, X: report.Axis{Title: e.Name}, Y: report.Axis{Title: "rise in the loss, scaled"},
		Layers: []report.Layer{
			report.Horizontal(1).Colored(report.Grey).Dashed(), report.Line(curve.Values, curve.Rise), report.Marks([]float64{e.Value}, []float64{0}),
			report.Marks([]float64{e.Lower, e.Upper}, []float64{1, 1}).Colored(report.Orange).Named(fmt.Sprintf("%.6g%% interval", 100*f.keys.Level)),
		},
	}
}

// estimatePanels stands in for a curve when there is none to draw. Each quantity has a scale of its own.
func (f *fitted) estimatePanels(ctx context.Context) (figure report.Figure) {
	curves := f.profiles(ctx)
	for _, q := range slices.Concat(f.free(), f.fit.Derived) {
		if i := slices.IndexFunc(curves, func(c regress.ProfileCurve) bool { return c.Estimate.Name == q.Name }); i >= 0 {
			figure = append(figure, f.profilePanel(curves[i]))
		} else {
			figure = append(figure, entriesPanel(q))
		}
	}
	return figure[:min(len(figure), 2*mostPanels)]
}

// entriesPanel draws a quantity's entries with their intervals, and its levels from the least to the greatest.
func entriesPanel(q regress.Quantity) report.Panel {
	panel, entries := report.Panel{Title: q.Name, X: report.Axis{Title: "entry"}, Y: report.Axis{Title: q.Name}}, slices.Clone(q.Entries)
	if q.Levels != nil {
		slices.SortStableFunc(entries, func(a, b optim.Estimate) int { return cmp.Compare(a.Value, b.Value) })
		panel.X.Title = fmt.Sprintf("levels in order, from %s to %s", entries[0].Name, entries[len(entries)-1].Name)
	} else if len(entries) == 1 {
		panel.Title, panel.X.Title = q.Name+" = "+report.Number(entries[0].Value), ""
	}
	const mostBars = 400
	var places, values, lower, upper []float64
	for i := 0; i < len(entries); i += 1 + len(entries)/mostBars {
		e := entries[i]
		places, values = append(places, float64(i)), append(values, e.Value)
		lower, upper = append(lower, e.Lower), append(upper, e.Upper)
	}
	panel.Layers = []report.Layer{report.ErrorBars(places, values, lower, upper)}
	if !vec.Finite(floats.Sum(lower) + floats.Sum(upper)) {
		panel.Layers = append(panel.Layers, report.Marks(places, values))
	}
	return panel
}

// compare draws each group's data and curve, if they were few enough to be kept.
func compare(_ []string, groups []*task.Group) (c task.Comparison, err error) {
	for _, g := range groups {
		memo, err := g.Memo()
		if err != nil {
			return c, err
		}
		for _, plot := range recall(memo) {
			panel := plot.panel()
			panel.Title = g.Key.String()
			c.Overview = append(c.Overview, panel)
		}
	}
	return c, nil
}
