package bench

import (
	"math"
	"math/rand/v2"
	"testing"

	g "github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
)

func init() {
	for name, build := range losses {
		workload("loss_"+name, func(b *testing.B) { timeGradient(b, build(draws{rand.New(rand.NewPCG(1, 2))})) })
	}
}

// draws makes data and starts, as peers/losses.py does.
type draws struct{ *rand.Rand }

func filled(draw func() float64, shape ...int) g.Expr {
	data := make([]float64, g.Shape(shape).Size())
	for i := range data {
		data[i] = draw()
	}
	return g.Array{Shape: shape, Data: data}.Expr()
}

func (d draws) normal(shape ...int) g.Expr  { return filled(d.NormFloat64, shape...) }
func (d draws) uniform(shape ...int) g.Expr { return filled(d.Float64, shape...) }
func (d draws) positive() g.Expr            { return filled(d.ExpFloat64, lossRows) }
func (d draws) whole(below, n int) g.Expr {
	return filled(func() float64 { return float64(d.IntN(below)) }, n)
}
func (d draws) weights(shape ...int) g.Expr {
	return g.NewArrayParam("w", d.normal(shape...).Times(0.1))
}

// linear is a linear predictor on some columns.
func (d draws) linear(columns int) g.Expr {
	return d.normal(lossRows, columns).MatMul(d.weights(columns))
}

func scalar(start float64) g.Expr { return g.NewParam("p", start) }
func oneMinus(x g.Expr) g.Expr    { return g.Const(1).Sub(x) }

const lossRows = 200_000

