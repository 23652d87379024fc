package frame

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph/formula"
)

// Binary gives a response of two labels, such as Yes and No, as 0 and 1, and a note that says how.
// As in R's glm, the later label in alphabetical order is 1. Case does not matter.
func Binary(y Column) (coded Column, note string, err error) {
	if y.Kind.IsNumeric() {
		if row := slices.IndexFunc(y.Values, func(v float64) bool { return v != 0 && v != 1 && !math.IsNaN(v) }); row >= 0 {
			return y, "", fmt.Errorf("y needs 2 labels, or 0 and 1, and column %q has the number %g", y.Name, y.Values[row])
		}
		return y, "", nil
	}
	var labels []string
	for _, code := range y.usedCodes() {
		labels = append(labels, y.Labels[code])
	}
	if labels = distinctLabels(labels); len(labels) == 1 { // A group may have only one of the file's two.
		if all := distinctLabels(y.Labels); len(all) == 2 {
			labels = all
		}
	}
	if len(labels) != 2 {
		const shown = 5
		return y, "", fmt.Errorf("y needs 2 labels, and column %q has %d, beginning %q; to set one against the others, write %s == %q",
			y.Name, len(labels), labels[:min(len(labels), shown)], formula.Quote(y.Name), append(labels, "")[0])
	}
	byCode := make([]float64, len(y.Labels))
	for code, label := range y.Labels {
		if label == "" {
			byCode[code] = math.NaN()
		} else if compareFolded(label, labels[1]) == 0 {
			byCode[code] = 1
		}
	}
	values := make([]float64, len(y.Codes))
	for row, code := range y.Codes {
		values[row] = byCode[code]
	}
	return Numbers(y.Name, values), fmt.Sprintf("in column %q, %q counts as 1 and %q as 0", y.Name, labels[1], labels[0]), nil
}

func compareFolded(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }

func distinctLabels(cells []string) []string {
	labels := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(cells))), func(label string) bool { return label == "" })
	slices.SortStableFunc(labels, compareFolded)
	return slices.CompactFunc(labels, func(a, b string) bool { return compareFolded(a, b) == 0 })
}
