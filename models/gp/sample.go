package gp

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp/internal/array"
)

// Sample draws count noise-free functions from the posterior, and gives each at the rows of x.
func (p *Posterior) Sample(x graph.Expr, count int, seed uint64) ([][]float64, error) {
	mean, between, err := p.joint(x, everything, graph.Expr{})
	if err != nil {
		return nil, err
	}
	return draw(mean.Expr(), between, count, seed)
}

// SamplePrior is Sample before any data, with the parameters at their starts and those left out at 1.
// A vague prior has no scale, so the trend is drawn only if BasisVariance is given.
func (m Model) SamplePrior(x graph.Expr, count int, seed uint64) ([][]float64, error) {
	points, err := readMatrix("x", x)
	if err != nil {
		return nil, err
	}
	if err := checkMemory(points.Shape.Rows(), m.MemoryLimit, "points"); err != nil {
		return nil, fmt.Errorf("gp: %w", err)
	}
	if m.BasisVariance == nil {
		m.Basis = None
	}
	m.Weights, m.Likelihood, m.DegreesOfFreedom = graph.Expr{}, Gaussian, 0
	t, err := m.newTask(x, graph.Vector(make([]float64, points.Shape.Rows())))
	if err != nil {
		return nil, err
	}
	inputs := t.rows.X.Expr()
	mean, between := graph.Const(0), t.Kernel.Matrix(inputs, inputs)
	if t.trend.PriorGram.Data != nil {
		features, shift := t.trend.at(points.Expr())
		precision, information := t.trend.normalEquations(t.trend.PriorGram.Expr())
		mean, between = shift.Add(features.MatMul(graph.Solve(precision, information))), between.Add(graph.QuadForm(precision, features.T()))
	}
	value, err := between.Value()
	if err != nil {
		return nil, err
	}
	return draw(mean, value, count, seed)
}

// draw takes the least jitter that factorises the covariance, which for a smooth kernel is singular to rounding.
func draw(mean graph.Expr, between graph.Array, count int, seed uint64) (_ [][]float64, err error) {
	if count < 1 {
		return nil, fmt.Errorf("gp: cannot draw %d samples", count)
	}
	random, normal := rand.New(rand.NewPCG(seed, 0)), array.Zeros(count, between.Shape.Rows())
	for i := range normal.Data {
		normal.Data[i] = random.NormFloat64()
	}
	c := between.Expr()
	size := graph.Largest(graph.Abs(c)).Plus(1e-300)
	for jitter := 1e-12; jitter < 1e6; jitter *= 100 {
		var samples graph.Array
		samples, err = normal.Expr().MatMul(graph.Cholesky(graph.AddDiagonal(c, size.Times(jitter))).T()).Add(mean).Value()
		if err == nil {
			return slices.Collect(slices.Chunk(samples.Data, samples.Shape.Cols())), nil
		}
		if !errors.Is(err, graph.ErrNotPositiveDefinite) {
			break
		}
	}
	return nil, err
}
