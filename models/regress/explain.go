package regress

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/suggest"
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

// explainDivergence adds the rows that cause it to the news that a parameter is on its way to infinity.
func (f *fitting) explainDivergence() {
	if len(f.result.Diverging) == 0 {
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
	switch {
	case rows == nil:
	case f.family.Link == family.Logit:
		f.result.Reason += fmt.Sprintf(" (separation makes %s certain, the first at %s)", suggest.Count(len(rows), "row"), f.table.Position(rows[0]))
	default:
		f.result.Reason += fmt.Sprintf(" (zero counts give %s a mean of 0, the first at %s)", suggest.Count(len(rows), "row"), f.table.Position(rows[0]))
	}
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
