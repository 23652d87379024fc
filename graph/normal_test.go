package graph_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
)

// The expected values are from scipy.special.
func TestNormalLogCDF(t *testing.T) {
	for _, c := range []struct{ z, value, slope float64 }{
		{-1e8, -5000000000000020, 1e8},
		{-100, -5005.524208694205, 100.00999800099926},
		{-30.001, -454.3512777154589, 30.034258563698717},
		{-29.999, -454.2912111961239, 30.03226077124174},
		{-3, -6.60772622151035, 3.283098654930436},
		{0, -math.Ln2, 0.7978845608028654},
		{2, -0.023012909328963476, 0.05524786267898999},
		{20, -2.7536241186061556e-89, 5.520948362159921e-88},
	} {
		z := graph.NewParam("z", c.z)
		slope := graph.Gradient(graph.NormalLogCDF(z), z)[0]
		got, err := graph.Concat(graph.NormalLogCDF(z), slope, graph.NormalCDF(z)).Value()
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-12*math.Abs(b) }
		if want := []float64{c.value, c.slope, math.Exp(c.value)}; err != nil || !slices.EqualFunc(got.Data, want, near) {
			t.Errorf("at %g: log CDF, its slope and the CDF are %v, %v; want %v", c.z, got.Data, err, want)
		}
		if math.Abs(c.z) < 1000 {
			if err := graph.CheckGradient(slope); err != nil {
				t.Errorf("curvature at %g: %v", c.z, err)
			}
		}
	}
}

func TestCurvatureOfNormalLogCDFFarBelowZero(t *testing.T) {
	for _, at := range []float64{-999, -1001, -1e6, -1e9, -1e12, -1e150} {
		z := graph.NewParam("z", at)
		got, err := graph.Hessian(graph.NormalLogCDF(z), z).Value()
		if want := 1/(at*at) - 1; err != nil || math.Abs(got.Data[0]-want) > 1e-9 {
			t.Errorf("at %g: got %v, %v; want %v", at, got.Data, err, want)
		}
	}
}
