package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/optim"
)

// explainStart gives an undefined start its line in the data, and a way out.
func (f *fitting) explainStart(err error) error {
	cause, ok := errors.AsType[*graph.NotFiniteError](err)
	if !ok {
		return err
	}
	advice := "change the starts under params, or guard the formula with where(...)"
	if f.family.Example != "" {
		advice = "with this loss predict is " + f.family.Example
	}
	place := ""
	if row := cause.Row; row >= 0 && cause.Rows == f.table.Rows {
		place, cause.Row = " for the row at "+f.table.Position(row), -1
	}
	return &FieldError{Err: fmt.Errorf("the loss or its gradient is not defined at the start: %w%s; %s", cause, place, advice)}
}

// explainStall adds the rows that cause it to the news that a fit has found no minimum: those whose
// probability or mean has reached the end of its range.
func (f *fitting) explainStall() {
	if f.result.Status != optim.Interrupted && f.deviatesToTheEdge() {
		f.result.Status = optim.Stalled
		f.result.Reason = "the deviations take the prediction to the end of its range, where they cannot be integrated out; with this loss predict is " + f.family.Example
		return
	}
	if (f.result.Status == optim.Converged || f.result.Status == optim.Stalled) && f.noiseHasVanished() {
		f.result.Status = optim.Stalled
		f.result.Reason = "the deviations pass through every row, and the noise has shrunk to nothing; " + saturatedAdvice
		return
	}
	if f.result.Status != optim.Stalled {
		return
	}
	f.nameLevels()
	const certain = 1e-6 // A probability or a mean count this near to its limit has reached it.
	var rows []int
	for i, mean := range f.fitted {
		if f.family.Link != family.Identity && mean < certain || f.family.Link == family.Logit && mean > 1-certain {
			rows = append(rows, i%f.table.Rows)
		}
	}
	if rows == nil {
		return
	}
	count, first := suggest.Count(len(rows), "row"), f.table.Position(rows[0])
	switch {
	case f.result.Diverging == nil && family.LinkOf(f.responses[0].mean) != f.family.Link:
		f.result.Reason += fmt.Sprintf(" (the prediction has reached the end of its range on %s, the first at %s; with this loss predict is %s, or else its parameters need bounds that keep it in range)", count, first, f.family.Example)
	case f.family.Link == family.Logit:
		f.result.Reason += fmt.Sprintf(" (separation makes %s certain, the first at %s)", count, first)
	default:
		f.result.Reason += fmt.Sprintf(" (zero counts give %s a mean of 0, the first at %s)", count, first)
	}
}

// deviatesToTheEdge reports whether slightly larger deviations would make a probability or a mean count impossible.
func (f *fitting) deviatesToTheEdge() bool {
	if !f.isMixed() || f.family.Link == family.Identity || f.family.Classes {
		return false
	}
	const slightly = 1.001
	with, most := f.result.Assignments(), f.family.Link.MeanAt(math.Inf(1))
	for _, r := range f.factor {
		with = append(with, r.Spread.To(graph.Const(slightly*f.result.Scalar(r.Spread))))
	}
	means, err := f.predictions(with)
	return err == nil && slices.ContainsFunc(f.stack(means), func(mean float64) bool { return mean < 0 || mean > most })
}

// findThresholds names the free parameters that the loss has no slope in anywhere, as for k in b*(x > k).
func (p *program) findThresholds() (names []string) {
	for i, slope := range graph.Gradient(p.total, p.free...) {
		if len(graph.Inputs(slope))+len(graph.Params(slope)) == 0 && p.total.DependsOn(p.free[i]) {
			param, _ := p.free[i].Param()
			names = append(names, param.Name)
		}
	}
	return names
}

// nameLevels has the result call a diverging entry by its level, where the optimiser knows only its place.
func (f *fitting) nameLevels() {
	var pairs []string
	for _, p := range f.params {
		for i := range p.levels {
			pairs = append(pairs, fmt.Sprintf("%s[%d]", p.name, i), p.entryName(i))
		}
	}
	replacer := strings.NewReplacer(pairs...)
	f.result.Reason = replacer.Replace(f.result.Reason)
	for i, name := range f.result.Diverging {
		f.result.Diverging[i] = replacer.Replace(name)
	}
}

// baselineAdvice is for a parameter none of whose levels is identified, as when two factors both hold the intercept.
func (f *fitting) baselineAdvice() string {
	for _, q := range slices.Backward(f.fit.Params) {
		if param, _ := q.Expr.Param(); len(q.Levels) > 1 && !param.Fixed && !slices.ContainsFunc(q.Entries, func(e optim.Estimate) bool { return !math.IsNaN(e.StdError) }) {
			return fmt.Sprintf("; if another term can make up for a change in all of %s's levels, make one the baseline, with a constraint such as %s == 0", q.Name, q.Entries[0].Name)
		}
	}
	if f.isCollinear() {
		return "; " + centringAdvice
	}
	return ""
}
