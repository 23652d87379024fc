package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/optim"
)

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
//
// With random effects, fit has the deviations of the levels that were fitted, and none for a new one. Its band
// is that of the level's own curve, which for a new level is as wide as the levels vary. The columns
// population, population_lower and population_upper have no deviations.
func (p *Predictor) Predict(data *frame.Table) (*frame.Table, error) {
	if p.Formula == "" {
		return nil, errors.New("the model has nothing to predict, because it was given no formula under predict")
	}
	if data == nil {
		return nil, errors.New("regress: predictions need a table")
	}
	if !slices.ContainsFunc(p.Params, func(v Value) bool { return v.Random != nil }) {
		answers, err := p.answers(data, false)
		return data.With(answers...), err
	}
	own := *p
	if p.Covariances == nil {
		own.Uncertainty = nil
	}
	answers, err := own.answers(data, true)
	if err != nil || p.Classes {
		return data.With(answers...), err
	}
	population, err := p.answers(data, false)
	for _, c := range population {
		c.Name = "population" + strings.TrimPrefix("_"+c.Name, "_fit")
		answers = append(answers, c)
	}
	return data.With(answers...), err
}

func (p *Predictor) answers(data *frame.Table, deviates bool) (answers []frame.Column, err error) {
	b, err := p.build(data, deviates)
	if err != nil {
		return nil, err
	}
	for i, mean := range b.means {
		columns, err := p.answer(mean, b)
		if err != nil {
			return nil, err
		}
		for j := 0; j < len(columns) && p.Responses != nil; j++ {
			columns[j].Name += "_" + p.Responses[i]
		}
		answers = append(answers, columns...)
	}
	return answers, nil
}

// A prediction is a predictor's expressions on some rows.
type prediction struct {
	means, free []graph.Expr // Of each response; the free parameters.
	params      []parameter
	shifts      map[string]graph.Expr // Zeros that are added to the random parameters, for the slopes in their deviations.
	columns     *frame.Scope
	rows        int
	covariances []Covariance // Nil unless the means have random deviations.
}

// build gives the means with or without random deviations.
func (p *Predictor) build(data *frame.Table, deviates bool) (_ *prediction, err error) {
	b := &prediction{rows: data.Rows}
	for _, v := range p.Params {
		start := graph.Vector(v.Value)
		if !v.List && len(v.Value) == 1 {
			start = graph.Const(v.Value[0])
		}
		if v.Per != "" && len(v.Levels) != len(v.Value) {
			return nil, fmt.Errorf("the parameter %q has %d values for %d levels", v.Name, len(v.Value), len(v.Levels))
		}
		e := graph.NewArrayParam(v.Name, start)
		if b.params = append(b.params, parameter{Expr: e, name: v.Name, per: v.Per, levels: v.Levels}); v.Free {
			b.free = append(b.free, e)
		}
	}
	if deviates {
		if data, err = p.addDeviations(b, data); err != nil {
			return nil, err
		}
	}
	var faults faults
	b.columns = frame.NewScope(data)
	s := newScope(b.columns, data, b.params, true, &faults)
	for _, name := range p.Names() { // New rows may have columns that the fitted ones had not.
		delete(s.Values, name)
	}
	s.defineTerms(p.Terms, p.Origins)
	nodes := []*formula.Node{s.parse("predict", p.Formula)}
	if p.Responses != nil {
		if nodes = items(nodes[0]); len(nodes) != len(p.Responses) {
			return nil, fmt.Errorf("the model has %d formulas for %d responses", len(nodes), len(p.Responses))
		}
	}
	for _, n := range nodes {
		b.means = append(b.means, s.expr("predict", n))
	}
	if causes := formula.Errors(faults.err()); len(causes) > 0 {
		return nil, fmt.Errorf("%s: %w", p.Formula, causes[0].Err)
	}
	return b, faults.err()
}

// addDeviations gives the table with a column for each effect. One that it lacks has a new level on every row.
func (p *Predictor) addDeviations(b *prediction, data *frame.Table) (*frame.Table, error) {
	b.covariances, b.shifts = p.Covariances, map[string]graph.Expr{}
	for i, v := range p.Params {
		if v.Random != nil && p.Covariances != nil {
			b.shifts[v.Name] = graph.NewParam(v.Name, 0)
			b.params[i].Expr = b.params[i].Add(b.shifts[v.Name])
		}
		for _, d := range v.Random {
			if len(d.Levels) != len(d.Values) {
				return nil, fmt.Errorf("the parameter %q has %d deviations for %d levels", v.Name, len(d.Values), len(d.Levels))
			}
			values, err := d.following(b.free)
			if err != nil {
				return nil, err
			}
			if data = withCrossing(data, d.Column, d.Levels); !slices.Contains(data.Names(), d.Column) {
				data = data.With(append(slices.Clip(data.Columns), frame.Strings(d.Column, slices.Repeat([]string{"\x00new"}, data.Rows)))...)
			}
			b.params[i].effects = append(b.params[i].effects, effect{column: d.Column, levels: d.Levels, values: values})
		}
	}
	return data, nil
}

// answer gives one response's columns.
func (p *Predictor) answer(mean graph.Expr, b *prediction) ([]frame.Column, error) {
	value, err := mean.Value()
	if err != nil {
		return nil, err
	}
	if p.Classes {
		return p.classAnswers(value)
	}
	fit, err := frame.PerRow(value, b.rows)
	answers := []frame.Column{frame.Numbers("fit", fit)}
	if err != nil || p.Uncertainty == nil {
		return answers, err
	}
	u := *p.Uncertainty
	u.Params = b.free
	add := func(suffix string, ends ...graph.Array) {
		for k, name := range []string{"lower", "upper"} {
			values, _ := frame.PerRow(ends[k], b.rows)
			answers = append(answers, frame.Numbers(name+suffix, values))
		}
	}
	lower, upper, err := p.band(&u, b, mean, value.Data)
	if add("", lower, upper); err == nil && p.Noisy {
		noise := noiseCurve(p.Noise)
		if len(noise) == 0 {
			noise = noiseCurve{{SD: math.Sqrt(u.ResidualVariance)}}
		}
		add("_observed", noise.widen(value, upper, u.Multiple(p.Level))...)
	}
	return answers, err
}

// band is symmetric on the link's scale, except for a fit at the very end of its range, where the link is infinite.
func (p *Predictor) band(u *optim.Uncertainty, b *prediction, mean graph.Expr, fit []float64) (lower, upper graph.Array, err error) {
	link := family.Link(p.Link)
	if lower, upper, err = u.Interval(link.Linear(mean), p.Level); err == nil && b.covariances != nil {
		err = b.widen(lower.Data, upper.Data, link.Linear(mean), u.Multiple(p.Level), p.Rows.Multiple(p.Level))
	}
	if err != nil || link == family.Identity {
		return lower, upper, err
	}
	plain := sync.OnceValues(func() (graph.Array, error) { return u.StdError(mean) })
	for row, value := range fit {
		from, to, most := link.MeanAt(lower.Data[row]), link.MeanAt(upper.Data[row]), link.MeanAt(math.Inf(1))
		if (value == 0 || value == most) && math.IsNaN(from+to) {
			stdErrors, err := plain()
			if err != nil {
				return lower, upper, err
			}
			half := u.Multiple(p.Level) * stdErrors.Data[row]
			from, to = max(value-half, 0), min(value+half, most)
		}
		lower.Data[row], upper.Data[row] = from, to
	}
	return lower, upper, nil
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
