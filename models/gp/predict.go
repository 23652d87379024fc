package gp

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/kernel"
)

// Predict gives the mean and variance of the noise-free function, trend included, at each row of x.
// The mean is that at the fitted hyperparameters. If p is [Posterior.Averaged], the variance is that mean's
// squared error over their posterior.
func (p *Posterior) Predict(x graph.Expr) (mean, variance []float64, err error) {
	return p.predict(x, everything)
}

// Trend is Predict for the basis functions' part alone, at the fitted hyperparameters.
func (p *Posterior) Trend(x graph.Expr) (mean, variance []float64, err error) {
	return p.predict(x, trendAlone)
}

// Component is Predict for one of kernel.Terms(p.Kernel) alone. The components' means
// and the trend's add up to that of Predict.
func (p *Posterior) Component(term int, x graph.Expr) (mean, variance []float64, err error) {
	if count := len(kernel.Terms(p.Kernel)); term < 0 || term >= count {
		return nil, nil, fmt.Errorf("gp: there is no term %d; the kernel has terms 0 to %d", term, count-1)
	}
	return p.predict(x, selection(term))
}

// Shape is Component less its own average over the rows of x. The data rarely say how an offset divides among
// the terms and the trend, and that doubt can hide how well they know each term's shape.
func (p *Posterior) Shape(term int, x graph.Expr) (mean, variance []float64, err error) {
	if mean, variance, err = p.Component(term, x); err != nil {
		return nil, nil, err
	}
	n := len(mean)
	_, withAverage, err := p.joint(x, selection(term), graph.Vector(slices.Repeat([]float64{1 / float64(n)}, n)).AsColumn())
	if err != nil {
		return nil, nil, err
	}
	floats.AddConst(-stat.Mean(mean, nil), mean)
	ofAverage := stat.Mean(withAverage.Data, nil)
	for i := range variance {
		variance[i] = max(variance[i]-2*withAverage.Data[i]+ofAverage, 0)
	}
	return mean, variance, nil
}

// Covariance is that of the noise-free function between the rows of x.
func (p *Posterior) Covariance(x graph.Expr) (*mat.SymDense, error) {
	_, between, err := p.joint(x, everything, graph.Expr{})
	if err != nil {
		return nil, err
	}
	for i := range between.Shape.Rows() {
		between.Row(i)[i] = max(between.At(i, i), 0)
	}
	return mat.NewSymDense(between.Shape.Rows(), between.Data), nil
}

// A selection is a term of the kernel, counting from 0, or one of these.
type selection int

const (
	everything selection = -1 - iota
	trendAlone
)

func (s selection) of(k kernel.Kernel) solver.Part {
	switch terms := kernel.Terms(k); s {
	case everything:
		return solver.Whole(k)
	case trendAlone:
		return solver.Part{}
	default:
		return solver.Part{Wanted: terms[s : s+1], Others: slices.Concat(terms[:s], terms[s+1:])}
	}
}

// readPoints also returns the columns that the kernel sees.
func (p *Posterior) readPoints(x graph.Expr) (points, inputs graph.Array, err error) {
	if points, err = readMatrix("x", x); err != nil {
		return points, inputs, err
	}
	if got, want := points.Shape.Cols(), len(p.trend.Centre)+p.trend.Covariates; got != want {
		return points, inputs, fmt.Errorf("gp: x has %d columns, and the fit had %d", got, want)
	}
	if inputs, err = p.trend.inputs(points.Expr()).Value(); err != nil {
		return points, inputs, err
	}
	return points, inputs, covariance.Check(p.Kernel, inputs)
}

// complete turns the process's means given each of rows.Columns into a prediction, as in Rasmussen and
// Williams' equation 2.41. It also gives what the coefficients add to the covariance.
func (t *trend) complete(gram, means, x graph.Expr, s selection) (mean, extra graph.Expr) {
	size := t.size()
	if mean = means.Col(size); size == 0 {
		return mean, graph.DotProducts(mean, mean).Times(0)
	}
	unexplained := array.FirstColumns(means, size).Neg()
	if s == everything || s == trendAlone {
		features, shift := t.at(x)
		mean, unexplained = mean.Add(shift), unexplained.Add(features)
	}
	precision, information := t.normalEquations(gram)
	factor := graph.SolveLower(graph.Cholesky(precision), unexplained.T())
	return mean.Add(unexplained.MatMul(graph.Solve(precision, information))), factor.T().MatMul(factor)
}

func (p *Posterior) predict(x graph.Expr, s selection) (mean, variance []float64, err error) {
	points, inputs, err := p.readPoints(x)
	if err != nil {
		return nil, nil, err
	}
	of, n := s.of(p.Kernel), points.Shape.Rows()
	means, own := array.Zeros(n, p.trend.size()+1), make([]float64, n)
	if s != trendAlone {
		if means, own, err = p.given.Marginals(of, inputs); err != nil {
			return nil, nil, err
		}
	}
	m, extra := p.trend.complete(p.gram.Expr(), means.Expr(), points.Expr(), s)
	values, err := graph.EvalAll([]graph.Expr{m, graph.Max(graph.Vector(own).Add(graph.Diagonal(extra)), graph.Const(0))})
	if err != nil {
		return nil, nil, err
	}
	if mean, variance = values[0].Data, values[1].Data; p.draws != nil && s != trendAlone {
		variance, err = p.averageVariance(points, s, mean)
	}
	return mean, variance, err
}

// joint gives the mean at the rows of x, and their covariance, times right unless that is zero.
func (p *Posterior) joint(x graph.Expr, s selection, right graph.Expr) (mean, between graph.Array, err error) {
	points, inputs, err := p.readPoints(x)
	if err != nil {
		return mean, between, err
	}
	if err := checkMemory(points.Shape.Rows(), 0, "points"); err != nil {
		return mean, between, fmt.Errorf("gp: %w", err)
	}
	of := s.of(p.Kernel)
	means, _, err := p.given.Marginals(of, inputs)
	if err != nil {
		return mean, between, err
	}
	m, extra := p.trend.complete(p.gram.Expr(), means.Expr(), points.Expr(), s)
	if mean, err = m.Value(); err != nil {
		return mean, between, err
	}
	if p.draws != nil {
		between, err = p.average(points, s, mean.Data, func(errors graph.Expr) graph.Expr { return array.Times(errors, right) })
		return mean, between, err
	}
	own, err := p.given.Covariance(of, inputs, right)
	if err == nil {
		between, err = own.Add(array.Times(extra, right)).Value()
	}
	return mean, between, err
}
