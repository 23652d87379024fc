package vecchia

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
)

func uniform(rows, cols int) graph.Array {
	random, a := rand.New(rand.NewPCG(uint64(cols), 0)), graph.Array{Shape: graph.Shape{rows, cols}, Data: make([]float64, rows*cols)}
	for i := range a.Data {
		a.Data[i] = random.Float64()
	}
	return a
}

func likelihood(k Kernel, x graph.Array, neighbours int, noise, columns graph.Expr) graph.Expr {
	residuals, variances := Innovations(k, x, NewIndex(x).Earlier(vec.Sequence(x.Shape.Rows()), neighbours), noise, columns)
	return graph.Sum(graph.Square(residuals).Div(variances.AsColumn())).Add(graph.Sum(graph.Log(variances)))
}

func TestWithEveryNeighbourItIsExact(t *testing.T) {
	const n = 37
	v, l := graph.NewParam("v", 0.7), graph.NewArrayParam("l", graph.Vector([]float64{0.3, 0.8}))
	x, columns := uniform(n, 2), graph.NewArrayParam("y", uniform(n, 3).Expr())
	for name, k := range map[string]Kernel{
		"matern52": kernel.Matern52{Variance: v, Lengthscale: l}.Matrix,
		"periodic": kernel.Periodic{Variance: v, Period: l}.Matrix,
		"constant": kernel.Constant{Variance: v}.Matrix,
		"mixed":    kernel.Sum(kernel.Brownian{Variance: v, Columns: []int{1}}, kernel.Product(kernel.Linear2{}, kernel.Sinc{Lengthscale: v})).Matrix,
		"warped": func(a, b graph.Expr) graph.Expr {
			return graph.Exp(graph.AbsoluteDistances(graph.Tanh(b.Mul(l)), graph.Tanh(a.Mul(l))).T().Neg()).Mul(graph.DotProducts(a.Add(l), b.Add(l)))
		},
	} {
		for _, noise := range []graph.Expr{graph.NewParam("noise", 0.1), graph.NewArrayParam("noise", uniform(n, 1).Expr().Flatten().Plus(0.1))} {
			c := graph.AddDiagonal(k(x.Expr(), x.Expr()), noise)
			both := func(loss graph.Expr) []float64 {
				all := []graph.Expr{loss}
				for _, gradient := range graph.Gradient(loss, v, l, noise, columns) {
					all = append(all, gradient.Flatten())
				}
				value, err := graph.Concat(all...).Value()
				if err != nil {
					t.Fatal(name, err)
				}
				return value.Data
			}
			got, want := both(likelihood(k, x, n-1, noise, columns)), both(graph.Trace(graph.QuadForm(c, columns)).Add(graph.LogDet(c)))
			if !floats.EqualApprox(got, want, 1e-9) {
				t.Errorf("%s: the loss and gradient are %v, want %v", name, got[:6], want[:6])
			}
		}
	}
}

func TestGradientOverSeveralWaves(t *testing.T) {
	k := kernel.Matern32{Variance: graph.NewParam("v", 0.7), Lengthscale: graph.NewParam("l", 0.2)}
	if err := graph.CheckGradient(likelihood(k.Matrix, uniform(2500, 2), 4, graph.NewParam("noise", 0.1), uniform(2500, 1).Expr())); err != nil {
		t.Error(err)
	}
}

func TestAKernelOfTheWholeMatrixIsRefused(t *testing.T) {
	k := func(a, b graph.Expr) graph.Expr { return graph.CumSum(graph.DotProducts(a, b)) }
	if err := likelihood(k, uniform(9, 2), 4, graph.Const(1), uniform(9, 1).Expr()).Err(); !errors.Is(err, ErrNotPairwise) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkGradient(b *testing.B) {
	const n = 4096
	l, noise := graph.NewArrayParam("l", graph.Vector([]float64{0.3, 0.8})), graph.NewParam("noise", 0.1)
	v := graph.NewParam("v", 1)
	loss := likelihood(kernel.Matern12{Variance: v, Lengthscale: l}.Matrix, uniform(n, 2), 30, noise, uniform(n, 4).Expr())
	program, err := graph.Compile([]graph.Expr{v, l, noise}, append(graph.Gradient(loss, v, l, noise), loss)...)
	if err != nil {
		b.Fatal(err)
	}
	binding, err := program.Bind()
	for b.Loop() {
		if err = cmp.Or(err, binding.Run(binding.Start())); err != nil {
			b.Fatal(err)
		}
	}
}
