package mmd

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
)

// Choice is the columns of two tables that are worth comparing.
type Choice struct {
	X []string
	// Entity is an identifier that many rows share, such as a user's, if there is one. Unless the model
	// names a Cluster or a Block, a comparison takes the rows that share it to belong together.
	Entity string
	Notes  []string // They name the columns that were left out.
}

// Choose picks the columns that a comparison uses when X is nil: all but identifiers and dates, which tell
// any two tables apart, and those in Exclude. A measurement that only one table has is an error. With a nil
// second table it picks the columns for a fit, which are numbers.
func (m Model) Choose(first, second *frame.Table) (choice Choice, err error) {
	tables := slices.DeleteFunc([]*frame.Table{first, second}, func(t *frame.Table) bool { return t == nil })
	var names []string
	for _, t := range tables {
		for _, name := range t.Names() {
			vec.IndexOrAdd(&names, name)
		}
	}
	for _, name := range m.Exclude {
		if !slices.Contains(names, name) {
			return choice, fmt.Errorf("mmd: there is no column %q to exclude%s", name, suggest.Hint(name, names))
		}
	}
	left := map[role][]string{}
	for _, name := range names {
		if slices.Contains(m.Exclude, name) || name == m.Cluster && name != "" {
			continue
		}
		var parts []frame.Column
		var lacking *frame.Table
		for _, t := range tables {
			if c, err := t.Column(name); err == nil {
				parts = append(parts, c)
			} else {
				lacking = t
			}
		}
		switch r := roleOf(parts); {
		case (r == identifier || r == date) && !(len(parts) == 2 && isBroken(parts, r)):
			left[r] = append(left[r], name)
		case len(parts) == 1 && (r == code || !parts[0].Kind.IsNumeric()):
			left[code] = append(left[code], name)
		case lacking != nil:
			err = errors.Join(err, fmt.Errorf("%s lacks the column %q, which the other table has; exclude it, or list the columns to compare", lacking.Name, name))
		default:
			choice.X = append(choice.X, name)
		}
	}
	if len(names) == 1 && left[identifier] != nil && !identifierName.MatchString(names[0]) { // A lone column is the measurement.
		return Choice{X: names}, err
	}
	for _, r := range []role{identifier, date} {
		if left[r] != nil {
			choice.Notes = append(choice.Notes, fmt.Sprintf("left out %q, as %s; list the columns to use them too", left[r], r))
		}
	}
	if left[code] != nil {
		choice.Notes = append(choice.Notes, fmt.Sprintf("left out %q, as labels that no second sample has", left[code]))
	}
	if second != nil {
		choice.Entity = m.entity(choice.X, first, second)
	}
	return choice, err
}

// entity finds an identifier that marks clusters among the columns that are not compared. It is empty if there is none.
func (m Model) entity(compared []string, first, second *frame.Table) string {
	for _, name := range first.Names() {
		if !namesEntity(name) || slices.Contains(compared, name) || slices.Contains(m.Exclude, name) {
			continue
		}
		if parts, err := partsOf(name, first, second); err == nil && roleOf(parts[:]) == identifier && isShared(parts[:]) {
			return name
		}
	}
	return ""
}

// isBroken reports whether an identifier or a date lacks values far more often in one table than in the other,
// as after a failed join. That is drift, so such a column is compared after all.
func isBroken(parts []frame.Column, r role) bool {
	const standardErrors = 4
	var shares, rows [2]float64
	for i, c := range parts {
		counts, present := tally(c)
		lacking := c.Len() - present
		for _, count := range counts {
			if r == identifier && 2*count > c.Len() { // What most rows have is a placeholder, such as "unknown".
				lacking += count
			}
		}
		shares[i], rows[i] = float64(lacking)/float64(c.Len()), float64(c.Len())
	}
	pooled := (shares[0]*rows[0] + shares[1]*rows[1]) / (rows[0] + rows[1])
	return math.Abs(shares[0]-shares[1]) > standardErrors*math.Sqrt(pooled*(1-pooled)*(1/rows[0]+1/rows[1]))
}
