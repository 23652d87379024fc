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

// A Query is what train predict is asked. Its rows are a file's, or else made by the model.
type Query struct {
	Model, Data string
	Overrides   []string // Of how to read Data.
	Ahead, Grid *int
	Inverse     bool
	Extras      saved.Extras
}

func (q Query) check() error {
	switch makesRows := q.Ahead != nil || q.Grid != nil; {
	case q.Ahead != nil && q.Grid != nil:
		return errors.New("--ahead and --grid each make the rows, so give one of them")
	case makesRows && (q.Data != "" || len(q.Overrides) > 0):
		return errors.New("--ahead and --grid make the rows, so they take no file, and no --set")
	case !makesRows && q.Data == "":
		return errors.New("predict needs a file of rows, or for a model of type gp, --ahead or --grid")
	case q.Inverse && (makesRows || q.Extras != saved.Extras{}):
		return errors.New("--inverse is for type pwlr, and --ahead, --grid, --components and --samples for gp")
	}
	return nil
}

// Predict prints the rows' columns and then a saved model's answers, as CSV.
func Predict(console Console, q Query) error {
	columns, err := console.predict(q)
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

func (c Console) predict(q Query) ([]table.Column, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	m, err := saved.Load(q.Model)
	if err == nil {
		m.Extras, err = q.Extras, q.Extras.Check(m)
	}
	if err != nil {
		return nil, err
	}
	if m.Unfinished != "" {
		c.warn(fmt.Sprintf("%s is a partial model, from a run that did not finish its fit (%s)", q.Model, m.Unfinished))
	}
	var rows *table.Table
	switch {
	case q.Ahead != nil:
		rows, err = m.Ahead(*q.Ahead)
	case q.Grid != nil:
		rows, err = m.Grid(*q.Grid)
	default:
		return c.predictFile(m, q)
	}
	if err != nil {
		return nil, err
	}
	answers, err := m.PredictTable(rows)
	if err != nil {
		return nil, err
	}
	return slices.Concat(rows.Columns, answers.Columns), nil
}

func (c Console) predictFile(m *saved.Model, q Query) ([]table.Column, error) {
	file, err := c.openData(q.Data, q.Overrides)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	answer, wanted := m.PredictTable, m.Inputs
	if q.Inverse {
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
	c.warn(answers.Notes...)
	if blank := unanswered(answers.Columns); blank != nil && !q.Inverse {
		c.warn(fmt.Sprintf("no answer on %s, the first at %s, for lack of an input, of a fit to its group, or of a value there",
			suggest.Count(len(blank), "row"), inputs.Position(blank[0])))
	}
	return append(echo, answers.Columns...), nil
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

// unanswered lists the rows on which every answer is missing.
func unanswered(answers []table.Column) (rows []int) {
	for i := 0; len(answers) > 0 && i < answers[0].Len(); i++ {
		if !slices.ContainsFunc(answers, func(c table.Column) bool { return !c.Missing(i) }) {
			rows = append(rows, i)
		}
	}
	return rows
}
