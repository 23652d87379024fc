package peak_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/models/gp/internal/peak"
)

// The ridge is the parabola b = a²/2. Along it the loss is sqrt(1 + (4a)²) for a above 0, and levels off below.
func bent(x []float64) (float64, []float64) {
	a, miss := x[0], 5*(x[1]-x[0]*x[0]/2)
	along, slope := math.Hypot(1, 4*a), 16*a/math.Hypot(1, 4*a)
	if a < 0 {
		along, slope = 2-math.Exp(-8*a*a), 16*a*math.Exp(-8*a*a)
	}
	return along + miss*miss/2, []float64{slope - 5*a*miss, 5 * miss, 0}
}

func TestIntervalsFollowABentRidge(t *testing.T) {
	p := peak.Measure(bent, slices.Repeat([]peak.Axis{{IsLogarithm: true}}, 3), func() {})
	if a, b, idle := p.StdError(0), p.StdError(1), p.StdError(2); math.Abs(a-0.25) > 1e-4 || math.Abs(b-0.2) > 1e-4 || !math.IsNaN(idle) {
		t.Errorf("the errors are %g, %g and %g", a, b, idle)
	}
	if got, want := p.Reach(0, 2), math.Sqrt(8)/4; math.Abs(got-want) > 0.01 {
		t.Errorf("the upper end is %g, want %g", got, want)
	}
	if got := p.Reach(0, -2); got > -2 {
		t.Errorf("the loss never rises by 2 below the peak, and the lower end is %g", got)
	}
}
