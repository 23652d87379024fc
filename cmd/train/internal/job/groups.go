package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

const (
	failed  optim.Status = "failed"  // A group that could not be fitted.
	omitted optim.Status = "omitted" // A group that data.where leaves no row of. It is in no result.

	mostPredictions = 1_000_000 // Rows in all, past which groups write predictions.csv only on request.
	drawnGroups     = 6         // The first groups have their figures in the report.
	// With more groups than this, each is a small share of the run, and a resumed run just starts the unfinished ones again.
	mostCheckpointed = 256
)

// record is what is kept in memory of a group. Its parts are in the journal.
type record struct {
	Index                   int // Among the groups of all shards.
	Key                     []string
	Status                  optim.Status
	Reason                  string
	Iterations, Evaluations int
	Cells                   []storedCell // Its row of groups.csv, which begins with rows and loss.
	Warnings                []string
	Has                     [partCount]bool

	journal *journal
	offset  int64
}

// storedCell is a cell with its value as bits, since JSON has no NaN.
type storedCell struct {
	Name string
	Bits uint64
	Text string `json:",omitempty"`
}

func (c storedCell) cell() cell { return cell{c.Name, math.Float64frombits(c.Bits), c.Text} }

// parts is a group's share of each output file.
type parts [partCount][]byte

const (
	resultPart = iota
	modelPart
	historyHeader
	historyRows
	predictionsHeader
	predictionsRows
	figurePart
	partCount
)

// trainGroups fits this shard's groups on all cores.
func (r *run) trainGroups(ctx context.Context) error {
	var todo []int
	for i, g := range r.groups {
		if r.request.Shard.holds(g.key) {
			todo = append(todo, i)
		}
	}
	j, err := r.startJournal(len(todo))
	if err != nil {
		return err
	}
	defer j.file.Close()
	todo = slices.DeleteFunc(todo, func(i int) bool { return j.records[i] != nil && j.records[i].Status != optim.Interrupted })
	p := &progress{done: j.head.Groups - len(todo), total: j.head.Groups, isGrouped: true}
	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.watch(p, func() {
		parallel.Run(parallel.Workers(), len(todo), func(_, task int) {
			if working.Err() != nil {
				return
			}
			if err := r.trainGroup(working, j, todo[task]); err != nil {
				abort(r.folder.unwritable(err))
			}
			p.groupDone()
		})
	})
	if working.Err() != nil && ctx.Err() == nil {
		return context.Cause(working)
	}
	r.setup = nil // The table is most of the memory in use, and writing the results needs some.
	return r.publishGroups(j)
}

func (r *run) publishGroups(j *journal) error {
	all := newGroupResults(j.head, j.head.Groups, j)
	var extra []output
	if r.request.Shard == (Shard{}) && all.allFailed() != nil {
		return errors.Join(all.allFailed(), j.file.Close(), r.settle(failed))
	} else if r.request.Shard != (Shard{}) && all.status != optim.Interrupted {
		extra = append(extra, output{shardFile, j.copyTo})
	}
	if err := all.publish(r.Console, r.folder, extra...); err != nil {
		return err
	}
	return errors.Join(j.file.Close(), r.settle(all.status), verdict(all.status, all.reason))
}

func (r *run) startJournal(groups int) (*journal, error) {
	if !r.wantsGroupPredictions() && r.Predictions == nil {
		r.warn("%s is not written for groups of over %d rows in all; set predictions: true, or use train predict", predictionsFile, mostPredictions)
		printWarnings(r.Err, r.warnings[len(r.warnings)-1])
	}
	path := r.folder.file(journalFile)
	if r.request.Resume {
		j, err := openJournal(path, os.O_RDWR)
		if err == nil {
			if err := r.checkpoints.identity.canResume(j.head.Identity, path); err != nil {
				return nil, errors.Join(err, j.file.Close())
			}
			return j, nil
		}
	}
	j, err := createJournal(path, journalHead{r.checkpoints.identity, r.Name(), r.Text, r.savedModel(), groups, r.warnings})
	if err != nil {
		return nil, r.folder.unwritable(err)
	}
	return j, nil
}

func (r *run) wantsGroupPredictions() bool {
	if r.Predictions != nil {
		return *r.Predictions
	}
	return r.source.table.Rows <= mostPredictions
}

