package graph

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
)

func TestODEMatchesClosedForms(t *testing.T) {
	a, b, c := NewParam("a", 1.3), NewParam("b", 0.2), NewParam("c", 0.7)
	time, zero := vector(2, 0.25, 9, 2, 0, 5, 1, 24), From(Const(0))
	subject := vector(0, 1, 1, 2, 0, 0, 2, 1)
	absorption := func(fast, dose Expr, options ...LoopOption) [2]Expr {
		return [2]Expr{ODE(time, []Expr{dose, Const(0)}, func(_ Expr, y []Expr) []Expr {
			return []Expr{fast.Mul(y[0]).Neg(), fast.Mul(y[0]).Sub(b.Mul(y[1]))}
		}, options...)[1], dose.Mul(fast).Div(fast.Sub(b)).Mul(Exp(b.Mul(time).Neg()).Sub(Exp(fast.Mul(time).Neg())))}
	}
	scalar := func(time, start Expr, rate func(t, y Expr) Expr, options ...LoopOption) Expr {
		return ODE(time, []Expr{start}, func(t Expr, y []Expr) []Expr { return []Expr{rate(t, y[0])} }, options...)[0]
	}
	many := CumSum(Vector(slices.Repeat([]float64{1.0 / 32}, 300))).Plus(-1.0 / 32)
	growth := func(_, y Expr) Expr { return a.Mul(y).Mul(c.Sub(y)) }
	logistic := func(time Expr) Expr { return c.Div(c.Div(b).Plus(-1).Mul(Exp(a.Mul(c).Mul(time).Neg())).Plus(1)) }
	stiffForce := func(t, y Expr) Expr { return Sin(b.Mul(t)).Sub(y).Times(1e6).Add(b.Mul(Cos(b.Mul(t)))) }
	rotation := Concat(Const(0), a.Neg(), a, Const(0)).Reshape(2, 2)
	steps, held := vector(0, 1, 3, 4), vector(2, -1, 0.5, 9)
	for name, pair := range map[string][2]Expr{
		"absorption":  absorption(a, c),
		"stiff":       absorption(a.Times(1e7), c),
		"half stiff":  absorption(a.Times(50), c),
		"series":      absorption(Concat(a, a.Add(c), Square(a)).Gather(subject), subject.Add(c), Series(subject), zero),
		"logistic":    {scalar(time, b, growth), logistic(time)},
		"forced":      {scalar(time, b, func(t, _ Expr) Expr { return Cos(a.Mul(t)) }), Sin(a.Mul(time)).Div(a).Add(b)},
		"stiff force": {scalar(time, Const(0), stiffForce), Sin(b.Mul(time))},
		"fitted time": {scalar(time.Mul(c), a, func(t, y Expr) Expr { return y.Mul(t).Times(-0.1) }, From(b.Neg())), a.Mul(Exp(Square(time.Mul(c)).Sub(Square(b)).Times(-0.05)))},
		"held column": {scalar(steps, c, func(_, y Expr) Expr { return y.Mul(held.Mul(b)) }), c.Mul(Exp(vector(0, 2, 0, 0.5).Mul(b)))},
		"matrix": {
			ODE(time, []Expr{Concat(c, Const(0)).AsRow()}, func(_ Expr, y []Expr) []Expr { return []Expr{y[0].MatMul(rotation)} })[0],
			Columns(Cos(a.Mul(time)), Sin(a.Mul(time)).Neg()).Mul(c),
		},
		"other units": {
			ODE(time, []Expr{Const(1e9), c.Times(1e-9)}, func(t Expr, y []Expr) []Expr { return []Expr{Const(1), y[1].Mul(Cos(a.Mul(t)))} })[1].Times(1e9),
			c.Mul(Exp(Sin(a.Mul(time)).Div(a))),
		},
		"late clock":      {scalar(time.Plus(2e9), b, growth), logistic(time)},
		"close rows":      {scalar(many, b, growth), logistic(many)},
		"close and stiff": {scalar(many, Const(0), stiffForce), Sin(b.Mul(many))},
		"held in runs":    {scalar(many, c, func(_, y Expr) Expr { return y.Mul(many.Less(Const(4.99)).Mul(b)) }), c.Mul(Exp(Min(many, Const(5)).Mul(b)))},
		"at rest":         {scalar(time, Const(0), func(t, _ Expr) Expr { return a.Plus(-1.3).Mul(Cos(t.Times(9))) }), a.Plus(-1.3).Mul(Sin(time.Times(9))).Times(1.0 / 9)},
		"stiff at rest": {
			scalar(time, Const(0), func(t, y Expr) Expr { return a.Plus(-1.3).Mul(Sin(t).Times(1e5).Add(Cos(t))).Sub(y.Times(1e5)) }),
			a.Plus(-1.3).Mul(Sin(time)),
		},
		"decay into noise": {
			ODE(time, []Expr{c, c}, func(_ Expr, y []Expr) []Expr {
				return []Expr{y[0].Mul(b).Neg(), y[0].Mul(a).Mul(b).Sub(y[0].Mul(b).Mul(a)).Sub(y[1].Times(5))}
			})[0], c.Mul(Exp(time.Mul(b).Neg())),
		},
		"rounding noise": {
			ODE(time, []Expr{c, Const(0)}, func(_ Expr, y []Expr) []Expr {
				return []Expr{y[0].Mul(b).Neg(), y[0].Mul(a).Mul(b).Sub(y[0].Mul(b).Mul(a))}
			})[0], c.Mul(Exp(time.Mul(b).Neg())),
		},
	} {
		t.Run(name, func(t *testing.T) { sameDerivatives(t, pair[0], pair[1], 1e-9, 1e-6) })
	}
	for name, pair := range map[string][2]Expr{
		"kink":      {scalar(time, b, func(t, _ Expr) Expr { return Max(t.Sub(c), Const(0)).Mul(a).Times(0.01) }), Square(Max(time.Sub(c), Const(0))).Mul(a).Times(0.005).Add(b)},
		"lag":       {scalar(time, Const(0), func(t, y Expr) Expr { return t.Greater(c).Mul(a.Sub(y)) }), a.Mul(Expm1(Min(c.Sub(time), Const(0))).Neg())},
		"threshold": {scalar(time, b, func(_, y Expr) Expr { return Where(y.Less(a), c, b) }), Min(c.Mul(time).Add(b), a.Add(b.Mul(time.Sub(a.Sub(b).Div(c)))))},
	} {
		t.Run(name, func(t *testing.T) { sameDerivatives(t, pair[0], pair[1], 1e-9, 1e-2) })
	}
}

