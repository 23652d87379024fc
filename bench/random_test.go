package bench

import (
	"math/rand/v2"
	"testing"

	g "github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

func BenchmarkRandomEffects(b *testing.B) {
	for name, c := range map[string]struct {
		rows   int
		levels []int
	}{"small": {200, []int{20}}, "crossed": {73_421, []int{2972, 1128}}, "million": {1_000_000, []int{100_000}}} {
		b.Run(name, func(b *testing.B) {
			d := draws{rand.New(rand.NewPCG(1, 2))}
			y, fit, prior := d.normal(c.rows), scalar(0).Add(scalar(0).Mul(d.normal(c.rows))), g.Const(0)
			for _, levels := range c.levels {
				level, u := d.whole(levels, c.rows), g.NewArrayParam("u", g.Vector(make([]float64, levels)), g.Integrated)
				y = y.Add(d.normal(levels).Times(0.5).Gather(level))
				fit, prior = fit.Add(scalar(1).Mul(u.Gather(level))), prior.Sub(g.Sum(g.NormalLogPDF(u)))
			}
			observed, _ := y.Value()
			joint := loss.Gaussian(fit, observed.Expr(), g.NewParam("sd", 1, g.Positive)).Add(prior)
			for b.Loop() {
				result, err := optim.Fit(b.Context(), joint, optim.Options{})
				if err != nil || result.Status != optim.Converged {
					b.Fatal(result, err)
				}
				b.ReportMetric(float64(result.Evaluations), "evaluations")
			}
		})
	}
}
