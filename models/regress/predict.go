package regress

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/models/regress/internal/levels"
	"github.com/gradfit/gradfit/models/regress/internal/noise"
)

// Predict is [Predictor.Predict].
func (f *Regression) Predict(data *frame.Table) (*frame.Table, error) {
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
// population, population_lower and population_upper have no deviations. The Notes of the answer say how many rows
// had new levels.
func (p *Predictor) Predict(data *frame.Table) (*frame.Table, error) {
	if p.Formula == "" {
		return nil, errors.New("the model has nothing to predict, because it was given no formula under predict")
	}
	if data == nil {
		return nil, errors.New("regress: predictions need a table")
	}
	answered := func(answers []frame.Column) *frame.Table {
		t := data.With(answers...)
		t.Notes = p.newLevels(data)
		return t
	}
	if !slices.ContainsFunc(p.Params, func(v Value) bool { return v.Random != nil }) {
		answers, err := p.answers(data, false)
		return answered(answers), err
	}
	own := *p
	if p.Covariances == nil {
		own.Uncertainty = nil
	}
	answers, err := own.answers(data, true)
	if err != nil || p.Classes {
		return answered(answers), err
	}
	population, err := p.answers(data, false)
	for _, c := range population {
		c.Name = "population" + strings.TrimPrefix("_"+c.Name, "_fit")
		answers = append(answers, c)
	}
	return answered(answers), err
}

// newLevels describes the rows that get no deviation, for each column that has random effects.
func (p *Predictor) newLevels(data *frame.Table) (notes []string) {
	var seen []string
	for _, v := range p.Params {
		for _, d := range v.Random {
			if slices.Contains(seen, d.Column) {
				continue
			}
			seen = append(seen, d.Column)
			if note := levels.DescribeNew(data, d.Column, d.Levels); note != "" {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

func (p *Predictor) answers(data *frame.Table, deviates bool) (answers []frame.Column, err error) {
	b, err := p.prediction(data, deviates)
	if err != nil {
		return nil, err
	}
	if b.form != nil && p.spares != nil {
		defer p.spares.Put(b)
	}
	for i, c := range b.curves {
		columns, err := p.answer(c, b)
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

// answer gives one response's columns.
func (p *Predictor) answer(c curve, b *prediction) ([]frame.Column, error) {
	values, err := c.values(b.with)
	if err != nil {
		return nil, err
	}
	if p.Classes {
		return p.classAnswers(values[0])
	}
	fit, err := frame.PerRow(values[0], b.rows)
	answers := []frame.Column{frame.Numbers("fit", slices.Clone(fit))} // It may be a column of the data.
	if err != nil || p.Uncertainty == nil {
		return answers, err
	}
	linear, _ := frame.PerRow(values[1], b.rows)
	lower, upper, err := p.band(c, b, fit, linear)
	if answers = append(answers, frame.Numbers("lower", lower), frame.Numbers("upper", upper)); err != nil || !p.Noisy {
		return answers, err
	}
	spread := p.Noise
	if len(spread) == 0 {
		spread = noise.Curve{{SD: math.Sqrt(p.Uncertainty.ResidualVariance)}}
	}
	lower, upper = spread.Widen(fit, upper, p.Uncertainty.Multiple(p.Level))
	return append(answers, frame.Numbers("lower_observed", lower), frame.Numbers("upper_observed", upper)), nil
}

// halfWidths gives how far Wald's interval of a function reaches to each side, on each row.
func (p *Predictor) halfWidths(of *inference.Function, b *prediction) ([]float64, error) {
	entries := 0
	for _, param := range b.free {
		entries += param.Shape().Size()
	}
	if err := cmp.Or(confidence.Check("regress", p.Level), inference.Check(&p.Uncertainty.Normal, entries)); err != nil {
		return nil, err
	}
	halves, err := of.At(b.with).StdErrors(&p.Uncertainty.Normal)
	if floats.Scale(p.Uncertainty.Multiple(p.Level), halves); len(halves) == 1 {
		halves = slices.Repeat(halves, b.rows)
	}
	return halves, err
}

// band is symmetric on the link's scale, except for a fit at the very end of its range, where the link is infinite.
func (p *Predictor) band(c curve, b *prediction, fit, linear []float64) (lower, upper []float64, err error) {
	halves, err := p.halfWidths(c.band, b)
	if err == nil && b.covariances != nil {
		err = b.widen(halves, c.linear, p.Uncertainty.Multiple(p.Level), p.Rows.Multiple(p.Level))
	}
	if err != nil {
		return nil, nil, err
	}
	link, plain := family.Link(p.Link), sync.OnceValues(func() ([]float64, error) { return p.halfWidths(c.ofMean, b) })
	lower, upper, most := make([]float64, len(fit)), make([]float64, len(fit)), link.MeanAt(math.Inf(1))
	for row, value := range fit {
		lower[row], upper[row] = link.MeanAt(linear[row]-halves[row]), link.MeanAt(linear[row]+halves[row])
		if link != family.Identity && (value == 0 || value == most) && math.IsNaN(lower[row]+upper[row]) {
			halves, err := plain()
			if err != nil {
				return nil, nil, err
			}
			lower[row], upper[row] = max(value-halves[row], 0), min(value+halves[row], most)
		}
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
