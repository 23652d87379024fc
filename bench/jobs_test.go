package bench

import (
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// These are gradfit's side of peers/jobs.py. Building and compiling are timed too.
func init() {
	workload("gp_fit_diabetes", func(b *testing.B) { gpFit(readTable(b, os.Getenv("GRADFIT_DIABETES")))(b) })
	workload("gp_fit_co2", func(b *testing.B) { gpFit(readTable(b, "../examples/data/co2_monthly.csv"))(b) })
	workload("gp_fit_2000", func(b *testing.B) { gpFit(regressionData(2000, 4))(b) })
	workload("gp_predict_100k", onPosterior(100_000, func(post *gp.Posterior, x graph.Expr) error {
		_, _, err := post.Predict(x)
		return err
	}))
	workload("gp_sample_1000", onPosterior(1000, func(post *gp.Posterior, x graph.Expr) error {
		_, err := post.Sample(x, 10, 0)
		return err
	}))

	squared := func(curve, y graph.Expr) graph.Expr { return loss.Squared(curve, y) }
	workload("curve_fit_50", curveFit(50, optim.LeastSquares, squared))
	workload("curve_fit_1m", curveFit(1_000_000, optim.LeastSquares, squared))
	workload("huber_fit_100k", curveFit(100_000, optim.Likelihood, func(curve, y graph.Expr) graph.Expr { return loss.Huber(curve, y, 0.1) }))

	logistic := func(z, w, score graph.Expr) graph.Expr {
		return loss.Logistic(z, score.Greater(graph.Const(0))).Add(loss.L2(w).Times(0.5))
	}
	workload("logistic_fit_100k", linearFit(100_000, 10, 1, logistic))
	workload("logistic_fit_200_columns", linearFit(20_000, 200, 1, logistic))
	workload("softmax_fit_20k", linearFit(20_000, 10, 5, func(z, w, score graph.Expr) graph.Expr {
		class := graph.Min(graph.Max(graph.Floor(score.Plus(2.5)), graph.Const(0)), graph.Const(4))
		return loss.Softmax(z, class).Add(loss.L2(w).Times(0.5))
	}))
	workload("poisson_fit_100k", linearFit(100_000, 10, 1, func(z, _, score graph.Expr) graph.Expr {
		return loss.Poisson(z, graph.Floor(graph.Exp(score.Times(0.5))))
	}))
	workload("quantile_fit_5000", linearFit(5000, 10, 1, func(z, _, score graph.Expr) graph.Expr { return loss.Quantile(z, score, 0.9) }))
	workload("lasso_fit_5000", linearFit(5000, 50, 1, func(z, w, score graph.Expr) graph.Expr {
		return loss.Squared(z, score).Add(loss.L1(w).Times(2 * 5000 * 0.14))
	}))
	workload("adam_epochs", func(b *testing.B) {
		total := networkLoss(10_000, 32, 128)
		for b.Loop() {
			fit(b, total, optim.Options{Method: optim.Adam{Rate: 1e-3}, Batch: 100, MaxIterations: 500})
		}
	})
}

// readTable reads a numeric CSV file with a header, whose last column is y.
func readTable(b *testing.B, path string) (x, y graph.Expr) {
	text, err := os.ReadFile(path)
	if err != nil {
		b.Skip("peers/compare.py supplies this data: ", err)
	}
	var rows [][]float64
	var ys []float64
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		var row []float64
		for cell := range strings.SplitSeq(line, ",") {
			value, err := strconv.ParseFloat(cell, 64)
			if row = append(row, value); err != nil {
				b.Fatal(err)
			}
		}
		rows, ys = append(rows, row[:len(row)-1]), append(ys, row[len(row)-1])
	}
	return graph.Rows(rows), graph.Vector(ys)
}

func fit(b *testing.B, total graph.Expr, opts optim.Options) *optim.Result {
	result, err := optim.Fit(b.Context(), total, opts)
	if err != nil || !result.Status.OK() {
		b.Fatal(result, err)
	}
	b.ReportMetric(float64(result.Evaluations), "evaluations")
	return result
}

func gpFit(x, y graph.Expr) func(*testing.B) { return wholeFit(gp.Model{Kernel: kernel.RBF{}}, x, y) }

func onPosterior(points int, use func(*gp.Posterior, graph.Expr) error) func(*testing.B) {
	return func(b *testing.B) {
		x, y := regressionData(500, 4)
		post, err := gp.Model{Kernel: kernel.RBF{}}.Fit(b.Context(), x, y, optim.Options{MaxIterations: optim.NoSteps})
		grid := gaussian(rand.New(rand.NewPCG(6, 0)), 1, points, 4).Expr()
		for b.Loop() {
			if err == nil {
				err = use(post, grid)
			}
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func curveFit(rows int, theory optim.Theory, lossOf func(curve, y graph.Expr) graph.Expr) func(*testing.B) {
	return func(b *testing.B) {
		random, x, y := rand.New(rand.NewPCG(7, 0)), make([]float64, rows), make([]float64, rows)
		for i := range x {
			x[i] = 10 * random.Float64()
			y[i] = 3*math.Exp(-0.5*x[i]) + 1 + 0.1*random.NormFloat64()
		}
		for b.Loop() {
			p := graph.NewParam
			curve := p("amplitude", 1).Mul(graph.Exp(p("rate", 1).Neg().Mul(graph.Vector(x)))).Add(p("offset", 0))
			if _, err := fit(b, lossOf(curve, graph.Vector(y)), optim.Options{}).Uncertainty(theory); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// linearFit fits z = x·w + intercept, with a column of w for each output, to a noisy score of x.
func linearFit(rows, columns, outputs int, lossOf func(z, w, score graph.Expr) graph.Expr) func(*testing.B) {
	return func(b *testing.B) {
		random := rand.New(rand.NewPCG(8, 0))
		x := gaussian(random, 1, rows, columns).Expr()
		score := graph.RowSums(x).Times(1 / math.Sqrt(float64(columns))).Add(gaussian(random, 1, rows).Expr()).Named("score")
		weights, intercept := gaussian(random, 0, columns, outputs).Expr(), gaussian(random, 0, outputs).Expr()
		if outputs == 1 {
			weights, intercept = weights.Flatten(), graph.Const(0)
		}
		for b.Loop() {
			w := graph.NewArrayParam("w", weights)
			fit(b, lossOf(x.MatMul(w).Add(graph.NewArrayParam("intercept", intercept)), w, score), optim.Options{})
		}
	}
}