// trainGroup adds a group to the journal, and fails only if that does.
func (r *run) trainGroup(ctx context.Context, j *journal, index int) error {
	key := r.groups[index].key
	rec := &record{Index: index, Key: key}
	p, err := r.fitGroup(ctx, rec)
	switch {
	case errors.Is(err, ErrInterrupted):
		return nil
	case errors.Is(err, errNoRows):
		rec.Status = omitted
	case err != nil:
		rec, p = &record{Index: index, Key: key, Status: failed, Reason: err.Error()}, parts{}
		p[resultPart] = encodeJSON(append(groupLabel(key), object{{"status", failed}, {"reason", rec.Reason}}...), "")
	}
	if err := j.add(rec, p); err != nil || rec.Status == optim.Interrupted {
		return err
	}
	r.checkpoints.drop(index)
	return nil
}

func groupLabel(key []string) object { return object{{"group", groupName(key)}, {"key", key}} }

func (r *run) fitGroup(ctx context.Context, rec *record) (p parts, err error) {
	defer recoverTo(&err)
	d, err := r.dataset(r.groups[rec.Index])
	if err != nil {
		return p, err
	}
	opts := fitOptions(r.Config)
	if len(r.groups) <= mostCheckpointed {
		opts.Checkpoint = r.checkpoints.of(rec.Index)
	}
	o, err := r.fit(ctx, d, opts)
	if err != nil {
		return p, err
	}
	rec.Status, rec.Reason, rec.Iterations, rec.Evaluations, rec.Warnings = o.fit.Status, o.fit.Reason, o.fit.Iterations, o.fit.Evaluations, o.warnings
	for _, c := range o.row(d) {
		rec.Cells = append(rec.Cells, storedCell{c.name, math.Float64bits(c.value), c.text})
	}
	p[resultPart] = encodeJSON(append(groupLabel(rec.Key), o.result(r.Model.Type, d, nil)...), "")
	if p[modelPart], err = json.Marshal(o.saved); err != nil {
		return p, err
	}
	if p[historyHeader], p[historyRows], err = r.groupCSV(rec.Key, historyOf(o.fit)); err != nil || rec.Status == optim.Interrupted {
		return p, err
	}
	return p, r.groupViews(rec, o, &p)
}

func (r *run) groupViews(rec *record, o *outcome, p *parts) error {
	if o.predictions != nil && r.wantsGroupPredictions() {
		columns, err := o.predictions()
		if err != nil {
			return err
		}
		if p[predictionsHeader], p[predictionsRows], err = r.groupCSV(rec.Key, columns); err != nil {
			return err
		}
	}
	if o.figures == nil || rec.Index >= drawnGroups {
		return nil
	}
	fit, _, err := o.figures()
	if err == nil && len(fit) > 0 {
		p[figurePart], err = fit.Draw()
	}
	return err
}

// groupCSV writes columns after those of the group's key.
func (r *run) groupCSV(key []string, columns []table.Column) (header, rows []byte, err error) {
	if len(columns) == 0 {
		return nil, nil, nil
	}
	var labelled, empty []table.Column
	for i, t := range r.source.groupBy {
		field := table.Field{Name: t.name, Kind: table.Text}
		labelled = append(labelled, table.Column{Field: field, Codes: make([]int32, columns[0].Len()), Labels: key[i : i+1]})
	}
	labelled = distinctNames(append(labelled, columns...))
	for _, c := range labelled {
		empty = append(empty, table.Column{Field: c.Field})
	}
	var head, whole bytes.Buffer
	if err := errors.Join(table.WriteCSV(&head, empty...), table.WriteCSV(&whole, labelled...)); err != nil {
		return nil, nil, err
	}
	return head.Bytes(), whole.Bytes()[head.Len():], nil
}

// row is the figures of a group in groups.csv.
func (o *outcome) row(d *dataset) []cell {
	row := []cell{{name: "rows", value: float64(d.rows)}, {name: "loss", value: o.fit.Loss}}
	for _, e := range o.params {
		if len(e.value.Data) > longestList {
			continue
		}
		for i, value := range e.value.Data {
			if row = append(row, cell{name: e.entryName(i), value: value}); len(e.stdError.Data) > 0 {
				row = append(row, cell{name: e.entryName(i) + "_se", value: e.stdError.Data[i]})
			}
		}
	}
	row = append(row, o.cells...)
	for i := range row { // A parameter may be named "loss".
		for n, name := 2, row[i].name; slices.ContainsFunc(row[:i], func(c cell) bool { return c.name == row[i].name }); n++ {
			row[i].name = name + "_" + strconv.Itoa(n)
		}
	}
	return row
}
