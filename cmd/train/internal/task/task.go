// Package task is the seam between a run and a type of model. A type, in a package below this one,
// turns its keys into calls of the library, and their results into tables and figures. Package job
// does once what all types share.
package task

import (
	"context"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// Type is what a value of model.type stands for.
type Type struct {
	// Needs says what to read besides the columns that the data section names.
	Needs func(*config.Config) input.Needs
	// New runs once, after the data is read, and reports every fault in the model's formulas.
	New func(*Setup) (Model, error)
	// Starter writes the config of `train init`, from the line after data.path.
	Starter func(Guess) (string, error)

	// Compare looks at all groups together, once they are fitted or merged. It may be nil.
	Compare func(groupBy []string, groups []*Group) (Comparison, error)
	// TestsDrift reports whether a config's outcomes set Drift. It may be nil.
	TestsDrift func(*config.Config) bool
}

// A Model is shared by all groups, so its methods may be called side by side.
// Their errors are faults of the config or the data.
type Model interface {
	// Fit passes opts on to each optim.Fit. When ctx ends it returns the best point so far.
	Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*Outcome, error)
	// Loss is what Fit would lower, at its start, for `train check`; or zero if there is none.
	Loss(d *input.Dataset) (graph.Expr, error)
}

// Outcome is one fit to one dataset.
type Outcome struct {
	// Fit gives status, reason, loss, the counts and the history. A model that runs
	// several fits, or none, fills one in.
	Fit      *optim.Result
	Params   []Estimate
	Details  Object // More members of result.json, among them the one named after the type.
	Cells    []Cell // The headline figures besides Params, for the summary and the table of groups.
	Warnings []string
	Saved    saved.Fit // With the type's own field set.
	Drift    bool      // A test found that the samples differ.
	Memo     []byte    // What Type.Compare needs of a group besides its cells. It is kept on disk.

	// These cost time and are not wanted for every group. Each may be nil.
	Predictions func() ([]table.Column, error) // All of predictions.csv; see Dataset.Echo.
	Figures     func() (fit, residuals report.Figure, err error)
	Tables      func() []report.Table // More for the summary and the report.
}

// Cell is a named number, or text if that is not empty.
type Cell struct {
	Name  string
	Value float64
	Text  string
}

func (c Cell) String() string {
	if c.Text != "" {
		return c.Text
	}
	return report.Number(c.Value)
}

// Interval is a lower and an upper end. One that does not exist is infinite or NaN, and is written as null.
type Interval [2]float64
