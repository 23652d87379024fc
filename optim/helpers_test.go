package optim_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/optim"
)

// names holds what a formula may use.
type names map[string]graph.Expr

// numbered makes the parameters x1, x2 and so on.
func numbered(starts ...float64) names {
	n := names{}
	for i, start := range starts {
		name := fmt.Sprint("x", i+1)
		n[name] = graph.NewParam(name, start)
	}
	return n
}

func (n names) withParams(starts map[string]float64, positive ...string) names {
	for _, name := range slices.Sorted(maps.Keys(starts)) {
		if n[name] = graph.NewParam(name, starts[name]); slices.Contains(positive, name) {
			n[name] = graph.NewParam(name, starts[name], graph.Positive)
		}
	}
	return n
}

func (n names) withColumns(columns map[string][]float64) names {
	for name, column := range columns {
		n[name] = graph.Vector(column)
	}
	return n
}

func (n names) expr(t testing.TB, text string) graph.Expr {
	t.Helper()
	return must(formula.Build(text, formula.Scope{Values: n}))(t)
}

// sum is the formula's total over the rows.
func (n names) sum(t testing.TB, text string) graph.Expr {
	t.Helper()
	return graph.Sum(n.expr(t, text))
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func fit(t testing.TB, loss graph.Expr, opts optim.Options) *optim.Result {
	t.Helper()
	return must(optim.Fit(t.Context(), loss, opts))(t)
}

func wantStatus(t testing.TB, r *optim.Result, want optim.Status) {
	t.Helper()
	if r.Status != want {
		t.Errorf("%s ended %s, want %s, after %d steps at loss %g: %s", r.Method, r.Status, want, r.Iterations, r.Loss, r.Reason)
	}
}

// wantClose compares to a relative tolerance, or to an absolute one if want is 0.
func wantClose(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if want != 0 {
		tolerance *= math.Abs(want)
	}
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.15g, want %.15g", what, got, want)
	}
}

func digits(got, want float64) float64 {
	if math.IsNaN(got) {
		return 0
	}
	return min(max(-math.Log10(math.Abs(got-want)/math.Abs(want)), 0), 11)
}

func generate(n int, f func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// curve samples f with Gaussian noise, as the columns x and y.
func curve(n int, from, to, noise float64, f func(x float64) float64) names {
	random := seeded(1)
	x := generate(n, func(i int) float64 { return from + (to-from)*float64(i)/float64(n-1) })
	y := generate(n, func(i int) float64 { return f(x[i]) + noise*random.NormFloat64() })
	return names{"x": graph.Vector(x), "y": graph.Vector(y)}
}

// bothMethods are the default and L-BFGS.
var bothMethods = map[string]optim.Options{"default": {}, "lbfgs": {Method: optim.LBFGS{}}}
