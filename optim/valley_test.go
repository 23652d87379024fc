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

func TestTheFloorOfANarrowValleyIsFollowedToItsMinimum(t *testing.T) {
	for _, walls := range []float64{1e14, 1e17, 1e20} {
		for _, start := range [][2]float64{{0.3, 0.09}, {3, 2}} {
			x, y := graph.NewParam("x", start[0]), graph.NewParam("y", start[1])
			loss := graph.Square(y.Sub(graph.Square(x))).Times(walls).Add(graph.Cosh(x.Plus(-1)))
			if r := must(optim.Fit(t.Context(), loss, optim.Options{}))(t); r.Status != optim.Converged || r.Loss > 1+1e-8 {
				t.Errorf("walls of %g, from %v: %s at %v", walls, start, r.Status, r.Loss)
			}
		}
	}
}

// From this start, Kowalik and Osborne's curve may lead to where b goes to minus infinity with a*b held.
// By then a is far below its start, and differences of gradients give the ridge a curvature that it has not.
func TestACurvedRidgeToInfinityIsNoMinimum(t *testing.T) {
	if testing.Short() {
		t.Skip("it crawls for thousands of steps")
	}
	random := rand.New(rand.NewPCG(1, 2))
	xs, ys := make([]float64, 11), make([]float64, 11)
	for i := range xs {
		x := 4 / math.Pow(1.5, float64(i))
		xs[i], ys[i] = x, 0.19*x*(x+0.19)/(x*x+0.12*x+0.14)+0.005*random.NormFloat64()
	}
	p, x := graph.NewParam, graph.Vector(xs)
	a, b, sd := p("a", 25), p("b", 39), p("sd", 1, graph.Positive)
	curve := a.Mul(x).Mul(x.Add(b)).Div(x.Mul(x.Add(p("c", 41.5))).Add(p("d", 39)))
	loss := graph.Sum(graph.Square(curve.Sub(graph.Vector(ys)).Div(sd)).Times(0.5).Add(graph.Log(sd)))
	if r := must(optim.Fit(t.Context(), loss, optim.Options{NoSearch: true}))(t); r.Status == optim.Converged && r.Scalar(b) < -1000 {
		t.Errorf("it converged at %v", r.X)
	}
}
