package gp

import (
	"cmp"
	"fmt"

	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

// Solver names a way to compute the likelihood and the predictions for n rows.
type Solver string

const (
	// Auto is exact where that is quick. Elsewhere it tries approximations of several sizes on held-out rows,
	// and takes the cheapest that predicts as well as any.
	Auto Solver = ""
	// Exact takes any kernel, in time n³ and 8n² bytes.
	Exact Solver = "exact"
	// StateSpace takes time and memory n. It is for sums and products of the Matérn, Brownian, constant and
	// periodic kernels on one column, and is exact but for a millionth of a periodic kernel's variance.
	StateSpace Solver = "statespace"
	// Sparse lowers the bound of Titsias (2009) at m inducing points, in time n·m² and memory m².
	// It suits smooth functions under noise.
	Sparse Solver = "sparse"
	// Vecchia conditions each row on m near ones, in time n·m³. It suits functions with fine detail.
	Vecchia Solver = "vecchia"
)

// A method is how a model sets up and trains one kind of solver.
type method struct {
	check func(t task) error
	// arrange gives t its solver, and orders its rows, to suit the parameters at the given values.
	arrange func(t task, at start) (task, error)
	// learn finishes a fit after its search, and returns the arranged task.
	learn func(f *fitter, t task) (task, error)
	// restore makes the solver of a posterior that was loaded.
	restore func(p *Posterior) solver.Solver
}

var methods = map[Solver]method{
	Auto:       {func(task) error { return nil }, task.arrangeVecchia, (*fitter).learnAuto, nil},
	Exact:      {task.checkExact, task.arrangeExact, (*fitter).learnExact, func(*Posterior) solver.Solver { return solver.Exact{} }},
	StateSpace: {task.checkSeries, task.arrangeSeries, (*fitter).learnSeries, func(*Posterior) solver.Solver { return solver.StateSpace{} }},
	Sparse:     {task.checkSparse, task.arrangeSparse, (*fitter).learnSparse, func(p *Posterior) solver.Solver { return solver.Sparse{Points: p.Inducing.Expr()} }},
	Vecchia:    {task.checkVecchia, task.arrangeVecchia, (*fitter).learnVecchia, (*Posterior).restoreVecchia},
}

const defaultMemory = 1 << 30

// checkMemory refuses a covariance matrix that would pass the limit.
func checkMemory(points int, limit float64, of string) error {
	if need := 8 * float64(points) * float64(points); need > cmp.Or(limit, defaultMemory) {
		return fmt.Errorf("the covariance of %d %s needs %.3g GiB, above the limit of %.3g GiB", points, of, need/(1<<30), cmp.Or(limit, defaultMemory)/(1<<30))
	}
	return nil
}

// chooseSolver checks the solver that was asked for. It leaves Auto only where the choice needs a fit.
func (t *task) chooseSolver() error {
	hasInducing := !t.Inducing.IsZero() || t.InducingCount != 0
	switch {
	case t.Solver != Auto:
	case hasInducing:
		t.Solver = Sparse
	case t.Neighbours != 0:
		t.Solver = Vecchia
	default:
		t.Solver = t.plainChoice()
	}
	m, known := methods[t.Solver]
	switch {
	case !known:
		return fmt.Errorf("gp: unknown solver %q", t.Solver)
	case hasInducing && t.Solver != Sparse:
		return fmt.Errorf("gp: inducing points belong to the sparse solver, not to %s", t.Solver)
	case t.Neighbours != 0 && t.Solver != Vecchia:
		return fmt.Errorf("gp: neighbours belong to the vecchia solver, not to %s", t.Solver)
	}
	return m.check(*t)
}
