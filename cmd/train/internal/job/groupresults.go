package job

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// groupResults turns journals into output files. A run and a merge both go through
// it, so that their results are the same.
type groupResults struct {
	head    journalHead
	records []*record // In the data's order.
	status  optim.Status
	reason  string
}

// bySeverity orders the statuses. The last that any group has is that of the run.
var bySeverity = []optim.Status{optim.Evaluated, optim.Converged, optim.Completed, optim.Limit, optim.Stalled, failed, optim.Interrupted}

func newGroupResults(head journalHead, groups int, journals ...*journal) *groupResults {
	g, counts := &groupResults{head: head, status: optim.Evaluated}, map[optim.Status]int{}
	for _, j := range journals {
		groups -= len(j.records)
		for _, r := range j.records {
			if counts[r.Status]++; r.Status != omitted {
				g.records = append(g.records, r)
			}
		}
	}
	slices.SortFunc(g.records, func(a, b *record) int { return a.Index - b.Index })
	var tally []string
	for _, status := range bySeverity {
		if counts[status] > 0 {
			g.status, tally = status, append(tally, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if groups > 0 {
		g.status, tally = optim.Interrupted, append(tally, fmt.Sprintf("%d not begun", groups))
	}
	g.reason = strings.Join(append([]string{count(len(g.records)+groups, "group")}, tally...), ", ")
	return g
}

// allFailed is an error when there is nothing worth replacing earlier results with.
func (g *groupResults) allFailed() error {
	if g.status != failed || slices.ContainsFunc(g.records, func(r *record) bool { return r.Status != failed }) {
		return nil
	}
	return badInput(fmt.Errorf("every group failed; the first, %q: %s", groupName(g.records[0].Key), g.records[0].Reason))
}

func (g *groupResults) publish(console Console, f folder, extra ...output) error {
	warnings := g.warnings()
	printWarnings(console.Err, warnings[len(g.head.Warnings):]...)
	columns := g.table()
	outputs := []output{{modelFile, g.writeModel}, csvOutput(groupsFile, columns), g.joinCSV(historyFile, historyHeader, historyRows)}
	if slices.ContainsFunc(g.records, func(r *record) bool { return r.Has[predictionsHeader] }) {
		outputs = append(outputs, g.joinCSV(predictionsFile, predictionsHeader, predictionsRows))
	}
	page, err := g.page(columns, warnings)
	if err != nil {
		return err
	}
	outputs = append(outputs, bytesOutput(plotFile, page.Fit), output{reportFile, page.WriteHTML})
	if err := f.publish(append(outputs, extra...), g.writeResult); err != nil {
		return err
	}
	const rows, cols = 10, 8
	return console.conclude(f, g.status, g.reason, []report.Table{excerpt(columns, rows, cols)})
}

// warnings adds to those of the run the first few of the groups' failures and warnings.
func (g *groupResults) warnings() []string {
	const shown = 5
	var faults, notes []string
	for _, r := range g.records {
		if !r.Status.OK() && r.Status != optim.Interrupted {
			faults = append(faults, fmt.Sprintf("group %q %s: %s", groupName(r.Key), r.Status, r.Reason))
		}
		for _, warning := range r.Warnings {
			notes = append(notes, fmt.Sprintf("group %q: %s", groupName(r.Key), warning))
		}
	}
	all := slices.Clone(g.head.Warnings)
	for _, list := range [][]string{faults, notes} {
		if all = append(all, list[:min(len(list), shown)]...); len(list) > shown {
			all = append(all, fmt.Sprintf("and %d more, which are in %s", len(list)-shown, resultFile))
		}
	}
	return all
}

// each reads the records that have a part.
func (g *groupResults) each(part int, use func(*record, parts) error) error {
	for _, r := range g.records {
		if !r.Has[part] {
			continue
		}
		p, err := r.parts()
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
	for _, r := range g.records {
		if iterations, evaluations = iterations+r.Iterations, evaluations+r.Evaluations; r.Status != failed {
			rows, loss = rows+r.Cells[0].cell().value, loss+r.Cells[1].cell().value
		}
	}
	head := encodeJSON(object{
		{"status", g.status}, {"reason", g.reason}, {"files", files}, {"type", g.head.Model.Type}, {"group_by", g.head.Model.GroupBy},
		{"rows", rows}, {"loss", loss}, {"iterations", iterations}, {"evaluations", evaluations}, {"warnings", g.warnings()},
	}, "  ")
	// The writer is buffered and keeps its first error for the end.
	fmt.Fprintf(w, "%s,\n  \"groups\": [", bytes.TrimSuffix(head, []byte("\n}")))
	separator := ""
	err := g.each(resultPart, func(_ *record, p parts) error {
		_, err := fmt.Fprintf(w, "%s\n    %s", separator, p[resultPart])
		separator = ","
		return err
	})
	fmt.Fprint(w, "\n  ]\n}\n")
	return err
}

func (g *groupResults) writeModel(w io.Writer) error {
	m := g.head.Model
	err := g.each(modelPart, func(r *record, p parts) error {
		m.Groups = append(m.Groups, saved.Group{Key: r.Key, Fit: bytes.Clone(p[modelPart])})
		return nil
	})
	if err != nil {
		return err
	}
	return m.Write(w)
}

func (g *groupResults) joinCSV(name string, header, rows int) output {
	return output{name, func(w io.Writer) error {
		var first []byte
		return g.each(header, func(r *record, p parts) (err error) {
			if first == nil {
				first = p[header]
				_, err = w.Write(first)
			}
			if len(p[rows]) > 0 && !bytes.Equal(first, p[header]) {
				return fmt.Errorf("%w: group %q has other columns than the first", errInternal, groupName(r.Key))
			}
			_, failure := w.Write(p[rows])
			return cmp.Or(err, failure)
		})
	}}
}

// table is groups.csv: a row for each group, and a column for every figure that any has.
func (g *groupResults) table() []table.Column {
	texts := func(name string, of func(*record) string) table.Column {
		cells := make([]string, len(g.records))
		for i, r := range g.records {
			cells[i] = of(r)
		}
		return table.Strings(name, cells)
	}
	var columns []table.Column
	for j, name := range g.head.Model.GroupBy {
		columns = append(columns, texts(name, func(r *record) string { return r.Key[j] }))
	}
	columns = append(columns, texts("status", func(r *record) string { return string(r.Status) }))
	index := map[string]int{}
	for i, r := range g.records {
		for _, c := range r.Cells {
			if index[c.Name] == 0 {
				index[c.Name] = len(columns)
				columns = append(columns, table.Numbers(c.Name, slices.Repeat([]float64{math.NaN()}, len(g.records))))
			}
			if column := &columns[index[c.Name]]; column.Kind == table.Number && c.Text != "" {
				*column = texts(c.Name, func(r *record) string { return r.text(c.Name) })
			} else if column.Kind == table.Number {
				column.Values[i] = c.cell().value
			}
		}
	}
	return append(columns, texts("reason", func(r *record) string { return r.Reason }))
}

func (r *record) text(name string) string {
	if i := slices.IndexFunc(r.Cells, func(c storedCell) bool { return c.Name == name }); i >= 0 {
		return r.Cells[i].Text
	}
	return ""
}

// excerpt is the corner of groups.csv, without the reasons.
func excerpt(columns []table.Column, rows, cols int) report.Table {
	shown, n := columns[:min(len(columns)-1, cols)], columns[0].Len()
	t := report.Table{Title: "Groups", Rows: make([][]string, min(n, rows))}
	if n > rows || len(shown) < len(columns)-1 {
		t.Title = "The start of " + groupsFile
	}
	for _, c := range shown {
		t.Header = append(t.Header, c.Name)
		for i := range t.Rows {
			if c.Kind == table.Number {
				t.Rows[i] = append(t.Rows[i], report.Number(c.Values[i]))
			} else {
				t.Rows[i] = append(t.Rows[i], c.Labels[c.Codes[i]])
			}
		}
	}
	return t
}

func (g *groupResults) page(columns []table.Column, warnings []string) (page report.Page, err error) {
	const rows, cols = 100, 12
	page = report.Page{
		Title: g.head.Name, Status: string(g.status), Reason: g.reason,
		Warnings: warnings, Tables: []report.Table{excerpt(columns, rows, cols)}, Config: g.head.Config,
	}
	if page.Fit, err = g.overview(columns).Draw(); err != nil {
		return page, err
	}
	err = g.each(figurePart, func(r *record, p parts) error {
		page.More = append(page.More, report.Section{Title: groupName(r.Key), SVG: p[figurePart]})
		return nil
	})
	return page, err
}

// overview compares the groups by their figures: a bar for each if they are few, and otherwise a histogram.
func (g *groupResults) overview(columns []table.Column) (figure report.Figure) {
	const mostPanels, mostBars = 8, 24
	var names []string
	for _, r := range g.records {
		names = append(names, groupName(r.Key))
	}
	for _, c := range columns {
		if c.Kind != table.Number || c.Name == "rows" || strings.HasSuffix(c.Name, "_se") || len(figure) == mostPanels ||
			!slices.ContainsFunc(c.Values, func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		panel := report.Panel{X: report.Axis{Title: c.Name}, Y: report.Axis{Title: "share of groups"}, Layers: []report.Layer{report.Histogram(c.Values)}}
		if len(names) <= mostBars {
			panel.Y.Title, panel.Layers[0] = groupName(g.head.Model.GroupBy), report.Bars(names, c.Values)
		}
		figure = append(figure, panel)
	}
	if figure == nil {
		return report.Figure{{Title: g.reason}}
	}
	return figure
}
