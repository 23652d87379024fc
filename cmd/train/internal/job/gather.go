package job

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
)

// groupResults turns journals into output files. A run and a merge both go through
// it, so that their results are the same.
type groupResults struct {
	head       store.Head
	groups     []*groupResult // In the data's order.
	status     optim.Status
	reason     string
	comparison task.Comparison
}

// groupResult is a group's record, as the comparison of all groups leaves it.
type groupResult struct {
	task.Group
	record *store.Record
}

// bySeverity orders the statuses. The last that any group has is that of the run.
var bySeverity = []optim.Status{optim.Evaluated, optim.Converged, optim.Completed, optim.Limit, optim.Stalled, failed, optim.Interrupted}

func gather(journals ...*store.Journal) *groupResults {
	g, counts, notBegun := &groupResults{head: journals[0].Head, status: optim.Evaluated}, map[optim.Status]int{}, 0
	for _, j := range journals {
		notBegun += j.Head.Groups - len(j.Records)
		for _, r := range j.Records {
			if counts[r.Status]++; r.Status != omitted {
				g.groups = append(g.groups, newGroupResult(r))
			}
		}
	}
	slices.SortFunc(g.groups, func(a, b *groupResult) int { return a.record.Index - b.record.Index })
	var tally []string
	for _, status := range bySeverity {
		if counts[status] > 0 {
			g.status, tally = status, append(tally, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if notBegun > 0 {
		g.status, tally = optim.Interrupted, append(tally, fmt.Sprintf("%d not begun", notBegun))
	}
	g.reason = strings.Join(append([]string{suggest.Count(len(g.groups)+notBegun, "group")}, tally...), ", ")
	return g
}

func newGroupResult(r *store.Record) *groupResult {
	g := &groupResult{record: r, Group: task.Group{Key: r.Key, Drift: r.Drift, Reason: r.Reason, Memo: func() ([]byte, error) {
		p, err := r.Parts()
		return p[store.MemoPart], err
	}}}
	for _, c := range r.Cells {
		g.Cells = append(g.Cells, task.Cell{Name: c.Name, Value: math.Float64frombits(c.Bits), Text: c.Text})
	}
	return g
}

// compare lets the type look at all the groups that were fitted.
func (g *groupResults) compare(kind task.Type) (err error) {
	defer recoverTo(&err)
	var fitted []*task.Group
	for _, r := range g.groups {
		if r.record.Status != failed && r.record.Status != optim.Interrupted {
			fitted = append(fitted, &r.Group)
		}
	}
	if kind.Compare != nil && fitted != nil {
		g.comparison, err = kind.Compare(g.head.Model.GroupBy, fitted)
	}
	return err
}

// drift names the first few groups in which a test found a difference.
func (g *groupResults) drift() string {
	const shown = 5
	var names []string
	for _, r := range g.groups {
		if r.Drift {
			names = append(names, r.Key.String())
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("the samples differ in %d of %s, beginning %q", len(names), suggest.Count(len(g.groups), "group"), names[:min(len(names), shown)])
}

// allFailed is an error when there is nothing worth replacing earlier results with.
func (g *groupResults) allFailed() error {
	if g.status != failed || slices.ContainsFunc(g.groups, func(r *groupResult) bool { return r.record.Status != failed }) {
		return nil
	}
	return badInput(fmt.Errorf("every group failed; the first, %q: %s", g.groups[0].Key.String(), g.groups[0].Reason))
}

func (g *groupResults) publish(console Console, f *store.Folder, extra ...store.Output) (end ending, err error) {
	warnings := g.warnings()
	console.warn(warnings[len(g.head.Warnings):]...)
	columns := g.table()
	outputs := []store.Output{{Name: store.ModelFile, Write: g.writeModel}, csvOutput(store.GroupsFile, columns), g.joinCSV(store.HistoryFile, store.HistoryPart)}
	if slices.ContainsFunc(g.groups, func(r *groupResult) bool { return r.record.Has[store.PredictionsPart] }) {
		outputs = append(outputs, g.joinCSV(store.PredictionsFile, store.PredictionsPart))
	}
	page, err := g.page(columns, warnings)
	if err != nil {
		return end, err
	}
	outputs = append(outputs, store.Bytes(store.PlotFile, page.Fit), store.Output{Name: store.ReportFile, Write: page.WriteHTML})
	const rows, cols = 10, 8
	end = ending{status: g.status, reason: g.reason, drift: g.drift(), tables: []report.Table{excerpt(columns, rows, cols)}}
	end.folder, err = f.Publish(g.status == optim.Interrupted, append(outputs, extra...), g.writeResult)
	return end, err
}

// warnings adds to those of the run the first few of the groups' failures and warnings.
func (g *groupResults) warnings() []string {
	const shown = 5
	var faults, notes []string
	for _, r := range g.groups {
		if !r.record.Status.OK() && r.record.Status != optim.Interrupted {
			faults = append(faults, fmt.Sprintf("group %q %s: %s", r.Key.String(), r.record.Status, r.Reason))
		}
		for _, warning := range r.record.Warnings {
			notes = append(notes, fmt.Sprintf("group %q: %s", r.Key.String(), warning))
		}
	}
	all := slices.Concat(g.head.Warnings, g.comparison.Warnings)
	for _, list := range [][]string{faults, notes} {
		if all = append(all, list[:min(len(list), shown)]...); len(list) > shown {
			all = append(all, fmt.Sprintf("and %d more, which are in %s", len(list)-shown, store.ResultFile))
		}
	}
	return all
}

// each reads the records that have a part.
func (g *groupResults) each(part int, use func(*groupResult, store.Parts) error) error {
	for _, r := range g.groups {
		if !r.record.Has[part] {
			continue
		}
		p, err := r.record.Parts()
		if err == nil {
			err = use(r, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *groupResults) writeResult(w io.Writer, files []string) error {
	var rows, loss float64
	var iterations, evaluations int
	for _, r := range g.groups {
		if iterations, evaluations = iterations+r.record.Iterations, evaluations+r.record.Evaluations; r.record.Status != failed {
			rows, loss = rows+r.Cells[0].Value, loss+r.Cells[1].Value
		}
	}
	head := task.Object{
		task.JSON("status", g.status), task.JSON("reason", g.reason), task.JSON("files", files),
		task.JSON("type", g.head.Model.Type), task.JSON("group_by", g.head.Model.GroupBy), task.JSON("rows", rows), task.JSON("loss", loss),
		task.JSON("iterations", iterations), task.JSON("evaluations", evaluations), task.JSON("warnings", g.warnings()),
	}.Encode(true)
	// The writer is buffered and keeps its first error for the end.
	fmt.Fprintf(w, "%s,\n  \"groups\": [", bytes.TrimSuffix(head, []byte("\n}")))
	separator := ""
	err := g.each(store.ResultPart, func(r *groupResult, p store.Parts) error {
		result := p[store.ResultPart]
		if r.Revised != nil || r.Reason != r.record.Reason {
			revised, err := task.Revise(result, task.Object{task.JSON("reason", r.Reason), task.JSON(g.head.Model.Type, r.Revised)})
			if err != nil {
				return err
			}
			result = revised.Encode(false)
		}
		_, err := fmt.Fprintf(w, "%s\n    %s", separator, result)
		separator = ","
		return err
	})
	fmt.Fprint(w, "\n  ]\n}\n")
	return err
}

func (g *groupResults) writeModel(w io.Writer) error {
	m := g.head.Model
	m.Unfinished = unfinished(g.status, g.reason)
	err := g.each(store.ModelPart, func(r *groupResult, p store.Parts) error {
		m.Groups = append(m.Groups, saved.Group{Key: r.Key, Fit: bytes.Clone(p[store.ModelPart])})
		return nil
	})
	if err != nil {
		return err
	}
	return m.Write(w)
}
