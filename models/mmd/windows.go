package mmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/holm"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/stage"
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
	errs, progress := make([]error, len(groups)), stage.Begin(ctx, "windows", len(groups))
	defer progress.End()
	parallel.Run(parallel.Workers(), len(groups), func(_, i int) {
		defer progress.Advance()
		c, err := m.Compare(ctx, reference, current.Select(groups[i].Rows))
		if err != nil {
			errs[i] = fmt.Errorf("window %s: %w", groups[i].Key, err)
			return
		}
		c.Notes = slices.Concat(choice.Notes, c.Notes)
		windows[i], pValues[i] = Window{Key: groups[i].Key, Comparison: c}, c.Test.PValue
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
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
