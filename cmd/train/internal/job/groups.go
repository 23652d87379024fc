package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/optim"
)

const (
	failed  optim.Status = "failed"  // A group that could not be fitted.
	omitted optim.Status = "omitted" // A group that data.where leaves no row of. It is in no result.

	mostPredictions = 1_000_000 // Rows in all, past which groups write predictions.csv only on request.
	drawnGroups     = 6         // The first groups have their figures in the report.
	// With more groups than this, each is a small share of the run, and a resumed run just starts the unfinished ones again.
	mostCheckpointed = 256
)

// trainGroups fits this shard's groups on all cores.
func (r *run) trainGroups(ctx context.Context) error {
	var todo []int
	for i, g := range r.data.Groups {
		if r.identity.Shard.Holds(g.Key) {
			todo = append(todo, i)
		}
	}
	j, err := r.startJournal(len(todo))
	if err != nil {
		return err
	}
	defer j.Close()
	todo = slices.DeleteFunc(todo, func(i int) bool { return j.Records[i] != nil && j.Records[i].Status != optim.Interrupted })
	p := &progress{done: j.Head.Groups - len(todo), total: j.Head.Groups, isGrouped: true}
	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.watch(p, func() {
		parallel.Run(parallel.Workers(), len(todo), func(_, i int) {
			if working.Err() != nil {
				return
			}
			if err := r.trainGroup(working, j, todo[i]); err != nil {
				abort(r.folder.Unwritable(err))
			}
			p.groupDone()
		})
	})
	if working.Err() != nil && ctx.Err() == nil {
		return context.Cause(working)
	}
	r.plan = plan{} // The table is most of the memory in use, and writing the results needs some.
	return r.publishGroups(j)
}

func (r *run) publishGroups(j *store.Journal) (err error) {
	all := gather(j)
	var extra []store.Output
	switch isShard := r.identity.Shard.Count > 0; {
	case !isShard && all.allFailed() != nil:
		return errors.Join(all.allFailed(), j.Close(), r.settle(failed))
	case !isShard:
		err = all.compare(r.console.Types[r.config.Model.Type])
	case all.status != optim.Interrupted:
		extra = append(extra, j.Shard())
	}
	if err != nil {
		return err
	}
	end, err := all.publish(r.console, r.folder, extra...)
	if err != nil {
		return err
	}
	return errors.Join(j.Close(), r.settle(end.status), r.console.conclude(end, r.request.FailOnDrift))
}

func (r *run) startJournal(groups int) (*store.Journal, error) {
	if !r.wantsGroupPredictions() && r.config.Predictions == nil {
		warning := fmt.Sprintf("%s is not written for groups of over %d rows in all; set predictions: true, or use train predict", store.PredictionsFile, mostPredictions)
		r.setup.Warn(warning)
		r.console.warn(warning)
	}
	return r.folder.Journal(store.Head{
		Identity: r.identity, Name: r.config.Name(), Config: r.config.Text, Model: r.data.Describe(r.config.Model.Type),
		Groups: groups, Warnings: r.setup.Warnings(), TestsDrift: r.testsDrift(),
	})
}

func (r *run) wantsGroupPredictions() bool {
	if r.config.Predictions != nil {
		return *r.config.Predictions
	}
	return r.data.Tables()[0].Rows <= mostPredictions
}

// trainGroup adds a group to the journal, and fails only if that does.
func (r *run) trainGroup(ctx context.Context, j *store.Journal, index int) error {
	key := r.data.Groups[index].Key
	rec := &store.Record{Index: index, Key: key, Headers: map[int][]string{}}
	p, err := r.fitGroup(ctx, rec)
	switch {
	case errors.Is(err, ErrInterrupted):
		return nil
	case errors.Is(err, input.ErrNoRows):
		rec.Status = omitted
	case err != nil:
		rec, p = &store.Record{Index: index, Key: key, Status: failed, Reason: err.Error()}, store.Parts{}
		p[store.ResultPart] = append(groupLabel(key), task.JSON("status", failed), task.JSON("reason", rec.Reason)).Encode(false)
	}
	if err := j.Add(rec, p); err != nil || rec.Status == optim.Interrupted {
		return err
	}
	r.checkpoints.Drop(index)
	return nil
}

func groupLabel(key frame.Key) task.Object {
	return task.Object{task.JSON("group", key.String()), task.JSON("key", key)}
}

func (r *run) fitGroup(ctx context.Context, rec *store.Record) (p store.Parts, err error) {
	defer recoverTo(&err)
	d, err := r.setup.Dataset(r.data.Groups[rec.Index])
	if err != nil {
		return p, err
	}
	opts := r.config.FitOptions()
	if len(r.data.Groups) <= mostCheckpointed {
		opts.Checkpoint = r.checkpoints.Of(rec.Index)
	}
	o, err := r.fit(ctx, d, opts)
	if err != nil {
		return p, err
	}
	rec.Status, rec.Reason, rec.Iterations, rec.Evaluations, rec.Warnings = o.Fit.Status, o.Fit.Reason, o.Fit.Iterations, o.Fit.Evaluations, o.Warnings
	for _, c := range rowOf(o, d) {
		rec.Cells = append(rec.Cells, store.Cell{Name: c.Name, Bits: math.Float64bits(c.Value), Text: c.Text})
	}
	rec.Drift = o.Drift
	p[store.ResultPart], p[store.MemoPart] = append(groupLabel(rec.Key), resultOf(o, d)...).Encode(false), o.Memo
	if p[store.ModelPart], err = json.Marshal(o.Saved); err != nil {
		return p, err
	}
	if rec.Headers[store.HistoryPart], p[store.HistoryPart], err = groupCSV(r.data.GroupBy, rec.Key, historyOf(o.Fit)); err != nil || rec.Status == optim.Interrupted {
		return p, err
	}
	return p, r.groupViews(rec, o, &p)
}

func (r *run) groupViews(rec *store.Record, o *task.Outcome, p *store.Parts) error {
	if o.Predictions != nil && r.wantsGroupPredictions() {
		columns, err := o.Predictions()
		if err != nil {
			return err
		}
		if rec.Headers[store.PredictionsPart], p[store.PredictionsPart], err = groupCSV(r.data.GroupBy, rec.Key, columns); err != nil {
			return err
		}
	}
	if o.Figures == nil || rec.Index >= drawnGroups {
		return nil
	}
	fit, _, err := o.Figures()
	if err == nil && len(fit) > 0 {
		p[store.FigurePart], err = fit.Draw()
	}
	return err
}

// rowOf is the figures of a group in groups.csv.
func rowOf(o *task.Outcome, d *input.Dataset) []task.Cell {
	row := []task.Cell{{Name: "rows", Value: float64(d.Rows)}, {Name: "loss", Value: o.Fit.Loss}}
	for _, e := range o.Params {
		if len(e.Value.Data) > task.LongestList {
			continue
		}
		for i, value := range e.Value.Data {
			if row = append(row, task.Cell{Name: e.EntryName(i), Value: value}); len(e.StdError.Data) > 0 {
				row = append(row, task.Cell{Name: e.EntryName(i) + "_se", Value: e.StdError.Data[i]})
			}
		}
	}
	row = append(row, o.Cells...)
	for i := range row { // A parameter may be named "loss".
		for n, name := 2, row[i].Name; slices.ContainsFunc(row[:i], func(c task.Cell) bool { return c.Name == row[i].Name }); n++ {
			row[i].Name = name + "_" + strconv.Itoa(n)
		}
	}
	return row
}
