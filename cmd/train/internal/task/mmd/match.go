package mmd

import (
	"context"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// match carries out the tasks that fit a sample to the data.
func (m *model) match(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	x := d.Matrix().Named(d.Name)
	match, err := m.matchTo(ctx, x, d, opts)
	if err != nil {
		return nil, err
	}
	details := m.newDetails(d)
	details.Biased, details.Lengthscale = match.Fit.Loss, lengthscale(match.Lengthscale)
	out := &task.Outcome{Fit: match.Fit, Warnings: slices.Concat(match.Notes, match.Fit.Warnings), Saved: saved.Fit{MMD: &saved.MMD{Witness: match.Witness}}}
	if m.keys.Task == "compress" {
		details.Points, out.Params = match.Sample, []task.Estimate{{Name: "points", Value: match.Sample}}
	} else {
		used := slices.DeleteFunc(m.setup.Parameters(), func(p graph.Expr) bool { return !m.simulated.DependsOn(p) })
		if out.Params, err = task.EstimatesOf(match.Fit, nil, used...); err != nil {
			return nil, err
		}
	}
	witness := sync.OnceValues(func() (values [2][]float64, err error) {
		if values[0], err = match.Witness.At(x); err == nil {
			values[1], err = match.Witness.At(match.Sample.Expr())
		}
		return values, err
	})
	out.Predictions = func() ([]table.Column, error) {
		values, err := witness()
		return append(echo(d), table.Numbers("witness", values[0])), err
	}
	out.Figures = func() (_, _ report.Figure, _ error) {
		values, err := witness()
		return matchFigure(d, match.Sample, values, m.keys.Task == "compress"), nil, err
	}
	return details.complete(out), nil
}

func (m *model) matchTo(ctx context.Context, x graph.Expr, d *input.Dataset, opts optim.Options) (*mmd.Match, error) {
	switch points := m.keys.Points; {
	case m.keys.Task == "fit":
		return m.library.Fit(ctx, x, graph.Substitute(m.simulated, d.With...), opts)
	case points.Rows != nil:
		return m.library.CompressFrom(ctx, x, graph.Rows(points.Rows), opts)
	default:
		return m.library.Compress(ctx, x, points.Count, opts)
	}
}
