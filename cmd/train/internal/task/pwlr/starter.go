package pwlr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/lazy"
	"github.com/gradfit/gradfit/table"
)

var (
	positionName = lazy.Regexp(`(?i)^(pos|position|coord|coordinate|distance|bp|kb)$`)
	geneName     = lazy.Regexp(`(?i)^(gene|transcript|region)(_?(id|name))?$`)
	timeName     = lazy.Regexp(`(?i)^(t|time|time_?point|minutes?)$`)
	strandName   = lazy.Regexp(`(?i)^strand$`)
	coordinate   = lazy.Regexp(`(?i)^(chr|chrom|chromosome|start|end)$`)
)

func starter(g task.Guess) (string, error) {
	if g.X.Name == "" || g.Y.Name == "" {
		return "", errors.New("a starter for type pwlr needs two numeric columns")
	}
	named := func(pattern func() *regexp.Regexp, text bool) string {
		for _, c := range g.Table.Columns {
			if pattern().MatchString(c.Name) && (c.Kind == table.Text) == text {
				return c.Name
			}
		}
		return ""
	}
	x, ys := g.X.Name, []string{g.Y.Name}
	data, model := "", ""
	switch position := named(positionName, false); {
	case strings.EqualFold(x, "x") || strings.EqualFold(g.Y.Name, "y"):
	case position != "" && (len(g.Inputs) > 1 || !ascends(g.X)): // Coverage: each other number is a curve.
		x, ys = position, nil
		for _, c := range g.Table.Columns {
			if c.Kind == table.Number && c.Name != x && !coordinate().MatchString(c.Name) && !task.CounterName().MatchString(c.Name) {
				ys = append(ys, c.Name)
			}
		}
	case ascends(g.Y) && !ascends(g.X) && g.X.Kind == table.Number: // Rows are listed in the order of x.
		x, ys = g.Y.Name, []string{g.X.Name}
	}
	if i := slices.IndexFunc(ys, timeName().MatchString); i >= 0 && len(ys) == 2 { // A long table.
		data, ys = "  curve_by: "+task.YAMLText(ys[i])+"\n", []string{ys[1-i]}
	}
	if gene := named(geneName, true); gene != "" {
		data += "  group_by: " + task.YAMLText(gene) + "\n"
		if strand := named(strandName, true); strand != "" {
			model = "  strand: " + task.YAMLText(strand) + "\n"
		}
	}
	if len(ys) > 1 {
		times := make([]string, len(ys))
		for i := range times {
			times[i] = fmt.Sprint(5 * (i + 1))
		}
		model += fmt.Sprintf("  # times: [%s]  # each curve's time, for the rate of their front\n", strings.Join(times, ", ")) +
			"  # cumulative: true  # if each column holds only what its time added\n"
	}
	return fmt.Sprintf(`  x: %s
  y: %s  # a list gives several curves, and the distances between them
%smodel:
  type: pwlr
  max_segments: 6  # or segments: 3, or fixed knots with gap: 0.1 or knots: [1, 5]
  direction: none  # decreasing or increasing penalises slopes the other way
  loss: squared  # or huber, quantile(tau=0.5), poisson
%s`, task.YAMLText(x), task.YAMLList(ys), data, model), nil
}

// ascends reports whether a column rises on every row.
func ascends(c table.Column) bool {
	return slices.IsSorted(c.Values) && len(slices.Compact(slices.Clone(c.Values))) == len(c.Values)
}
