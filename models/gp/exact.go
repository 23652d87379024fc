package gp

import (
	"fmt"

	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

func (t task) checkExact() error {
	if err := checkMemory(t.rows.count(), t.MemoryLimit, "rows"); err != nil {
		return fmt.Errorf("gp: the exact solver is refused: %w; use another solver, or raise the limit", err)
	}
	return nil
}

func (t task) arrangeExact(start) (task, error) {
	t.Solver, t.solver = Exact, solver.Exact{}
	return t, nil
}

func (f *fitter) learnExact(t task) (task, error) {
	t.Solver, t.solver = Exact, solver.Exact{}
	return t, f.descend(t)
}
