package input

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/table"
)

// WithBinaryY returns the dataset with each y of two labels, such as Yes and No, as 0 and 1, and notes that say how.
func (d *Dataset) WithBinaryY() (coded *Dataset, notes []string, err error) {
	coded = new(*d)
	coded.Y = slices.Clone(d.Y)
	for j, y := range d.Y {
		if y.Kind != table.Text {
			continue
		}
		var note string
		if coded.Y[j], note, err = table.Binary(y); err != nil {
			return nil, nil, fmt.Errorf("%s: data.%w", d.Name, err)
		}
		notes = append(notes, note)
	}
	return coded, notes, nil
}