// sameDerivatives compares values, then first derivatives to the geometric mean of the tolerances, then second ones.
func sameDerivatives(t *testing.T, got, want Expr, value, second float64) {
	params := paramsOf(want)
	all := func(e Expr) []Array {
		loss := Sum(Sin(e))
		return must(EvalAll([]Expr{e, Concat(Gradient(loss, params...)...), Jacobian(e, params...), Hessian(loss, params...)}))(t)
	}
	first, wanted := math.Sqrt(value*second), all(want)
	for i, array := range all(got) {
		near(t, fmt.Sprint("output ", i), array.Data, wanted[i].Data, []float64{value, first, first, second}[i])
	}
}

// A population may fall by many powers of ten, and be fitted on a log scale or grow again.
func TestODEFollowsStatesThatFallFar(t *testing.T) {
	k := NewParam("k", 0.5)
	logs := func(time, sign Expr) Expr {
		return Log(ODE(time, []Expr{Const(1)}, func(_ Expr, y []Expr) []Expr { return []Expr{y[0].Mul(k).Mul(sign)} })[0])
	}
	// Predators and prey keep k·(x - log x) + y - log y constant, through troughs of 1e-18.
	cycle := ODE(vector(0, 70, 300), []Expr{Const(45), Const(1)}, func(_ Expr, y []Expr) []Expr {
		return []Expr{y[0].Mul(Const(1).Sub(y[1])), k.Mul(y[1]).Mul(y[0].Plus(-1))}
	})
	conserved := func(x, y Expr) Expr { return k.Mul(x.Sub(Log(x))).Add(y.Sub(Log(y))) }
	for name, pair := range map[string][2]Expr{
		"many rows": {logs(vector(0, 20, 50, 80, 100), Const(-1)), vector(0, -20, -50, -80, -100).Mul(k)},
		"one row":   {logs(vector(0, 90), Const(-1)), vector(0, -90).Mul(k)},
		"regrowth":  {logs(vector(0, 80, 150), vector(-1, 1, 1)), vector(0, -80, -10).Mul(k)},
		"cycles":    {conserved(cycle[0], cycle[1]), conserved(vector(45, 45, 45), Const(1))},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := must(EvalAll([]Expr{pair[0], Jacobian(pair[0], k)}))(t), must(EvalAll([]Expr{pair[1], Jacobian(pair[1], k)}))(t)
			near(t, "value", got[0].Data, want[0].Data, 1e-8)
			near(t, "slope", got[1].Data, want[1].Data, 1e-6)
		})
	}
}

// The last of a chain of compartments leaves zero as a high power of the time.
func TestODEFollowsATransitChain(t *testing.T) {
	const last = 12
	k, time := NewParam("k", 2), vector(0.1, 1, 6, 20)
	y := ODE(time, append([]Expr{Const(1)}, slices.Repeat([]Expr{Const(0)}, last)...), func(_ Expr, y []Expr) []Expr {
		rates := []Expr{k.Mul(y[0]).Neg()}
		for i := range last {
			rates = append(rates, k.Mul(y[i].Sub(y[i+1])))
		}
		return rates
	}, From(Const(0)))
	logs, poisson := Log(y[last]), Log(k.Mul(time)).Times(last).Sub(k.Mul(time)).Plus(-math.Log(math.Gamma(last+1)))
	got, want := must(EvalAll([]Expr{logs, Jacobian(logs, k)}))(t), must(EvalAll([]Expr{poisson, Jacobian(poisson, k)}))(t)
	near(t, "value", got[0].Data, want[0].Data, 1e-8)
	near(t, "slope", got[1].Data, want[1].Data, 1e-6)
}

