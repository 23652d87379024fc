package regress

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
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
	Level       float64            `json:"level"`                 // The coverage of the bands.
	Link        string             `json:"link,omitempty"`        // "log" or "logit", if the bands are symmetric on that scale.
	Noisy       bool               `json:"noisy,omitempty"`       // A new row's noise is known, so it has a band too.
}

// A Value is a parameter as it was fitted.
type Value struct {
	Name   string    `json:"name"`
	Value  []float64 `json:"value"`
	List   bool      `json:"list,omitempty"` // It is a list, even if of one number.
	Free   bool      `json:"free,omitempty"`
	Per    string    `json:"per,omitempty"` // The column that Levels belong to.
	Levels []string  `json:"levels,omitempty"`
}

// Predictor keeps what predictions need, and none of the fitted rows.
func (f *Fit) Predictor() (*Predictor, error) {
	p, s := &Predictor{Level: f.fitting.Level}, f.fitting
	order := slices.Clone(s.free)
	for _, param := range s.params {
		if !slices.Contains(order, param.Expr) {
			order = append(order, param.Expr)
		}
	}
	for i, e := range order {
		param := s.params[slices.IndexFunc(s.params, func(p parameter) bool { return p.Expr == e })]
		value, err := f.Result.Value(e)
		if err != nil {
			return nil, err
		}
		p.Params = append(p.Params, Value{param.name, value.Data, len(value.Shape) > 0, i < len(s.free), param.per, param.levels})
	}
	if s.Predict == "" {
		return p, nil
	}
	rigid, failure := false, error(nil)
	freeze := func(text string) string {
		frozen, err := s.summaries[text].Freeze(f.Result.Assignments())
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
	}
	return p, failure
}

// keepOrigins records where the ODE began, so that new rows at later times go on from there.
func (p *Predictor) keepOrigins(f *fitting) error {
	times, err := f.result.Value(f.time)
	if err != nil {
		return err
	}
	p.Origins = leastTimes(times.Data, seriesLabels(f.table, p.Series))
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

// Predict is [Predictor.Predict].
func (f *Fit) Predict(data *frame.Table) (*frame.Table, error) {
	p, err := f.Predictor()
	if err != nil {
		return nil, err
	}
	return p.Predict(data)
}

// Predict answers for each row of a table. The columns are fit; lower and upper, its confidence band,
// if the fit had standard errors; and lower_observed and upper_observed, the band of a new row, after
// unweighted least squares. With several responses each name ends in the response's, as in fit_hare.
// Softmax gives fit, the likeliest class, and each class's probability: p0, or p_setosa.
func (p *Predictor) Predict(data *frame.Table) (*frame.Table, error) {
	if p.Formula == "" {
		return nil, errors.New("the model has nothing to predict, because it was given no formula under predict")
	}
	if data == nil {
		return nil, errors.New("regress: predictions need a table")
	}
	means, free, err := p.build(data)
	if err != nil {
		return nil, err
	}
	var answers []frame.Column
	for i, mean := range means {
		columns, err := p.answer(mean, free, data.Rows)
		if err != nil {
			return nil, err
		}
		for j := 0; j < len(columns) && p.Responses != nil; j++ {
			columns[j].Name += "_" + p.Responses[i]
		}
		answers = append(answers, columns...)
	}
	return data.With(answers...), nil
}

// build gives each response's mean on the rows, and the free parameters.
func (p *Predictor) build(data *frame.Table) (means, free []graph.Expr, err error) {
	var params []parameter
	for _, v := range p.Params {
		start := graph.Vector(v.Value)
		if !v.List && len(v.Value) == 1 {
			start = graph.Const(v.Value[0])
		}
		if v.Per != "" && len(v.Levels) != len(v.Value) {
			return nil, nil, fmt.Errorf("the parameter %q has %d values for %d levels", v.Name, len(v.Value), len(v.Levels))
		}
		e := graph.NewArrayParam(v.Name, start)
		if params = append(params, parameter{e, v.Name, v.Per, v.Levels}); v.Free {
			free = append(free, e)
		}
	}
	var faults faults
	s := newScope(frame.NewScope(data), data, params, true, &faults)
	for _, name := range p.Terms.names() { // New rows may have columns that the fitted ones had not.
		delete(s.Values, name)
	}
	s.defineTerms(p.Terms, p.Origins)
	nodes := []*formula.Node{s.parse("predict", p.Formula)}
	if p.Responses != nil {
		if nodes = items(nodes[0]); len(nodes) != len(p.Responses) {
			return nil, nil, fmt.Errorf("the model has %d formulas for %d responses", len(nodes), len(p.Responses))
		}
	}
	for _, n := range nodes {
		means = append(means, s.expr("predict", n))
	}
	if causes := formula.Errors(faults.err()); len(causes) > 0 {
		return nil, nil, fmt.Errorf("%s: %w", p.Formula, causes[0].Err)
	}
	return means, free, faults.err()
}

// answer gives one response's columns.
func (p *Predictor) answer(mean graph.Expr, free []graph.Expr, rows int) ([]frame.Column, error) {
	value, err := mean.Value()
	if err != nil {
		return nil, err
	}
	if p.Classes {
		return p.classAnswers(value)
	}
	fit, err := frame.PerRow(value, rows)
	answers := []frame.Column{frame.Numbers("fit", fit)}
	if err != nil || p.Uncertainty == nil {
		return answers, err
	}
	u := *p.Uncertainty
	u.Params = free
	addBand := func(suffix string, link family.Link, interval func(graph.Expr, float64, ...graph.Assignment) (_, _ graph.Array, _ error)) error {
		lower, upper, err := interval(link.Linear(mean), p.Level)
		for k, end := range []graph.Array{lower, upper} {
			values, _ := frame.PerRow(end, rows)
			for row := 0; row < len(values) && link != family.Identity; row++ {
				atLimit := fit[row] == 0 || link == family.Logit && fit[row] == 1 // The link is infinite there.
				if values[row] = link.MeanAt(values[row]); atLimit && math.IsNaN(values[row]) {
					values[row] = fit[row]
				}
			}
			answers = append(answers, frame.Numbers([]string{"lower", "upper"}[k]+suffix, values))
		}
		return err
	}
	if err = addBand("", family.Link(p.Link), u.Interval); err == nil && p.Noisy {
		err = addBand("_observed", family.Identity, u.PredictionInterval)
	}
	return answers, err
}

// classAnswers gives the likeliest class, and then the probability of each.
func (p *Predictor) classAnswers(logits graph.Array) ([]frame.Column, error) {
	rows, classes := logits.Dims()
	if p.Labels != nil && len(p.Labels) != classes {
		return nil, fmt.Errorf("the model has %d logits for %d classes", classes, len(p.Labels))
	}
	answers := []frame.Column{frame.Numbers("fit", make([]float64, rows))}
	for k := range classes {
		name := fmt.Sprint("p", k)
		if p.Labels != nil {
			name = "p_" + p.Labels[k]
		}
		answers = append(answers, frame.Numbers(name, make([]float64, rows)))
	}
	labels := make([]string, rows)
	for i := range rows {
		row := logits.Row(i)
		total, likeliest := floats.LogSumExp(row), floats.MaxIdx(row)
		if answers[0].Values[i] = float64(likeliest); math.IsNaN(total) {
			answers[0].Values[i] = total
		} else if p.Labels != nil {
			labels[i] = p.Labels[likeliest]
		}
		for k, logit := range row {
			answers[1+k].Values[i] = math.Exp(logit - total)
		}
	}
	if p.Labels != nil {
		answers[0] = frame.Strings("fit", labels)
	}
	return answers, nil
}
