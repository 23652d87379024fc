package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/graph"
)

func init() {
	workload("curve_step_1000", func(b *testing.B) { timeGradient(b, curveLoss(1000)) })
	workload("curve_step_1m", func(b *testing.B) { timeGradient(b, curveLoss(1_000_000)) })
	workload("logistic_step", func(b *testing.B) { timeGradient(b, logisticLoss(200_000, 50)) })
	workload("mlp_step", func(b *testing.B) { timeGradient(b, networkLoss(1024, 32, 128)) })
}

// BenchmarkEngine has the workloads at other sizes, and the cost of getting ready to run one.
func BenchmarkEngine(b *testing.B) {
	b.Run("curve_step_17", func(b *testing.B) { timeGradient(b, curveLoss(17)) })
	b.Run("curve_step_10m", func(b *testing.B) { timeGradient(b, curveLoss(10_000_019)) })
	b.Run("logistic_step_1_column", func(b *testing.B) { timeGradient(b, logisticLoss(200_003, 1)) })
	b.Run("logistic_step_200_columns", func(b *testing.B) { timeGradient(b, logisticLoss(50_001, 200)) })
	b.Run("mlp_step_small", func(b *testing.B) { timeGradient(b, networkLoss(32, 3, 17)) })
	b.Run("mlp_step_large", func(b *testing.B) { timeGradient(b, networkLoss(10_007, 100, 500)) })
	loss := curveLoss(1000)
	b.Run("differentiate_and_compile", func(b *testing.B) {
		for b.Loop() {
			compileGradient(b, loss)
		}
	})
	b.Run("bind", func(b *testing.B) {
		program := compileGradient(b, loss)
		for b.Loop() {
			if _, err := program.Bind(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkChain times getting ready to run an unrolled recurrence, which should be linear in its length.
func BenchmarkChain(b *testing.B) {
	for _, steps := range []int{1000, 10_000} {
		for name, x := range map[string]graph.Expr{"scalar": graph.Const(1), "vector": graph.Vector(make([]float64, 8))} {
			rate, shift := graph.NewParam("rate", 0.9), graph.NewParam("shift", 0.1)
			for range steps {
				x = graph.Tanh(x.Mul(rate).Add(shift)).Sub(graph.Mean(x))
			}
			loss := graph.Sum(x)
			b.Run(fmt.Sprint("gradient_", name, "_", steps), func(b *testing.B) {
				for b.Loop() {
					graph.Gradient(loss, rate, shift)
				}
			})
			b.Run(fmt.Sprint("gradient_compile_bind_", name, "_", steps), func(b *testing.B) {
				for b.Loop() {
					if _, err := compileGradient(b, loss).Bind(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func compileGradient(b *testing.B, loss graph.Expr) *graph.Program {
	var params []graph.Expr
	for _, p := range graph.Params(loss) {
		params = append(params, p.Expr)
	}
	program, err := graph.Compile(params, append([]graph.Expr{loss}, graph.Gradient(loss, params...)...)...)
	if err != nil {
		b.Fatal(err)
	}
	return program
}

// timeGradient times a loss together with its gradient in all its parameters.
func timeGradient(b *testing.B, loss graph.Expr) {
	binding, err := compileGradient(b, loss).Bind()
	if err != nil {
		b.Fatal(err)
	}
	point := binding.Start()
	if err := binding.Explain(point); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := binding.Run(point); err != nil {
			b.Fatal(err)
		}
	}
}

func gaussian(random *rand.Rand, sd float64, shape ...int) graph.Array {
	data := make([]float64, graph.Shape(shape).Size())
	for i := range data {
		data[i] = sd * random.NormFloat64()
	}
	return graph.Array{Shape: shape, Data: data}
}

func curveLoss(n int) graph.Expr {
	random := rand.New(rand.NewPCG(1, 0))
	xs, ys := make([]float64, n), make([]float64, n)
	for i := range xs {
		x := 10 * random.Float64()
		xs[i], ys[i] = x, 3*math.Exp(-0.5*x)+2*math.Exp(-(x-5)*(x-5))+0.1*random.NormFloat64()
	}
	x, p := graph.Vector(xs), graph.NewParam
	decay := p("amplitude", 2).Mul(graph.Exp(p("rate", 0.4).Neg().Mul(x)))
	peak := p("height", 1.5).Mul(graph.Exp(graph.Square(x.Sub(p("centre", 4.5)).Div(p("width", 1.2))).Neg()))
	return graph.Sum(graph.Square(decay.Add(peak).Add(p("offset", 0.1)).Sub(graph.Vector(ys))))
}

func logisticLoss(n, d int) graph.Expr {
	random := rand.New(rand.NewPCG(2, 0))
	x := gaussian(random, 1, n, d).Expr()
	y := graph.RowSums(x).Add(gaussian(random, 1, n).Expr()).Greater(graph.Const(0)).Named("y")
	z := x.MatMul(graph.NewArrayParam("w", graph.Broadcast(graph.Const(0.1), x.At(0))))
	return graph.Mean(graph.Softplus(z).Sub(y.Mul(z)))
}

// regressionData is a sum of sines of d normal columns, plus noise.
func regressionData(n, d int) (x, y graph.Expr) {
	random := rand.New(rand.NewPCG(3, 0))
	x = gaussian(random, 1, n, d).Expr()
	return x, graph.RowSums(graph.Sin(x)).Add(gaussian(random, 0.3, n).Expr()).Named("y")
}

func networkLoss(n, d, hidden int) graph.Expr {
	random := rand.New(rand.NewPCG(4, 0))
	weights := func(shape ...int) graph.Expr { return graph.NewArrayParam("w", gaussian(random, 0.1, shape...).Expr()) }
	x, y := regressionData(n, d)
	first := graph.Tanh(x.MatMul(weights(d, hidden)).Add(weights(hidden)))
	second := graph.Tanh(first.MatMul(weights(hidden, hidden)).Add(weights(hidden)))
	return graph.Mean(graph.Square(second.MatMul(weights(hidden)).Sub(y)))
}
