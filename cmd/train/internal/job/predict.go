package job

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// Predict prints a file's columns and then a saved model's answers, as CSV.
func Predict(console Console, modelPath, dataPath string, inverse bool, overrides []string) error {
	columns, err := console.predict(modelPath, dataPath, inverse, overrides)
	if err != nil {
		return badInput(err)
	}
	return table.WriteCSV(console.Out, distinctNames(columns)...)
}

// openData opens a file for a command that has no config.
func (c Console) openData(path string, overrides []string) (*table.File, error) {
	reading, err := config.ParseReading(overrides...)
	if err != nil {
		return nil, err
	}
	return table.Open(path, c.In, table.Options(reading))
}

func (c Console) predict(modelPath, dataPath string, inverse bool, overrides []string) ([]table.Column, error) {
	m, err := saved.Load(modelPath)
	if err != nil {
		return nil, err
	}
	file, err := c.openData(dataPath, overrides)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	answer, wanted := m.Predict, m.Inputs
	if inverse {
		answer, wanted = m.Inverse, m.InverseInputs
	}
	echo, inputs, absent, err := readInputs(file, wanted)
	if err != nil {
		return nil, err
	}
	printWarnings(c.Err, file.Notes...)
	answers, err := answersTo(answer, echo[0].Len(), inputs)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", file.Name, err), absent)
	}
	if blank := unanswered(answers); blank > 0 && !inverse {
		printWarnings(c.Err, fmt.Sprintf("no answer on %s, for lack of an input, of a fit to its group, or of a value there", count(blank, "row")))
	}
	return append(echo, answers...), nil
}

// answer predicts from a fit to d just as `train predict` would from its model.json. Without inputs it takes d's own.
func (s *setup) answer(fit saved.Fit, d *dataset, inputs ...table.Column) ([]table.Column, error) {
	m := s.savedModel()
	m.Fit, m.GroupBy = fit, nil
	if m.Frozen = d.frozen; inputs == nil {
		inputs = d.modelInputs()
	}
	return answersTo(m.Predict, d.rows, inputs)
}

func answersTo(ask func(...saved.Column) ([]saved.Column, error), rows int, inputs []table.Column) (columns []table.Column, err error) {
	var given []saved.Column
	for _, c := range inputs {
		column := saved.Column{Name: c.Name, Values: c.Values, Date: c.Kind == table.Date}
		for _, code := range c.Codes {
			column.Text = append(column.Text, c.Labels[code])
		}
		given = append(given, column)
	}
	if given == nil { // A model that reads no column still answers once for each row.
		given = []saved.Column{{Values: make([]float64, rows)}}
	}
	answers, err := ask(given...)
	for _, a := range answers {
		column := table.Numbers(a.Name, a.Values)
		if a.Date {
			column.Kind = table.Date
		}
		columns = append(columns, column)
	}
	return columns, err
}

// readInputs reads every column as it is written, and those wanted as the model takes
// them. One that the file lacks may not be needed, so that is not yet an error.
func readInputs(file *table.File, wanted []saved.Field) (echo, inputs []table.Column, absent, err error) {
	var fields []table.Field
	var names []string
	for _, f := range file.Fields {
		fields = append(fields, table.Field{Name: f.Name, Kind: table.Verbatim})
	}
	for _, want := range wanted {
		f, err := file.Find(want.Name)
		if err != nil {
			absent = errors.Join(absent, err)
			continue
		}
		if f.Kind = table.Number; want.Text {
			f.Kind = table.Text
		} else if want.Date {
			f.Kind = table.Date
		}
		fields, names = append(fields, f), append(names, want.Name)
	}
	t, err := file.Read(fields...)
	if err != nil {
		return nil, nil, nil, err
	}
	echo, inputs = slices.Clip(t.Columns[:len(file.Fields)]), t.Columns[len(file.Fields):]
	for i := range inputs {
		inputs[i].Name = names[i]
	}
	return echo, inputs, absent, nil
}

// unanswered counts the rows on which every answer is NaN.
func unanswered(answers []table.Column) (rows int) {
	for i := 0; len(answers) > 0 && i < len(answers[0].Values); i++ {
		if !slices.ContainsFunc(answers, func(c table.Column) bool { return !math.IsNaN(c.Values[i]) }) {
			rows++
		}
	}
	return rows
}
