package graph

import (
	"math/rand/v2"
)

// generator builds random smooth expressions whose values stay near 1.
type generator struct {
	*rand.Rand
	lengths [3]int // arrays take their lengths from these, by index
	params  []Expr
	made    map[form][]Expr
}

// form is a shape, as indices into lengths; absent stands for no axis.
type form [2]int

const absent = -1

var scalarForm = form{absent, absent}

func newGenerator(seed uint64, lengths [3]int) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 1)), lengths: lengths, made: map[form][]Expr{}}
}

// array draws from a stream of its own, so that the expression does not depend on the lengths.
func (g *generator) array(f form) Array {
	var shape Shape
	for _, axis := range f {
		if axis != absent {
			shape = append(shape, g.lengths[axis])
		}
	}
	values, data := rand.New(rand.NewPCG(g.Uint64(), 2)), make([]float64, shape.Size())
	for i := range data {
		data[i] = 2*values.Float64() - 1
	}
	return Array{shape, data}
}

func (g *generator) leaf(f form) Expr {
	if g.IntN(3) == 0 {
		return g.array(f).Expr()
	}
	g.params = append(g.params, NewArrayParam("p", g.array(f).Expr()))
	return g.params[len(g.params)-1]
}

func (g *generator) expr(f form, depth int) Expr {
	if earlier := g.made[f]; len(earlier) > 0 && (depth <= 0 && g.IntN(3) > 0 || g.IntN(5) == 0) {
		return earlier[g.IntN(len(earlier))]
	}
	var e Expr
	if depth <= 0 {
		e = g.leaf(f)
	} else {
		choices := g.structured(f, depth-1)
		if g.IntN(5) < 2 {
			choices = g.elementwise(f, depth-1)
		}
		e = choices[g.IntN(len(choices))]()
	}
	g.made[f] = append(g.made[f], e)
	return e
}

func (g *generator) elementwise(f form, depth int) []func() Expr {
	x := func() Expr { return g.expr(f, depth) }
	scalar := func() Expr { return g.expr(scalarForm, depth-1) }
	positive := func() Expr { return Square(x()).Plus(0.5) }
	return []func() Expr{
		func() Expr { return x().Add(x()) },
		func() Expr { return x().Sub(x()) },
		func() Expr { return x().Mul(x()) },
		func() Expr { return x().Mul(scalar()).Add(x()) },
		func() Expr { return x().Div(positive()) },
		func() Expr { return x().Div(Exp(Tanh(scalar()))) },
		func() Expr { return scalar().Sub(x()).Neg() },
		func() Expr { return positive().Pow(Tanh(x())) },
		func() Expr { return Log(positive()).Times(0.5) },
		func() Expr { return Sqrt(positive()) },
		func() Expr {
			return []func(Expr) Expr{Sin, Cos, Tanh, Sigmoid, Softplus, Atan, Erf, Sinc, NormalLogCDF}[g.IntN(9)](x())
		},
		func() Expr { z := x().Mul(scalar().Neg()); return Sigmoid(z).Mul(Softplus(z.Neg())) },
		func() Expr { return Where(g.array(f).Expr().Less(Const(0)), x(), scalar()) },
	}
}

