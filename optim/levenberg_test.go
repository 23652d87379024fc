package optim_test

import (
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// Each evaluation is a solve, so none should go on lowering the damping, or on digits that the solver does not have.
func TestAFairStartFitsAnODEInFewEvaluations(t *testing.T) {
	time := graph.Vector([]float64{0, 0.5, 1, 2, 3, 4, 6, 8, 12})
	for _, noise := range []float64{0, 0.01} {
		rate, capacity := graph.NewParam("rate", 0.9, graph.Positive), graph.NewParam("capacity", 5.5, graph.Positive)
		observed := graph.Const(5).Div(graph.Exp(time.Neg()).Times(4).Plus(1)).Add(graph.Sin(time.Times(7)).Times(noise))
		solved := graph.ODE(time, []graph.Expr{graph.Const(1)}, func(_ graph.Expr, y []graph.Expr) []graph.Expr {
			return []graph.Expr{rate.Mul(y[0]).Mul(graph.Const(1).Sub(y[0].Div(capacity)))}
		})[0]
		closed := capacity.Div(graph.Exp(rate.Mul(time).Neg()).Mul(capacity.Plus(-1)).Plus(1))
		fit := func(curve graph.Expr) *optim.Result {
			return must(optim.Fit(t.Context(), graph.Sum(graph.Square(curve.Sub(observed))), optim.Options{NoSearch: true}))(t)
		}
		got, want := fit(solved), fit(closed)
		wantStatus(t, got, optim.Converged)
		if miss := math.Abs(got.Scalar(rate) - want.Scalar(rate)); miss > 1e-8 || got.Evaluations > 9 {
			t.Errorf("noise %g: the rate is off by %g after %d evaluations", noise, miss, got.Evaluations)
		}
	}
}

func TestAnODEsAccuracyDoesNotEndAFitOfATimestampEarly(t *testing.T) {
	const epoch = 2e9
	since := graph.Vector([]float64{1, 2, 3, 5})
	onset := graph.NewParam("onset", epoch+0.125)
	y := graph.ODE(since.Plus(epoch), []graph.Expr{graph.Const(1)}, func(_ graph.Expr, y []graph.Expr) []graph.Expr {
		return []graph.Expr{y[0].Neg()}
	}, graph.From(onset))[0]
	got := must(optim.Fit(t.Context(), graph.Sum(graph.Square(y.Sub(graph.Exp(since.Neg())))), optim.Options{NoSearch: true}))(t)
	if miss := got.Scalar(onset) - epoch; math.Abs(miss) > 1e-5 {
		t.Errorf("the onset is off by %g: %s", miss, got.Reason)
	}
}
