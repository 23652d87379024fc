package optim_test

import (
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

func uncertaintyOf(t *testing.T, total graph.Expr, theory optim.Theory, assumptions ...optim.Assumption) (*optim.Result, *optim.Uncertainty) {
	t.Helper()
	r, err := optim.Fit(t.Context(), total, optim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	u, err := r.Uncertainty(theory, assumptions...)
	if err != nil {
		t.Fatal(err)
	}
	return r, u
}

// The mean of 1, 2 and 6 has squared deviations that add up to 14.
func TestEachTheoryOfAMean(t *testing.T) {
	mean, y, twice := graph.NewParam("mean", 0), graph.Vector([]float64{1, 2, 6}), []float64{2, 2, 2}
	for _, c := range []struct {
		total       graph.Expr
		theory      optim.Theory
		assumptions []optim.Assumption
		variance    float64
	}{
		{graph.Sqrt(loss.Squared(mean, y)), optim.LeastSquares, nil, 14.0 / 2 / 3},
		{loss.Squared(mean, y, graph.Vector(twice)), optim.LeastSquares, []optim.Assumption{optim.Frequencies(twice)}, 28.0 / 5 / 6},
		{loss.Squared(mean, y, graph.Const(4)), optim.ChiSquared, nil, 0.25 / 3},
		{loss.Gaussian(mean, y, 2), optim.Likelihood, nil, 4.0 / 3},
		{loss.Gaussian(mean, y, 50), optim.Sandwich, nil, 14.0 / 2 / 3},
	} {
		_, u := uncertaintyOf(t, c.total, c.theory, c.assumptions...)
		if got := u.Covariance().At(0, 0); math.Abs(got/c.variance-1) > 1e-9 {
			t.Errorf("%s: the variance is %g, want %g", c.theory, got, c.variance)
		}
	}
}

// One Poisson count of 3 has the deviance 2(μ - 3 - 3·log(μ/3)), which is 1.96² at each end.
func TestProfileOfACount(t *testing.T) {
	rate := graph.NewParam("rate", 1, graph.Positive)
	r, u := uncertaintyOf(t, loss.Poisson(graph.Log(rate), graph.Vector([]float64{3})), optim.Likelihood)
	intervals, err := r.Profile(t.Context(), u, graph.Concat(rate, graph.Const(1).Div(rate)), 0.95)
	if err != nil {
		t.Fatal(err)
	}
	for _, end := range []float64{intervals[0].Lower, intervals[0].Upper, 1 / intervals[1].Lower, 1 / intervals[1].Upper} {
		if deviance := 2 * (end - 3 - 3*math.Log(end/3)); !(math.Abs(deviance-3.841459) < 1e-4) {
			t.Errorf("the deviance at %g is %g", end, deviance)
		}
	}
}

func TestErrorsOfALossWithNoSecondDerivative(t *testing.T) {
	r, err := optim.FitFunc(t.Context(), func(x, gradient []float64) (float64, error) {
		if gradient != nil {
			gradient[0], gradient[1] = 4*(x[0]-1)+x[1], x[0]-1+x[1]
		}
		return 2*(x[0]-1)*(x[0]-1) + (x[0]-1)*x[1] + x[1]*x[1]/2, nil
	}, []float64{3, 3}, optim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	u, err := r.Uncertainty(optim.Likelihood)
	if err != nil {
		t.Fatal(err)
	}
	if got := u.Covariance(); math.Abs(got.At(0, 0)-1.0/3)+math.Abs(got.At(0, 1)+1.0/3)+math.Abs(got.At(1, 1)-4.0/3) > 1e-5 {
		t.Errorf("the covariance is %v", got)
	}
}

// A fit by L-BFGS may lend the differences that certified its minimum. An evaluation has only exact derivatives.
func TestAMeasuredHessianGivesSixDigits(t *testing.T) {
	for _, text := range []string{
		logistic("a + b*z + c*x", "mixed"), logistic("a + b*(z + 30) + c*x", "mixed"), "exp(a + b*z + c*x) - count*(a + b*z + c*x)",
		"log(c) + 3*log1p(((even - a - b*z)/c)^2/5)",
	} {
		for _, start := range []float64{0.01, 1, 300} {
			problem := optim.NewProblem(groups(1, 200).withParams(map[string]float64{"a": start, "b": 0, "c": 1}).sum(t, text))
			r := must(problem.Fit(t.Context(), optim.Options{}))(t)
			got, exact := must(r.Uncertainty(optim.Likelihood))(t), must(must(problem.Evaluate(r.Assignments()...))(t).Uncertainty(optim.Likelihood))(t)
			for _, param := range r.Params {
				i := got.Index(param.Expr)
				wantClose(t, text+": "+param.Name, math.Sqrt(got.Covariance().At(i, i)/exact.Covariance().At(i, i)), 1, 1e-6)
			}
		}
	}
}
