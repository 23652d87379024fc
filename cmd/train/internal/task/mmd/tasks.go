package mmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
)

// mmdFit is a task carried out on one dataset. The results that the task does not give are nil.
type mmdFit struct {
	*mmdModel
	data   *input.Dataset
	labels [][]string
	x, y   graph.Expr // y is the second sample, or the one that was fitted.

	result   *optim.Result
	params   []task.Estimate
	estimate *mmd.Estimate
	test     *mmd.Test
	columns  []mmd.Column
	matched  *mmd.Match
	witness  *mmd.Witness
	notes    []string
}

func (f *mmdFit) compare(ctx context.Context, opts optim.Options) (err error) {
	if err := checkSamples(f.data); err != nil {
		return err
	}
	f.y = sample(f.data.Versus, f.labels)
	switch f.keys.Task {
	case "estimate":
		err = f.runEstimate(ctx, f.model)
		if err == nil {
			f.witness, err = f.model.Witness(ctx, f.x, f.y)
		}
		return err
	case "learn":
		err = f.runLearn(ctx, opts)
	default:
		err = f.runTest(ctx)
	}
	if err != nil {
		return err
	}
	f.witness, f.notes = f.test.Witness, append(f.notes, f.test.Notes...)
	if ctx.Err() == nil {
		f.columns, err = f.model.Columns(ctx, f.x, f.y)
	}
	return err
}

func (f *mmdFit) runEstimate(ctx context.Context, model mmd.Model) (err error) {
	if f.estimate, err = model.Estimate(ctx, f.x, f.y); err != nil {
		return err
	}
	f.result = &optim.Result{Status: optim.Evaluated, Reason: "MMD² was estimated", Loss: f.estimate.Unbiased}
	if f.keys.Task == "estimate" {
		f.notes = f.estimate.Notes
	}
	used := slices.DeleteFunc(slices.Clone(f.named), func(param graph.Expr) bool { return slices.Contains(f.model.Search, param) })
	if len(used) == 0 || f.estimate.Expr.IsZero() {
		return nil
	}
	at, err := optim.NewProblem(f.estimate.Expr).Evaluate()
	if err == nil {
		f.params, err = task.EstimatesOf(at, nil, used...)
	}
	return err
}

// runTest also gives the size of the difference, for no more work than the test takes.
func (f *mmdFit) runTest(ctx context.Context) (err error) {
	if f.test, err = f.model.Test(ctx, f.x, f.y); err != nil {
		return err
	}
	const estimatedRows = 50_000
	model := f.model
	model.Aggregated, model.ExactRows = false, max(model.ExactRows, estimatedRows)
	if err := f.runEstimate(ctx, model); err != nil {
		return err
	}
	verdict := "there is no evidence that the samples differ"
	if f.test.Reject {
		verdict = "the samples differ"
	}
	f.result.Reason = fmt.Sprintf("%s at level %g (p = %.3g)", verdict, f.keys.Level, f.test.PValue)
	return nil
}

func (f *mmdFit) runLearn(ctx context.Context, opts optim.Options) error {
	learned, err := f.model.Learn(ctx, f.x, f.y, opts)
	if err != nil {
		return err
	}
	f.result, f.test, f.estimate = learned.Fit, learned.Test, learned.Estimate
	f.params, err = task.EstimatesOf(f.result, nil, task.WithFree(f.named, f.result)...)
	return err
}

func (f *mmdFit) match(ctx context.Context, opts optim.Options) (err error) {
	switch points := f.keys.Points; {
	case f.keys.Task == "fit":
		f.matched, err = f.model.Fit(ctx, f.x, graph.Substitute(f.simulated, f.data.With...), opts)
	case points.Rows != nil:
		f.matched, err = f.model.CompressFrom(ctx, f.x, graph.Rows(points.Rows), opts)
	default:
		f.matched, err = f.model.Compress(ctx, f.x, points.Count, opts)
	}
	if err != nil {
		return err
	}
	f.result, f.witness, f.notes, f.y = f.matched.Fit, f.matched.Witness, f.matched.Notes, f.matched.Sample.Expr()
	if f.keys.Task == "compress" {
		f.params = []task.Estimate{{Name: "points", Value: f.matched.Sample}}
		return nil
	}
	f.params, err = task.EstimatesOf(f.result, nil, slices.DeleteFunc(f.Parameters(), func(p graph.Expr) bool { return !f.simulated.DependsOn(p) })...)
	return err
}
