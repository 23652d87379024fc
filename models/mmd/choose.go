package mmd

import (
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/roles"
)

// Choice is the columns of two tables that are worth comparing.
type Choice struct {
	X []string
	// Presence lists the identifiers and dates in X, which are there because one table often lacks their values.
	Presence []string
	// Entity is an identifier that many rows share, such as a user's, if there is one. Unless the model
	// names a Cluster or a Block, a comparison takes the rows that share it to belong together.
	Entity string
	Notes  []string // They name the columns that were left out.
}

// Choose picks the columns that a comparison uses when X is nil: all but identifiers and dates, which tell
// any two tables apart, and those in Exclude. A measurement that only one table has is an error. With a nil
// second table it picks the columns for a fit, which are numbers.
func (m Model) Choose(first, second *frame.Table) (Choice, error) {
	choice, err := roles.Choose(first, second, m.Exclude, m.Cluster)
	return Choice(choice), err
}
