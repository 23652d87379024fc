package pwlr_test

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

// The heap is so small that the collector would otherwise take a quarter of the time.
func init() { debug.SetGCPercent(800) }

func fitWith(t *testing.T, m pwlr.Model, x, y []float64, opts optim.Options) *pwlr.Curve {
	t.Helper()
	c, err := m.Fit(t.Context(), graph.Vector(x), graph.Vector(y), opts)
	if err != nil {
		t.Fatal(err)
	}
	if !c.Fit.Status.OK() {
		t.Fatalf("%s: %s: %s", c.Fit.Method, c.Fit.Status, c.Fit.Reason)
	}
	return c
}

func fit(t *testing.T, m pwlr.Model, x, y []float64) *pwlr.Curve {
	t.Helper()
	return fitWith(t, m, x, y, optim.Options{})
}

// near checks each value to an absolute tolerance. NaN matches NaN.
func near(t *testing.T, what string, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance || math.IsNaN(a) && math.IsNaN(b) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// simulate returns n rows at x = 0, 1, ... from a curve with Gaussian noise.
func simulate(seed uint64, n int, noise float64, knots, heights []float64) (x, y []float64) {
	r := rand.New(rand.NewPCG(seed, 0))
	for i := range n {
		x = append(x, float64(i))
	}
	y = (&pwlr.Curve{Knots: knots, Heights: heights}).Predict(x)
	for i := range y {
		y[i] += noise * r.NormFloat64()
	}
	return x, y
}

func affine(values []float64, scale, shift float64) (out []float64) {
	for _, v := range values {
		out = append(out, v*scale+shift)
	}
	return out
}

func uncertainty(t *testing.T, c *pwlr.Curve, level float64) *pwlr.Uncertainty {
	t.Helper()
	u, err := c.Uncertainty(level)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func stdErrors(estimates optim.Estimates) (values []float64) {
	for _, e := range estimates {
		values = append(values, e.StdError)
	}
	return values
}

func covers(e optim.Estimate, truth float64) bool { return e.Lower <= truth && truth <= e.Upper }
