package search

import (
	"context"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// steps is the entries that enter only through comparisons, as c does in where(x < c, a, b). No gradient moves them.
func (m *Model) steps() set {
	moving := map[*ir.Node]set{}
	for _, n := range m.nodes {
		switch {
		case n.Kind == ir.Leaf:
			moving[n] = m.uses[n]
		case !is(n, "less") && !is(n, "less or equal") && !is(n, "sign"):
			for _, arg := range n.Args {
				moving[n] |= moving[arg]
			}
		}
	}
	return m.uses[m.loss] &^ moving[m.loss]
}

// PlaceSteps moves each entry of x that only places a step to the best row nearby, on ever finer grids.
// It returns the number of evaluations.
func (m *Model) PlaceSteps(ctx context.Context, with []graph.Assignment, x []float64) (int, error) {
	const perSide, shrink = 8, 4.0
	steps := m.steps()
	if steps == 0 {
		return 0, nil
	}
	s, err := m.newSpace(Request{With: with, Start: x}, 1)
	if err != nil {
		return 0, err
	}
	w, trial := s.workers[0], slices.Clone(x)
	s.bySquares = s.bySquares && s.exact
	least := s.score(w, x)
	for _, i := range steps.list() {
		spread := s.spreadOf(i, x)
		for spacing := spread / 100; spacing > spread/float64(4*s.sample.allRows+400) && ctx.Err() == nil; spacing /= shrink {
			centre := x[i]
			for k := -perSide; k <= perSide; k++ {
				copy(trial, x)
				trial[i] = m.clamp(i, centre+float64(k)*spacing)
				if loss := s.score(w, trial); loss < least {
					least = loss
					copy(x, trial)
				}
			}
		}
	}
	s.admissible(w, x)
	return s.evaluations(), nil
}

// spreadOf is the interquartile range of an entry's draws, which gives its units.
func (s *space) spreadOf(entry int, x []float64) float64 {
	const draws = 32
	var values []float64
	for _, p := range s.proposals(draws, x, 1<<entry, replace) {
		s.realise(s.workers[0], p)
		values = append(values, p.x[entry])
	}
	slices.Sort(values)
	return values[3*draws/4] - values[draws/4]
}
