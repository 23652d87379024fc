package gp

import (
	"cmp"
	"fmt"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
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

// A solver is the linear algebra of a Gaussian process. It knows nothing of the basis or the data's
// distribution: those come to it as columns, and as a noise that may differ on each row.
type solver interface {
	likelihood(s system) reduced
	// condition takes a system with no parameters left, and the values of its reduced.statistics.
	condition(s system, statistics []graph.Array) (conditioned, error)
}

// conditioned is a process given the rows.
type conditioned interface {
	// marginals gives a part's mean at the rows of x, were each of the columns the data, and its variance.
	marginals(of part, x graph.Array) (means graph.Array, variance []float64, err error)
	// covariance gives the part's covariance between the rows of x, times right unless that is zero.
	covariance(of part, x graph.Array, right graph.Expr) (graph.Expr, error)
}

// A system is the rows' covariance C, and the columns to be solved against it.
type system struct {
	kernel  kernel.Kernel
	x       graph.Array
	columns graph.Expr
	noise   graph.Expr // A scalar, or a vector over the rows.
	jitter  graph.Expr // On the diagonal of the matrix that is factorised; zero if there is none.
}

// diagonal is what is added to the kernel between the rows.
func (s system) diagonal() graph.Expr { return plus(s.noise, s.jitter) }

// reduced is all that the likelihood needs from a solver.
type reduced struct {
	gram, logDet graph.Expr // columnsᵀ·C⁻¹·columns and log|C|.
	// traceTerm is Titsias' penalty: the variance that inducing points miss, over the noise. It may be zero.
	traceTerm graph.Expr
	// statistics stand in for the rows, if the solver can predict without them.
	statistics []graph.Expr
}

// integrateFirst takes out the coefficients of the first columns, by Woodbury's identity. Their prior has the given
// variances, or is flat if those are zero.
func (r reduced) integrateFirst(count int, variances graph.Expr) reduced {
	rest, precision := r.gram.SelectCols(vec.Sequence(r.gram.Shape().Cols())[count:]...), firstColumns(r.gram.Slice(0, count), count)
	if !variances.IsZero() {
		precision, r.logDet = graph.AddDiagonal(precision, graph.Const(1).Div(variances)), r.logDet.Add(graph.Sum(graph.Log(variances)))
	}
	r.gram, r.logDet = rest.Slice(count, graph.End).Sub(graph.QuadForm(precision, rest.Slice(0, count))), r.logDet.Add(graph.LogDet(precision))
	return r
}

// A part is the sum of the wanted terms of the kernel, with or without the trend.
type part struct {
	wanted, others []kernel.Kernel
	withTrend      bool
}

func whole(k kernel.Kernel) part { return part{wanted: kernel.Terms(k), withTrend: true} }

func (p part) kernel() kernel.Kernel { return kernel.Sum(p.wanted...) }

// A method is how a model sets up and trains one kind of solver.
type method struct {
	check func(t task) error
	// arrange gives t its solver, and orders its rows, to suit the parameters at the given values.
	arrange func(t task, at start) (task, error)
	// learn finishes a fit after its search, and returns the arranged task.
	learn func(f *fitter, t task) (task, error)
	// restore makes the solver of a posterior that was loaded.
	restore func(p *Posterior) solver
}

var methods = map[Solver]method{
	Auto:       {func(task) error { return nil }, task.arrangeVecchia, (*fitter).learnAuto, nil},
	Exact:      {task.checkExact, task.arrangeExact, (*fitter).learnExact, func(*Posterior) solver { return exact{} }},
	StateSpace: {task.checkSeries, task.arrangeSeries, (*fitter).learnSeries, func(*Posterior) solver { return stateSpace{} }},
	Sparse:     {task.checkSparse, task.arrangeSparse, (*fitter).learnSparse, func(p *Posterior) solver { return sparse{p.Inducing.Expr()} }},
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
