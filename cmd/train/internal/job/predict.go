package job

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/internal/suggest"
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
	if m.Unfinished != "" {
		c.warn(fmt.Sprintf("%s is a partial model, from a run that did not finish its fit (%s)", modelPath, m.Unfinished))
	}
	file, err := c.openData(dataPath, overrides)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	answer, wanted := m.PredictTable, m.Inputs
	if inverse {
		answer, wanted = m.InverseTable, m.InverseInputs
	}
	echo, inputs, absent, err := readInputs(file, wanted)
	if err != nil {
		return nil, err
	}
	c.warn(file.Notes...)
	answers, err := answer(inputs)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", file.Name, err), absent)
	}
	if blank := unanswered(answers); blank > 0 && !inverse {
		c.warn(fmt.Sprintf("no answer on %s, for lack of an input, of a fit to its group, or of a value there", suggest.Count(blank, "row")))
	}
	return append(echo, answers...), nil
}

// readInputs reads every column as it is written, and those wanted as the model takes
// them. One that the file lacks may not be needed, so that is not yet an error.
func readInputs(file *table.File, wanted []saved.Field) (echo []table.Column, inputs *table.Table, absent, err error) {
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
	echo, inputs = slices.Clip(t.Columns[:len(file.Fields)]), t.With(t.Columns[len(file.Fields):]...)
	for i := range inputs.Columns {
		inputs.Columns[i].Name = names[i]
	}
	return echo, inputs, absent, nil
}

// unanswered counts the rows on which every answer is missing.
func unanswered(answers []table.Column) (rows int) {
	for i := 0; len(answers) > 0 && i < answers[0].Len(); i++ {
		if !slices.ContainsFunc(answers, func(c table.Column) bool { return !c.Missing(i) }) {
			rows++
		}
	}
	return rows
}
