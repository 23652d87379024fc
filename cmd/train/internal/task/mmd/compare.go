package mmd

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// compare carries out the tasks that take two samples.
func (m *model) compare(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	c, err := m.comparison(ctx, tableOf(d), tableOf(d.Versus), opts)
	if err != nil {
		return nil, err
	}
	witness, details := sync.OnceValues(c.WitnessAtRows), m.newDetails(d, d.Versus)
	details.addComparison(c)
	out := &task.Outcome{Fit: c.Fit, Warnings: slices.Concat(c.Notes, c.Warnings), Drift: c.Test != nil && c.Test.Reject, Saved: saved.Fit{MMD: &saved.MMD{Witness: c.Witness}}}
	if slices.ContainsFunc(c.Labels, func(labels []string) bool { return labels != nil }) {
		out.Saved.MMD.Labels = c.Labels
	}
	if c.Fit != nil {
		out.Params, err = task.EstimatesOf(c.Fit, nil, task.WithFree(m.named, c.Fit)...)
	} else {
		out.Fit = &optim.Result{Status: optim.Evaluated, Reason: m.verdict(c), Loss: c.Estimate.Unbiased}
		out.Params, err = m.givenParams(c.Estimate)
	}
	if err != nil {
		return nil, err
	}
	if out.Drift && out.Fit.Status != optim.Interrupted {
		values, err := witness()
		if err != nil {
			return nil, err
		}
		details.WitnessRows = slices.Concat(extremeRows(d, values[0], 1), extremeRows(d.Versus, values[1], -1))
	}
	if m.setup.Files.HasReference() && c.Test != nil {
		out.Memo = strconv.AppendFloat(nil, m.keys.Level, 'g', -1, 64)
	}
	out.Predictions = func() ([]table.Column, error) {
		values, err := witness()
		return stacked(d, values), err
	}
	out.Figures = func() (_, _ report.Figure, _ error) {
		values, err := witness()
		return comparisonFigure(d, c, values, m.setup.Files.HasReference()), nil, err
	}
	return details.complete(out), nil
}

func (m *model) comparison(ctx context.Context, first, second *table.Table, opts optim.Options) (*mmd.Comparison, error) {
	switch m.keys.Task {
	case "estimate":
		return m.library.Measure(ctx, first, second)
	case "learn":
		return m.library.CompareLearned(ctx, first, second, opts)
	}
	return m.library.Compare(ctx, first, second)
}

func (m *model) verdict(c *mmd.Comparison) string {
	if c.Test == nil {
		return "MMD² was estimated"
	}
	if c.Test.Undecided {
		return fmt.Sprintf("the test cannot decide at level %g (p = %.3g)", m.keys.Level, c.Test.PValue)
	}
	return verdict(m.keys.Level, "p", c.Test.PValue, c.Differing() != nil)
}

func verdict(level float64, name string, p float64, namesColumns bool) string {
	figures := fmt.Sprintf("at level %g (%s = %.3g)", level, name, p)
	switch {
	case p > level:
		return "there is no evidence that the samples differ " + figures
	case namesColumns:
		return "the samples differ " + figures
	}
	return "the samples differ " + figures + ", in the columns taken together more than in any one"
}

// givenParams are the kernel's parameters that the config gave a value.
func (m *model) givenParams(e *mmd.Estimate) ([]task.Estimate, error) {
	given := slices.DeleteFunc(slices.Clone(m.named), func(param graph.Expr) bool { return slices.Contains(m.library.Search, param) })
	if len(given) == 0 || e.Expr.IsZero() {
		return nil, nil
	}
	at, err := optim.NewProblem(e.Expr).Evaluate()
	if err != nil {
		return nil, err
	}
	return task.EstimatesOf(at, nil, given...)
}

// extremeRows lists the rows of a sample where it most outnumbers the other.
func extremeRows(d *input.Dataset, witness []float64, sign float64) (rows []witnessRow) {
	const shown = 5
	var top []int
	for i, value := range witness {
		if len(top) < shown || sign*value > sign*witness[top[shown-1]] {
			top = append(top, i)
			slices.SortStableFunc(top, func(a, b int) int { return cmp.Compare(sign*witness[b], sign*witness[a]) })
			top = top[:min(len(top), shown)]
		}
	}
	for _, i := range top {
		rows = append(rows, witnessRow{d.Name, d.Position(i), witness[i]})
	}
	return rows
}

// echo is the columns that say which row a prediction is for: its values if they are few, and else its place.
func echo(d *input.Dataset) []table.Column {
	const mostColumns = 20
	if len(d.X) <= mostColumns {
		return d.Echo()
	}
	places := make([]string, d.Rows)
	for row := range places {
		places[row] = filepath.Base(d.Position(row))
	}
	return []table.Column{frame.Strings("row", places)}
}

// stacked has the rows of both samples, each with the witness there.
func stacked(first *input.Dataset, witness [2][]float64) []table.Column {
	second := first.Versus
	columns := []table.Column{frame.Strings("sample", slices.Concat(slices.Repeat([]string{first.Name}, first.Rows), slices.Repeat([]string{second.Name}, second.Rows)))}
	below := echo(second)
	for j, c := range echo(first) {
		if c.Kind.IsNumeric() && below[j].Kind.IsNumeric() {
			c.Values = slices.Concat(c.Values, below[j].Values)
		} else {
			c = frame.Strings(c.Name, slices.Concat(c.AsText().Cells(), below[j].AsText().Cells()))
		}
		columns = append(columns, c)
	}
	return append(columns, table.Numbers("witness", slices.Concat(witness[:]...)))
}
