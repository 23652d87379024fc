package gp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

func TestAGroupEffectIsTheAnalysisOfVariance(t *testing.T) {
	const levels, each = 12, 5
	random, ys, means := rand.New(rand.NewPCG(1, 0)), make([]float64, levels*each), make([]float64, levels)
	var labels []string
	within := 0.0
	for level := range levels {
		own, effect := ys[level*each:][:each], 2*random.NormFloat64()
		for i := range own {
			own[i], labels = effect+random.NormFloat64(), append(labels, fmt.Sprint("site ", level))
		}
		means[level], within = stat.Mean(own, nil), within+stat.Variance(own, nil)/levels
	}
	sites := gp.NewFactor(labels)
	for _, solver := range []gp.Solver{gp.Exact, gp.Vecchia} {
		post := fit(t, gp.Model{Kernel: kernel.Group{Columns: []int{0}}, Basis: gp.Linear, Solver: solver, PlugIn: true}, sites.Codes(labels), graph.Vector(ys))
		near(t, "the variances", post.Fit.X, 1e-3, stat.Variance(means, nil)-within/each, within)
		mean, _ := predict(t, post, sites.Codes([]string{"a new one"}))
		near(t, "the mean of a new level", slices.Concat(mean, post.Beta), 1e-6, stat.Mean(ys, nil), stat.Mean(ys, nil))
	}
}

func TestNoiseMayChangeWithX(t *testing.T) {
	x, errs := simulate(2, 500, 1, 1, func([]float64) float64 { return 0 })
	x = x.Col(0).Times(1000)
	y := graph.Sin(x.Times(0.01)).Add(errs.Mul(graph.Exp(x.Times(0.002).Plus(-3)))).Times(1e-3)
	a, b := graph.Unknown("a"), graph.Unknown("b")
	for _, m := range []gp.Model{{}, {Neighbours: 10, Kernel: kernel.Matern52{Variance: c(1e-6), Lengthscale: c(300)}}} {
		m.Noise = graph.Exp(a.Add(b.Mul(x)))
		post := fit(t, m, x, y)
		near(t, "the intercept and slope", []float64{post.Fit.Scalar(a), 1000 * post.Fit.Scalar(b)}, 0.4, -6+math.Log(1e-6), 4)
		near(t, "the leave-one-out coverage", []float64{must(post.LeaveOneOut())(t).Coverage}, 0.025, 0.95)
	}
}

func TestCompareRanksTheTrueKernelFirst(t *testing.T) {
	x, y := simulate(3, 80, 1, 0.1, func(x []float64) float64 { return math.Exp(math.Sin(60 * x[0])) })
	l := graph.NewParam("l", 1, graph.Positive)
	m := gp.Model{Search: []graph.Expr{l}, Prior: loss.GammaPrior(l, 2.0, 2.0), PlugIn: true}
	ranked := must(m.Compare(t.Context(), []kernel.Kernel{kernel.Linear{}, kernel.RBF{Lengthscale: l}, kernel.Periodic{}}, x, y, optim.Options{}))(t)
	for i, r := range ranked {
		if r.Index != 2-i || r.Rank != i+1 || r.LeaveOneOutRank != i+1 {
			t.Errorf("kernel %d has the ranks %d and %d", r.Index, r.Rank, r.LeaveOneOutRank)
		}
	}
}

func TestANumberDoesNotFixAKernelsVariance(t *testing.T) {
	x, y := simulate(4, 40, 1, 0.1, wave)
	likelihood := func(text string) float64 {
		return fit(t, gp.Model{Kernel: must(kernel.Parse(text, kernel.Scope{}))(t)}, x, y.Times(100)).LogMarginalLikelihood
	}
	near(t, "the likelihood", []float64{likelihood("1.0 * rbf()"), likelihood("2**2 * 3 * rbf()")}, 1e-5, likelihood("rbf()"), likelihood("rbf()"))
}

func TestANumberLeavesTheWholeVarianceToTheKernel(t *testing.T) {
	x, y := simulate(4, 40, 1, 0.1, wave)
	near(t, "the parameters", fit(t, gp.Model{Kernel: must(kernel.Parse("4 * rbf()", kernel.Scope{}))(t)}, x, y).Fit.X, 0, fit(t, gp.Model{Kernel: kernel.RBF{}}, x, y).Fit.X...)
}

func TestTermsOfOneFormComeLongestFirst(t *testing.T) {
	x, y := simulate(5, 120, 1, 0.05, func(x []float64) float64 { return 5*math.Sin(3*x[0]) + 0.3*math.Sin(70*x[0]) })
	for seed := range uint64(4) {
		post := must(gp.Model{Kernel: kernel.Sum(kernel.RBF{}, kernel.RBF{}), PlugIn: true}.Fit(t.Context(), x, y, optim.Options{Seed: seed}))(t)
		if post.Fit.X[1] < 5*post.Fit.X[3] || !slices.Equal(post.Terms(), []string{"rbf_1", "rbf_2"}) {
			t.Errorf("the terms %q have the parameters %v", post.Terms(), post.Fit.X)
		}
	}
}

func TestAheadAndGrid(t *testing.T) {
	m := gp.Model{Kernel: kernel.RBF{Variance: c(1), Lengthscale: c(1)}, Noise: c(1)}
	x := graph.Vector([]float64{4, 0, 2, 10, 12, 2})
	near(t, "the times ahead", must(fit(t, m, x, x).Ahead(2))(t), 0, 14, 16)
	plane := fit(t, m, graph.Columns(x, x.Times(-1)), x)
	near(t, "the grid", must(plane.Grid(2))(t).Data, 0, 0, -12, 0, 0, 12, -12, 12, 0)
	if _, err := plane.Ahead(2); err == nil {
		t.Error("a plane was forecast")
	}
}
