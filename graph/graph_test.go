package graph

import (
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

func vector(values ...float64) Expr { return Vector(values) }

func TestValues(t *testing.T) {
	m, v, inf := Rows([][]float64{{1, 2, 3}, {4, 5, 6}}), vector(1, 2, 3), math.Inf(1)
	k := Rows([][]float64{{4, 2}, {2, 10}})
	for name, c := range map[string]struct {
		got  Expr
		want []float64
	}{
		"vector across rows": {m.Add(v), []float64{2, 4, 6, 5, 7, 9}},
		"column across":      {m.Sub(vector(1, 4).AsColumn()), []float64{0, 1, 2, 0, 1, 2}},
		"outer":              {vector(1, 2).AsColumn().Mul(v.AsRow()), []float64{1, 2, 3, 2, 4, 6}},
		"length one":         {v.Mul(vector(2)), []float64{2, 4, 6}},
		"one-row matrix":     {v.AsRow().Add(v), []float64{2, 4, 6}},
		"broadcast":          {Broadcast(v, m), []float64{1, 2, 3, 1, 2, 3}},
		"matmul":             {m.MatMul(m.T()), []float64{14, 32, 32, 77}},
		"gram":               {m.T().MatMul(m).At(0), []float64{17, 22, 27}},
		"row times matrix":   {vector(1, 1).MatMul(m), []float64{5, 7, 9}},
		"slice":              {v.Slice(-2, End), []float64{2, 3}},
		"empty sum":          {Sum(Exp(v.Slice(1, 1))), []float64{0}},
		"select":             {m.SelectCols(2, 0), []float64{3, 1, 6, 4}},
		"columns":            {Columns(Const(9), m, vector(7, 8)), []float64{9, 1, 2, 3, 7, 9, 4, 5, 6, 8}},
		"gather":             {m.Gather(vector(1, 1)), []float64{4, 5, 6, 4, 5, 6}},
		"scatter":            {Scatter(v, vector(2, 0, 2), v), []float64{2, 0, 4}},
		"concat":             {Concat(Const(0), v), []float64{0, 1, 2, 3}},
		"cumsum":             {CumSum(m), []float64{1, 2, 3, 5, 7, 9}},
		"largest":            {Largest(m), []float64{6}},
		"logsumexp":          {LogSumExp(vector(1000, 1000, -inf)), []float64{1000 + math.Ln2}},
		"powers":             {Concat(v.Pow(Const(3)), v.Pow(Const(2).Neg()).Times(36)), []float64{1, 8, 27, 36, 9, 4}},
		"comparisons":        {Concat(v.Greater(Const(2)), v.NotEqual(Const(2))), []float64{0, 0, 1, 1, 0, 1}},
		"sinc":               {Sinc(vector(0, 0.03, 2)), []float64{1, math.Sin(0.03) / 0.03, math.Sin(2) / 2}},
		"distances":          {ScaledSquaredDistances(m, m, vector(1, 3, 1.5)), []float64{0, 14, 14, 0}},
		"timestamps":         {ScaledSquaredDistances(vector(1e13), vector(1e13+3), Const(3)), []float64{1}},
		"city block":         {AbsoluteDistances(m, v.AsRow()), []float64{0, 9}},
		"cholesky":           {Cholesky(k), []float64{2, 0, 1, 3}},
		"log determinant":    {LogDet(k), []float64{math.Log(36)}},
		"inverse":            {Inverse(k).Times(36), []float64{10, -2, -2, 4}},
		"solve":              {Solve(k, vector(6, 12)), []float64{1, 1}},
		"quadratic form":     {QuadForm(k, vector(6, 12)), []float64{18}},
		"general solve":      {SolveGeneral(Rows([][]float64{{0, 1}, {2, 0}}), vector(3, 4)), []float64{2, 3}},
		"trace":              {Trace(AddDiagonal(k, Const(1))), []float64{16}},
	} {
		t.Run(name, func(t *testing.T) { near(t, name, must(c.got.Value())(t).Data, c.want, 1e-15) })
	}
}

func TestMistakesAreErrors(t *testing.T) {
	v, m := vector(1, 2, 3), Rows([][]float64{{1, 2}, {2, 1}})
	opaque := &Op{
		Name: "opaque", Shape: func(in []Shape) (Shape, error) { return in[0], nil },
		Kernel: func([]Shape) Kernel { return func(Array, []Array) error { return nil } },
	}
	long := Vector(make([]float64, 1<<17))
	for want, e := range map[string]Expr{
		"sub: shapes [3] and [2] do not fit":      Sum(Exp(v.Sub(vector(1, 2)))),
		"matmul: shapes [2 2] and [3]":            m.MatMul(v),
		"rows 1 up to 5 are not within shape [3]": v.Slice(1, 5),
		"reshape: shapes [3] and [2 2]":           v.Reshape(2, 2),
		"has no column 2":                         m.Col(2),
		"index 3 is not a whole number":           v.Gather(vector(3)),
		"not positive definite":                   LogDet(m),
		"is singular":                             SolveGeneral(m.Times(0), m),
		"not that of a square matrix":             Diagonal(v),
		"3 lengthscales do not fit 2 columns":     ScaledSquaredDistances(m, m, v),
		"an expression is missing":                v.Add(Expr{}),
		"row 2 has 1 numbers":                     Rows([][]float64{{1, 2}, {3}}),
		"the matrix is nil":                       Matrix((*mat.Dense)(nil)),
		"more than two dimensions":                Tensor(tensor.New(tensor.Of(tensor.Float64), tensor.WithShape(2, 2, 2))),
		"does not hold real numbers":              Tensor(tensor.New(tensor.WithBacking([]bool{true, false}))),
		`parameter "a": the start is 0`:           NewParam("a", 0, Positive),
		"between its bounds, 2 and 1":             NewParam("a", 1, Bounds(2, 1)),
		"it must be a scalar":                     Gradient(v, v)[0],
		"opaque has no derivative":                Gradient(Sum(opaque.Apply(v)), v)[0],
		"too large to store":                      Differences(long, long),
	} {
		if _, err := e.Value(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestArraysInAndOut(t *testing.T) {
	grid := func() *tensor.Dense {
		return tensor.New(tensor.WithShape(2, 3), tensor.WithBacking([]float64{1, 2, 3, 4, 5, 6}))
	}
	transposed := grid()
	if err := transposed.T(); err != nil {
		t.Fatal(err)
	}
	dense := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	for name, c := range map[string]struct {
		got  Expr
		want Array
	}{
		"tensor":            {Tensor(grid()), Array{Shape{2, 3}, []float64{1, 2, 3, 4, 5, 6}}},
		"transposed tensor": {Tensor(transposed), Array{Shape{3, 2}, []float64{1, 4, 2, 5, 3, 6}}},
		"sliced tensor":     {Tensor(must(grid().Slice(nil, tensor.S(1, 3)))(t)), Array{Shape{2, 2}, []float64{2, 3, 5, 6}}},
		"tensor column":     {Tensor(must(grid().Slice(nil, tensor.S(1)))(t)), Array{Shape{2}, []float64{2, 5}}},
		"n by 1 tensor":     {Tensor(tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]int{7, 8}))), Array{Shape{2, 1}, []float64{7, 8}}},
		"float32 tensor":    {Tensor(tensor.New(tensor.WithBacking([]float32{0.5, 2}))), Array{Shape{2}, []float64{0.5, 2}}},
		"scalar tensor":     {Tensor(tensor.New(tensor.FromScalar(3.0))), Array{Shape{}, []float64{3}}},
		"sliced matrix":     {Matrix(dense.Slice(0, 2, 1, 3)), Array{Shape{2, 2}, []float64{2, 3, 5, 6}}},
		"transposed matrix": {Matrix(dense.T()), Array{Shape{3, 2}, []float64{1, 4, 2, 5, 3, 6}}},
		"matrix column":     {Matrix(dense.ColView(2)), Array{Shape{2}, []float64{3, 6}}},
	} {
		got := must(c.got.Value())(t)
		back := must(Tensor(got.Tensor()).Value())(t)
		if len(got.Shape) != len(c.want.Shape) || !mat.Equal(got.Dense(), c.want) || !mat.Equal(back, c.want) {
			t.Errorf("%s: got %v, and %v through a tensor; want %v", name, got, back, c.want)
		}
	}
}

func TestEveryFunctionHasItsDerivatives(t *testing.T) {
	for name, f := range Functions() {
		args := make([]Expr, f.Arity)
		for i := range args {
			args[i] = NewArrayParam(name, vector(0.3, 0.9, 0.55).Times(1-0.2*float64(i)))
		}
		loss := Sum(f.Apply(args...))
		for order := 1; order <= 2; order++ {
			if err := CheckGradient(loss); err != nil {
				t.Errorf("derivative %d: %v", order, err)
			}
			loss = Sum(Gradient(loss, args[0])[0])
		}
	}
}

func TestGradientsWhereSlopesAreNotFinite(t *testing.T) {
	p, x := NewParam("p", 0.5), vector(0, 4)
	for name, c := range map[string]struct {
		loss Expr
		want float64
	}{
		"branch not taken":  {Sum(Where(x, Log(x.Mul(p).Plus(-1)), Const(0))), 4},
		"zero to a power":   {Sum(x.Pow(p)), 2 * math.Log(4)},
		"zero dose":         {Sum(x.Div(p).Pow(Const(0.25))), -0.5 * math.Pow(8, 0.25)},
		"log of zero":       {Sum(Exp(p.Mul(Log(x)))), 2 * math.Log(4)},
		"distance to self":  {Sum(Root(SquaredDistances(x.Mul(p), x.Mul(p)))), 8},
		"overflow":          {Const(1).Div(Exp(p.Times(2000)).Plus(1)), 0},
		"tie":               {Largest(Concat(p, Const(0.5))), 0.5},
		"stopped":           {Constant(p).Mul(p), 0.5},
		"unused":            {Sum(x), 0},
		"absolute distance": {Sum(AbsoluteDistances(x.Mul(p), vector(-1))), 4},
	} {
		near(t, name, must(Gradient(c.loss, p)[0].Value())(t).Data, []float64{c.want}, 1e-15)
	}
}

func TestAMatrixThatIsAParameterHasTheGradientOfItsValue(t *testing.T) {
	square := NewArrayParam("k", Rows([][]float64{{2, 0.5}, {0.3, 3}}))
	for _, k := range []Expr{square, AddDiagonal(NewArrayParam("v", vector(2, 0.5, 0.5, 3)).Reshape(2, 2), Const(1))} {
		b := vector(1, -2)
		for i, loss := range []Expr{LogDet(k), QuadForm(k, b), Sum(Solve(k, b)), Sum(Cholesky(k)), Sum(Square(Inverse(k)))} {
			if err := CheckGradient(loss); err != nil {
				t.Errorf("loss %d: %v", i, err)
			}
		}
	}
}

func TestJacobianAndHessian(t *testing.T) {
	a, w := NewParam("a", 2), NewArrayParam("w", vector(3, 5))
	near(t, "Jacobian", must(Jacobian(Square(w).Mul(a), a, w).Value())(t).Data, []float64{9, 12, 0, 25, 0, 20}, 0)
	near(t, "Hessian", must(Hessian(Dot(w, w).Mul(a), a, w).Value())(t).Data, []float64{0, 6, 10, 6, 4, 0, 10, 0, 4}, 0)
}

func TestCheckGradientCatchesAWrongSlope(t *testing.T) {
	for _, unit := range []float64{1e-9, 1, 1e9} {
		for factor, wrong := range map[float64]bool{1: false, 1.001: true, 0: true} {
			f := NewFunction("sine", math.Sin, func(x, _ Expr) Expr { return Cos(x).Times(factor) })
			if err := CheckGradient(f(NewParam("p", unit).Times(1 / unit))); (err != nil) != wrong {
				t.Errorf("unit %g, slope times %g: got %v", unit, factor, err)
			}
		}
	}
}

func TestExplainNamesTheOperationAndRow(t *testing.T) {
	p, x := NewParam("p", 2), vector(5, 1, 2).Named("x")
	for want, loss := range map[string]Expr{
		"log(x - p) is NaN at row 2, where it is log(-1)":                     Sum(Square(Log(x.Sub(p)))),
		"1/(x - p) is +Inf at row 3, where it is 1/0":                         Mean(Const(1).Div(x.Sub(p))),
		"y is NaN at row 1":                                                   Dot(vector(math.NaN(), 0, 0).Named("y"), x).Mul(p),
		"sqrt(-p) is NaN, where it is sqrt(-2)":                               Sum(Where(x.Greater(p), Log(x.Sub(p)), Sqrt(p.Neg()))),
		"sqrt(x - p + 1) has an infinite slope at row 2, where it is sqrt(0)": Sum(Square(Sqrt(x.Sub(p).Plus(1)).Mul(p).Sub(x))),
		"acos(p/2) has an infinite slope, where it is acos(1)":                Sum(Acos(p.Div(Const(2))).Mul(x)),
		"(-x)^p has no slope at row 1, where it is (-5)^2":                    Sum(x.Neg().Pow(p)),
	} {
		binding := run(t, []Expr{p}, append([]Expr{loss}, Gradient(loss, p)...))
		var found *NotFiniteError
		if err := binding.Explain(binding.Start()); !errors.As(err, &found) || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSetRecomputesOnlyWhatChanged(t *testing.T) {
	calls := 0
	counted := NewFunction("counted", func(x float64) float64 { calls++; return x }, func(_, _ Expr) Expr { return Const(1) })
	p, kept, changed := NewParam("p", 2), vector(1, 2), vector(1, 1, 1)
	binding := run(t, []Expr{p}, []Expr{Sum(counted(kept)).Add(Mean(Square(changed))).Mul(p)})
	for _, c := range []struct {
		data  Expr
		want  float64
		calls int
	}{{vector(2, 2, 2), 14, 2}, {vector(3), 24, 4}} {
		if err := errors.Join(binding.Set(changed.To(c.data)), binding.Run([]float64{2})); err != nil {
			t.Fatal(err)
		}
		if got := binding.Output(0).Scalar(); got != c.want || calls != c.calls {
			t.Errorf("got %g after %d calls, want %g after %d", got, calls, c.want, c.calls)
		}
	}
}

func TestRebindingChecksShapes(t *testing.T) {
	x, y := vector(1, 2), vector(3, 4)
	_, err := Eval(Dot(x, y), x.To(vector(1, 2, 3)))
	if err == nil || !strings.Contains(err.Error(), "mul: shapes [3] and [2]") {
		t.Errorf("got %v", err)
	}
}

func TestLargeIntermediatesAreNotStored(t *testing.T) {
	const n = 3000
	g := newGenerator(1, [3]int{2, 200, n})
	x, inducing := NewArrayParam("x", g.array(form{2, 0}).Expr()), NewArrayParam("z", g.array(form{1, 0}).Expr())
	kernel := func(a, b Expr) Expr { return Exp(SquaredDistances(a, b).Neg()) }
	tall := kernel(g.array(form{2, 0}).Expr(), inducing)
	for name, loss := range map[string]Expr{
		"sum":        Log(Sum(kernel(x, x).Sub(kernel(x, x.Plus(1)).T().Times(0.5)))),
		"row sums":   Sum(Square(RowSums(kernel(x, x)))).Add(Trace(kernel(x, x))),
		"product":    Sum(Square(kernel(x, x).MatMul(x))),
		"tall cross": LogDet(AddDiagonal(tall.T().MatMul(tall), Const(1))),
	} {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		binding := run(t, []Expr{x, inducing}, append(Gradient(loss, x, inducing), loss))
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(binding)
		if held := int64(after.HeapAlloc) - int64(before.HeapAlloc); held > n*n*8/2 {
			t.Errorf("%s: the binding holds %d MB", name, held>>20)
		}
	}
}
