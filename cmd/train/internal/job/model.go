// Package job carries out a config: it reads the data, fits the model to each
// group of rows, and writes the results.
//
// This file is the seam. A model type gives only what is particular to it, and the
// rest of the package does once what all types share.
package job

import (
	"context"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// modelTypes is filled by the file of each type.
var modelTypes = map[string]modelType{}

type modelType struct {
	// needs says what to read besides the columns that the data section names. It may be nil.
	needs func(*config.Config) needs
	// setUp runs once, after the data is read, and reports every fault in the model's formulas.
	setUp func(*setup) (model, error)
	// starter writes the config of `train init`, from the line after data.path.
	starter func(guess) (string, error)
}

type needs struct {
	inputs []config.Formula // Formulas whose columns both fitting and predicting need.
	others []config.Formula // Formulas whose columns only fitting needs.
	versus []config.Formula // If given, data.versus supplies the columns of these in place of data.x.

	categories bool // data.x may name text columns.
	// defaultX picks the columns when data.x is left out, from all but group_by and split_by.
	// Text columns come without their cells.
	defaultX func(columns []table.Column) (names, warnings []string)
}

// A model is shared by all groups, so its methods may be called side by side.
// Their errors are faults of the config or the data.
type model interface {
	// fit passes opts on to each optim.Fit. When ctx ends it returns the best point so far.
	fit(ctx context.Context, d *dataset, opts optim.Options) (*outcome, error)
	// loss is what fit would lower, at its start, for `train check`; or zero if there is none.
	loss(d *dataset) (graph.Expr, error)
}

// outcome is one fit to one dataset.
type outcome struct {
	// fit gives status, reason, loss, the counts and the history. A model that runs
	// several fits, or none, fills one in.
	fit      *optim.Result
	params   []estimate
	details  any    // A struct with json tags, for the type's own key in result.json. NaN becomes null.
	cells    []cell // The headline figures besides params, for the summary and the table of groups.
	warnings []string
	saved    saved.Fit // With the type's own field set.

	// These cost time and are not wanted for every group. Each may be nil.
	predictions func() ([]table.Column, error) // All of predictions.csv; see dataset.echo.
	figures     func() (fit, residuals report.Figure, err error)
	tables      func() []report.Table // More for the summary and the report.
}

// estimate is a parameter's entry in params, std_errors and gradient. An array with no data is left out.
type estimate struct {
	name                      string
	value, stdError, gradient graph.Array
}

// cell is a named number, or text if that is not empty.
type cell struct {
	name  string
	value float64
	text  string
}

// guess is what `train init` makes of a file.
type guess struct {
	table  *table.Table   // Every column, as the kind that it appears to be.
	x, y   table.Column   // The likeliest input and response; without a name if there is none.
	inputs []table.Column // The numeric and date columns other than y.
}
