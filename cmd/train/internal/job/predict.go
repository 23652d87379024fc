package job

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/table"
	"github.com/gradfit/gradfit/saved"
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
	answers, err := answer(inputs...)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", file.Name, err), absent)
	}
	if blank := unanswered(answers); blank > 0 && !inverse {
		printWarnings(c.Err, fmt.Sprintf("no answer on %s, for lack of an input, of a fit to its group, or of a value there", count(blank, "row")))
	}
	for _, a := range answers {
		column := table.Numbers(a.Name, a.Values)
		if a.Date {
			column.Kind = table.Date
		}
		echo = append(echo, column)
	}
	return echo, nil
}

// readInputs reads every column as it is written, and those wanted as the model takes
// them. One that the file lacks may not be needed, so that is not yet an error.
func readInputs(file *table.File, wanted []saved.Field) (echo []table.Column, inputs []saved.Column, absent, err error) {
	var fields []table.Field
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
		fields, inputs = append(fields, f), append(inputs, saved.Column{Name: want.Name, Date: want.Date})
	}
	t, err := file.Read(fields...)
	if err != nil {
		return nil, nil, nil, err
	}
	echo = slices.Clip(t.Columns[:len(file.Fields)])
	for i, c := range t.Columns[len(echo):] {
		inputs[i].Values = c.Values
		for _, code := range c.Codes {
			inputs[i].Text = append(inputs[i].Text, c.Labels[code])
		}
	}
	if inputs == nil { // A model that reads no column still answers once for each row.
		inputs = []saved.Column{{Values: make([]float64, t.Rows)}}
	}
	return echo, inputs, absent, nil
}

// unanswered counts the rows on which every answer is NaN.
func unanswered(answers []saved.Column) (rows int) {
	for i := 0; len(answers) > 0 && i < len(answers[0].Values); i++ {
		if !slices.ContainsFunc(answers, func(c saved.Column) bool { return !math.IsNaN(c.Values[i]) }) {
			rows++
		}
	}
	return rows
}
