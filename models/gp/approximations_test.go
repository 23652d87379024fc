package gp_test

import (
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/gp/internal/kdtree"
	"github.com/gradfit/gradfit/models/kernel"
)

func TestVecchiaWithEveryNeighbourIsExact(t *testing.T) {
	x, y := simulate(1, 40, 2, 0.2, wave)
	at, _ := simulate(2, 5, 2, 0, wave)
	l := graph.NewArrayParam("l", graph.Vector([]float64{0.2, 0.9}), graph.Positive)
	k := kernel.Sum(kernel.Matern32{Variance: c(1), Lengthscale: l}, kernel.Periodic{Variance: c(0.3), Lengthscale: c(1), Period: c(0.4)})
	for _, m := range []gp.Model{{Basis: gp.None}, {Basis: gp.Quadratic, Weights: x.Col(0).Plus(0.5)}, {Basis: gp.Linear, BasisVariance: []float64{2}}} {
		m.Kernel, m.Noise = k, c(0.05)
		want := answers(t, m, x, y, at, l)
		m.Neighbours = 39
		for what, got := range answers(t, m, x, y, at, l) {
			near(t, what, got, 1e-7, want[what]...)
		}
	}
}

func TestPeriodicSeriesMeetTheirStatedAccuracy(t *testing.T) {
	x, y := simulate(1, 150, 1, 0.2, wave)
	at := graph.Vector([]float64{0.9, -0.05, 0.6, 1.4})
	l, period := graph.NewParam("l", 0.6, graph.Positive), graph.NewParam("period", 0.3, graph.Positive)
	cycle, drift := kernel.Periodic{Variance: c(1), Lengthscale: l, Period: period}, kernel.Matern32{Variance: c(1), Lengthscale: c(2)}
	for name, k := range map[string]kernel.Kernel{"alone": cycle, "sum": kernel.Sum(drift, cycle), "product": kernel.Sum(kernel.Product(drift, cycle), drift)} {
		m := gp.Model{Kernel: k, Noise: c(1), Basis: gp.Linear}
		want := answers(t, m, x, y, at, l, period)
		m.Solver = gp.StateSpace
		for what, got := range answers(t, m, x, y, at, l, period) {
			near(t, name+": "+what, got, 1e-4, want[what]...)
		}
	}
}

// accuracy gives the error of a posterior's mean, and the share of its 95% intervals that hold the truth.
func accuracy(t *testing.T, post *gp.Posterior, columns int, f func([]float64) float64) (rms, cover float64) {
	x, truth := simulate(99, 400, columns, 0, f)
	mean, variance := predict(t, post, x)
	for i, want := range values(t, truth) {
		if rms += (mean[i] - want) * (mean[i] - want) / 400; math.Abs(mean[i]-want) < 1.96*math.Sqrt(variance[i]) {
			cover += 1.0 / 400
		}
	}
	return math.Sqrt(rms), cover
}

// terrain has detail at every scale.
func terrain(x []float64) (height float64) {
	for k := 1.0; k < 24; k++ {
		frequency := math.Pow(1.3, k)
		height += math.Sin(frequency*(math.Cos(2.4*k)*x[0]+math.Sin(2.4*k)*x[1])+k*k) / math.Sqrt(frequency)
	}
	return height
}

