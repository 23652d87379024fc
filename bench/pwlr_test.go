package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

func init() {
	workload("pwlr_fit_6500", pwlrFit(pwlr.Model{Gap: 1.0 / 65, Penalty: 1}, 6500, true))
	workload("pwlr_fit_5m", pwlrFit(pwlr.Model{Gap: 1.0 / 1000, Penalty: 1}, 5_000_000, true))
}

func BenchmarkPiecewise(b *testing.B) {
	const huber, median = "huber(7)", "quantile(0.5)"
	b.Run("gene_1000", pwlrFit(pwlr.Model{Gap: 0.02, Penalty: 1}, 1000, true))
	b.Run("shuffled_5m", pwlrFit(pwlr.Model{Gap: 0.001, Penalty: 1}, 5_000_000, false))
	b.Run("monotone_100k_knots", pwlrFit(pwlr.Model{Gap: 1e-5, Monotone: true}, 1_000_000, true))
	b.Run("huber_100k", pwlrFit(pwlr.Model{Gap: 0.001, Penalty: 1, Loss: huber}, 100_000, true))
	b.Run("quantile_100k", pwlrFit(pwlr.Model{Gap: 0.001, Penalty: 1, Loss: median}, 100_000, true))
	b.Run("segments_3_of_650", pwlrFit(pwlr.Model{Segments: 3}, 650, true))
	b.Run("segments_8_of_650", pwlrFit(pwlr.Model{Segments: 8}, 650, true))
	b.Run("segments_50_of_10k", pwlrFit(pwlr.Model{Segments: 50}, 10_000, true))
	b.Run("segments_8_of_1m_shuffled", pwlrFit(pwlr.Model{Segments: 8}, 1_000_000, false))
	b.Run("up_to_8_of_1m", pwlrFit(pwlr.Model{MaxSegments: 8}, 1_000_000, true))
	b.Run("huber_segments_3_of_10k", pwlrFit(pwlr.Model{Segments: 3, Loss: huber}, 10_000, true))
}

// pwlrFit times a whole fit, from raw slices, to a noisy curve that falls, rests and falls again.
func pwlrFit(m pwlr.Model, n int, sorted bool) func(*testing.B) {
	return func(b *testing.B) {
		r := rand.New(rand.NewPCG(0, 0))
		x := make([]float64, n)
		for i := range x {
			x[i] = r.Float64()
		}
		if sorted {
			slices.Sort(x)
		}
		truth := pwlr.Curve{Knots: []float64{0, 0.3, 0.6, 1}, Heights: []float64{100, 60, 60, 0}}
		y := truth.Predict(x)
		for i := range y {
			y[i] += 5 * r.NormFloat64()
		}
		for b.Loop() {
			c, err := m.Fit(b.Context(), graph.Vector(x), graph.Vector(y), optim.Options{})
			if err != nil {
				b.Fatal(err)
			}
			if c.Fit.Status != optim.Converged {
				b.Fatal(c.Fit.Reason)
			}
			b.ReportMetric(float64(c.Fit.Iterations), "steps")
		}
	}
}

// BenchmarkSegmented has the jobs that bench/breaks/segmented.R times in R: a fit with its errors and intervals.
func BenchmarkSegmented(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		r := rand.New(rand.NewPCG(0, 0))
		x, z, y, adjusted, counts := floats.Span(make([]float64, n), 0, 1), make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
		for i, at := range x {
			mean := 2*at - 6*max(at-0.3, 0) + 7*max(at-0.7, 0)
			z[i], y[i], counts[i] = r.NormFloat64(), mean+0.2*r.NormFloat64(), distuv.Poisson{Lambda: math.Exp(3 + mean), Src: r}.Rand()
			adjusted[i] = y[i] + z[i]
		}
		run := func(name string, m pwlr.Model, y []float64) {
			b.Run(fmt.Sprintf("%s_%d", name, n), func(b *testing.B) {
				for b.Loop() {
					c, err := m.Fit(b.Context(), graph.Vector(x), graph.Vector(y), optim.Options{})
					if err == nil {
						_, err = c.Uncertainty(0.95)
					}
					if err != nil || c.Fit.Status != optim.Converged {
						b.Fatal(err, c)
					}
				}
			})
		}
		run("one_break", pwlr.Model{Segments: 2}, y)
		run("two_breaks", pwlr.Model{Segments: 3}, y)
		run("covariate", pwlr.Model{Segments: 3, Covariates: []pwlr.Covariate{{Name: "z", Values: graph.Vector(z)}}}, adjusted)
		run("counts", pwlr.Model{Segments: 3, Loss: "poisson"}, counts)
	}
}

// BenchmarkGene is what train does for each gene: three curves of 400 rows, their errors and their rate.
func BenchmarkGene(b *testing.B) {
	r, x := rand.New(rand.NewPCG(0, 0)), floats.Span(make([]float64, 400), 0, 100)
	course := pwlr.TimeCourse{Gap: 2, Monotone: true, Times: []float64{5, 10, 15}}
	genes := make([][]graph.Expr, 50)
	for g := range genes {
		for _, time := range course.Times {
			y := make([]float64, len(x))
			for i := range y {
				y[i] = distuv.Poisson{Lambda: 1 + 10*math.Erfc((x[i]-2*time)/3), Src: r}.Rand()
			}
			genes[g] = append(genes[g], graph.Vector(y))
		}
	}
	for g := 0; b.Loop(); g++ {
		fit, err := course.Fit(b.Context(), graph.Vector(x), genes[g%len(genes)], optim.Options{})
		for i := 0; err == nil && i < len(fit.Curves); i++ {
			_, err = fit.Curves[i].Uncertainty(0.95)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
