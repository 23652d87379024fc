package bench

import (
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

func init() {
	workload("scan_garch_2000", func(b *testing.B) { timeGradient(b, garchLoss(2000, 1)) })
	workload("scan_garch_100k", func(b *testing.B) { timeGradient(b, garchLoss(100_000, 1)) })
	workload("scan_garch_200_series", func(b *testing.B) { timeGradient(b, garchLoss(500, 200)) })
	workload("scan_hmm_3_states", func(b *testing.B) { timeGradient(b, hiddenMarkovLoss(10_000, 3)) })
	workload("scan_hmm_10_states", func(b *testing.B) { timeGradient(b, hiddenMarkovLoss(10_000, 10)) })
	workload("scan_rk4", func(b *testing.B) { timeGradient(b, rungeKuttaLoss(2000, 1)) })
	workload("scan_rk4_200_series", func(b *testing.B) { timeGradient(b, rungeKuttaLoss(500, 200)) })
}

// panel returns noise for some series of one length, and their labels.
func panel(length, series int) (y graph.Expr, by graph.LoopOption) {
	labels := make([]float64, length*series)
	for i := range labels {
		labels[i] = float64(i / length)
	}
	return gaussian(rand.New(rand.NewPCG(7, 0)), 1, len(labels)).Expr(), graph.Series(graph.Vector(labels))
}

func garchLoss(length, series int) graph.Expr {
	r, by := panel(length, series)
	omega, alpha, beta := graph.NewParam("omega", 0.1), graph.NewParam("alpha", 0.1), graph.NewParam("beta", 0.8)
	v := graph.Scan(r, []graph.Expr{graph.Const(1)}, func(v []graph.Expr) []graph.Expr {
		return []graph.Expr{omega.Add(alpha.Mul(graph.Square(r))).Add(beta.Mul(v[0]))}
	}, by)[0]
	return graph.Sum(graph.Log(v).Add(graph.Square(r).Div(v)))
}

func hiddenMarkovLoss(length, states int) graph.Expr {
	random := rand.New(rand.NewPCG(8, 0))
	y, _ := panel(length, 1)
	logits, means := graph.NewArrayParam("logits", gaussian(random, 1, states, states).Expr()), graph.NewArrayParam("means", gaussian(random, 1, states).Expr())
	transition := graph.Exp(logits.Sub(graph.RowLogSumExp(logits).AsColumn()))
	density := graph.Exp(graph.Square(y.AsColumn().Sub(means)).Times(-0.5))
	uniform := graph.Broadcast(graph.Const(1/float64(states)), means).AsRow()
	prior := graph.Scan(y, []graph.Expr{uniform}, func(prior []graph.Expr) []graph.Expr {
		joint := prior[0].Mul(density)
		return []graph.Expr{joint.Div(graph.RowSums(joint).AsColumn()).MatMul(transition)}
	})[0]
	return graph.Sum(graph.Log(graph.RowSums(prior.Mul(density)))).Neg()
}

// lotkaVolterra returns the rates of a prey and its predator.
func lotkaVolterra(p ...graph.Expr) func(graph.Expr, []graph.Expr) []graph.Expr {
	return func(_ graph.Expr, s []graph.Expr) []graph.Expr {
		return []graph.Expr{s[0].Mul(p[0].Sub(p[1].Mul(s[1]))), s[1].Mul(p[2].Mul(s[0]).Sub(p[3]))}
	}
}

func rungeKuttaLoss(length, series int) graph.Expr {
	const h = 0.01
	y, by := panel(length, series)
	rate := lotkaVolterra(positives(1.5, 1, 1, 3)...)
	along := func(s, k []graph.Expr, step float64) []graph.Expr {
		return []graph.Expr{s[0].Add(k[0].Times(step)), s[1].Add(k[1].Times(step))}
	}
	prey := graph.Scan(y, constants(1, 1), func(s []graph.Expr) []graph.Expr {
		k1 := rate(y, s)
		k2 := rate(y, along(s, k1, h/2))
		k3 := rate(y, along(s, k2, h/2))
		k4 := rate(y, along(s, k3, h))
		return along(s, along(along(k1, along(k2, k3, 1), 2), k4, 1), h/6)
	}, by)[0]
	return graph.Sum(graph.Square(prey.Sub(y)))
}

func constants(values ...float64) (list []graph.Expr) {
	for _, value := range values {
		list = append(list, graph.Const(value))
	}
	return list
}

func positives(starts ...float64) (list []graph.Expr) {
	for _, start := range starts {
		list = append(list, graph.NewParam("p", start, graph.Positive))
	}
	return list
}

// These are whole fits, compiling included.
func init() {
	times := func(count int, at func(i graph.Expr) graph.Expr) graph.Expr {
		return at(graph.CumSum(graph.Broadcast(graph.Const(1), graph.Vector(make([]float64, count))))).Named("time")
	}
	zero := graph.From(graph.Const(0))
	for name, c := range map[string]struct {
		model func(p []graph.Expr) graph.Expr
		truth []float64
	}{
		"lotka_volterra": {func(p []graph.Expr) graph.Expr {
			time := times(100, func(i graph.Expr) graph.Expr { return i.Times(0.1) })
			return graph.Columns(graph.ODE(time, constants(1, 1), lotkaVolterra(p...), zero)...)
		}, []float64{1.5, 1, 1, 3}},
		"absorption_12_series": {func(p []graph.Expr) graph.Expr {
			subject := times(132, func(i graph.Expr) graph.Expr { return graph.Ceil(i.Div(graph.Const(11))) })
			time := times(132, func(i graph.Expr) graph.Expr { return graph.Square(i.Sub(subject.Plus(-1).Times(11))).Times(0.2) })
			return graph.ODE(time, []graph.Expr{subject.Plus(10), graph.Const(0)}, func(_ graph.Expr, s []graph.Expr) []graph.Expr {
				return []graph.Expr{p[0].Mul(s[0]).Neg(), p[0].Mul(s[0]).Sub(p[1].Mul(s[1]).Div(p[2].Add(s[1])))}
			}, zero, graph.Series(subject))[1]
		}, []float64{1.5, 1, 5}},
		"robertson": {func(p []graph.Expr) graph.Expr {
			time := times(30, func(i graph.Expr) graph.Expr { return graph.Const(10).Pow(i.Times(0.2).Plus(-2)) })
			y := graph.ODE(time, constants(1, 0, 0), func(_ graph.Expr, y []graph.Expr) []graph.Expr {
				slow, fast, back := p[0].Mul(y[0]), p[1].Mul(graph.Square(y[1])), p[2].Mul(y[1]).Mul(y[2])
				return []graph.Expr{back.Sub(slow), slow.Sub(back).Sub(fast), fast}
			}, zero)
			return graph.Columns(y[0], y[1].Times(1e4))
		}, []float64{0.04, 3e7, 1e4}},
	} {
		workload("ode_"+name, func(b *testing.B) {
			exact := c.model(constants(c.truth...))
			observed := exact.Add(gaussian(rand.New(rand.NewPCG(9, 0)), 0.01, exact.Shape()...).Expr()).Named("y")
			starts := make([]float64, len(c.truth))
			for i, value := range c.truth {
				starts[i] = value * (1.2 - 0.3*float64(i%2))
			}
			for b.Loop() {
				fit, err := optim.Fit(b.Context(), graph.Sum(graph.Square(c.model(positives(starts...)).Sub(observed))), optim.Options{})
				if err != nil || fit.Status != optim.Converged {
					b.Fatal(err, fit)
				}
				b.ReportMetric(fit.Loss, "loss")
				b.ReportMetric(float64(fit.Evaluations), "evaluations")
			}
		})
	}
}
