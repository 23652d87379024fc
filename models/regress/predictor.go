package regress

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/models/regress/internal/mixed"
	"github.com/gradfit/gradfit/models/regress/internal/noise"
	"github.com/gradfit/gradfit/optim"
)

// A Predictor is all that predictions need of a fit. It survives encoding/json, and is what model.json holds.
type Predictor struct {
	Params []Value `json:"params"`
	Terms
	// Origins has the time at which each fitted series of an ODE began, if the model did not say.
	Origins map[string]float64 `json:"origins,omitempty"`
	// Formula is Model.Predict. In it and in the terms, a summary such as mean(x) has its value on the fitted rows.
	Formula   string   `json:"formula,omitempty"`
	Responses []string `json:"responses,omitempty"` // Their names, if Formula lists several.
	Classes   bool     `json:"classes,omitempty"`   // Formula lists the logit of each class.
	Labels    []string `json:"labels,omitempty"`    // The classes' names, if y was text.

	Uncertainty *optim.Uncertainty `json:"uncertainty,omitempty"` // Of the free Params, in their order.
	Covariances []mixed.Covariance `json:"covariances,omitempty"` // Of the random deviations.
	Rows        optim.Sample       `json:"rows,omitzero"`         // What the errors within a level rest on.
	Level       float64            `json:"level"`                 // The coverage of the bands.
	Link        string             `json:"link,omitempty"`        // "log" or "logit", if the bands are symmetric on that scale.
	Noisy       bool               `json:"noisy,omitempty"`       // A new row's noise is known, so it has a band too.
	Noise       noise.Curve        `json:"noise,omitempty"`       // That noise, if it changes with the fit.

	spares *sync.Pool // Of compiled predictions. All fits of one compiled model share it.
}

// UnmarshalJSON reads a predictor, which keeps what its first prediction compiles for later ones.
func (p *Predictor) UnmarshalJSON(text []byte) error {
	type fields Predictor
	p.spares = new(sync.Pool)
	return json.Unmarshal(text, (*fields)(p))
}

// Reuse has p use what another predictor has compiled, wherever their formulas agree. For the stored
// fits of many small groups, compiling would otherwise take most of the time.
func (p *Predictor) Reuse(other *Predictor) { p.spares = other.spares }

// A Value is a parameter as it was fitted.
type Value struct {
	Name   string       `json:"name"`
	Value  []float64    `json:"value"`
	List   bool         `json:"list,omitempty"` // It is a list, even if of one number.
	Free   bool         `json:"free,omitempty"`
	Per    string       `json:"per,omitempty"` // The column that Levels belong to.
	Levels []string     `json:"levels,omitempty"`
	Random []Deviations `json:"random,omitempty"`
}

// Deviations are a random parameter's, for the levels of one column.
type Deviations struct {
	Column string    `json:"column"`
	Levels []string  `json:"levels"`
	Values []float64 `json:"values"`
	Slopes []float64 `json:"slopes,omitempty"` // Of all the values in each free number in turn.
}

// Predictor keeps what predictions need, and none of the fitted rows.
func (f *Regression) Predictor() (*Predictor, error) {
	p, s := &Predictor{Level: f.fitting.Level, spares: &f.fitting.spares}, f.fitting
	order := slices.Clone(s.free)
	for _, param := range s.params {
		if !slices.Contains(order, param.Expr) {
			order = append(order, param.Expr)
		}
	}
	for i, e := range order {
		param := s.params[slices.IndexFunc(s.params, func(p parameter) bool { return p.Expr == e })]
		value, err := f.Fit.Value(e)
		if err != nil {
			return nil, err
		}
		kept := Value{Name: param.name, Value: value.Data, List: len(value.Shape) > 0, Free: i < len(s.free), Per: param.per, Levels: param.levels}
		for _, effect := range f.Effects {
			if effect.Name == param.name {
				d := Deviations{Column: effect.Column, Levels: effect.Levels}
				for _, entry := range effect.Entries {
					d.Values = append(d.Values, entry.Value)
				}
				kept.Random = append(kept.Random, d)
			}
		}
		p.Params = append(p.Params, kept)
	}
	if s.Predict == "" {
		return p, nil
	}
	rigid, failure := false, error(nil)
	freeze := func(text string) string {
		frozen, err := s.summaries[text].Freeze(f.Fit.Assignments())
		rigid, failure = rigid || s.summaries[text].Rigid, cmp.Or(failure, err)
		return frozen
	}
	p.Formula, p.Terms = freeze(s.Predict), s.predictedBy.rewritten(freeze)
	if p.ODE != nil && p.ODE.From == "" && failure == nil {
		failure = p.keepOrigins(s)
	}
	p.Classes, p.Labels = s.family.Classes, s.classes
	for i := 0; i < len(s.responses) && len(s.responses) > 1; i++ {
		p.Responses = append(p.Responses, s.responses[i].name)
	}
	if !rigid {
		p.Uncertainty, p.Link = f.Uncertainty, string(s.bandLink())
		p.Noisy = f.Uncertainty != nil && s.family.Name == "squared" && s.weight.IsZero()
		if p.Noisy && s.noise != nil {
			_, p.Noise = s.noise()
		}
	}
	if p.Uncertainty != nil && p.Uncertainty.Blocks == nil && s.isMixed() && !p.Classes && failure == nil {
		failure = p.keepDeviationErrors(s)
	}
	return p, failure
}

// keepOrigins records where the ODE began, so that new rows at later times go on from there.
func (p *Predictor) keepOrigins(f *fitting) error {
	times, err := f.result.Value(f.time)
	if err != nil {
		return err
	}
	labels, _ := seriesLabels(f.table, p.Series, nil) // With none known, none is in doubt.
	p.Origins = leastTimes(times.Data, labels)
	if all := slices.Collect(maps.Values(p.Origins)); slices.Min(all) == slices.Max(all) {
		p.ODE.From, p.Origins = strconv.FormatFloat(all[0], 'g', -1, 64), nil
	}
	return nil
}

// bandLink is the family's link, or else the one whose range the prediction cannot leave.
func (p *program) bandLink() family.Link {
	own := family.LinkOf(p.responses[0].mean)
	if p.family.Link == family.Identity && len(p.responses) == 1 && (own == family.Logit || p.family.Name == "") {
		return own
	}
	return p.family.Link
}
