package bench

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

func init() {
	workload("pwlr_fit_6500", pwlrFit(pwlr.Model{Gap: 1.0 / 65, Penalty: 1}, 6500, true))
	workload("pwlr_fit_5m", pwlrFit(pwlr.Model{Gap: 1.0 / 1000, Penalty: 1}, 5_000_000, true))
}

func BenchmarkPiecewise(b *testing.B) {
	huber := func(predicted, y, weights graph.Expr) graph.Expr { return loss.Huber(predicted, y, 7, weights) }
	median := func(predicted, y, weights graph.Expr) graph.Expr { return loss.Quantile(predicted, y, 0.5, weights) }
	b.Run("gene_1000", pwlrFit(pwlr.Model{Gap: 0.02, Penalty: 1}, 1000, true))
	b.Run("shuffled_5m", pwlrFit(pwlr.Model{Gap: 0.001, Penalty: 1}, 5_000_000, false))
	b.Run("monotone_100k_knots", pwlrFit(pwlr.Model{Gap: 1e-5, Monotone: true}, 1_000_000, true))
	b.Run("huber_100k", pwlrFit(pwlr.Model{Gap: 0.001, Penalty: 1, Loss: huber}, 100_000, true))
	b.Run("quantile_100k", pwlrFit(pwlr.Model{Gap: 0.001, Penalty: 1, Loss: median}, 100_000, true))
	b.Run("segments_3_of_650", pwlrFit(pwlr.Model{Segments: 3}, 650, true))
	b.Run("segments_8_of_650", pwlrFit(pwlr.Model{Segments: 8}, 650, true))
	b.Run("segments_50_of_10k", pwlrFit(pwlr.Model{Segments: 50}, 10_000, true))
	b.Run("segments_8_of_1m_shuffled", pwlrFit(pwlr.Model{Segments: 8}, 1_000_000, false))
	b.Run("bic_8_of_1m", pwlrFit(pwlr.Model{MaxSegments: 8}, 1_000_000, true))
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
