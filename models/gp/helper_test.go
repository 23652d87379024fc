package gp_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/optim"
)

var c = graph.Const

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// simulate draws x evenly at random from 0 to 1 in each column.
func simulate(seed uint64, rows, columns int, sd float64, f func(x []float64) float64) (x, y graph.Expr) {
	random, xs, ys := rand.New(rand.NewPCG(seed, 0)), make([][]float64, rows), make([]float64, rows)
	for i := range xs {
		for range columns {
			xs[i] = append(xs[i], random.Float64())
		}
		ys[i] = f(xs[i]) + sd*random.NormFloat64()
	}
	return graph.Rows(xs), graph.Vector(ys)
}

func wave(x []float64) float64 { return math.Sin(9*x[0]) + 2*x[0] }

func fit(t testing.TB, m gp.Model, x, y graph.Expr) *gp.Posterior {
	t.Helper()
	post := must(m.Fit(t.Context(), x, y, optim.Options{}))(t)
	if !post.Fit.Status.OK() {
		t.Errorf("%s: %s", post.Fit.Status, post.Fit.Reason)
	}
	return post
}

func predict(t testing.TB, post *gp.Posterior, x graph.Expr) (mean, variance []float64) {
	t.Helper()
	mean, variance, err := post.Predict(x)
	if err != nil {
		t.Fatal(err)
	}
	if i := slices.IndexFunc(variance, func(v float64) bool { return !(v >= 0) }); i >= 0 {
		t.Errorf("the variance of row %d is %g", i, variance[i])
	}
	return mean, variance
}

func values(t testing.TB, e graph.Expr) []float64 { return must(e.Value())(t).Data }

func near(t testing.TB, what string, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(g, w float64) bool { return math.Abs(g-w) <= tolerance }) {
		t.Errorf("%s is %v, want %v", what, got[:min(len(got), 8)], want[:min(len(want), 8)])
	}
}
