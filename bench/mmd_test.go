package bench

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
)

func init() {
	workload("mmd_2000", mmdValue(2000))
	workload("mmd_10000", mmdValue(10_000))
	workload("mmd_step", mmdStep)
	workload("mmd_test", mmdTest(mmd.Model{Kernel: unitRBF, Permutations: 1000}, 2000, 2000))
}

var unitRBF = kernel.RBF{Lengthscale: graph.Const(1)}

// shiftedSamples are standard normal in ten columns, and their means are 0.5 apart.
func shiftedSamples(m, n int) (x, y graph.Array) {
	const columns = 10
	random := rand.New(rand.NewPCG(0, 0))
	sample := func(rows int, mean float64) graph.Array {
		a := graph.Array{Shape: graph.Shape{rows, columns}, Data: make([]float64, rows*columns)}
		for i := range a.Data {
			a.Data[i] = mean + random.NormFloat64()
		}
		return a
	}
	return sample(m, 0), sample(n, 0.5/math.Sqrt(columns))
}

func mmdValue(rows int) func(*testing.B) {
	return func(b *testing.B) {
		x, y := shiftedSamples(rows, rows)
		for b.Loop() {
			if _, err := loss.MMD(unitRBF, x.Expr(), y.Expr()).Value(); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// mmdStep keeps both samples variable, so that, as in the peers, no term is computed only once.
func mmdStep(b *testing.B) {
	x, y := shiftedSamples(2000, 2000)
	points, other := graph.NewArrayParam("x", x.Expr()), graph.NewArrayParam("y", y.Expr())
	value := loss.MMD(unitRBF, points, other)
	program, err := graph.Compile([]graph.Expr{points, other}, value, graph.Gradient(value, points)[0])
	if err != nil {
		b.Fatal(err)
	}
	binding, err := program.Bind()
	if err != nil {
		b.Fatal(err)
	}
	start := binding.Start()
	for b.Loop() {
		if err := binding.Run(start); err != nil {
			b.Fatal(err)
		}
	}
}

func mmdTest(model mmd.Model, m, n int) func(*testing.B) {
	return func(b *testing.B) {
		x, y := shiftedSamples(m, n)
		for b.Loop() {
			if _, err := model.Test(b.Context(), x.Expr(), y.Expr()); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkTwoSampleTest(b *testing.B) {
	b.Run("default_100", mmdTest(mmd.Model{}, 100, 100))
	b.Run("default_2000", mmdTest(mmd.Model{}, 2000, 2000))
	b.Run("default_1m", mmdTest(mmd.Model{}, 1_000_000, 1_000_000))
	b.Run("default_3_against_90000", mmdTest(mmd.Model{}, 3, 90_000))
	b.Run("aggregated_2000", mmdTest(mmd.Model{Aggregated: true}, 2000, 2000))
	b.Run("rbf_1m", mmdTest(mmd.Model{Kernel: kernel.RBF{}}, 1_000_000, 1_000_000))
}