func TestAutoChoosesByPrediction(t *testing.T) {
	start := func(value float64) graph.Expr { return graph.NewParam("p", value, graph.Positive) } // The search is not under test.
	for _, c := range []struct {
		want   gp.Solver
		kernel kernel.Kernel
		f      func(x []float64) float64
		noise  float64
		rows   int
	}{
		{gp.Vecchia, kernel.Matern12{Variance: start(1), Lengthscale: start(0.3)}, terrain, 0.01, 800},
		{gp.Sparse, kernel.RBF{Variance: start(1), Lengthscale: start(0.3)}, func(x []float64) float64 { return math.Sin(5*x[0]) * math.Cos(3*x[1]) }, 0.5, 1300},
	} {
		x, y := simulate(3, c.rows, 2, c.noise, c.f)
		post := fit(t, gp.Model{Kernel: c.kernel, Noise: start(0.1), MemoryLimit: 4e6}, x, y)
		rms, cover := accuracy(t, post, 2, c.f)
		exact, _ := accuracy(t, fit(t, gp.Model{Kernel: post.Kernel, Noise: graph.Const(post.Noise)}, x, y), 2, c.f)
		if rival := neighboursError(t, x, y, c.f); post.Solver != c.want || rms > 0.9*rival || rms > 1.02*exact || cover < 0.88 {
			t.Errorf("want %s; %s has an error of %.3g against five neighbours' %.3g and the exact solver's %.3g, and covers %.2f", c.want, post.Solver, rms, rival, exact, cover)
		}
	}
}

func TestAutoSeparatesManyGroupsFromASmoothTermAndTheNoise(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits thousands of rows")
	}
	const levels = 620
	offset := func(level float64) float64 { return 0.3 * math.Sqrt2 * math.Sin(level*level) }
	x, y := simulate(5, 3100, 2, 0.3, func(x []float64) float64 { return wave(x) + offset(math.Floor(levels*x[1])) })
	post := fit(t, gp.Model{Kernel: kernel.Sum(kernel.RBF{}, kernel.Group{Columns: []int{1}})}, graph.Columns(x.Col(0), graph.Floor(x.Col(1).Times(levels))), y)
	if post.Solver != gp.Sparse {
		t.Errorf("the solver is %s", post.Solver)
	}
	near(t, "the variances of the groups and the noise", post.Fit.X[2:], 0.01, 0.09, 0.09)
}

func neighboursError(t *testing.T, x, y graph.Expr, f func([]float64) float64) (rms float64) {
	at, truth := simulate(99, 400, 2, 0, f)
	tree, points, ys := kdtree.New(values(t, x), 2), must(at.Value())(t), values(t, y)
	for i, miss := range values(t, truth) {
		for _, n := range tree.Nearest(kdtree.Query{Point: points.Row(i), Count: 5, Before: len(ys)}, nil) {
			miss -= ys[n.Row] / 5
		}
		rms += miss * miss / 400
	}
	return math.Sqrt(rms)
}

func TestVecchiaFindsNeighboursInTheKernelsOwnUnits(t *testing.T) {
	x, y := simulate(4, 900, 3, 0.05, func(x []float64) float64 { return math.Sin(60*x[0]) + x[1] })
	m := gp.Model{Kernel: kernel.Matern32{Variance: c(1), Lengthscale: graph.Vector([]float64{0.05, 3e3, 1e9})}, Noise: c(0.0025)}
	x = x.Mul(graph.Vector([]float64{1, 1e3, 1e6}))
	exact := fit(t, m, x, y)
	m.Solver = gp.Vecchia
	near(t, "the likelihood", []float64{fit(t, m, x, y).LogMarginalLikelihood}, 3, exact.LogMarginalLikelihood)
}

func TestACycleWithHardlyAnyNoiseKeepsItsFaintHarmonics(t *testing.T) {
	cycle := func(x []float64) float64 { return math.Exp(math.Sin(60 * x[0])) }
	for _, sd := range []float64{0, 1e-3} {
		x, y := simulate(1, 210, 1, sd, cycle)
		post := fit(t, gp.Model{Kernel: kernel.Periodic{}}, x, y)
		exact := fit(t, gp.Model{Kernel: post.Kernel, Noise: c(post.Noise), Solver: gp.Exact}, x, y)
		near(t, "the likelihood", []float64{post.LogMarginalLikelihood}, 1, exact.LogMarginalLikelihood)
		if rms, cover := accuracy(t, post, 1, cycle); post.Solver != gp.StateSpace || cover < 0.85 {
			t.Errorf("under %s the error is %.3g, and the intervals cover %.2f", post.Solver, rms, cover)
		}
	}
}
