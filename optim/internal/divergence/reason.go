package divergence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// mostNamed keeps a reason to a line or two.
const mostNamed = 4

// Reason names the parameters and the likely cause.
func (f Finding) Reason(o *objective.Objective) string {
	if f.Entries == nil {
		return fmt.Sprintf("the fit is on a plateau, where %s no effect on the loss; start nearer to the data",
			list(len(f.Plateau), func(k int) string { return o.EntryName(f.Plateau[k]) })+[]string{" has", " have"}[min(len(f.Plateau), 2)-1])
	}
	goes := list(len(f.Entries), func(k int) string {
		return fmt.Sprintf("%s goes to %sinfinity", o.EntryName(f.Entries[k]), map[float64]string{-1: "minus "}[f.Signs[k]])
	})
	cause := "the data favour a limit of the model, so bound the parameter or fit that simpler form"
	switch analysis.Saturation(o.Problem.Loss) {
	case analysis.Probability:
		cause = "the data are separated, so that some rows are predicted perfectly; add a penalty or a prior, or drop the term"
	case analysis.Rate:
		if slices.Contains(f.Signs, -1) {
			cause = "a fitted rate goes to zero, as for a group whose counts are all zero; add a penalty or a prior, or merge the group"
		}
	}
	return fmt.Sprintf("the loss has no minimum, and keeps falling as %s: %s", goes, cause)
}

func list(count int, item func(int) string) string {
	var items []string
	for k := range min(count, mostNamed) {
		items = append(items, item(k))
	}
	if count > mostNamed {
		items = append(items, fmt.Sprintf("%d more", count-mostNamed))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return items[0]
}
