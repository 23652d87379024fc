package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/table"
)

// WithBinaryY returns the dataset with each y of two labels, such as Yes and No, as 0 and 1, and notes that say how.
// As in R's glm, the later label in alphabetical order is 1. Case does not matter.
func (d *Dataset) WithBinaryY() (coded *Dataset, notes []string, err error) {
	coded = new(*d)
	coded.Y = slices.Clone(d.Y)
	for j, y := range d.Y {
		if y.Kind != table.Text {
			continue
		}
		cells := y.Cells()
		labels := distinctLabels(cells)
		if all := distinctLabels(y.Labels); len(labels) == 1 && len(all) == 2 { // A group may have only one of the file's two.
			labels = all
		}
		if len(labels) != 2 {
			const shown = 5
			return nil, nil, fmt.Errorf("%s: data.y needs 2 labels, and column %q has %d, beginning %q; to set one against the others, write %s == %q",
				d.Name, y.Name, len(labels), labels[:min(len(labels), shown)], formula.Quote(y.Name), labels[0])
		}
		values := make([]float64, len(cells))
		for row, cell := range cells {
			if compareFolded(cell, labels[1]) == 0 {
				values[row] = 1
			}
		}
		coded.Y[j] = table.Numbers(y.Name, values)
		notes = append(notes, fmt.Sprintf("in column %q, %q counts as 1 and %q as 0", y.Name, labels[1], labels[0]))
	}
	return coded, notes, nil
}

func compareFolded(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }

func distinctLabels(cells []string) []string {
	labels := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(cells))), func(label string) bool { return label == "" })
	slices.SortStableFunc(labels, compareFolded)
	return slices.CompactFunc(labels, func(a, b string) bool { return compareFolded(a, b) == 0 })
}
