package custom

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/models/regress"
)

// onRows evaluates a formula of the model's terms on the fitted rows. It is nil if that needs more than they hold.
func (f *fitted) onRows(text string) []float64 {
	spec, _ := describe(f.setup.Config)
	answers, err := (&regress.Predictor{Params: f.predictor.Params, Terms: spec.Terms, Formula: text}).Predict(f.data.Table.With(f.data.Used()...))
	if err != nil {
		return nil
	}
	fit, _ := answers.Column("fit")
	return fit.Values
}

// noiseBand is where a Gaussian loss expects each row, if its deviation follows a recurrence, as in a GARCH model.
func (f *fitted) noiseBand(fitted []float64) (band [2][]float64) {
	loss, err := formula.Parse(f.keys.Loss.Text)
	if err != nil || f.keys.Recur == nil || f.data.Weight != nil || f.data.Sigma != nil || loss.Name != "gaussian" || len(loss.Args) != 1 {
		return band
	}
	sd := f.onRows(loss.Args[0].Source)
	if z := confidence.Normal(f.keys.Level); sd != nil {
		band = [2][]float64{slices.Clone(fitted), slices.Clone(fitted)}
		floats.AddScaled(band[0], -z, sd)
		floats.AddScaled(band[1], z, sd)
	}
	return band
}

// statePanels draws each state of a recurrence along the x of a plot.
func (f *fitted) statePanels(p *plot) (panels report.Figure) {
	for _, state := range f.keys.Recur[:min(len(f.keys.Recur), mostPanels)] {
		values := f.onRows(formula.Quote(state.Name))
		if values == nil {
			continue
		}
		panel := report.Panel{Title: "The state " + state.Name, X: p.X, Y: report.Axis{Title: state.Name}, Wide: true}
		for i, s := range p.Series {
			panel.Layers = append(panel.Layers, report.Line(s.X, s.of(values)).Colored(report.Color(i)))
		}
		panels = append(panels, panel)
	}
	return panels
}
