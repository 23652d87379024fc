package search

import (
	"math"
	"slices"
)

// A symmetry changes a point in a way that may leave the loss as it was.
type symmetry func(x []float64)

// simplify moves x to the plainest point that it can find with the same loss: the one with the fewest negative
// entries, its phases nearest to 0, and its like terms in ascending order.
func (s *space) simplify(x []float64) {
	w := s.workers[0]
	periods, trial := s.periods(w, x), slices.Clone(x)
	loss := s.score(w, trial)
	try := func(better func(a, b float64) bool, changes ...symmetry) {
		copy(trial, x)
		for _, change := range changes {
			change(trial)
		}
		for i, value := range trial {
			if lower, upper := s.bounds(i); !s.drawn.has(i) && value != x[i] || value < lower || value > upper {
				return
			}
		}
		if math.Abs(s.score(w, trial)-loss) <= s.Resolution(loss)/1000 && better(s.oddness(trial, periods), s.oddness(x, periods)) {
			copy(x, trial)
		}
	}
	terms := s.sample.terms()
	for _, term := range terms {
		const most = 7 // Every combination is tried.
		changes := s.reflections(term, periods)
		for chosen := set(0); len(changes) <= most && chosen < 1<<len(changes) && s.oddness(x, periods) > 0; chosen++ {
			var combination []symmetry
			for _, k := range chosen.list() {
				combination = append(combination, changes[k])
			}
			try(func(a, b float64) bool { return a < b }, append(combination, func(x []float64) { wrap(x, periods, term) })...)
		}
	}
	for i, a := range terms {
		for _, b := range terms[i+1:] {
			if s.bySquares {
				a, b = a&^s.linear, b&^s.linear
			}
			first, second := (a &^ b).list(), (b &^ a).list()
			if len(first) == 0 || len(first) != len(second) {
				continue
			}
			if first[0] > second[0] {
				first, second = second, first
			}
			lead := max(0, slices.IndexFunc(first, func(i int) bool { return !s.linear.has(i) }))
			descending := x[first[lead]] > x[second[lead]]
			try(func(a, b float64) bool { return a < b-1e-9 || a < b+1e-9 && descending }, func(x []float64) {
				for k := range first {
					x[first[k]], x[second[k]] = x[second[k]], x[first[k]]
				}
			})
		}
	}
}

// reflections change the sign of one entry of a term, or move a phase by half a period.
func (s *space) reflections(term set, periods []float64) (changes []symmetry) {
	if s.bySquares {
		term &^= s.linear
	}
	for _, i := range term.list() {
		changes = append(changes, func(x []float64) { x[i] = -x[i] })
		if periods[i] > 0 {
			changes = append(changes, func(x []float64) { x[i] += periods[i] / 2 })
		}
	}
	return changes
}

func wrap(x, periods []float64, entries set) {
	for _, i := range entries.list() {
		if periods[i] > 0 {
			x[i] = math.Remainder(x[i], periods[i])
		}
	}
}

// oddness is what simplify lowers. A negative width or frequency is odder than a negative amplitude.
func (s *space) oddness(x, periods []float64) (oddness float64) {
	if s.Violations != nil {
		oddness = float64(2 * len(x) * s.Violations(x))
	}
	for i, value := range x {
		switch {
		case periods[i] > 0:
			turns := math.Abs(value) / periods[i]
			oddness += turns / (1 + turns) / 4
		case value < 0 && s.linear.has(i):
			oddness++
		case value < 0:
			oddness += 2
		}
	}
	return oddness
}

// periods gives the period of each entry that is only a phase, and 0 for the others.
func (s *space) periods(w *worker, x []float64) []float64 {
	const step, same = 1e-3, 1e-6
	periods, moved := make([]float64, len(x)), slices.Clone(x)
	for _, n := range s.sample.nodes {
		if n.role != wave || !n.vector {
			continue
		}
		w.reset(x, s.all())
		before := slices.Clone(w.value(n.args[0]))
		for _, i := range s.sample.uses[n.id].list() {
			moved[i] += step * x[i]
			w.reset(moved, s.all())
			changes := slices.Clone(w.value(n.args[0]))
			for row := range changes {
				changes[row] -= before[row]
			}
			if e := extentOf(changes); len(changes) > 1 && e.spread() < same*math.Abs(e.extreme()) {
				periods[i] = period(n) * math.Abs((moved[i]-x[i])/e.extreme())
			}
			moved[i] = x[i]
		}
	}
	// A place that an envelope shares is no phase.
	loss := s.score(w, slices.Clone(x))
	for i, period := range periods {
		if moved[i] += period; period > 0 && !(math.Abs(s.score(w, slices.Clone(moved))-loss) <= s.Resolution(loss)) {
			periods[i] = 0
		}
		moved[i] = x[i]
	}
	return periods
}

// aliased reports whether some wave at x is faster than its column can tell from a slower one.
func (s *space) aliased(w *worker, x []float64) bool {
	w.reset(x, s.all())
	return slices.ContainsFunc(s.sample.nodes, func(n *node) bool {
		if n.role != wave || !n.vector {
			return false
		}
		most := s.guide.spectra[n.column()].most
		return most > 0 && extentOf(w.value(n.args[0])).spread()/period(n) > most
	})
}
