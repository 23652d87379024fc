package saved

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/models/pwlr"
)

// PWLR is a fitted model of type pwlr.
type PWLR struct {
	Curves []*pwlr.Curve `json:"curves"` // One for each entry of data.y.
}

// With several curves, each answer's name ends in its entry of data.y, as in fit_t0.
func (p *PWLR) predict(r *rows) (answers []Column, err error) {
	if len(p.Curves) != len(r.model.Y) || len(r.model.X) != 1 || slices.Contains(p.Curves, nil) {
		return nil, errors.New("the model is damaged: it does not have a curve for each y")
	}
	var x []float64
	if !r.inverse {
		if x, err = r.numbers(r.model.X[0]); err != nil {
			return nil, err
		}
	}
	for i, curve := range p.Curves {
		suffix := ""
		if len(p.Curves) > 1 {
			suffix = "_" + r.model.Y[i]
		}
		if !r.inverse {
			answers = append(answers, Column{Name: "fit" + suffix, Values: curve.Predict(x)}, Column{Name: "x_to_y" + suffix, Values: curve.XToY(x)})
			continue
		}
		y, err := r.y(i)
		if err != nil {
			return nil, err
		}
		isDate := slices.Contains(r.model.Inputs, Field{Name: r.model.X[0], Date: true})
		answers = append(answers, Column{Name: "y_to_x" + suffix, Values: curve.YToX(y), Date: isDate})
	}
	return answers, nil
}
