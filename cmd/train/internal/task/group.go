package task

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/internal/frame"
)

// Group is what remains of a group's [Outcome] when all are compared. Groups that failed are left out.
type Group struct {
	Key   frame.Key
	Cells []Cell // Its row of groups.csv.
	Memo  func() ([]byte, error)

	// Type.Compare may change these.
	Drift  bool
	Reason string
	// Revised replaces or extends the members of the type's own key in result.json.
	// Where both are objects, a member is revised in its turn.
	Revised Object
}

// Cell finds a figure by name. Its value is NaN if there is none.
func (g *Group) Cell(name string) Cell {
	if i := slices.IndexFunc(g.Cells, func(c Cell) bool { return c.Name == name }); i >= 0 {
		return g.Cells[i]
	}
	return Cell{Name: name, Value: math.NaN()}
}

// Comparison is what a type shows of all groups together.
type Comparison struct {
	Overview report.Figure    // If given, it replaces the charts of groups.csv.
	Sections []report.Section // If given, they replace the figures of the first few groups.
	Warnings []string
}
