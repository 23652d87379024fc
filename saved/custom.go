package saved

import "github.com/gradfit/gradfit/models/regress"

// Custom is a fitted model of type custom.
type Custom struct{ regress.Predictor }

func (c *Custom) predict(r *rows) (answers []Column, err error) {
	predicted, err := c.Predict(r.table)
	if err != nil {
		return nil, err
	}
	r.notes = predicted.Notes
	for _, column := range predicted.Columns {
		answer := Column{Name: column.Name, Values: column.Values}
		if !column.Kind.IsNumeric() {
			answer.Text = column.Cells()
		}
		answers = append(answers, answer)
	}
	return answers, nil
}
