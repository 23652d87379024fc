package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/optim"
)

// trainOne runs a config with no groups.
func (r *run) trainOne(ctx context.Context) (err error) {
	var o *task.Outcome
	p, opts := &progress{total: r.config.Optimizer.MaxIterations}, r.config.FitOptions()
	opts.Callback, opts.Checkpoint = p.step, r.checkpoints.Of(0)
	r.watch(p, func() { o, err = r.fit(p.stages.On(ctx), r.setup.First, opts) })
	if errors.Is(err, ErrInterrupted) {
		return errors.Join(err, r.settle(optim.Interrupted))
	} else if err != nil {
		return badInput(r.placed(err))
	}
	r.console.warn(o.Warnings...)
	o.Warnings = slices.Concat(r.setup.Warnings(), o.Warnings)

	grace, cancel := withGrace(ctx)
	defer cancel()
	var views []store.Output
	var viewErr error
	r.watch(p, func() {
		views, viewErr = abandonable(grace, func() ([]store.Output, error) { return r.views(p.stages.On(ctx), o) })
	})
	if errors.Is(viewErr, ErrInterrupted) && o.Fit.Status != optim.Interrupted {
		// The views may still be reading the outcome, so it is copied and not changed.
		cut, fit := *o, *o.Fit
		fit.Status, fit.Reason = optim.Interrupted, fmt.Sprintf("the fit had ended as %s, and its predictions and figures were not yet made", o.Fit.Status)
		cut.Fit, o = &fit, &cut
	}
	if viewErr != nil {
		viewErr = fmt.Errorf("the fit was written without its predictions and figures: %w", viewErr)
	}
	end, err := r.publishOne(o, views)
	if err != nil {
		return errors.Join(err, r.checkpoints.Save())
	}
	return errors.Join(r.settle(end.status), viewErr, r.console.conclude(end, r.request.FailOnDrift))
}

func (r *run) publishOne(o *task.Outcome, views []store.Output) (end ending, err error) {
	end = ending{status: o.Fit.Status, reason: o.Fit.Reason, tables: summaryOf(o, r.setup.First)}
	if o.Drift {
		end.drift = o.Fit.Reason
	}
	m := r.data.Describe(r.config.Model.Type)
	m.Fit, m.Unfinished = o.Saved, unfinished(end.status, end.reason)
	outputs := []store.Output{{Name: store.ModelFile, Write: m.Write}, csvOutput(store.HistoryFile, historyOf(o.Fit))}
	end.folder, err = r.folder.Publish(end.status == optim.Interrupted, append(outputs, views...), func(w io.Writer, files []string) error {
		result := resultOf(o, r.setup.First, task.JSON("files", files), task.JSON("type", m.Type))
		_, err := fmt.Fprintf(w, "%s\n", result.Encode(true))
		return err
	})
	return end, err
}

// withGrace ends a little after ctx: time for an interrupted run to draw its figures, if they are quick.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 400 * time.Millisecond
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// views makes the files that show a fit.
func (r *run) views(ctx context.Context, o *task.Outcome) (outputs []store.Output, err error) {
	made := stage.Begin(ctx, "outputs made (predictions, figures)", 2)
	defer made.End()
	if o.Predictions != nil && (r.config.Predictions == nil || *r.config.Predictions) {
		columns, err := o.Predictions()
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, csvOutput(store.PredictionsFile, columns))
	}
	made.Advance()
	var fit, diagnostics report.Figure
	if o.Figures != nil {
		if fit, diagnostics, err = o.Figures(); err != nil {
			return nil, err
		}
	}
	if history := historyOf(o.Fit); len(o.Fit.History) > 1 || len(fit) == 0 {
		diagnostics = append(diagnostics, report.LossCurve(history[0].Values, history[2].Values))
	}
	if len(fit) == 0 {
		fit, diagnostics = diagnostics, nil
	}
	page := report.Page{
		Title: r.config.Name(), Status: string(o.Fit.Status), Reason: o.Fit.Reason,
		Warnings: o.Warnings, Tables: summaryOf(o, r.setup.First), Config: r.config.Text,
	}
	if page.Fit, err = fit.Draw(); err == nil && len(diagnostics) > 0 {
		page.Diagnostics, err = diagnostics.Draw()
	}
	if err != nil {
		return nil, err
	}
	return append(outputs, store.Bytes(store.PlotFile, page.Fit), store.Output{Name: store.ReportFile, Write: page.WriteHTML}), nil
}
