package levels

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/internal/frame"
)

// WithCrossing adds a column such as batch:cask, which has a level for each combination of its parts' labels,
// unless the table has it or lacks a part. The parts are spelled as in any levels that are already known.
func WithCrossing(data *frame.Table, name string, known []string) (*frame.Table, error) {
	parts := strings.Split(name, ":")
	if len(parts) == 1 || slices.Contains(data.Names(), name) {
		return data, nil
	}
	columns := make([]frame.Column, len(parts))
	for j, part := range parts {
		c, err := data.Find(part, false)
		if err != nil {
			return data, nil //nolint:nilerr // It lacks a part.
		}
		var spellings []string
		for _, level := range known {
			if labels := splitLevel(level); len(labels) == len(parts) {
				spellings = append(spellings, labels[j])
			}
		}
		if columns[j], err = c.Respelled(spellings); err != nil {
			return nil, err
		}
	}
	cells, labels := make([]string, data.Rows), make([]string, len(parts))
	for row := range cells {
		if slices.ContainsFunc(columns, func(c frame.Column) bool { return c.Missing(row) }) {
			continue
		}
		for j, c := range columns {
			if labels[j] = c.Labels[c.Codes[row]]; strings.ContainsAny(labels[j], `:"`) { // So that no two combinations read alike.
				labels[j] = strconv.Quote(labels[j])
			}
		}
		cells[row] = strings.Join(labels, ":")
	}
	return data.With(append(slices.Clip(data.Columns), frame.Strings(name, cells))...), nil
}

// splitLevel gives back the labels of a combination.
func splitLevel(level string) (labels []string) {
	for more := true; more; {
		var label string
		if quoted, err := strconv.QuotedPrefix(level); err == nil && level[0] == '"' {
			label, _ = strconv.Unquote(quoted)
			level, more = strings.CutPrefix(level[len(quoted):], ":")
		} else {
			label, level, more = strings.Cut(level, ":")
		}
		labels = append(labels, label)
	}
	return labels
}
