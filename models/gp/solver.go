package gp

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
)

// Solver names a way to compute the likelihood and the predictions for n rows.
type Solver string

const (
	// Exact takes any kernel, in time n³ and 8n² bytes.
	Exact Solver = "exact"
	// StateSpace is exact in time and memory n, for the kernels that covariance.SeriesColumn accepts.
	StateSpace Solver = "statespace"
	// Sparse lowers the bound of Titsias (2009) at m inducing points, in time n·m² and memory m².
	Sparse Solver = "sparse"
)

const (
	defaultMemory = 1 << 30
	// Below this many rows the exact solver is as fast as the state-space one.
	leastSeriesRows = 64
)

// checkMemory refuses a covariance matrix that would pass the limit.
func checkMemory(points int, limit float64, of string) error {
	if need := 8 * float64(points) * float64(points); need > cmp.Or(limit, defaultMemory) {
		return fmt.Errorf("the covariance of %d %s needs %.3g GiB, above the limit of %.3g GiB", points, of, need/(1<<30), cmp.Or(limit, defaultMemory)/(1<<30))
	}
	return nil
}

func (t *task) chooseSolver() error {
	_, isSeries := covariance.SeriesColumn(t.Kernel, t.rows.X.Shape.Cols())
	hasInducing := !t.Inducing.IsZero() || t.InducingCount != 0
	tooLarge := checkMemory(t.rows.count(), t.MemoryLimit, "rows")
	switch {
	case t.Solver != "":
	case hasInducing:
		t.Solver = Sparse
	case isSeries && (tooLarge != nil || t.rows.count() >= leastSeriesRows && !t.isNoiseless()):
		t.Solver = StateSpace
	case tooLarge == nil:
		t.Solver = Exact
	default:
		t.Solver = Sparse
		t.notes = append(t.notes, fmt.Sprintf("the fit is approximate: %v, so the sparse solver was used", tooLarge))
	}
	switch {
	case t.Solver == Sparse:
		return t.checkInducing()
	case t.Solver != Exact && t.Solver != StateSpace:
		return fmt.Errorf("gp: unknown solver %q", t.Solver)
	case hasInducing:
		return fmt.Errorf("gp: inducing points belong to the sparse solver, not to %s", t.Solver)
	case t.Solver == StateSpace && !isSeries:
		return errors.New("gp: the statespace solver needs a kernel of one column, made of matern12, matern32, matern52, brownian and constant")
	case t.Solver == Exact && tooLarge != nil:
		return fmt.Errorf("gp: the exact solver is refused: %w; use the sparse solver, or raise the limit", tooLarge)
	}
	return nil
}

func seriesColumn(k kernel.Kernel, x graph.Array) int {
	j, _ := covariance.SeriesColumn(k, x.Shape.Cols())
	return j
}