// An interpolated forcing has kinks, which may be slight beside the smooth part of the rate.
func TestODEPassesKinksWhereverTheyFall(t *testing.T) {
	x, labels := seriesData(200, 1)
	for i := range labels {
		labels[i] = float64(i)
	}
	at, end := Vector(x).Plus(2), Vector(slices.Repeat([]float64{4}, len(x)))
	for _, size := range []float64{1, 1e-2, 1e-4, 1e-6} {
		y := ODE(end, []Expr{Const(1)}, func(t Expr, _ []Expr) []Expr {
			return []Expr{Cos(t).Add(Interpolate(t.Sub(at), vector(-4, 0, 4), vector(0, 0, 4*size)))}
		}, From(Const(0)), Series(Vector(labels)))[0]
		want := Sin(end).Plus(1).Add(Square(end.Sub(at)).Times(size / 2))
		near(t, fmt.Sprint("a kink of ", size), must(y.Value())(t).Data, must(want.Value())(t).Data, 1e-8)
	}
}

func TestODEGivesTheSameBitsOnAnyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	x, labels := seriesData(300, 20)
	k := NewParam("k", 3)
	y := ODE(Vector(x), []Expr{Vector(labels).Plus(1)}, func(_ Expr, y []Expr) []Expr { return []Expr{k.Mul(Sin(y[0]))} }, Series(Vector(labels)))[0]
	on := func(cores int) []float64 {
		runtime.GOMAXPROCS(cores)
		return must(Columns(y, Jacobian(y, k)).Value())(t).Data
	}
	near(t, "values and slopes", on(5), on(1), 0)
}

func TestODEFromWhereTheRateHasNoSlope(t *testing.T) {
	power := NewParam("power", 0.5)
	y := ODE(vector(0, 1, 2), []Expr{Const(0)}, func(_ Expr, y []Expr) []Expr { return []Expr{Const(1).Sub(y[0].Pow(power))} })[0]
	if err := CheckGradient(Sum(y)); err != nil {
		t.Error(err)
	}
}

func TestODESolvesStiffClassics(t *testing.T) {
	k := NewArrayParam("k", vector(0.04, 3e7, 1e4))
	robertson := ODE(vector(0.4, 40, 4e5, 4e10), []Expr{Const(1), Const(0), Const(0)}, func(_ Expr, y []Expr) []Expr {
		slow, fast, back := k.At(0).Mul(y[0]), k.At(1).Mul(Square(y[1])), k.At(2).Mul(y[1]).Mul(y[2])
		return []Expr{back.Sub(slow), slow.Sub(back).Sub(fast), fast}
	}, From(Const(0)))
	mu := NewParam("mu", 1000)
	vanDerPol := ODE(vector(0, 500, 1000, 3000), []Expr{Const(2), Const(0)}, func(_ Expr, y []Expr) []Expr {
		return []Expr{y[1], mu.Mul(Const(1).Sub(Square(y[0]))).Mul(y[1]).Sub(y[0])}
	})
	// The references are from SciPy's Radau at a relative tolerance of 1e-12.
	for name, c := range map[string]struct{ got, want Expr }{
		"Robertson":   {robertson[0], vector(0.985172113861, 0.715827068719, 0.00493827452098, 5.2083451768e-08)},
		"van der Pol": {vanDerPol[0], vector(2, 1.59676895105, -1.86364625481, -1.51060693674)},
	} {
		near(t, name, must(c.got.Div(c.want).Value())(t).Data, []float64{1, 1, 1, 1}, 1e-8)
	}
	if err := CheckGradient(Sum(Log(robertson[0]))); err != nil {
		t.Error(err)
	}
	// Each jump of the oscillator magnifies errors in the derivative a million times.
	at := func(value float64) Expr { return Substitute(vanDerPol[0], mu.To(Const(value))) }
	near(t, "van der Pol's slope", must(Jacobian(vanDerPol[0], mu).Value())(t).Data, must(at(1000.5).Sub(at(999.5)).Value())(t).Data, 2e-3)
}

// Late in Robertson's reactions A is in proportion to 1/k1², and the flows that k1 drives cancel to ten digits.
func TestODEDerivativesKeepABalanceOfMass(t *testing.T) {
	k := NewParam("k1", 0.04)
	a := ODE(vector(1e11), []Expr{Const(1), Const(0), Const(0)}, func(_ Expr, y []Expr) []Expr {
		back, fast := y[1].Mul(y[2]).Times(1e4), Square(y[1]).Times(3e7)
		return []Expr{k.Neg().Mul(y[0]).Add(back), k.Mul(y[0]).Sub(back).Sub(fast), fast}
	}, From(Const(0)))[0]
	if power, err := Gradient(Sum(Log(a)), k)[0].Mul(k).Value(); err != nil || math.Abs(power.Scalar()+2) > 1e-4 {
		t.Errorf("the power is %v, not -2: %v", power, err)
	}
}
