package gp

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
)

// Sample draws count noise-free functions from the posterior, and gives each at the rows of x.
func (p *Posterior) Sample(x graph.Expr, count int, seed uint64) ([][]float64, error) {
	mean, covariance, err := p.joint(x)
	if err != nil {
		return nil, err
	}
	return draw(mean.Expr(), covariance, count, seed)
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
	t := task{Model: m.withDefaults()}
	t.Weights = graph.Expr{}
	if t.rows, t.trend, err = t.read(x, graph.Vector(make([]float64, points.Shape.Rows()))); err != nil {
		return nil, err
	}
	if err := covariance.Check(t.Kernel, t.rows.X); err != nil {
		return nil, err
	}
	inputs := t.rows.X.Expr()
	mean, covariance := graph.Const(0), t.Kernel.Matrix(inputs, inputs)
	if t.trend.priorGram.Data != nil {
		features, shift := t.trend.at(points.Expr())
		precision, pull := t.trend.normalEquations(t.trend.priorGram.Expr())
		mean, covariance = shift.Add(features.MatMul(graph.Solve(precision, pull))), covariance.Add(graph.QuadForm(precision, features.T()))
	}
	value, err := covariance.Value()
	if err != nil {
		return nil, err
	}
	return draw(mean, value, count, seed)
}

// draw takes the least jitter that factorises the covariance, which for a smooth kernel is singular to rounding.
func draw(mean graph.Expr, covariance graph.Array, count int, seed uint64) (_ [][]float64, err error) {
	if count < 1 {
		return nil, fmt.Errorf("gp: cannot draw %d samples", count)
	}
	random, normal := rand.New(rand.NewPCG(seed, 0)), newMatrix(count, covariance.Shape.Rows())
	for i := range normal.Data {
		normal.Data[i] = random.NormFloat64()
	}
	c := covariance.Expr()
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
