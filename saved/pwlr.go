package saved

import (
	"errors"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/pwlr"
)

// PWLR is a fitted model of type pwlr.
type PWLR struct {
	Curves []*pwlr.Curve `json:"curves"`
	Bands  []*pwlr.Band  `json:"bands,omitempty"` // One for each curve, or none.
	Names  []string      `json:"names,omitempty"` // Of the curves. None means the entries of data.y.

	CurveBy    string      `json:"curve_by,omitempty"` // The column that holds each row's entry of Names.
	Covariates []Covariate `json:"covariates,omitempty"`
	Offset     string      `json:"offset,omitempty"`
}

// A Covariate is a formula, or a column of text that gives an indicator for each of its levels after the first.
type Covariate struct {
	Formula string   `json:"formula"`
	Levels  []string `json:"levels,omitempty"`
}

// With several curves each answer's name ends in its curve's, as in fit_t0, unless each row says which curve it is of.
func (p *PWLR) predict(r *rows) (answers []Column, err error) {
	names := p.Names
	if names == nil {
		names = r.model.Y
	}
	if len(p.Curves) != len(names) || len(names) == 0 || len(r.model.Y) == 0 || len(r.model.X) != 1 || slices.Contains(p.Curves, nil) || p.Bands != nil && len(p.Bands) != len(names) {
		return nil, errors.New("the model is damaged: it does not have a curve for each y")
	}
	var in pwlr.Rows
	if !r.inverse {
		if in, err = p.inputs(r); err != nil {
			return nil, err
		}
	}
	byCurve := make([][]Column, len(names))
	for i := range p.Curves {
		if r.inverse {
			byCurve[i], err = p.inverse(r, i)
		} else {
			byCurve[i], err = p.forward(in, i)
		}
		if err != nil {
			return nil, err
		}
	}
	if p.CurveBy != "" && !r.inverse {
		return p.ownCurves(r, byCurve)
	}
	for i, columns := range byCurve {
		for _, c := range columns {
			if len(names) > 1 {
				c.Name += "_" + names[i]
			}
			answers = append(answers, c)
		}
	}
	return answers, nil
}

func (p *PWLR) inputs(r *rows) (in pwlr.Rows, err error) {
	if in.X, err = r.numbers(r.model.X[0]); err == nil && p.Offset != "" {
		in.Offset, err = r.numbers(p.Offset)
	}
	if err != nil {
		return in, err
	}
	for _, c := range p.Covariates {
		if c.Levels == nil {
			values, err := r.numbers(c.Formula)
			if in.Covariates = append(in.Covariates, values); err != nil {
				return in, err
			}
			continue
		}
		text, err := r.text(c.Formula, c.Levels)
		if err != nil {
			return in, err
		}
		in.Covariates = append(in.Covariates, frame.Indicators(text.Cells(), c.Levels)...)
	}
	return in, nil
}

func (p *PWLR) forward(in pwlr.Rows, curve int) ([]Column, error) {
	c := p.Curves[curve]
	fit, err := c.PredictRows(in)
	answers := []Column{{Name: "fit", Values: fit}, {Name: "x_to_y", Values: c.XToY(in.X)}}
	if err != nil || p.Bands == nil {
		return answers, err
	}
	lower := slices.Repeat([]float64{math.NaN()}, len(in.X))
	upper := slices.Clone(lower)
	if band := p.Bands[curve]; band != nil {
		lower, upper, err = band.Interval(c, in)
	}
	return append(answers, Column{Name: "lower", Values: lower}, Column{Name: "upper", Values: upper}), err
}

func (p *PWLR) inverse(r *rows, curve int) ([]Column, error) {
	y, err := r.y(min(curve, len(r.model.Y)-1))
	isDate := slices.Contains(r.model.Inputs, Field{Name: r.model.X[0], Date: true})
	return []Column{{Name: "y_to_x", Values: p.Curves[curve].YToX(y), Date: isDate}}, err
}

// ownCurves keeps, of all the curves' answers, those of each row's own. A row of no curve has none.
func (p *PWLR) ownCurves(r *rows, byCurve [][]Column) ([]Column, error) {
	labels, err := r.text(p.CurveBy, p.Names)
	if err != nil {
		return nil, err
	}
	curveOf := make([]int, len(labels.Labels))
	for code, label := range labels.Labels {
		curveOf[code] = slices.Index(p.Names, label)
	}
	for j, answer := range byCurve[0] {
		for row, code := range labels.Codes {
			value := math.NaN()
			if curve := curveOf[code]; curve >= 0 {
				value = byCurve[curve][j].Values[row]
			}
			answer.Values[row] = value
		}
	}
	return byCurve[0], nil
}
