package optim_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

func drawn(n int, draw func() float64) graph.Expr {
	values := make([]float64, n)
	for i := range values {
		values[i] = draw()
	}
	return graph.Vector(values)
}

// standard is an integrated vector, and its standard normal prior.
func standard(levels int) (u, prior graph.Expr) {
	u = graph.NewArrayParam("u", graph.Vector(make([]float64, levels)), graph.Integrated)
	return u, graph.Sum(graph.NormalLogPDF(u)).Neg()
}

// In a balanced one-way layout the approximation is exact, and the estimates have a closed form.
func TestLaplaceGivesTheAnalysisOfVariance(t *testing.T) {
	const levels, each = 40, 5
	random := rand.New(rand.NewPCG(3, 0))
	var y, level, means []float64
	within := 0.0
	for k := range levels {
		effect := 10 + 2*random.NormFloat64()
		for range each {
			y, level = append(y, effect+random.NormFloat64()), append(level, float64(k))
		}
		mean, variance := stat.MeanVariance(y[k*each:], nil)
		means, within = append(means, mean), within+variance/levels
	}
	grand, ofMeans := stat.PopMeanVariance(means, nil)
	between := ofMeans - within/each
	shrinkage := between / ofMeans

	u, prior := standard(levels)
	mean, spread, sd := graph.NewParam("mean", 0), graph.NewParam("spread", 1, graph.Positive), graph.NewParam("sd", 1, graph.Positive)
	deviations := spread.Mul(u)
	fit, err := optim.Fit(t.Context(), loss.Gaussian(mean.Add(deviations.Gather(graph.Vector(level))), graph.Vector(y), sd).Add(prior), optim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	modes, _ := fit.Value(deviations)
	variances, _ := fit.ConditionalVariance(deviations)
	uncertainty, err := fit.Uncertainty(optim.Likelihood)
	if err != nil {
		t.Fatal(err)
	}
	stdError, _ := uncertainty.StdError(mean)
	marginal := levels * (each*(1+math.Log(2*math.Pi)) + (each-1)*math.Log(within) + math.Log(each*ofMeans)) / 2
	got := append(fit.X, fit.Loss, modes.Data[0], variances[0], stdError.Scalar())
	want := []float64{grand, math.Sqrt(between), math.Sqrt(within), marginal, shrinkage * (means[0] - grand), shrinkage * within / each, math.Sqrt(ofMeans / levels)}
	if fit.Status != optim.Converged || !floats.EqualApprox(got, want, 1e-5) {
		t.Errorf("%s with %v, want %v", fit.Status, got, want)
	}
}

// randomModel has up to three columns of levels, with slopes, in one of several likelihoods.
func randomModel(random *rand.Rand) graph.Expr {
	const rows = 150
	x, w := drawn(rows, random.NormFloat64), graph.NewArrayParam("w", graph.Vector([]float64{0.3, -0.2}))
	eta, total := w.At(0).Add(w.At(1).Mul(x)), graph.Const(0)
	for range 1 + random.IntN(3) {
		levels := 2 + random.IntN(60)
		index := func() graph.Expr { return drawn(rows, func() float64 { return float64(random.IntN(levels)) }) }
		u, prior := standard(levels)
		level, spread := index(), graph.NewParam("spread", 0.2+random.Float64()/2)
		eta, total = eta.Add(spread.Mul(u).Gather(level)), total.Add(prior)
		switch random.IntN(4) {
		case 0: // A correlated slope that enters nonlinearly.
			v, prior := standard(levels)
			eta, total = eta.Add(graph.Tanh(v.Times(0.2).Add(u.Mul(graph.NewParam("shared", 0.1)))).Gather(level).Mul(x)), total.Add(prior)
		case 1: // Two picks from one parameter, as in a match between players.
			eta = eta.Sub(u.Gather(index()).Times(0.3))
		case 2: // Neighbouring levels meet, which no pick shows.
			if levels < 8 {
				total = total.Add(graph.Sum(graph.Square(u.Slice(1, levels).Sub(u.Slice(0, levels-1)))))
			}
		}
	}
	y := drawn(rows, func() float64 { return float64(random.IntN(2)) })
	return total.Add([]graph.Expr{loss.Logistic(eta, y), loss.Poisson(eta, y), loss.Gaussian(eta, y, graph.NewParam("sd", 0.8))}[random.IntN(3)])
}

func TestLaplaceGradientAgreesWithDifferences(t *testing.T) {
	for seed := range uint64(25) {
		problem := optim.NewProblem(randomModel(rand.New(rand.NewPCG(seed, 0))))
		at, err := problem.Evaluate()
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, param := range at.Params {
			gradient, err := at.Gradients(param.Expr)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			const step = 1e-5
			losses, err := problem.Losses(t.Context(), [][]graph.Assignment{{param.To(param.Plus(step))}, {param.To(param.Plus(-step))}})
			if want := (losses[0] - losses[1]) / (2 * step); err != nil || !(math.Abs(floats.Sum(gradient[0].Data)-want) < 1e-6*(1+math.Abs(want))) {
				t.Errorf("seed %d: the gradient in %s is %v, and differences give %g: %v", seed, param.Name, gradient[0].Data, want, err)
			}
		}
	}
}

// A Gaussian integral is known, whatever its structure.
func TestLaplaceNeedsNoStructureWhenSmall(t *testing.T) {
	u, _ := standard(2)
	v := graph.NewParam("v", 3, graph.Integrated)
	precision := graph.Rows([][]float64{{2, 1, 0.5}, {1, 3, 1}, {0.5, 1, 4}})
	all := graph.Concat(u, v)
	at, err := optim.NewProblem(graph.Dot(all, precision.MatMul(all)).Times(0.5)).Evaluate()
	if want := (math.Log(18.25) - 3*math.Log(2*math.Pi)) / 2; err != nil || math.Abs(at.Loss-want) > 1e-12 {
		t.Errorf("got %v, %v, want %g", at, err, want)
	}

	u, prior := standard(500)
	_, err = optim.NewProblem(prior.Add(graph.Sum(graph.Square(graph.CumSum(u))))).Evaluate()
	if err == nil || !strings.Contains(err.Error(), "Gather") {
		t.Errorf("a large dense Hessian gave %v", err)
	}
}

func TestAFailedInnerSolveIsARefusedStep(t *testing.T) {
	// The inner loss has a minimum only for a curvature above 0, and the first steps overshoot that.
	u, curvature := graph.NewParam("u", 1, graph.Integrated), graph.NewParam("curvature", 5)
	fit, err := optim.Fit(t.Context(), curvature.Mul(graph.Square(u)).Times(0.5).Add(curvature.Times(50)).Sub(graph.Log(graph.Abs(curvature))), optim.Options{})
	if err != nil || fit.Status != optim.Converged || math.Abs(fit.X[0]-0.01) > 1e-7 {
		t.Errorf("got %+v, %v", fit, err)
	}
}

func TestAnL1PenaltyOnAMarginalLikelihoodGivesAnExactZero(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	u, prior := standard(10)
	x, y, level := drawn(60, random.NormFloat64), drawn(60, random.NormFloat64), drawn(60, func() float64 { return float64(random.IntN(10)) })
	slope, sd := graph.NewParam("slope", 1), graph.NewParam("sd", 1, graph.Positive)
	fit, err := optim.Fit(t.Context(), loss.Gaussian(slope.Mul(x).Add(u.Gather(level)), y, sd).Add(prior).Add(graph.Abs(slope).Times(40)), optim.Options{})
	if err != nil || fit.Status != optim.Converged || fit.Scalar(slope) != 0 {
		t.Fatalf("got %+v, %v", fit, err)
	}
	uncertainty, err := fit.Uncertainty(optim.Likelihood)
	if err != nil {
		t.Fatal(err)
	}
	if stdError, _ := uncertainty.StdError(slope); !(stdError.Scalar() > 0.1 && stdError.Scalar() < 0.25) { // About sd/√rows.
		t.Errorf("the slope's error is %v", stdError.Scalar())
	}
}
