package gp_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// everything lists all that a posterior can say.
func everything(t *testing.T, post *gp.Posterior, at graph.Expr) map[string][]float64 {
	all := map[string][]float64{"likelihood": {post.LogMarginalLikelihood}, "beta": slices.Concat(post.Beta, post.BetaVariance)}
	add := func(name string, mean, variance []float64, err error) {
		all[name] = slices.Concat(must(mean, err)(t), variance)
	}
	mean, variance, err := post.Predict(at)
	add("prediction", mean, variance, err)
	mean, variance, err = post.Trend(at)
	add("trend", mean, variance, err)
	for i := range kernel.Terms(post.Kernel) {
		mean, variance, err = post.Component(i, at)
		add(fmt.Sprint("component ", i), mean, variance, err)
	}
	all["covariance"] = mat.DenseCopyOf(must(post.Covariance(at))(t)).RawMatrix().Data
	if post.Fit != nil {
		loo := must(post.LeaveOneOut())(t)
		all["leave-one-out"] = slices.Concat(loo.Mean, loo.Variance)
	}
	return all
}

// answers is everything at the parameters' starts, and the gradient in them. A saved posterior must give the same.
func answers(t *testing.T, m gp.Model, x, y, at graph.Expr, params ...graph.Expr) map[string][]float64 {
	post := must(m.Fit(t.Context(), x, y, optim.Options{MaxIterations: optim.NoSteps}))(t)
	all := everything(t, post, at)
	for _, gradient := range must(post.Fit.Gradients(params...))(t) {
		all["gradient"] = append(all["gradient"], floats.ScaleTo(gradient.Data, 0.01, gradient.Data)...)
	}
	loaded := new(gp.Posterior)
	must(loaded, json.Unmarshal(must(json.Marshal(post))(t), loaded))(t)
	for what, got := range everything(t, loaded, at) {
		near(t, fmt.Sprint("loaded: ", post.Solver, " ", what), got, 0, all[what]...)
	}
	return all
}

func TestSolversAgree(t *testing.T) {
	at := graph.Vector([]float64{0.9, 0.05, 0.6, 1.4, 0.123})
	v, l := graph.NewParam("v", 0.7, graph.Positive), graph.NewParam("l", 0.1, graph.Positive)
	for name, k := range map[string]kernel.Kernel{
		"matern12": kernel.Matern12{Variance: v, Lengthscale: l},
		"matern52": kernel.Matern52{Variance: v, Lengthscale: l},
		"sum":      kernel.Sum(kernel.Matern32{Variance: v, Lengthscale: l}, kernel.Brownian{Variance: v}, kernel.Matern52{Variance: c(2), Lengthscale: c(0.5)}),
		"product":  kernel.Product(kernel.Matern32{Variance: v, Lengthscale: l}, kernel.Matern12{Lengthscale: c(0.8)}),
	} {
		for i, m := range []gp.Model{{Basis: gp.None}, {Basis: gp.Quadratic}, {Basis: gp.Linear, BasisMean: []float64{1}, BasisVariance: []float64{2, 3}}} {
			rows := 90
			if name == "sum" && i == 1 {
				rows = 520 // The filter takes two chunks.
			}
			x, y := simulate(1, rows, 1, 0.2, wave)
			x = graph.Round(x.Times(60)).Times(1.0 / 60).Plus(0.1) // Unsorted, with repeats.
			distinct := slices.Compact(slices.Sorted(slices.Values(values(t, x))))
			if i == 1 {
				m.Weights = graph.Sin(x.Flatten().Times(100)).Plus(1.5)
			}
			m.Kernel, m.Noise = k, graph.NewParam("noise", 0.05, graph.Positive)
			m.Solver, m.Inducing = gp.Exact, graph.Expr{}
			want := answers(t, m, x, y, at, v, l, m.Noise)
			// With an inducing point on every distinct row, the sparse bound is exact.
			for m.Solver, m.Inducing = range map[gp.Solver]graph.Expr{gp.StateSpace: {}, gp.Sparse: graph.Vector(distinct)} {
				for what, got := range answers(t, m, x, y, at, v, l, m.Noise) {
					if m.Solver != gp.Sparse || name != "sum" || what[:3] != "com" { // A term is not known from the sum at the rows alone.
						near(t, fmt.Sprint(name, ": ", m.Solver, " ", what), got, 1e-7, want[what]...)
					}
				}
			}
		}
	}
}

func TestTheSparseSolverTakesOffsetsExactly(t *testing.T) {
	x, y := simulate(1, 90, 2, 0.2, wave)
	x = graph.Round(x.Mul(graph.Vector([]float64{8, 25})))
	at := graph.Rows([][]float64{{0.5, 3}, {2, 3}, {4, 99}, {5, 99}, {5, 98}, {9, 25}})
	v, g := graph.NewParam("v", 0.7, graph.Positive), graph.NewParam("g", 0.3, graph.Positive)
	points := graph.Columns(graph.Vector(floats.Span(make([]float64, 9), 0, 8)), c(0))
	for _, m := range []gp.Model{{}, {Basis: gp.Linear, Weights: x.Col(0).Plus(1)}} {
		m.Kernel, m.Noise = kernel.Sum(kernel.Group{Variance: g, Columns: []int{1}}, kernel.Matern32{Variance: v, Lengthscale: c(2)}), graph.NewParam("noise", 0.05, graph.Positive)
		want := answers(t, m, x, y, at, v, g, m.Noise)
		m.Inducing = points
		for what, got := range answers(t, m, x, y, at, v, g, m.Noise) {
			near(t, what, got, 1e-8, want[what]...)
		}
	}
}