// losses come from statistics and machine learning at large, written as a user would write them.
var losses = map[string]func(draws) g.Expr{
	"mixture": func(d draws) g.Expr {
		x, logit, mean, logSD := d.normal(lossRows).AsColumn(), d.weights(5), d.weights(5), d.weights(5)
		z := x.Sub(mean).Mul(g.Exp(logSD.Neg()))
		return g.Sum(g.RowLogSumExp(logit.Sub(g.LogSumExp(logit)).Sub(logSD).Sub(g.Square(z).Times(0.5)))).Neg()
	},
	"negative_binomial": func(d draws) g.Expr {
		y, eta, r := d.whole(30, lossRows), d.linear(5), scalar(2.5)
		total := g.Log(r.Add(g.Exp(eta)))
		return g.Sum(g.Lgamma(y.Add(r)).Sub(g.Lgamma(r)).Add(r.Mul(g.Log(r).Sub(total))).Add(y.Mul(eta.Sub(total)))).Neg()
	},
	"probit": func(d draws) g.Expr {
		return g.Sum(g.NormalLogCDF(d.whole(2, lossRows).Times(2).Plus(-1).Mul(d.linear(5)))).Neg()
	},
	"special_functions": func(d draws) g.Expr {
		x := d.uniform(lossRows)
		f := g.Erf(x.Mul(scalar(1.1))).Add(g.Atan(x.Mul(scalar(2)))).Add(g.Expm1(x.Mul(scalar(-0.5)))).Add(g.Sinh(x.Mul(scalar(0.3))))
		return loss.Squared(f, d.normal(lossRows))
	},
	"softmax": func(d draws) g.Expr {
		return loss.Softmax(d.normal(100_000, 20).MatMul(d.weights(20, 5)), d.whole(5, 100_000))
	},
	"factorisation": func(d draws) g.Expr {
		const n = 500_000
		return loss.Squared(g.RowSums(d.weights(5000, 16).Gather(d.whole(5000, n)).Mul(d.weights(2000, 16).Gather(d.whole(2000, n)))), d.normal(n))
	},
	"group_effects": func(d draws) g.Expr {
		const n = 1_000_000
		group := d.whole(10_000, n)
		return loss.Squared(d.weights(10_000).Gather(group).Mul(g.Exp(d.weights(10_000).Gather(group).Mul(d.uniform(n)))), d.normal(n))
	},
	"cox": func(d draws) g.Expr {
		eta := d.linear(10)
		return g.Sum(d.whole(2, lossRows).Mul(g.Log(g.CumSum(g.Exp(eta))).Sub(eta)))
	},
	"network_large": func(d draws) g.Expr {
		h := g.Max(d.normal(2048, 784).MatMul(d.weights(784, 512)).Add(d.weights(512)), g.Const(0))
		return loss.Softmax(h.MatMul(d.weights(512, 10)).Add(d.weights(10)), d.whole(10, 2048))
	},
	"peaks": func(d draws) g.Expr {
		z := d.uniform(20_000).AsColumn().Sub(d.weights(20)).Mul(d.weights(20))
		return loss.Squared(g.Exp(g.Square(z).Neg()).MatMul(d.weights(20)), d.normal(20_000))
	},

	"weibull_survival": func(d draws) g.Expr {
		shape, failed := scalar(1.3), d.whole(2, lossRows)
		z := g.Log(d.positive()).Sub(d.linear(8)).Mul(shape)
		return g.Sum(g.Exp(z).Sub(failed.Mul(z.Add(g.Log(shape)))))
	},
	"tobit": func(d draws) g.Expr {
		y, sd := g.Max(d.normal(lossRows), g.Const(0)), scalar(1.2)
		z := y.Sub(d.linear(5)).Div(sd)
		return g.Sum(g.Where(y.Greater(g.Const(0)), g.NormalLogPDF(z).Sub(g.Log(sd)), g.NormalLogCDF(z))).Neg()
	},
	"beta_regression": func(d draws) g.Expr {
		y, mean, precision := d.uniform(lossRows), g.Sigmoid(d.linear(5)), scalar(6)
		a, b := mean.Mul(precision), oneMinus(mean).Mul(precision)
		return g.Sum(g.Lgamma(a).Add(g.Lgamma(b)).Sub(g.Lgamma(precision)).Sub(a.Mul(g.Log(y))).Sub(b.Mul(g.Log1p(y.Neg()))))
	},
	"zero_inflated_poisson": func(d draws) g.Expr {
		x, y := d.normal(lossRows, 6), d.whole(4, lossRows)
		eta, zero := x.MatMul(d.weights(6)), g.Sigmoid(x.MatMul(d.weights(6)))
		ofZero := g.Log(zero.Add(oneMinus(zero).Mul(g.Exp(g.Exp(eta).Neg()))))
		return g.Sum(g.Where(y.Equal(g.Const(0)), ofZero, g.Log1p(zero.Neg()).Add(y.Mul(eta)).Sub(g.Exp(eta)))).Neg()
	},
	"ordinal_logit": func(d draws) g.Expr {
		y, eta, cuts := d.whole(5, lossRows), d.linear(5), g.NewArrayParam("cuts", g.Vector([]float64{-9, -1.5, -0.5, 0.5, 1.5, 9}))
		return g.Sum(g.Log(g.Sigmoid(cuts.Gather(y.Plus(1)).Sub(eta)).Sub(g.Sigmoid(cuts.Gather(y).Sub(eta))))).Neg()
	},
	"student_t": func(d draws) g.Expr {
		x, df := d.normal(lossRows, 5), scalar(4)
		logScale := x.MatMul(d.weights(5))
		z := d.normal(lossRows).Sub(x.MatMul(d.weights(5))).Mul(g.Exp(logScale.Neg()))
		return g.Sum(logScale.Add(df.Plus(1).Times(0.5).Mul(g.Log1p(g.Square(z).Div(df)))))
	},
	"extreme_value": func(d draws) g.Expr {
		scale, shape := scalar(1.5), scalar(0.1)
		t := d.positive().Sub(scalar(0.2)).Div(scale).Mul(shape).Plus(1)
		return g.Sum(g.Log(scale).Add(g.Const(1).Div(shape).Plus(1).Mul(g.Log(t))).Add(t.Pow(g.Const(-1).Div(shape))))
	},
	"skew_normal": func(d draws) g.Expr {
		scale := scalar(1.2)
		z := d.normal(lossRows).Sub(scalar(0.1)).Div(scale)
		return g.Sum(g.Log(scale).Sub(g.NormalLogPDF(z)).Sub(g.NormalLogCDF(z.Mul(scalar(2)))))
	},
	"circular_regression": func(d draws) g.Expr {
		angle := d.uniform(lossRows).Times(2 * math.Pi)
		return g.Sum(g.Cos(angle.Sub(scalar(0.3)).Sub(g.Atan(d.linear(4)).Times(2)))).Neg()
	},
	"item_response": func(d draws) g.Expr {
		const n = 500_000
		item := d.whole(200, n)
		logit := g.Exp(d.weights(200)).Gather(item).Mul(d.weights(20_000).Gather(d.whole(20_000, n)).Sub(d.weights(200).Gather(item)))
		return loss.Logistic(logit, d.whole(2, n))
	},
	"bradley_terry": func(d draws) g.Expr {
		const n = 500_000
		skill := d.weights(2000)
		return g.Sum(g.Softplus(skill.Gather(d.whole(2000, n)).Sub(skill.Gather(d.whole(2000, n)))))
	},
	"dirichlet_multinomial": func(d draws) g.Expr {
		const n, classes = 50_000, 4
		counts, alpha := d.whole(10, n*classes).Reshape(n, classes), g.Exp(d.normal(n, 3).MatMul(d.weights(3, classes)))
		total := g.RowSums(alpha)
		return g.Sum(g.Lgamma(total.Add(g.RowSums(counts))).Sub(g.Lgamma(total)).Sub(g.RowSums(g.Lgamma(counts.Add(alpha)).Sub(g.Lgamma(alpha)))))
	},
	"focal": func(d draws) g.Expr {
		margin := d.whole(2, lossRows).Times(2).Plus(-1).Mul(d.linear(20))
		return g.Sum(g.Square(g.Sigmoid(margin.Neg())).Mul(g.Softplus(margin.Neg())))
	},
	"soft_kmeans": func(d draws) g.Expr {
		return g.Sum(g.RowLogSumExp(g.SquaredDistances(d.normal(50_000, 8), d.weights(12, 8)).Neg())).Neg()
	},
	"poisson_nmf": func(d draws) g.Expr {
		mean := g.Exp(d.weights(1000, 10)).MatMul(g.Exp(d.weights(10, 500)))
		return g.Sum(mean.Sub(d.whole(20, 500_000).Reshape(1000, 500).Mul(g.Log(mean))))
	},
	"contrastive": func(d draws) g.Expr {
		const n = 1024
		a, b := d.normal(n, 64).MatMul(d.weights(64, 32)), d.normal(n, 64).MatMul(d.weights(64, 32))
		return g.Sum(g.RowLogSumExp(a.MatMul(b.T())).Sub(g.RowSums(a.Mul(b))))
	},
	"autoencoder": func(d draws) g.Expr {
		x := d.uniform(4096, 100)
		code := g.Tanh(x.MatMul(d.weights(100, 16)).Add(d.weights(16)))
		return g.Sum(g.Square(g.Sigmoid(code.MatMul(d.weights(16, 100)).Add(d.weights(100))).Sub(x)))
	},
	"total_variation": func(d draws) g.Expr {
		const n = 500_000
		signal := d.weights(n)
		steps := signal.Slice(1, n).Sub(signal.Slice(0, n-1))
		return loss.Squared(signal, d.normal(n)).Add(g.Sum(g.Sqrt(g.Square(steps).Plus(1e-4))))
	},
	"tones": func(d draws) g.Expr {
		t := d.uniform(50_000).Times(100).AsColumn()
		return loss.Squared(g.Sin(t.Mul(d.weights(6)).Add(d.weights(6))).MatMul(d.weights(6)), d.normal(50_000))
	},
	"dose_response": func(d draws) g.Expr {
		const n, plates = 200_000, 500
		plate, bottom := d.whole(plates, n), scalar(0.1)
		ratio := d.positive().Div(g.Exp(d.weights(plates)).Gather(plate))
		return loss.Squared(bottom.Add(scalar(1).Sub(bottom).Div(ratio.Pow(scalar(1.2)).Plus(1))), d.uniform(n))
	},

	"autoregressive_errors": func(d draws) g.Expr {
		r := d.normal(lossRows).Sub(d.linear(5))
		return loss.Squared(r.Slice(1, -1).Mul(scalar(0.5)).Add(r.Slice(0, -2).Mul(scalar(0.2))), r.Slice(2, g.End))
	},
	"stochastic_volatility": func(d draws) g.Expr {
		h, mean, sd := d.weights(lossRows), scalar(0.1), scalar(0.3)
		shocks := h.Slice(1, g.End).Sub(mean).Sub(h.Slice(0, -1).Sub(mean).Mul(scalar(0.9))).Div(sd)
		return g.Sum(g.Square(shocks).Times(0.5).Add(g.Log(sd))).Add(g.Sum(h.Add(d.positive().Mul(g.Exp(h.Neg())))).Times(0.5))
	},
	"random_walk_counts": func(d draws) g.Expr {
		shocks := d.weights(lossRows)
		level := g.CumSum(shocks).Mul(scalar(0.01)).Add(scalar(1))
		return g.Sum(g.Exp(level).Sub(d.whole(8, lossRows).Mul(level)).Add(g.Square(shocks).Times(0.5)))
	},
	"piecewise_hazard": func(d draws) g.Expr {
		logHazard, interval, eta := d.weights(50), d.whole(50, lossRows), d.linear(6)
		cumulative := g.CumSum(g.Exp(logHazard)).Gather(interval)
		return g.Sum(cumulative.Mul(g.Exp(eta)).Sub(d.whole(2, lossRows).Mul(logHazard.Gather(interval).Add(eta))))
	},
	"pairwise_ranking": func(d draws) g.Expr {
		const n = 1000
		score := d.normal(n, 20).MatMul(d.weights(20))
		return g.Sum(d.whole(2, n*n).Reshape(n, n).Mul(g.Softplus(g.Differences(score, score))))
	},
	"stress": func(d draws) g.Expr {
		const n = 1000
		points := d.weights(n, 2)
		return loss.Squared(g.Sqrt(g.SquaredDistances(points, points).Plus(1e-6)), d.uniform(n, n))
	},
	"triplets": func(d draws) g.Expr {
		const n, items = 100_000, 5000
		embedding := d.weights(items, 8)
		anchor := embedding.Gather(d.whole(items, n))
		distance := func() g.Expr { return g.RowSums(g.Square(anchor.Sub(embedding.Gather(d.whole(items, n))))) }
		return g.Sum(g.Max(distance().Sub(distance()).Plus(0.1), g.Const(0)))
	},
	"bivariate_normal": func(d draws) g.Expr {
		const n = 100_000
		out := d.normal(n, 8).MatMul(d.weights(8, 5))
		standard := func(j int) g.Expr { return d.normal(n).Sub(out.Col(j)).Mul(g.Exp(out.Col(j + 2).Neg())) }
		u, v, rho := standard(0), standard(1), g.Tanh(out.Col(4))
		rest := oneMinus(g.Square(rho))
		return g.Sum(out.Col(2).Add(out.Col(3)).Add(g.Log(rest).Add(g.Square(u)).Add(g.Square(v.Sub(rho.Mul(u))).Div(rest)).Times(0.5)))
	},
	"image_denoising": func(d draws) g.Expr {
		const side = 700
		image := d.weights(side, side)
		roughness := func(m g.Expr) g.Expr {
			return g.Sum(g.Sqrt(g.Square(m.Slice(1, g.End).Sub(m.Slice(0, -1))).Plus(1e-4)))
		}
		return loss.Squared(image, d.normal(side, side)).Add(roughness(image)).Add(roughness(image.T()))
	},
	"conditional_logit": func(d draws) g.Expr {
		const choices = 4
		return loss.Softmax(d.linear(6).Reshape(-1, choices), d.whole(choices, lossRows/choices))
	},
	"layer_norm": func(d draws) g.Expr {
		const n, width = 10_000, 32
		h := d.normal(n, 16).MatMul(d.weights(16, width))
		centred := h.Sub(g.RowSums(h).Times(1.0 / width).AsColumn())
		normed := centred.Div(g.Sqrt(g.RowSums(g.Square(centred)).Times(1.0 / width).Plus(1e-5)).AsColumn())
		return loss.Squared(g.Tanh(normed.Mul(d.weights(width)).Add(d.weights(width))).MatMul(d.weights(width)), d.normal(n))
	},
	"shared_frailty": func(d draws) g.Expr {
		const clusters = 5000
		eta, variance, events := d.linear(5), scalar(0.5), d.whole(20, clusters)
		exposure := g.Scatter(d.positive().Mul(g.Exp(eta)), d.whole(clusters, lossRows), events)
		return g.Sum(events.Add(g.Const(1).Div(variance)).Mul(g.Log1p(variance.Mul(exposure)))).Sub(g.Dot(d.whole(2, lossRows), eta))
	},
	"distributed_lag": func(d draws) g.Expr {
		x := g.Tanh(d.uniform(lossRows).Mul(scalar(2)))
		fit := x.Mul(scalar(0.5))
		for lag := 1; lag <= 3; lag++ {
			fit = fit.Add(g.Concat(g.Vector(make([]float64, lag)), x.Slice(0, -lag)).Mul(scalar(0.2)))
		}
		return loss.Squared(fit, d.normal(lossRows))
	},
	"discrete_survival": func(d draws) g.Expr {
		const n, periods = 20_000, 12
		logit := d.normal(n, 6).MatMul(d.weights(6, periods))
		survival := g.Exp(g.CumSum(g.Softplus(logit).T()).T().Neg())
		return loss.Squared(survival, d.uniform(n, periods))
	},
	"attention": func(d draws) g.Expr {
		const n, width = 512, 32
		x := d.normal(n, width)
		project := func() g.Expr { return x.MatMul(d.weights(width, width)) }
		scores := project().MatMul(project().T())
		return loss.Squared(g.Exp(scores.Sub(g.RowLogSumExp(scores).AsColumn())).MatMul(project()), d.normal(n, width))
	},
	"graph_convolution": func(d draws) g.Expr {
		const nodes, edges = 10_000, 100_000
		h := g.Tanh(d.normal(nodes, 16).MatMul(d.weights(16, 16)))
		messages := h.Gather(d.whole(nodes, edges)).Mul(d.uniform(edges).AsColumn())
		return loss.Softmax(g.Scatter(messages, d.whole(nodes, edges), h).MatMul(d.weights(16, 4)), d.whole(4, nodes))
	},
	"multiclass_hinge": func(d draws) g.Expr {
		const n, classes = 50_000, 8
		scores, truth := d.normal(n, 10).MatMul(d.weights(10, classes)), d.uniform(n, classes)
		return g.Sum(g.RowLargest(scores.Add(oneMinus(truth))).Sub(g.RowSums(scores.Mul(truth))))
	},
	"multivariate_normal": func(d draws) g.Expr {
		const n, size = 50_000, 6
		root := d.weights(size, size)
		covariance := g.AddDiagonal(root.MatMul(root.T()), g.Const(1))
		white := g.SolveLower(g.Cholesky(covariance), d.normal(n, size).Sub(d.weights(size)).T())
		return g.Sum(g.Square(white)).Add(g.LogDet(covariance).Times(n))
	},
	"entropy_balancing": func(d draws) g.Expr { return g.LogSumExp(d.linear(5)) },
	"batch_norm": func(d draws) g.Expr {
		const n, width = 10_000, 32
		h := d.normal(n, 16).MatMul(d.weights(16, width))
		centred := h.Sub(g.ColSums(h).Times(1.0 / n))
		normed := centred.Div(g.Sqrt(g.ColSums(g.Square(centred)).Times(1.0 / n).Plus(1e-5)))
		return loss.Squared(g.Tanh(normed).MatMul(d.weights(width)), d.normal(n))
	},
	"sinkhorn": func(d draws) g.Expr {
		const n = 500
		kernel := g.Exp(g.SquaredDistances(d.weights(n, 3), d.normal(n, 3)).Neg())
		u, v := d.uniform(n), d.uniform(n)
		for range 5 {
			u = g.Const(1).Div(kernel.MatMul(v))
			v = g.Const(1).Div(u.MatMul(kernel))
		}
		return g.Sum(g.Log(u)).Add(g.Sum(g.Log(v)))
	},

	"double_gamma": func(d draws) g.Expr {
		x, y := d.normal(lossRows, 6), d.positive()
		logMean, logShape := x.MatMul(d.weights(6)), x.MatMul(d.weights(6))
		shape := g.Exp(logShape)
		return g.Sum(g.Lgamma(shape).Sub(shape.Mul(logShape.Sub(logMean).Add(g.Log(y)).Sub(y.Mul(g.Exp(logMean.Neg()))))))
	},
	"gated_recurrence": func(d draws) g.Expr {
		const n, width = 2000, 16
		h, input, gate, mix := d.normal(n, width), d.weights(4, width), d.weights(width, width), d.weights(width, width)
		for range 6 {
			update := g.Sigmoid(h.MatMul(gate))
			h = oneMinus(update).Mul(h).Add(update.Mul(g.Tanh(d.normal(n, 4).MatMul(input).Add(h.MatMul(mix)))))
		}
		return loss.Squared(h.MatMul(d.weights(width)), d.normal(n))
	},
	"mixture_of_experts": func(d draws) g.Expr {
		const n, experts = 100_000, 3
		x := d.normal(n, 7)
		gate, residual := x.MatMul(d.weights(7, experts)), d.normal(n).AsColumn().Sub(x.MatMul(d.weights(7, experts)))
		return g.Sum(g.RowLogSumExp(gate).Sub(g.RowLogSumExp(gate.Sub(g.Square(residual).Times(0.5)))))
	},
	"factorisation_machine": func(d draws) g.Expr {
		const n = 50_000
		x, factors := d.normal(n, 30), d.weights(30, 6)
		pairs := g.RowSums(g.Square(x.MatMul(factors)).Sub(g.Square(x).MatMul(g.Square(factors))))
		return loss.Logistic(x.MatMul(d.weights(30)).Add(pairs.Times(0.5)), d.whole(2, n))
	},
	"pseudo_voigt": func(d draws) g.Expr {
		const n, peaks = 30_000, 9
		squared, share := g.Square(d.uniform(n).AsColumn().Sub(d.weights(peaks)).Div(g.Exp(d.weights(peaks)))), scalar(0.4)
		return loss.Squared(share.Div(squared.Plus(1)).Add(oneMinus(share).Mul(g.Exp(squared.Neg()))).MatMul(d.weights(peaks)), d.normal(n))
	},
	"clayton_copula": func(d draws) g.Expr {
		u, v, theta := d.uniform(lossRows), d.uniform(lossRows), scalar(1.5)
		sum := u.Pow(theta.Neg()).Add(v.Pow(theta.Neg())).Plus(-1)
		return g.Sum(theta.Plus(1).Mul(g.Log(u.Mul(v))).Add(g.Const(1).Div(theta).Plus(2).Mul(g.Log(sum))).Sub(g.Log1p(theta)))
	},
	"hawkes": func(d draws) g.Expr {
		t, decay := d.uniform(1000), scalar(3)
		gaps := g.Differences(t, t)
		excited := g.RowSums(g.Where(gaps.Greater(g.Const(0)), g.Exp(decay.Neg().Mul(gaps)), g.Const(0)))
		return g.Sum(g.Log(scalar(1).Add(scalar(0.5).Mul(decay).Mul(excited)))).Neg()
	},
	"several_quantiles": func(d draws) g.Expr {
		const n, quantiles = 50_000, 9
		residual, level := d.normal(n).AsColumn().Sub(d.normal(n, 10).MatMul(d.weights(10, quantiles))), d.uniform(quantiles)
		return g.Sum(g.Max(residual.Mul(level), residual.Mul(level.Plus(-1))))
	},
	"matrix_completion": func(d draws) g.Expr {
		const n = 800
		return g.Sum(d.whole(2, n*n).Reshape(n, n).Mul(g.Square(d.weights(n, 5).MatMul(d.weights(n, 5).T()).Sub(d.normal(n, n)))))
	},
	"crps": func(d draws) g.Expr {
		x := d.normal(lossRows, 4)
		sd := g.Softplus(x.MatMul(d.weights(4)))
		z := d.normal(lossRows).Sub(x.MatMul(d.weights(4))).Div(sd)
		return g.Sum(sd.Mul(z.Mul(g.NormalCDF(z).Times(2).Plus(-1)).Add(g.Exp(g.NormalLogPDF(z)).Times(2)).Plus(-1 / math.SqrtPi)))
	},

	"full_covariance_mixture": func(d draws) g.Expr {
		const size = 4
		x, parts := d.normal(50_000, size), make([]g.Expr, 3)
		for i := range parts {
			root, centred := d.weights(size, size), x.Sub(d.weights(size))
			covariance := g.AddDiagonal(root.MatMul(root.T()), g.Const(1))
			parts[i] = g.RowSums(centred.Mul(g.Solve(covariance, centred.T()).T())).Add(g.LogDet(covariance)).Times(-0.5)
		}
		return g.Sum(g.RowLogSumExp(g.Columns(parts...))).Neg()
	},
	"additive_splines": func(d draws) g.Expr {
		knots, eta := g.CumSum(g.Broadcast(g.Const(0.05), d.uniform(21))).Plus(-0.05), scalar(0.1)
		for range 3 {
			eta = eta.Add(g.Interpolate(d.uniform(lossRows), knots, d.weights(21)))
		}
		return loss.Logistic(eta, d.whole(2, lossRows))
	},
	"convolution": func(d draws) g.Expr {
		const taps = 12
		x, filter, fit := d.normal(lossRows+taps), d.weights(taps), scalar(0.1)
		for k := range taps {
			fit = fit.Add(filter.At(k).Mul(x.Slice(k, lossRows+k)))
		}
		return loss.Squared(g.Tanh(fit), d.normal(lossRows))
	},
	"mixed_logit": func(d draws) g.Expr {
		const n, simulations = 5000, 100
		utility := d.normal(n, 4).MatMul(d.weights(4)).AsColumn().Add(d.normal(n).AsColumn().Mul(d.normal(simulations).Mul(scalar(0.5))))
		return g.Sum(g.Log(g.RowSums(g.Sigmoid(utility)))).Neg()
	},
	"variational_regression": func(d draws) g.Expr {
		const n, size, samples = 20_000, 20, 16
		mean, logSD := d.weights(size), d.weights(size)
		sampled := mean.AsColumn().Add(g.Exp(logSD).AsColumn().Mul(d.normal(size, samples)))
		divergence := g.Sum(g.Exp(logSD.Times(2)).Add(g.Square(mean)).Times(0.5).Sub(logSD))
		return g.Sum(g.Softplus(d.normal(n, size).MatMul(sampled).Mul(d.normal(n).AsColumn()))).Add(divergence)
	},
	"kernel_smoother": func(d draws) g.Expr {
		const n = 1000
		x, y := d.normal(n, 4).Mul(g.Exp(d.weights(4))), d.normal(n)
		near := g.Exp(g.SquaredDistances(x, x).Neg())
		return loss.Squared(near.MatMul(y).Sub(y).Div(g.RowSums(near).Plus(-0.999)), y)
	},
	"neighbour_embedding": func(d draws) g.Expr {
		const n = 800
		points := d.weights(n, 2)
		near := g.Const(1).Div(g.SquaredDistances(points, points).Plus(1))
		return g.Sum(d.uniform(n, n).Mul(g.Log(near.Div(g.Sum(near))))).Neg()
	},
	"latent_classes": func(d draws) g.Expr {
		const n, items, classes = 50_000, 12, 4
		answers, chance := d.whole(2, n*items).Reshape(n, items), g.Sigmoid(d.weights(items, classes))
		return g.Sum(g.RowLogSumExp(answers.MatMul(g.Log(chance)).Add(oneMinus(answers).MatMul(g.Log1p(chance.Neg()))).Add(d.weights(classes)))).Neg()
	},
	"barlow_twins": func(d draws) g.Expr {
		const n, width = 8192, 16
		projection := d.weights(32, width)
		view := func() g.Expr {
			h := d.normal(n, 32).MatMul(projection)
			return h.Div(g.Sqrt(g.ColSums(g.Square(h))))
		}
		return g.Sum(g.Square(g.AddDiagonal(view().T().MatMul(view()), g.Const(-1))))
	},
	"collocation": func(d draws) g.Expr {
		const n, width = 10_000, 32
		t := d.uniform(n)
		u := g.Tanh(t.AsColumn().Mul(d.weights(width)).Add(d.weights(width))).MatMul(d.weights(width))
		return g.Sum(g.Square(g.Gradient(g.Sum(u), t)[0].Add(u).Sub(g.Sin(t))))
	},
}
