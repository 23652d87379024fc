package saved

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// Custom is a fitted model of type custom.
type Custom struct {
	Params  []Param `json:"params"`
	Formula string  `json:"formula,omitempty"` // model.predict; empty if the config had none.
	Classes bool    `json:"classes,omitempty"` // Formula lists the logit of each class.

	Uncertainty *optim.Uncertainty `json:"uncertainty,omitempty"` // Of the free Params, in their order.
	Level       float64            `json:"level"`                 // The coverage of the bands.
	Noisy       bool               `json:"noisy,omitempty"`       // A new row's noise is known, so it has a band too.
}

// Param is a parameter at its fitted value.
type Param struct {
	Name  string    `json:"name"`
	Value []float64 `json:"value"`
	List  bool      `json:"list,omitempty"` // It is a list, even if of one number.
	Free  bool      `json:"free,omitempty"`
}

func (p Param) expr() graph.Expr {
	if p.List || len(p.Value) != 1 {
		return graph.NewArrayParam(p.Name, graph.Vector(p.Value))
	}
	return graph.NewParam(p.Name, p.Value[0])
}

func (c *Custom) predict(r *rows) ([]Column, error) {
	if c.Formula == "" {
		return nil, errors.New("the model has nothing to predict, because its config had no model.predict")
	}
	values, free := map[string]graph.Expr{}, []graph.Expr{}
	for _, p := range c.Params {
		if values[p.Name] = p.expr(); p.Free {
			free = append(free, values[p.Name])
		}
	}
	e, err := r.expr(c.Formula, values)
	if err != nil {
		return nil, err
	}
	value, err := e.Value()
	switch {
	case err != nil:
		return nil, err
	case c.Classes:
		return classAnswers(value), nil
	case len(value.Shape) > 0 && len(value.Data) != r.n:
		return nil, fmt.Errorf("the formula gives %d values for %d rows", len(value.Data), r.n)
	}
	var answers []Column
	add := func(name string, a graph.Array) {
		answers = append(answers, Column{Name: name, Values: slices.Repeat(a.Data, r.n/len(a.Data))})
	}
	if add("fit", value); c.Uncertainty == nil {
		return answers, nil
	}
	u := *c.Uncertainty
	u.Params = free
	lower, upper, err := u.Interval(e, c.Level)
	if err != nil {
		return nil, err
	}
	add("lower", lower)
	add("upper", upper)
	if c.Noisy {
		if lower, upper, err = u.PredictionInterval(e, c.Level); err != nil {
			return nil, err
		}
		add("lower_observed", lower)
		add("upper_observed", upper)
	}
	return answers, nil
}

// classAnswers gives the likeliest class, and then the probability of each.
func classAnswers(logits graph.Array) []Column {
	rows, classes := logits.Dims()
	answers := []Column{{Name: "fit", Values: make([]float64, rows)}}
	for k := range classes {
		answers = append(answers, Column{Name: fmt.Sprint("p", k), Values: make([]float64, rows)})
	}
	for i := range rows {
		row := logits.Row(i)
		total := floats.LogSumExp(row)
		if answers[0].Values[i] = float64(floats.MaxIdx(row)); math.IsNaN(total) {
			answers[0].Values[i] = total
		}
		for k, logit := range row {
			answers[1+k].Values[i] = math.Exp(logit - total)
		}
	}
	return answers
}
