package mmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/holm"
)

// Window is the comparison of one group of rows with a reference.
type Window struct {
	Key frame.Key
	// Comparison is as for this window alone, but for Test.Reject and each column's Differs, which follow AdjustedPValue.
	*Comparison
	AdjustedPValue float64
}

// CompareWindows compares each group of the rows of current, such as each week's, with the whole reference.
// The chance that any window is wrongly said to differ is at most the level. Unless Permutations is set, there
// are enough of them for that.
func (m Model) CompareWindows(ctx context.Context, reference, current *frame.Table, by ...string) ([]Window, error) {
	if reference == nil || current == nil {
		return nil, errors.New("mmd: a table is nil")
	}
	groups, err := current.GroupBy(by...)
	if err != nil {
		return nil, err
	}
	var choice Choice
	if m.X == nil {
		m.Exclude = slices.Concat(m.Exclude, by)
		if choice, err = m.Choose(reference, current); err != nil {
			return nil, err
		}
		m.X, m.Presence, m.Exclude = choice.X, choice.Presence, nil
	}
	if m.Permutations == 0 {
		m.Permutations = max(m.permutations(), holm.Permutations(len(groups), m.level()))
	}
	windows, pValues := make([]Window, len(groups)), make([]float64, len(groups))
	for i, g := range groups {
		c, err := m.Compare(ctx, reference, current.Select(g.Rows))
		if err != nil {
			return nil, fmt.Errorf("window %s: %w", g.Key, err)
		}
		c.Notes = slices.Concat(choice.Notes, c.Notes)
		windows[i], pValues[i] = Window{Key: g.Key, Comparison: c}, c.Test.PValue
	}
	for i, p := range holm.Adjust(pValues) {
		w := &windows[i]
		w.AdjustedPValue, w.Test.Reject = p, p <= m.level()
		for j := range w.Columns {
			w.Columns[j].Differs = w.Columns[j].Differs && w.Test.Reject
		}
	}
	return windows, nil
}
