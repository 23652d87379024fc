package gp

import (
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
)

// A system is the rows' covariance C, and the columns to be solved against it.
type system struct {
	solver   Solver
	kernel   kernel.Kernel
	x        graph.Array
	columns  graph.Expr
	noise    graph.Expr // A scalar, or a vector over the rows.
	inducing graph.Expr
	jitter   graph.Expr // On the diagonal of the matrix that is factorised; zero if there is none.
}

// reduced is all that the likelihood needs from a solver.
type reduced struct {
	gram, logDet graph.Expr // columnsᵀ·C⁻¹·columns and log|C|.

	// The sparse solver also gives the variance that the inducing points miss, over the noise, and in
	// their whitened coordinates the posterior precision and the columns' pull.
	slack, precision, pull graph.Expr
}

func (t task) system() system {
	s := system{t.Solver, t.Kernel, t.rows.X, t.rows.Columns.Expr(), perRow(t.Noise, t.rows.Weights), t.Inducing, graph.Expr{}}
	if t.jitter > 0 {
		points := s.points()
		s.jitter = graph.Mean(graph.Diagonal(t.Kernel.Matrix(points, points))).Times(t.jitter)
	}
	return s
}

func perRow(noise graph.Expr, weights []float64) graph.Expr {
	if weights == nil {
		return noise
	}
	return noise.Div(graph.Vector(weights))
}

// plus adds a term that may be missing.
func plus(e, term graph.Expr) graph.Expr {
	if term.IsZero() {
		return e
	}
	return e.Add(term)
}

// points are those whose covariance is factorised.
func (s system) points() graph.Expr {
	if s.solver == Sparse {
		return s.inducing.AsColumn()
	}
	return s.x.Expr()
}

// diagonal is what is added to the kernel between those points.
func (s system) diagonal() graph.Expr {
	if s.solver == Sparse {
		return plus(graph.Const(0), s.jitter)
	}
	return plus(s.noise, s.jitter)
}

func (s system) covariance() graph.Expr {
	points := s.points()
	return graph.AddDiagonal(s.kernel.Matrix(points, points), s.diagonal())
}

func (s system) reduce() (r reduced) {
	switch s.solver {
	case Sparse:
		return s.reduceSparse()
	case StateSpace:
		r.gram, r.logDet = kalman.Filter(processes(s.kernel, column(s.x, seriesColumn(s.kernel, s.x))), s.diagonal(), s.columns)
	default:
		c := s.covariance()
		r.gram, r.logDet = graph.QuadForm(c, s.columns), graph.LogDet(c)
	}
	return r
}

func processes(k kernel.Kernel, times []float64) []kalman.Process {
	gaps := make([]float64, len(times))
	for i := 1; i < len(times); i++ {
		gaps[i] = times[i] - times[i-1]
	}
	return covariance.Processes(k, graph.Vector(times), graph.Vector(gaps))
}

// reduceSparse takes C to be Kxz·Kzz⁻¹·Kzx plus the noise, and inverts it by Woodbury's identity.
func (s system) reduceSparse() (r reduced) {
	x, factor := s.x.Expr(), graph.Cholesky(s.covariance())
	scale := graph.Const(1).Div(graph.Sqrt(s.noise))
	if len(scale.Shape()) > 0 {
		scale = scale.AsColumn()
	}
	across, columns := s.kernel.Matrix(x, s.points()).Mul(scale), s.columns.Mul(scale)
	explained := graph.WhitenedGram(factor, across)
	r.precision = graph.AddDiagonal(explained, graph.Const(1))
	r.pull = graph.SolveLower(factor, across.T().MatMul(columns))
	r.gram = columns.T().MatMul(columns).Sub(graph.QuadForm(r.precision, r.pull))
	r.logDet = graph.LogDet(r.precision).Add(graph.Mean(graph.Log(s.noise)).Mul(x.RowCount()))
	r.slack = graph.Sum(graph.Diagonal(s.kernel.Matrix(x, x)).Div(s.noise)).Sub(graph.Trace(explained))
	return r
}

// withPrior adds the coefficients' prior to a Gram matrix of rows.Columns.
func (t *trend) withPrior(gram graph.Expr) graph.Expr {
	if t.priorGram.Data == nil {
		return gram
	}
	return gram.Add(t.priorGram.Expr())
}

// normalEquations splits such a matrix, so that the features' coefficients are precision⁻¹·pull.
func (t *trend) normalEquations(gram graph.Expr) (precision, pull graph.Expr) {
	top := gram.Slice(0, t.size())
	return firstColumns(top, t.size()), top.Col(t.size())
}

// integrate takes the coefficients out, and gives the negative log likelihood and the quadratic form in it.
func (t *trend) integrate(r reduced) (loss, misfit graph.Expr) {
	gram := t.withPrior(r.gram)
	misfit, logDet := gram.At(t.size()).At(t.size()), r.logDet
	if t.size() > 0 {
		precision, pull := t.normalEquations(gram)
		misfit, logDet = misfit.Sub(graph.QuadForm(precision, pull)), logDet.Add(graph.LogDet(precision))
	}
	return plus(misfit.Add(logDet), r.slack).Plus(t.constant).Times(0.5), misfit
}

func (t task) loss() graph.Expr {
	loss, _ := t.trend.integrate(t.system().reduce())
	return plus(loss, t.Prior)
}