func (g *generator) structured(f form, depth int) []func() Expr {
	other := g.IntN(3)
	of := func(rows, cols int) Expr { return g.expr(form{rows, cols}, depth) }
	average := func(sum Expr, like Expr) Expr { return sum.Div(like.RowCount()) }
	rows, cols := f[0], f[1]
	switch {
	case rows == absent:
		return []func() Expr{
			func() Expr { return Mean(of(other, absent)) },
			func() Expr { return Mean(of(other, g.IntN(3))) },
			func() Expr { return Mean(of(other, other)) },
			func() Expr { return of(other, absent).At(-1) },
			func() Expr { return LogSumExp(of(other, absent)).Times(0.2) },
			func() Expr { k := g.covariance(other, depth); return average(LogDet(k), k) },
			func() Expr { k := g.covariance(other, depth); return average(QuadForm(k, of(other, absent)), k) },
		}
	case cols == absent:
		return []func() Expr{
			func() Expr { m := of(rows, other); return average(RowSums(m), m.T()) },
			func() Expr { m := of(other, rows); return average(ColSums(m), m) },
			func() Expr { v := of(other, absent); return average(of(rows, other).MatMul(v), v) },
			func() Expr { v := of(other, absent); return average(v.MatMul(of(other, rows)), v) },
			func() Expr { // each use adds an outer product to the gradient
				m, v := of(rows, other), of(other, absent)
				there := Tanh(average(m.MatMul(v), v))
				return average(m.MatMul(Tanh(average(there.MatMul(m), there)).Neg()), v)
			},
			func() Expr { return Diagonal(of(rows, rows)) },
			func() Expr { return of(rows, other).Col(1) },
			func() Expr { return RowLogSumExp(of(rows, other)).Times(0.2) },
			func() Expr { v := of(rows, absent); return average(CumSum(v), v) },
			func() Expr { v := of(rows, absent); return Concat(v.Slice(1, End), v.At(0)) },
			func() Expr { return of(other, absent).Gather(g.array(f).Expr().Less(Const(0))) },
			func() Expr { return Solve(g.covariance(rows, depth), of(rows, absent)) },
		}
	}
	points := func(inner int) (a, b Expr) {
		if a = of(rows, inner); rows == cols && g.IntN(4) > 0 {
			return a, a
		}
		return a, of(cols, inner)
	}
	return []func() Expr{
		func() Expr { return of(rows, cols).Add(of(cols, absent)) },
		func() Expr { return of(rows, cols).Mul(of(rows, absent).AsColumn()) },
		func() Expr { return of(cols, rows).T() },
		func() Expr { m := of(rows, cols).T(); return average(CumSum(m), m).T() },
		func() Expr { m := of(rows, cols); return Concat(m.Slice(-1, End), m.Slice(0, -1)) },
		func() Expr { return of(other, cols).Gather(g.array(form{rows, absent}).Expr().Less(Const(0))) },
		func() Expr { b := of(other, cols); return average(of(rows, other).MatMul(b), b) },
		func() Expr { a, b := points(other); return average(DotProducts(a, b), a.T()) },
		func() Expr { a, b := points(other); return average(a.T().T().MatMul(b.T()), a.T()) },
		func() Expr { return Exp(SquaredDistances(points(0)).Times(-0.5)) },
		func() Expr { a, b := points(0); return Cos(ScaledSquaredDistances(a, b, Exp(Tanh(of(0, absent))))) },
		func() Expr { return Sin(Differences(points(absent))) },
		func() Expr { return Square(Sin(Differences(points(absent)).Mul(g.expr(scalarForm, 0)))) },
		func() Expr { return Cholesky(g.covariance(rows, depth)).MatMul(of(rows, cols)).Times(0.2) },
		func() Expr {
			k := g.covariance(other, depth)
			return Tanh(average(QuadForm(k, of(other, rows)), k)).MatMul(of(rows, cols)).Times(0.1)
		},
		func() Expr { return SolveLowerT(Cholesky(g.covariance(rows, depth)), of(rows, cols)) },
		func() Expr { return Solve(g.covariance(cols, depth), of(rows, cols).T()).T() },
		func() Expr { return SolveLower(Cholesky(g.covariance(cols, depth)), of(rows, cols).T()).T() },
		func() Expr { return Inverse(g.covariance(rows, depth)).MatMul(of(rows, cols)) },
	}
}

func (g *generator) covariance(axis, depth int) Expr {
	x := g.expr(form{axis, 0}, depth-1)
	return AddDiagonal(Exp(SquaredDistances(x, x).Neg()), Exp(Tanh(g.expr(scalarForm, 0))))
}

func (g *generator) loss() Expr {
	return g.expr(scalarForm, 4).Add(Mean(Square(g.expr(form{g.IntN(3), g.IntN(4) - 1}, 3))))
}
