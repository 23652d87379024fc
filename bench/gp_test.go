package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

func init() {
	workload("gp_step_200", gpStep(200, 4, ardRBF(4)))
	workload("gp_step_2000", gpStep(2000, 8, ardRBF(8)))
	workload("gp_step_5000", gpStep(5000, 8, ardRBF(8)))
	workload("gp_sparse_step", sparseStep(50_000, 8, 256))
	workload("gp_series_step", seriesStep(1_000_000, kernel.Matern32{Variance: positive(1), Lengthscale: positive(2)}))
	workload("gp_fit_30", smallFits)
	workload("gp_classify_2000", gpOutcomes(2000, 4, gp.Bernoulli))
}

func positive(start float64) graph.Expr { return graph.NewParam("p", start, graph.Positive) }

func lengthscales(columns int) graph.Expr {
	return graph.NewArrayParam("l", graph.Vector(slices.Repeat([]float64{2}, columns)), graph.Positive)
}

func ardRBF(columns int) kernel.Kernel {
	return kernel.RBF{Variance: positive(1), Lengthscale: lengthscales(columns)}
}

func gpStep(rows, columns int, k kernel.Kernel) func(*testing.B) {
	return func(b *testing.B) {
		x, y := regressionData(rows, columns)
		timeGradient(b, gp.Model{Kernel: k, Noise: positive(0.1), Basis: gp.None, Solver: gp.Exact}.Objective(x, y))
	}
}

func sparseStep(rows, columns, points int) func(*testing.B) {
	return func(b *testing.B) {
		x, y := regressionData(rows, columns)
		inducing := graph.NewArrayParam("z", x.Slice(0, points))
		timeGradient(b, gp.Model{Kernel: ardRBF(columns), Noise: positive(0.1), Basis: gp.None, Inducing: inducing}.Objective(x, y))
	}
}

func series(rows int) (t, y graph.Expr) {
	random, ts, ys, now := rand.New(rand.NewPCG(5, 0)), make([]float64, rows), make([]float64, rows), 0.0
	for i := range ts {
		now += 0.1 * random.ExpFloat64()
		ts[i], ys[i] = now, math.Sin(now)+0.3*random.NormFloat64()
	}
	return graph.Vector(ts), graph.Vector(ys)
}

func seriesStep(rows int, k kernel.Kernel) func(*testing.B) {
	return func(b *testing.B) {
		t, y := series(rows)
		timeGradient(b, gp.Model{Kernel: k, Noise: positive(0.1), Basis: gp.None}.Objective(t, y))
	}
}

// BenchmarkKernels times gp_step_2000 with other kernels, to show that each costs only its arithmetic.
func BenchmarkKernels(b *testing.B) {
	variance, l := positive(1), lengthscales(8)
	cauchy := kernel.Func(func(x, y graph.Expr) graph.Expr { return variance.Div(graph.ScaledSquaredDistances(x, y, l).Plus(1)) })
	rbf := func(l float64) kernel.Kernel { return kernel.RBF{Variance: positive(1), Lengthscale: positive(l)} }
	maunaLoa := kernel.Sum(
		rbf(60), kernel.Product(rbf(90), kernel.Periodic{Lengthscale: positive(1), Period: positive(1)}),
		kernel.RQ{Variance: positive(1), Lengthscale: positive(1), Alpha: positive(1)}, rbf(0.1))
	b.Run("rbf", gpStep(2000, 8, ardRBF(8)))
	b.Run("matern52", gpStep(2000, 8, kernel.Matern52{Variance: variance, Lengthscale: l}))
	b.Run("users_own", gpStep(2000, 8, cauchy))
	b.Run("mauna_loa", gpStep(2000, 1, maunaLoa))
	b.Run("rbf_subnormal", gpStep(2000, 1, rbf(0.003)))
	b.Run("rbf_odd_size", gpStep(2049, 8, ardRBF(8)))
	b.Run("rbf_200_columns", gpStep(2000, 200, ardRBF(200)))
}

// smallFits fits eight sets of 30 rows, drawn about a sine. One set may take half as long again as another, so the peer reads the same ones.
func smallFits(b *testing.B) {
	const rows = 30
	x, y := readTable(b, "testdata/gp_30.csv")
	for b.Loop() {
		for from := 0; from < x.Shape().Rows(); from += rows {
			converge(b, gp.Model{Kernel: kernel.RBF{}}, x.Slice(from, from+rows), y.Slice(from, from+rows))
		}
	}
}

func converge(b *testing.B, m gp.Model, x, y graph.Expr) *gp.Posterior {
	post, err := m.Fit(b.Context(), x, y, optim.Options{})
	if err != nil || post.Fit.Status != optim.Converged {
		b.Fatal(post, err)
	}
	return post
}

func wholeFit(m gp.Model, x, y graph.Expr) func(*testing.B) {
	return func(b *testing.B) {
		for b.Loop() {
			converge(b, m, x, y)
		}
	}
}

// gpOutcomes fits an RBF kernel to classes or counts, drawn about a sum of sines.
func gpOutcomes(rows, columns int, likelihood gp.Likelihood) func(*testing.B) {
	return func(b *testing.B) {
		random := rand.New(rand.NewPCG(7, 0))
		x, y := gaussian(random, 1, rows, columns), make([]float64, rows)
		for i := range y {
			f := 0.0
			for _, v := range x.Row(i) {
				f += math.Sin(v)
			}
			if likelihood == gp.Poisson {
				y[i] = distuv.Poisson{Lambda: math.Exp(f / 2), Src: random}.Rand()
			} else {
				y[i] = distuv.Bernoulli{P: 1 / (1 + math.Exp(-2*f)), Src: random}.Rand()
			}
		}
		wholeFit(gp.Model{Kernel: kernel.RBF{}, Likelihood: likelihood}, x.Expr(), graph.Vector(y))(b)
	}
}

// BenchmarkGPFits times whole fits, from raw data with default settings.
func BenchmarkGPFits(b *testing.B) {
	b.Run("classes_100k", gpOutcomes(100_000, 4, gp.Bernoulli))
	b.Run("counts_100k", gpOutcomes(100_000, 4, gp.Poisson))

	days := graph.Vector(floats.Span(make([]float64, 8760), 0, 8759.0/24))
	cycle := func(period float64) graph.Expr { return graph.Exp(graph.Sin(days.Times(2 * math.Pi / period))) }
	load := cycle(1).Add(cycle(7)).Add(cycle(100)).Add(gaussian(rand.New(rand.NewPCG(8, 0)), 0.2, 8760).Expr())
	b.Run("hourly_year", wholeFit(gp.Model{Kernel: kernel.Sum(kernel.Periodic{Period: graph.Const(1)}, kernel.Periodic{Period: graph.Const(7)}, kernel.Matern32{})}, days, load))
}
