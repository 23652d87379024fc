package graph

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph/internal/bridge"
)

// long is enough elements for the plans that only large arrays get.
const long = 66_000

func TestPlansForLongArrays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := func(shape ...int) Expr {
		values := make([]float64, Shape(shape).Size())
		for i := range values {
			values[i] = random.Float64()
		}
		return Array{shape, values}.Expr()
	}
	scale := NewParam("scale", 0.7)
	steps := func(x Expr, lag int) Expr { return Square(x.Slice(lag, End).Sub(x.Slice(0, -lag).Mul(scale))) }
	for name, c := range map[string]struct {
		shape []int
		loss  func(x Expr) Expr
	}{
		"differences":          {[]int{long}, func(x Expr) Expr { return Mean(steps(x, 3)).Add(Mean(Square(x))) }},
		"a lag beyond a band":  {[]int{long + 2500}, func(x Expr) Expr { return Sum(steps(x, 2500)) }},
		"a short slice":        {[]int{long + 5000}, func(x Expr) Expr { return Sum(Square(x.Slice(2, long))) }},
		"lags that need a sum": {[]int{long}, func(x Expr) Expr { return Sum(steps(x, 1)).Mul(Mean(Square(x))) }},
		"an image": {[]int{85, 800}, func(x Expr) Expr {
			return Sum(steps(x, 1)).Add(Sum(Square(RowSums(steps(x.T(), 2)))).Times(1e-2))
		}},
		"running sums": {[]int{9001}, func(x Expr) Expr { return Sum(Square(CumSum(x.Mul(scale)).Sub(data(9001)))) }},
		"sums both ways": {[]int{370}, func(x Expr) Expr {
			return Sum(data(370, 370).Mul(Square(Differences(x, x.Mul(scale)))))
		}},
		"long rows": {[]int{5, 1700}, func(x Expr) Expr { return Sum(Square(RowSums(Square(x).Mul(scale)))) }},
		"concatenations": {[]int{3000, 3}, func(x Expr) Expr {
			lagged := Concat(data(2, 3), x.Slice(0, 0), Square(x).Slice(0, -3), x.Slice(-1, End))
			return Sum(Square(x.Sub(lagged.Mul(scale)))).Add(Sum(CumSum(Concat(x, lagged))))
		}},
		"wide concatenations": {[]int{4, 2100}, func(x Expr) Expr {
			return Sum(Concat(x.Slice(1, End), x.Slice(0, 1)).Mul(x).Mul(scale))
		}},
		"columns": {[]int{70, 9}, func(x Expr) Expr {
			wide := x.SelectCols(1, 2, 3, 4, 5, 6, 7, 8, 1)
			return Sum(Square(wide)).Add(Sum(x.Mul(wide))).Add(Dot(x.Col(3), x.Col(0).Mul(scale)))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			x := NewArrayParam("x", data(c.shape...))
			loss := c.loss(x)
			outputs := append(Gradient(loss, x, scale), loss)
			binding := run(t, []Expr{x, scale}, outputs)
			var alone [][]float64
			for i, output := range outputs {
				alone = append(alone, slices.Clone(binding.Output(i).Data))
				near(t, "output", alone[i], must(bridge.Tape(output.node(), naive))(t), 1e-11)
			}
			runtime.GOMAXPROCS(3)
			if err := binding.Run(binding.Start()); err != nil {
				t.Fatal(err)
			}
			for i := range outputs {
				near(t, "on three threads", binding.Output(i).Data, alone[i], 0)
			}
		})
	}
}

func TestRunningSumsOfPositiveTermsNeverFall(t *testing.T) {
	random, terms := rand.New(rand.NewPCG(3, 4)), make([]float64, 30_001)
	for i := range terms {
		terms[i] = max(random.NormFloat64(), 0)
	}
	sums := must(Eval(CumSum(Vector(terms))))(t).Data
	for i := 1; i < len(sums); i++ {
		if sums[i] < sums[i-1] || terms[i] == 0 && sums[i] != sums[i-1] {
			t.Fatalf("%v follows %v at %d, after a term of %v", sums[i], sums[i-1], i, terms[i])
		}
	}
}
