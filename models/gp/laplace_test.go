package gp_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// observe draws y from a likelihood about f. Student's has two gross outliers.
func observe(l gp.Likelihood, seed uint64, rows int, f func([]float64) float64) (x, y graph.Expr) {
	random, row := rand.New(rand.NewPCG(seed, 1)), 0
	return simulate(seed, rows, 1, 0, func(x []float64) float64 {
		switch row++; l {
		case gp.Bernoulli:
			return distuv.Bernoulli{P: 1 / (1 + math.Exp(-f(x))), Src: random}.Rand()
		case gp.Poisson:
			return distuv.Poisson{Lambda: math.Exp(f(x)), Src: random}.Rand()
		}
		return f(x) + 0.1*random.NormFloat64() + map[int]float64{7: 9, 20: -6}[row]
	})
}

var likelihoods = []gp.Likelihood{gp.Bernoulli, gp.Poisson, gp.StudentT}

func TestLaplaceIsThatOfTheTextbook(t *testing.T) {
	x, y := observe(gp.Poisson, 1, 30, wave)
	k := kernel.Matern32{Variance: c(2), Lengthscale: c(0.3)}
	// The mode, in whitened coordinates, and then Rasmussen and Williams' equation 3.32.
	u := graph.NewArrayParam("u", y.Times(0))
	f := graph.Cholesky(k.Matrix(x, x)).MatMul(u)
	mode := must(optim.Fit(t.Context(), loss.Poisson(f, y).Add(graph.Dot(u, u).Times(0.5)), optim.Options{}))(t)
	root := graph.Exp(f.Times(0.5))
	want := -mode.Loss - mode.Scalar(graph.LogDet(graph.AddDiagonal(k.Matrix(x, x).Mul(graph.DotProducts(root, root)), c(1))))/2
	for _, m := range []gp.Model{{}, {Solver: gp.StateSpace}, {Neighbours: 29}, {Inducing: x}} {
		m.Kernel, m.Likelihood, m.Basis = k, gp.Poisson, gp.None
		post, loaded := fit(t, m, x, y), new(gp.Posterior)
		must(loaded, json.Unmarshal(must(json.Marshal(post))(t), loaded))(t)
		near(t, string(post.Solver)+": the likelihood", []float64{post.LogMarginalLikelihood, -post.Fit.Loss}, 1e-5, want, want)
		at := must(loaded.Intervals(x, graph.Expr{}, 0.9))(t)
		near(t, string(post.Solver)+": the mode", at.Mean, 1e-5, must(mode.Value(f))(t).Data...)
		near(t, "the mean count", at.Response[:1], 1e-12, math.Exp(at.Mean[0]+at.SD[0]*at.SD[0]/2))
	}
}

func TestLaplaceGradients(t *testing.T) {
	for _, l := range likelihoods {
		x, y := observe(l, 2, 40, wave)
		for i, m := range []gp.Model{
			{Basis: gp.Linear, BasisMean: []float64{1}, BasisVariance: []float64{2}},
			{Solver: gp.StateSpace, Weights: x.Col(0).Plus(1)}, {Neighbours: 6, Basis: gp.None}, {InducingCount: 5},
		} {
			m.Likelihood = l
			if err := graph.CheckGradient(m.Objective(x, y)); err != nil {
				t.Errorf("%s, model %d: %v", l, i, err)
			}
		}
	}
}

func TestEachLikelihoodFindsItsFunction(t *testing.T) {
	for l, most := range map[gp.Likelihood]float64{gp.Bernoulli: 0.5, gp.Poisson: 0.2, gp.StudentT: 0.04} {
		x, y := observe(l, 3, 300, wave)
		post := fit(t, gp.Model{Likelihood: l}, x, y)
		if rms, cover := accuracy(t, post, 1, wave); rms > most || cover < 0.8 {
			t.Errorf("%s: the error is %.3g, and the intervals cover %.2f", l, rms, cover)
		}
	}
}

func TestSeparableClassesAreFitted(t *testing.T) {
	for seed := range uint64(6) {
		x, y := observe(gp.Bernoulli, seed, 40, func(x []float64) float64 { return 1e3 * math.Sin(float64(3+3*seed)*x[0]+1) })
		post := fit(t, gp.Model{Likelihood: gp.Bernoulli, Basis: gp.Polynomial(seed % 2)}, x, y)
		near(t, "the probabilities", must(post.Intervals(x, graph.Expr{}, 0.9))(t).Response, 0.49, values(t, y)...)
	}
}

func TestLaplaceLeaveOneOutIsNearlyARefit(t *testing.T) {
	x, y := observe(gp.Bernoulli, 4, 40, wave)
	m := gp.Model{Kernel: kernel.RBF{Variance: c(1), Lengthscale: c(0.2)}, Likelihood: gp.Bernoulli, Basis: gp.None}
	loo, want := must(fit(t, m, x, y).LeaveOneOut())(t), 0.0
	for i, label := range values(t, y) {
		m.Weights = x.Col(0).NotEqual(x.Col(0).At(i))
		want += math.Log(math.Abs(1 - label - must(fit(t, m, x, y).Intervals(x.Slice(i, i+1), graph.Expr{}, 0.9))(t).Response[0]))
	}
	near(t, "the log density", []float64{loo.LogDensity}, 0.1, want)
}

func TestOutliersAreNamed(t *testing.T) {
	x, y := observe(gp.StudentT, 5, 150, wave)
	post := fit(t, gp.Model{}, x, y)
	if got := must(post.Outliers())(t); !slices.Equal(got, []int{6, 19}) || !strings.Contains(fmt.Sprint(post.Warnings), "above all row 7, row 20;") {
		t.Errorf("the outliers are %v, with the warnings %q", got, post.Warnings)
	}
	for seed := range uint64(20) {
		x, y = simulate(seed, 10+5*int(seed), 1, 0.1, wave)
		if got := must(fit(t, gp.Model{}, x, y).Outliers())(t); len(got) > 0 {
			t.Errorf("normal noise has the outliers %v", got)
		}
	}
}

func TestLikelihoodRefusals(t *testing.T) {
	x, y := observe(gp.Bernoulli, 6, 20, wave)
	for want, c := range map[string]struct {
		model gp.Model
		y     graph.Expr
	}{
		"in row 1; the poisson": {gp.Model{Likelihood: gp.Poisson}, y.Plus(-2)},
		"has no noise":          {gp.Model{Likelihood: gp.Bernoulli, Noise: c(1)}, y},
		"counts are all 0":      {gp.Model{Likelihood: gp.Poisson}, y.Times(0)},
		"above 2":               {gp.Model{Likelihood: gp.StudentT, DegreesOfFreedom: 1}, y},
		"unknown likelihood":    {gp.Model{Likelihood: "probit"}, y},
	} {
		if _, err := c.model.Fit(t.Context(), x, c.y, optim.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOverdispersedCountsGetAWarning(t *testing.T) {
	for sd, want := range map[float64]bool{0: false, 1: true} {
		random := rand.New(rand.NewPCG(7, 0))
		x, y := observe(gp.Poisson, 7, 100, func([]float64) float64 { return 3 + sd*random.NormFloat64() })
		y = y.Add(graph.Round(x.Col(0).Times(30)))
		if warnings := fit(t, gp.Model{Likelihood: gp.Poisson}, x, y).Warnings; strings.Contains(fmt.Sprint(warnings), "vary more") != want {
			t.Errorf("with an excess deviation of %g, the warnings are %q", sd, warnings)
		}
	}
}
