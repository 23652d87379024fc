package mmd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/frame"
)

// Window is the comparison of one group of rows with a reference.
type Window struct {
	Key frame.Key
	// Comparison is as for this window alone, but for Test.Reject and each column's Differs, which follow AdjustedPValue.
	*Comparison
	AdjustedPValue float64
}

// CompareWindows compares each group of the rows of current, such as each week's, with the whole reference.
// The chance that any window is wrongly said to differ is at most the level.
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
	m = m.Among(len(groups))
	windows, pValues := make([]Window, len(groups)), make([]float64, len(groups))
	for i, g := range groups {
		c, err := m.Compare(ctx, reference, current.Select(g.Rows))
		if err != nil {
			return nil, fmt.Errorf("window %s: %w", g.Key, err)
		}
		c.Notes = slices.Concat(choice.Notes, c.Notes)
		windows[i], pValues[i] = Window{Key: g.Key, Comparison: c}, c.Test.PValue
	}
	for i, p := range Holm(pValues) {
		w := &windows[i]
		w.AdjustedPValue, w.Test.Reject = p, p <= m.level()
		for j := range w.Columns {
			w.Columns[j].Differs = w.Columns[j].Differs && w.Test.Reject
		}
	}
	return windows, nil
}

// Among is the model for one of many tests whose p-values will be adjusted. Unless Permutations
// is set, it has enough of them for an adjusted p-value to reach a quarter of the level.
func (m Model) Among(tests int) Model {
	if m.Permutations == 0 {
		m.Permutations = max(m.permutations(), int(math.Ceil(4*float64(tests)/m.level()))-1)
	}
	return m
}

// Holm adjusts p-values by Holm's step-down method, which holds however the tests depend on each other.
func Holm(pValues []float64) []float64 {
	sorted, order := slices.Clone(pValues), make([]int, len(pValues))
	floats.Argsort(sorted, order)
	adjusted, highest := make([]float64, len(pValues)), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(order)-rank)*sorted[rank]))
		adjusted[i] = highest
	}
	return adjusted
}
