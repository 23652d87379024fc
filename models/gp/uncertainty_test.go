package gp_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

func TestIntervalsCoverOnFewRows(t *testing.T) {
	const fits = 30
	var averaged, plugIn float64
	for seed := range uint64(fits) {
		f := func(x []float64) float64 { return math.Sin(7*x[0] + float64(seed)) }
		x, y := simulate(seed, 8, 1, 0.2, f)
		_, cover := accuracy(t, fit(t, gp.Model{Kernel: kernel.RBF{}}, x, y), 1, f)
		averaged += cover / fits
		_, cover = accuracy(t, fit(t, gp.Model{Kernel: kernel.RBF{}, PlugIn: true}, x, y), 1, f)
		plugIn += cover / fits
	}
	if averaged < 0.9 || averaged > 0.99 || plugIn > averaged-0.05 {
		t.Errorf("the intervals cover %.3f, and %.3f without averaging", averaged, plugIn)
	}
}

func TestAveragedAnswersAgreeAndSurviveJSON(t *testing.T) {
	x, y := simulate(1, 70, 1, 0.2, wave)
	at, extra := graph.Vector([]float64{0.2, 0.5, 1.3}), graph.NewParam("extra", 0.1, graph.Positive)
	for _, m := range []gp.Model{
		{Weights: x.Col(0).Plus(1)},
		{Kernel: kernel.Sum(kernel.RBF{}, kernel.Linear2{}), BasisVariance: []float64{4}, Noise: x.Col(0).Times(0.01).Add(extra)},
	} {
		post, loaded := fit(t, m, x, y), new(gp.Posterior)
		must(loaded, json.Unmarshal(must(json.Marshal(post))(t), loaded))(t)
		want := everything(t, post, at)
		for what, got := range everything(t, loaded, at) {
			near(t, "loaded: "+what, got, 1e-12, want[what]...)
		}
		near(t, "the covariance's diagonal", vec.Take(want["covariance"], []int{0, 4, 8}), 1e-9, want["prediction"][3:]...)
		m.PlugIn = true
		mean, variance := predict(t, fit(t, m, x, y), at)
		near(t, "the mean", want["prediction"][:3], 1e-9, mean...)
		if !post.Averaged() || slices.Equal(variance, want["prediction"][3:]) {
			t.Errorf("the variances %v were not averaged", variance)
		}
	}
}

func TestStandardErrorsAreTheCurvature(t *testing.T) {
	x, y := simulate(2, 120, 1, 0.2, func(x []float64) float64 { return math.Exp(math.Sin(300 * x[0])) })
	for _, solver := range []gp.Solver{gp.Exact, gp.StateSpace} {
		m := gp.Model{Kernel: kernel.Periodic{}, PlugIn: true}
		exact := fit(t, m, x, y)
		u := must(exact.Fit.Uncertainty(optim.Likelihood))(t)
		m.Solver = solver
		for i, e := range must(fit(t, m, x, y).Estimates(0.9))(t) {
			want := must(u.StdError(exact.Fit.Params[i].Expr))(t).Scalar()
			near(t, e.Name, []float64{e.StdError}, 0.02*want, want)
			if plain := 2 * 1.6448 * e.StdError / e.Value; math.Log(e.Upper/e.Lower) < plain {
				t.Errorf("%s's interval, %g to %g, is narrower than its error of %g implies", e.Name, e.Lower, e.Upper, e.StdError)
			}
		}
	}
}

func TestIntervalsFollowTheProfile(t *testing.T) {
	for seed := range uint64(3) {
		x, y := simulate(seed, 60, 1, 0.2, wave)
		post := fit(t, gp.Model{Kernel: kernel.RBF{}, PlugIn: true}, x, y)
		u := must(post.Fit.Uncertainty(optim.Likelihood))(t)
		for i, e := range must(post.Estimates(0.95))(t)[:2] {
			z := 1.96 * math.Sqrt([]float64{1, 1.12}[i]) // The lengthscale has Bartlett's correction.
			profile, plain := must(post.Fit.Profile(t.Context(), u, post.Fit.Params[i].Expr, math.Erf(z/math.Sqrt2)))(t)[0], z*e.StdError/e.Value
			reach := func(end float64) float64 { return max(math.Abs(math.Log(end/e.Value)), plain) }
			near(t, e.Name+" against its profile", []float64{reach(e.Lower) / reach(profile.Lower), reach(e.Upper) / reach(profile.Upper)}, 0.1, 1, 1)
		}
	}
}

func TestHeavyTailsWidenTheNoisesInterval(t *testing.T) {
	x, y := simulate(4, 4000, 1, 0, wave)
	_, normal := simulate(5, 4000, 1, 0.2, func([]float64) float64 { return 0 })
	_, other := simulate(6, 4000, 1, 1, func([]float64) float64 { return 0 })
	for kurtosis, noise := range map[float64]graph.Expr{3: normal, 9: normal.Mul(other)} {
		e := must(fit(t, gp.Model{}, x, y.Add(noise)).Estimates(0.95))(t)[2]
		want := 2 * 1.96 * math.Sqrt((kurtosis-1)/4000)
		near(t, "the width", []float64{math.Log(e.Upper / e.Lower)}, 0.15*want, want)
	}
}

func TestWhatDoesNotMatterConvergesAndHasNoError(t *testing.T) {
	x, y := simulate(3, 150, 2, 0.05, wave)
	estimates := must(fit(t, gp.Model{Kernel: kernel.RBF{}}, x, y).Estimates(0.95))(t)
	if used, idle := estimates[1], must(estimates.Named("rbf.lengthscale[1]"))(t); idle.Value < 100*used.Value || !(used.StdError > 0) {
		t.Errorf("with an idle input, the lengthscales are %v and %v", used, idle)
	}
	flat := must(fit(t, gp.Model{Kernel: kernel.Sum(kernel.RBF{Columns: []int{0}}, kernel.Constant{})}, x, y).Estimates(0.95))(t)
	if offset := flat[2]; !math.IsNaN(offset.StdError) || !(flat[1].StdError > 0) {
		t.Errorf("a term that the basis absorbs has the error %v, and the lengthscale %v", offset.StdError, flat[1].StdError)
	}
}

func TestShapeLeavesOutTheSharedOffset(t *testing.T) {
	x, y := simulate(4, 100, 1, 0.05, wave)
	at := graph.Vector(floats.Span(make([]float64, 30), 0, 1))
	m := gp.Model{Kernel: kernel.Matern32{Variance: c(100), Lengthscale: c(3)}, Noise: c(0.0025)}
	for _, m.Solver = range []gp.Solver{gp.Exact, gp.StateSpace} {
		post := fit(t, m, x, y)
		// With one term and a constant basis, the term's shape is the function's.
		centre := graph.AddDiagonal(graph.Broadcast(c(-1.0/30), graph.Differences(at, at)), c(1))
		_, variance, err := post.Shape(0, at)
		near(t, "the variance", must(variance, err)(t), 1e-8, values(t, graph.Diagonal(centre.MatMul(graph.Matrix(must(post.Covariance(at))(t))).MatMul(centre)))...)
	}
}
