package graph

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/internal/ir"
)

// awkward numbers are those at which algebra and floating point part ways.
var awkward = []float64{
	0, math.Copysign(0, -1), 1, -1, 2, 0.5, -0.5, 49, 0.1, 10, 3, 1e-310, 5e-324, 1e308, -1e308, math.Inf(1), math.Inf(-1), math.NaN(),
}

// awkwardFormula is elementwise, over scalars, vectors and matrices of pairs that have ties.
func awkwardFormula(r *rand.Rand, vectors []Expr, pairs bool, depth int) Expr {
	x := func() Expr { return awkwardFormula(r, vectors, pairs, depth-1-r.IntN(2)) }
	v := vectors[r.IntN(len(vectors))]
	number := awkward[r.IntN(len(awkward))]
	choices := []func() Expr{
		func() Expr { return x().Add(x()) },
		func() Expr { return x().Sub(x()) },
		func() Expr { return x().Mul(x()) },
		func() Expr { return x().Mul(x()).Add(x()) },
		func() Expr { return x().Div(x()) },
		func() Expr { return Const(1).Div(x()) },
		func() Expr { return x().Neg() },
		func() Expr { return x().Times(number) },
		func() Expr { return x().T() },
		func() Expr { e := x(); return e.Flatten().Reshape(e.Shape()...) },
		func() Expr {
			return []func(a, b Expr) Expr{Min, Max, Atan2, Expr.Less, Expr.Equal}[r.IntN(5)](x(), x())
		},
		func() Expr {
			return []func(Expr) Expr{Floor, Round, Sign, Abs, Square, Atan, Sin, Cos, Sqrt}[r.IntN(9)](x())
		},
	}
	switch {
	case depth > 0:
		return choices[r.IntN(len(choices))]()
	case r.IntN(6) == 0:
		return Const(number)
	case r.IntN(5) == 0:
		return Array{Shape{}, []float64{number}}.Expr()
	case pairs:
		return Differences(v, v)
	}
	return v
}

func unsimplified(e Expr) []float64 {
	values := map[*ir.Node][]float64{}
	for _, n := range ir.Sorted(e.node()) {
		var in [][]float64
		for _, arg := range n.Args {
			in = append(in, values[arg])
		}
		values[n] = naive(n, in)
	}
	return values[e.node()]
}

func TestCompilingKeepsEveryBitOfElementwiseFormulas(t *testing.T) {
	for seed := range uint64(2000) {
		r, pairs := rand.New(rand.NewPCG(seed, 3)), seed%5 == 0
		vectors := make([]Expr, 2)
		for i := range vectors {
			data := make([]float64, 35) // more than one band of a triangle
			for k := range data {
				data[k] = awkward[r.IntN(len(awkward))]
			}
			vectors[i] = Vector(data)
		}
		e := awkwardFormula(r, vectors, pairs, 3)
		got, want := run(t, Inputs(e), []Expr{e}).Output(0).Data, unsimplified(e)
		for i := range want {
			if math.Float64bits(got[i]) != math.Float64bits(want[i]) && (!math.IsNaN(got[i]) || !math.IsNaN(want[i])) {
				t.Fatalf("seed %d: element %d of %v is %g, want %g", seed, i, e.node(), got[i], want[i])
			}
		}
		if pairs && e.rank() == 2 {
			bounded := Atan(e)
			for _, sums := range []Expr{RowSums(bounded), ColSums(bounded), Sum(bounded)} {
				got, want := must(sums.Value())(t).Data, unsimplified(sums)
				if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-10 || math.IsNaN(a) && math.IsNaN(b) }) {
					t.Fatalf("seed %d: %v is %v, want %v", seed, sums.node(), got, want)
				}
			}
		}
	}
}

