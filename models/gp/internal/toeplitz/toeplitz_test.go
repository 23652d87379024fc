package toeplitz_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp/internal/toeplitz"
)

func TestValuesAndGradientsAreThoseOfCholesky(t *testing.T) {
	const n = 37
	random := rand.New(rand.NewPCG(1, 0))
	normal := func(rows, cols int) graph.Expr {
		values := make([]float64, rows*cols)
		for i := range values {
			values[i] = random.NormFloat64()
		}
		return graph.Vector(values).Reshape(rows, cols)
	}
	for _, m := range []int{1, 3} {
		byLag, lags := make([]float64, n), make([]float64, n*n)
		for i := range lags {
			lags[i], byLag[i%n] = math.Abs(float64(i/n-i%n)), math.Exp(-float64(i%n*(i%n))/50)
		}
		byLag[0] += 1e-4
		r, columns, mix := graph.NewArrayParam("r", graph.Vector(byLag)), graph.NewArrayParam("columns", normal(n, m)), normal(m, m)
		results := func(gram, logDet graph.Expr) []graph.Array {
			gradients := graph.Gradient(graph.Sum(gram.Mul(mix)).Add(logDet.Times(1e4)), r, columns)
			values, err := graph.EvalAll(append(gradients, gram, logDet))
			if err != nil {
				t.Fatal(err)
			}
			return values
		}
		dense := r.Gather(graph.Vector(lags)).Reshape(n, n)
		want := results(graph.QuadForm(dense, columns), graph.LogDet(dense))
		for i, got := range results(toeplitz.Reduce(r, columns)) {
			if off := floats.Distance(got.Data, want[i].Data, 2) / floats.Norm(want[i].Data, 2); !(off < 1e-9) {
				t.Errorf("with %d columns, result %d is off by a share of %g", m, i, off)
			}
		}
	}
}

func TestNoCovarianceIsRefused(t *testing.T) {
	_, logDet := toeplitz.Reduce(graph.Vector([]float64{1, 0.9, -0.9}), graph.Vector([]float64{1, 2, 3}).AsColumn())
	if _, err := logDet.Value(); !errors.Is(err, graph.ErrNotPositiveDefinite) {
		t.Errorf("got %v", err)
	}
}