func TestSeriesVariancesSurviveAHugeSignalToNoise(t *testing.T) {
	x, y := simulate(8, 80, 1, 0.1, wave)
	m, at := gp.Model{Kernel: kernel.Matern32{Variance: c(1e7), Lengthscale: c(90)}, Noise: c(0.01)}, graph.Concat(graph.Vector([]float64{-0.1, -0.01, 1.1}), x.Flatten())
	_, got := predict(t, fit(t, m, x, y), at)
	m.Solver = gp.Exact
	_, want := predict(t, fit(t, m, x, y), at)
	near(t, "the variance", got, 1e-6, want...)
}

func TestPartsAddUp(t *testing.T) {
	x, y := simulate(2, 40, 1, 0.1, wave)
	post, at := fit(t, gp.Model{Kernel: kernel.Sum(kernel.RBF{}, kernel.Linear2{}), Basis: gp.Linear}, x, y), graph.Vector([]float64{0.3, 2})
	all := everything(t, post, at)
	sum := floats.AddTo(make([]float64, 4), all["component 0"], all["component 1"])
	floats.Add(sum, all["trend"])
	near(t, "the parts' sum", sum[:2], 1e-9, all["prediction"][:2]...)
	near(t, "the covariance's diagonal", []float64{all["covariance"][0], all["covariance"][3]}, 1e-9, all["prediction"][2:]...)
	near(t, "the trend", all["trend"][1:2], 1e-9, post.Beta[0]+2*post.Beta[1])
}

func TestLeaveOneOutIsARefit(t *testing.T) {
	x, y := simulate(3, 30, 2, 0.1, wave)
	m := gp.Model{Kernel: kernel.RBF{Variance: c(1), Lengthscale: c(0.3)}, Noise: c(0.02), Basis: gp.Linear}
	loo := must(fit(t, m, x, y).LeaveOneOut())(t)
	m.Weights = graph.Vector(append([]float64{0}, slices.Repeat([]float64{1}, 29)...))
	without := fit(t, m, x, y)
	mean, variance := predict(t, without, x.Slice(0, 1))
	near(t, "the first row", []float64{loo.Mean[0], loo.Variance[0]}, 1e-10, mean[0], variance[0]+0.02)
	if got := must(without.LeaveOneOut())(t).Mean; !math.IsNaN(got[0]) || math.IsNaN(got[29]) {
		t.Errorf("with the first row left out, the means are %v", got)
	}
}

func TestSamplesHaveTheStatedMoments(t *testing.T) {
	const count = 20_000
	x, y := simulate(4, 10, 1, 0.1, wave)
	m, at := gp.Model{Kernel: kernel.RBF{Variance: c(1), Lengthscale: c(0.2)}, Noise: c(0.1)}, graph.Vector([]float64{1.2, 1.3, 1.3})
	moments := func(samples [][]float64) []float64 {
		table := must(graph.Rows(samples).T().Value())(t)
		return []float64{stat.Mean(table.Row(0), nil), stat.Variance(table.Row(0), nil), stat.Covariance(table.Row(0), table.Row(1), nil)}
	}
	post := fit(t, m, x, y)
	all := everything(t, post, at)
	near(t, "the posterior's", moments(must(post.Sample(at, count, 1))(t)), 0.05, all["prediction"][0], all["covariance"][0], all["covariance"][1])
	near(t, "a seeded sample", must(post.Sample(at, 1, 1))(t)[0], 0, must(post.Sample(at, 1, 1))(t)[0]...)
	near(t, "the prior's", moments(must(m.SamplePrior(at, count, 1))(t)), 0.05, 0, 1, math.Exp(-0.125))
	m.BasisMean, m.BasisVariance = []float64{5}, []float64{0.5}
	near(t, "the prior's with a trend", moments(must(m.SamplePrior(at, count, 1))(t)), 0.05, 5, 1.5, 0.5+math.Exp(-0.125))
}

func TestLossIsThatOfPackageLoss(t *testing.T) {
	x, y := simulate(5, 20, 2, 0.1, wave)
	k := kernel.RQ{Variance: c(2), Lengthscale: c(0.3), Alpha: c(1)}
	near(t, "the loss", values(t, gp.Model{Kernel: k, Noise: c(0.1), Basis: gp.None}.Objective(x, y)), 1e-10, values(t, loss.GaussianProcess(k, x, y, 0.1))...)
}

func TestGradientInTheInducingPoints(t *testing.T) {
	x, y := simulate(6, 90, 2, 0.1, wave)
	must(0, graph.CheckGradient(gp.Model{InducingCount: 7, Basis: gp.Linear, Weights: x.Col(0).Plus(1)}.Objective(x, y)))(t)
}

func TestPredictionsDoNotDependOnTheirBlock(t *testing.T) {
	x, y := simulate(7, 50, 1, 0.1, wave)
	post, grid := fit(t, gp.Model{}, x, y), floats.Span(make([]float64, 11_001), 0, 1)
	mean, variance := predict(t, post, graph.Vector(grid))
	lastMean, lastVariance := predict(t, post, graph.Vector(grid[11_000:]))
	near(t, "the last row", []float64{mean[11_000], variance[11_000]}, 1e-10, lastMean[0], lastVariance[0])
}
