package job

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// result is the content of result.json, or of one of its groups, which has no files.
func (o *outcome) result(modelType string, d *dataset, files []string) object {
	result := object{{"status", o.fit.Status}, {"reason", o.fit.Reason}}
	if files != nil {
		result = append(result, member{"files", files}, member{"type", modelType})
	}
	result = append(result, object{
		{"rows", d.rows}, {"method", o.fit.Method}, {"loss", o.fit.Loss}, {"iterations", o.fit.Iterations}, {"evaluations", o.fit.Evaluations},
		{"params", o.byName(func(e estimate) graph.Array { return e.value })},
		{"std_errors", o.byName(func(e estimate) graph.Array { return e.stdError })},
		{"gradient", o.byName(func(e estimate) graph.Array { return e.gradient })},
	}...)
	if o.details != nil {
		result = append(result, member{modelType, o.details})
	}
	return append(result, member{"warnings", o.warnings})
}

func (o *outcome) byName(field func(estimate) graph.Array) (values object) {
	for _, e := range o.params {
		if value := field(e); len(value.Data) > 0 {
			values = append(values, member{e.name, value})
		}
	}
	return values
}

// historyOf has the columns iteration, evaluations, loss and, under optimizer.holdout, held_out.
func historyOf(fit *optim.Result) []table.Column {
	var iterations, evaluations, losses, heldOut []float64
	for _, h := range fit.History {
		iterations, evaluations = append(iterations, float64(h.Iteration)), append(evaluations, float64(h.Evaluations))
		losses, heldOut = append(losses, h.Loss), append(heldOut, h.HeldOut)
	}
	columns := []table.Column{table.Numbers("iteration", iterations), table.Numbers("evaluations", evaluations), table.Numbers("loss", losses)}
	if slices.ContainsFunc(heldOut, func(loss float64) bool { return !math.IsNaN(loss) }) {
		columns = append(columns, table.Numbers("held_out", heldOut))
	}
	return columns
}

// longestList is the most entries of a parameter that tables show. result.json has them all.
const longestList = 20

// entryName is "w" for a number and "w[2]" for an entry of a list.
func (e estimate) entryName(i int) string {
	if len(e.value.Shape) == 0 {
		return e.name
	}
	return fmt.Sprintf("%s[%d]", e.name, i)
}

func (c cell) String() string {
	if c.text != "" {
		return c.text
	}
	return report.Number(c.value)
}

// summary is the tables that the terminal and the report show.
func (o *outcome) summary(d *dataset) []report.Table {
	var figures report.Table
	if d.rows > 0 {
		figures.Rows = append(figures.Rows, []string{"rows", strconv.Itoa(d.rows)})
	}
	if !math.IsNaN(o.fit.Loss) {
		figures.Rows = append(figures.Rows, []string{"loss", report.Number(o.fit.Loss)})
	}
	if o.fit.Iterations > 0 {
		figures.Rows = append(figures.Rows, []string{"iterations", fmt.Sprintf("%d (%s)", o.fit.Iterations, o.fit.Method)})
	}
	for _, c := range o.cells {
		figures.Rows = append(figures.Rows, []string{c.name, c.String()})
	}
	tables := []report.Table{figures}
	if len(o.params) > 0 {
		tables = append(tables, o.parameterTable())
	}
	if o.tables != nil {
		tables = append(tables, o.tables()...)
	}
	return tables
}

func (o *outcome) parameterTable() report.Table {
	t := report.Table{Header: []string{"parameter", "value"}}
	hasErrors := slices.ContainsFunc(o.params, func(e estimate) bool { return len(e.stdError.Data) > 0 })
	if hasErrors {
		t.Header = append(t.Header, "std error")
	}
	for _, e := range o.params {
		if len(e.value.Shape) == 2 {
			t.Rows = append(t.Rows, []string{e.name, fmt.Sprintf("%d × %d", e.value.Shape[0], e.value.Shape[1]), ""}[:len(t.Header)])
			continue
		}
		for i, value := range e.value.Data {
			row := []string{e.entryName(i), report.Number(value), ""}
			if len(e.stdError.Data) > 0 {
				row[2] = report.Number(e.stdError.Data[i])
			}
			if i == longestList {
				row = []string{fmt.Sprintf("and %d more", len(e.value.Data)-i), "", ""}
			}
			if t.Rows = append(t.Rows, row[:len(t.Header)]); i == longestList {
				break
			}
		}
	}
	return t
}

// conclude prints result.json or the summary.
func (c Console) conclude(f folder, status optim.Status, reason string, tables []report.Table) error {
	if c.JSON {
		file, err := os.Open(f.file(resultFile))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(c.Out, file)
		return err
	}
	if c.Quiet {
		return nil
	}
	_, first := fmt.Fprintf(c.Out, "%s: %s\n\n", status, reason)
	second := report.WriteText(c.Out, tables...)
	_, third := fmt.Fprintf(c.Out, "\nResults are in %s\n", f.path)
	return errors.Join(first, second, third)
}

func printWarnings(w io.Writer, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
}

// placed gives an error of the model the position of the model's section, if it has none.
func (s *setup) placed(err error) error {
	if _, hasPosition := errors.AsType[*config.Error](err); hasPosition || err == nil {
		return err
	}
	return s.Errorf("model", "%w", err)
}