func TestValuesThatShortcutsWouldChange(t *testing.T) {
	p, tiny, a := NewParam("p", 49), NewParam("tiny", 1e-310), vector(1, 2, 2)
	powers := vector(1e-5, 1000, 1e15, 999)
	for name, c := range map[string]struct {
		got  Expr
		want []float64
	}{
		"quotient":   {Floor(vector(49, 98).Div(p)), []float64{1, 2}},
		"subnormal":  {vector(0, 1e-310).Div(tiny), []float64{0, 1}},
		"ties":       {ColSums(Atan(Const(1).Div(Differences(a, a)))).Times(4 / math.Pi), []float64{4, 3, 3}},
		"unfused":    {Sqrt(vector(10, 10).Times(-0.1).Plus(1)), []float64{0, 0}},
		"decades":    {Floor(Log10(powers)), []float64{-5, 3, 15, 2}},
		"octaves":    {Ceil(Log2(vector(1<<29, 0.125, 5))), []float64{29, -3, 3}},
		"zero's sum": {Sign(Const(1).Div(vector(0, 1).Neg().Plus(0))), []float64{1, -1}},
	} {
		near(t, name, run(t, []Expr{p, tiny}, []Expr{c.got}).Output(0).Data, c.want, 1e-15)
	}
}

func TestResultsAreTheCallersOwn(t *testing.T) {
	p, x := NewArrayParam("p", vector(1, 2)), vector(3, 4)
	all := []Expr{p, x, x.AsRow(), p.Slice(1, End), x.AsRow().T(), x.Times(1), Constant(p), Exp(x), Exp(x), Exp(x).At(0)}
	want := fmt.Sprint(must(EvalAll(all))(t))
	results := must(EvalAll(all))(t)
	for i, e := range all {
		if got := must(e.Value())(t); fmt.Sprint(got) != fmt.Sprint(results[i]) {
			t.Errorf("result %d became %v when another was changed", i, results[i])
		}
		clear(results[i].Data)
		clear(must(e.Value())(t).Data)
		clear(must(Eval(e, x.To(p)))(t).Data)
		clear(run(t, nil, []Expr{e}).Value(e).Data)
	}
	clear(Params(p)[0].Start.Data)
	if got := fmt.Sprint(must(EvalAll(all))(t)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEmptyInputs(t *testing.T) {
	for _, e := range []Expr{
		Matrix(&mat.VecDense{}), Matrix(&mat.Dense{}), Matrix(&mat.SymDense{}), Matrix(&mat.TriDense{}), Matrix(&mat.DiagDense{}),
		Matrix((&mat.Dense{}).T()), Matrix((&mat.VecDense{}).T()), Vector(nil), Rows(nil), Rows([][]float64{nil}), Concat(),
	} {
		value := must(e.Value())(t)
		if len(value.Data) > 0 || !math.IsNaN(value.Scalar()) || !value.Dense().IsEmpty() || Tensor(value.Tensor()).Shape().Size() > 0 {
			t.Errorf("got %v", value)
		}
	}
	for i, e := range []Expr{
		Matrix(nil), Matrix(mat.Transpose{}), Matrix((*mat.Dense)(nil).T()), Matrix(Array{}), Tensor(nil), Tensor(&tensor.Dense{}),
		Functions()["exp"].Apply(),
	} {
		if e.Err() == nil {
			t.Errorf("input %d is not refused", i)
		}
	}
}

// An error is a fair answer here, since such an array has no last element; a panic is not.
func TestEmptyArraysDoNotPanic(t *testing.T) {
	ran := 0
	for _, lengths := range [][3]int{{0, 0, 0}, {2, 0, 3}, {0, 2, 1}, {1, 1, 0}} {
		forSeeds(t, 40, lengths, func(_ *testing.T, g *generator, loss Expr) {
			if _, err := EvalAll(append(Gradient(loss, g.params...), loss)); err == nil {
				ran++
			}
		})
	}
	if ran < 20 {
		t.Errorf("only %d of the losses could be evaluated", ran)
	}
}

func TestLongChainsAreDifferentiatedInSegments(t *testing.T) {
	const steps = 500
	rate, start := NewParam("rate", 1.001), NewParam("start", 2)
	x, total := start, Const(0)
	for range steps {
		x = x.Mul(rate)
		total = total.Add(x)
	}
	var byRate, byStart float64
	for k := 1.0; k <= steps; k++ {
		byRate, byStart = byRate+2*k*math.Pow(1.001, k-1), byStart+math.Pow(1.001, k)
	}
	got := must(EvalAll(Gradient(total, rate, start)))(t)
	near(t, "gradient", []float64{got[0].Scalar() / byRate, got[1].Scalar() / byStart}, []float64{1, 1}, 1e-12)
}
