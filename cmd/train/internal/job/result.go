package job

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// resultOf is the content of result.json, or of one of its groups. That has no files and no type.
func resultOf(o *task.Outcome, d *input.Dataset, filesAndType ...task.Member) task.Object {
	return slices.Concat(
		task.Object{task.JSON("status", o.Fit.Status), task.JSON("reason", o.Fit.Reason)}, filesAndType,
		task.Object{
			task.JSON("rows", d.Rows), task.JSON("method", o.Fit.Method), task.JSON("loss", o.Fit.Loss),
			task.JSON("iterations", o.Fit.Iterations), task.JSON("evaluations", o.Fit.Evaluations),
			task.JSON("params", byName(o.Params, func(e task.Estimate) graph.Array { return e.Value })),
			task.JSON("std_errors", byName(o.Params, func(e task.Estimate) graph.Array { return e.StdError })),
			task.JSON("gradient", byName(o.Params, func(e task.Estimate) graph.Array { return e.Gradient })),
		},
		o.Details, task.Object{task.JSON("warnings", o.Warnings)})
}

func byName(estimates []task.Estimate, field func(task.Estimate) graph.Array) (values task.Object) {
	for _, e := range estimates {
		switch value := field(e); {
		case len(value.Data) == 0:
		case e.Levels != nil:
			byLevel := make(task.Object, len(e.Levels))
			for i, level := range e.Levels {
				byLevel[i] = task.JSON(level, value.Data[i])
			}
			values = append(values, task.JSON(e.Name, byLevel))
		default:
			values = append(values, task.JSON(e.Name, value))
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

// summaryOf is the tables that the terminal and the report show.
func summaryOf(o *task.Outcome, d *input.Dataset) []report.Table {
	var figures report.Table
	if d.Rows > 0 {
		figures.Rows = append(figures.Rows, []string{"rows", strconv.Itoa(d.Rows)})
	}
	if !math.IsNaN(o.Fit.Loss) {
		figures.Rows = append(figures.Rows, []string{"loss", report.Number(o.Fit.Loss)})
	}
	if o.Fit.Iterations > 0 {
		figures.Rows = append(figures.Rows, []string{"iterations", fmt.Sprintf("%d (%s)", o.Fit.Iterations, o.Fit.Method)})
	}
	for _, c := range o.Cells {
		figures.Rows = append(figures.Rows, []string{c.Name, c.String()})
	}
	tables := []report.Table{figures}
	if len(o.Params) > 0 {
		tables = append(tables, parameterTable(o))
	}
	if o.Tables != nil {
		tables = append(tables, o.Tables()...)
	}
	return tables
}

func parameterTable(o *task.Outcome) report.Table {
	t := report.Table{Header: []string{"parameter", "value"}}
	hasErrors := slices.ContainsFunc(o.Params, func(e task.Estimate) bool { return len(e.StdError.Data) > 0 })
	if hasErrors {
		t.Header = append(t.Header, "std error")
	}
	for _, e := range o.Params {
		if len(e.Value.Shape) == 2 {
			t.Rows = append(t.Rows, []string{e.Name, fmt.Sprintf("%d × %d", e.Value.Shape[0], e.Value.Shape[1]), ""}[:len(t.Header)])
			continue
		}
		for i, value := range e.Value.Data {
			row := []string{e.EntryName(i), report.Number(value), ""}
			if len(e.StdError.Data) > 0 {
				row[2] = report.Number(e.StdError.Data[i])
			}
			if i == task.LongestList {
				row = []string{fmt.Sprintf("and %d more", len(e.Value.Data)-i), "", ""}
			}
			if t.Rows = append(t.Rows, row[:len(t.Header)]); i == task.LongestList {
				break
			}
		}
	}
	return t
}
