package solver

import (
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/kernel"
)

// StateSpace runs a Kalman filter down rows that are in order of time.
type StateSpace struct {
	Harmonics []int // Of each periodic kernel. Only Likelihood needs them.
}

// SeriesColumn is that of x which holds the times.
func SeriesColumn(k kernel.Kernel, x graph.Array) int {
	j, _ := covariance.SeriesColumn(k, x.Shape.Cols())
	return j
}

// Harmonics lists how many each periodic kernel of a system needs at the given values, were its lengthscale times shrinkage.
func Harmonics(s System, shrinkage float64, at ...graph.Assignment) ([]int, error) {
	share, err := omissible(s, at...)
	if err != nil {
		return nil, err
	}
	return covariance.Harmonics(s.Kernel, shrinkage, share, at...)
}

// omissible is the share of the kernel's variance that a harmonic must have for the rows to tell it from noise.
func omissible(s System, at ...graph.Assignment) (float64, error) {
	if !covariance.HasPeriodic(s.Kernel) {
		return 1, nil
	}
	precision := graph.Mean(graph.Const(1).Div(s.Diagonal())).Times(float64(s.X.Shape.Rows()))
	ratio, err := graph.Eval(precision.Mul(MeanVariance(s.Kernel, s.X)), at...)
	if err != nil {
		return 0, err
	}
	return 1 / ratio.Scalar(), nil
}

// split sets apart the terms that are purely periodic. They have few degrees of freedom, so they cost less as
// columns than as entries of the state.
func (z StateSpace) split(k kernel.Kernel) (cycles []covariance.Fourier, markov kernel.Kernel) {
	var others []kernel.Kernel
	for _, term := range kernel.Terms(covariance.Truncate(k, z.Harmonics)) {
		if cycle, ok := term.(covariance.Fourier); ok {
			cycles = append(cycles, cycle)
		} else {
			others = append(others, term)
		}
	}
	if others == nil {
		return cycles, kernel.Constant{Variance: graph.Const(0)}
	}
	return cycles, kernel.Sum(others...)
}

// StateSize is the number of entries in the state that the likelihood filters.
func (z StateSpace) StateSize(k kernel.Kernel) (size int) {
	_, markov := z.split(k)
	for _, p := range processes(markov, []float64{0}) {
		size += len(p.Covariance)
	}
	return size
}

// Likelihood implements [Solver].
func (z StateSpace) Likelihood(s System) (r Reduced) {
	at := array.Column(s.X, SeriesColumn(s.Kernel, s.X))
	cycles, markov := z.split(s.Kernel)
	var features, variances []graph.Expr
	for _, cycle := range cycles {
		f, v := cycle.Features(graph.Vector(at).Plus(-at[0]))
		features, variances = append(features, f), append(variances, v)
	}
	if cycles == nil {
		r.Gram, r.LogDet = kalman.Filter(processes(markov, at), s.Diagonal(), s.Columns)
		return r
	}
	r.Gram, r.LogDet = kalman.Filter(processes(markov, at), s.Diagonal(), graph.Columns(append(features, s.Columns)...))
	prior := graph.Concat(variances...)
	return r.integrateFirst(prior.Shape().Size(), prior)
}

func processes(k kernel.Kernel, at []float64) []kalman.Process {
	gaps := make([]float64, len(at))
	for i := 1; i < len(at); i++ {
		gaps[i] = at[i] - at[i-1]
	}
	return covariance.Processes(k, graph.Vector(at), graph.Vector(gaps))
}
