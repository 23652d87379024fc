package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// trainOne runs a config with no groups.
func (r *run) trainOne(ctx context.Context) (err error) {
	var o *outcome
	p, opts := &progress{total: r.Optimizer.MaxIterations}, fitOptions(r.Config)
	opts.Callback, opts.Checkpoint = p.step, r.checkpoints.of(0)
	r.watch(p, func() { o, err = r.fit(ctx, r.first, opts) })
	if errors.Is(err, ErrInterrupted) {
		return errors.Join(err, r.settle(optim.Interrupted))
	} else if err != nil {
		return badInput(r.placed(err))
	}
	printWarnings(r.Err, o.warnings...)
	o.warnings = slices.Concat(r.warnings, o.warnings)

	m := r.savedModel()
	m.Fit = o.saved
	outputs := []output{{modelFile, m.Write}, csvOutput(historyFile, historyOf(o.fit))}
	grace, cancel := withGrace(ctx)
	defer cancel()
	views, viewErr := abandonable(grace, func() ([]output, error) { return r.views(o) })
	err = r.folder.publish(append(outputs, views...), func(w io.Writer, files []string) error {
		_, err := fmt.Fprintf(w, "%s\n", encodeJSON(o.result(r.Model.Type, r.first, files), "  "))
		return err
	})
	if err != nil {
		return errors.Join(err, r.checkpoints.save())
	}
	if viewErr != nil {
		viewErr = fmt.Errorf("the fit was written without its predictions and figures: %w", viewErr)
	}
	return errors.Join(r.settle(o.fit.Status), r.conclude(r.folder, o.fit.Status, o.fit.Reason, o.summary(r.first)), viewErr, verdict(o.fit.Status, o.fit.Reason))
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
func (r *run) views(o *outcome) (outputs []output, err error) {
	if o.predictions != nil && (r.Predictions == nil || *r.Predictions) {
		columns, err := o.predictions()
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, csvOutput(predictionsFile, columns))
	}
	var fit, diagnostics report.Figure
	if o.figures != nil {
		if fit, diagnostics, err = o.figures(); err != nil {
			return nil, err
		}
	}
	if history := historyOf(o.fit); len(o.fit.History) > 1 || len(fit) == 0 {
		diagnostics = append(diagnostics, report.LossCurve(history[0].Values, history[2].Values))
	}
	if len(fit) == 0 {
		fit, diagnostics = diagnostics, nil
	}
	page := report.Page{
		Title: r.Name(), Status: string(o.fit.Status), Reason: o.fit.Reason,
		Warnings: o.warnings, Tables: o.summary(r.first), Config: r.Text,
	}
	if page.Fit, err = fit.Draw(); err == nil && len(diagnostics) > 0 {
		page.Diagnostics, err = diagnostics.Draw()
	}
	if err != nil {
		return nil, err
	}
	return append(outputs, bytesOutput(plotFile, page.Fit), output{reportFile, page.WriteHTML}), nil
}

func csvOutput(name string, columns []table.Column) output {
	return output{name, func(w io.Writer) error { return table.WriteCSV(w, distinctNames(columns)...) }}
}

// distinctNames renames an input column that has the name of an answer, which comes after it.
func distinctNames(columns []table.Column) []table.Column {
	columns, taken := slices.Clone(columns), map[string]bool{}
	for i := range slices.Backward(columns) {
		for taken[columns[i].Name] {
			columns[i].Name += "_input"
		}
		taken[columns[i].Name] = true
	}
	return columns
}
