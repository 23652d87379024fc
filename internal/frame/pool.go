package frame

import "slices"

// SpelledAs gives a second table's column as labels, which match those of the first table's whatever the two formats.
func (c Column) SpelledAs(first Column) (Column, error) {
	return c.Respelled(first.AsText().Labels), nil
}

// Pool sets the labels of a second table's column below those of the first's. A missing value is the empty label.
func Pool(first, second Column) (Column, error) {
	first = first.AsText()
	second, err := second.SpelledAs(first)
	return Strings(first.Name, slices.Concat(first.Cells(), second.Cells())), err
}
