package optim_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// Meyer's curve ends far below these starts, where a probe as long as they are sees the cubic term of the loss.
func TestACurvedValleyIsNotTakenForNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	x, y := make([]float64, 16), make([]float64, 16)
	for i := range x {
		x[i] = 50 + 5*float64(i)
		y[i] = 0.0056*math.Exp(6180/(x[i]+345)) + 2.5*random.NormFloat64()
	}
	fit := func(opts optim.Options, a, b, c float64) *optim.Result {
		curve := graph.NewParam("a", a).Mul(graph.Exp(graph.NewParam("b", b).Div(graph.Vector(x).Add(graph.NewParam("c", c)))))
		return must(optim.NewProblem(graph.Sum(graph.Square(curve.Sub(graph.Vector(y))))).Fit(t.Context(), opts))(t)
	}
	least := fit(optim.Options{}, 0.0056, 6180, 345).Loss
	for range 12 {
		near := func(start float64) float64 { return start * (1 + 0.01*random.NormFloat64()) }
		if r := fit(optim.Options{Method: optim.LBFGS{}}, near(2), near(4e5), near(25000)); r.Status == optim.Converged && r.Loss > least*(1+1e-8) {
			t.Errorf("converged at %v, above %v", r.Loss, least)
		}
	}
}

func TestANarrowValleyIsNotTakenForACorner(t *testing.T) {
	for _, walls := range []float64{1e11, 1e14, 1e17} { // differences of gradients cannot see the floor between steeper ones
		for _, opts := range []optim.Options{{Method: optim.LBFGS{}, MaxIterations: 20}, {Method: optim.Adam{}}} {
			x, y := graph.NewParam("x", 0.3), graph.NewParam("y", 0.09)
			loss := graph.Square(y.Sub(graph.Square(x))).Times(walls).Add(graph.Cosh(x.Plus(-1)))
			if r := must(optim.NewProblem(loss).Fit(t.Context(), opts))(t); r.Status == optim.Converged && r.Loss > 1+1e-6 {
				t.Errorf("walls of %g: %s converged at %v: %s", walls, r.Method, r.Loss, r.Reason)
			}
		}
	}
}
