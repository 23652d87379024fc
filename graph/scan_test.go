package graph

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A recurrence makes its initial values and its body from data, which has a row for each row.
type recurrenceCase func(data Expr) (initial []Expr, next func(state []Expr) []Expr)

func recurrences() map[string]recurrenceCase {
	a, b := NewParam("a", 0.3), NewParam("b", 0.7)
	g := newGenerator(1, [3]int{3, 6, 2})
	small, large, bias := NewArrayParam("small", g.array(form{0, 0}).Expr()), NewArrayParam("large", g.array(form{1, 1}).Expr()), NewArrayParam("bias", g.array(form{1, absent}).Expr())
	return map[string]recurrenceCase{
		"garch": func(x Expr) ([]Expr, func([]Expr) []Expr) {
			return []Expr{b}, func(v []Expr) []Expr { return []Expr{a.Mul(Square(x)).Plus(0.1).Add(b.Mul(v[0]))} }
		},
		"autoregression": func(x Expr) ([]Expr, func([]Expr) []Expr) {
			return []Expr{x.Mul(a), Const(0), b}, func(s []Expr) []Expr { return []Expr{a.Mul(s[0]).Add(x).Add(b.Mul(s[1]).Times(0.5)), s[0], a} }
		},
		"nonlinear": func(x Expr) ([]Expr, func([]Expr) []Expr) {
			return []Expr{a, Exp(x.Mul(b))}, func(s []Expr) []Expr {
				return []Expr{Tanh(s[0].Mul(s[1]).Sub(x.Mul(a))), Where(x.Less(Const(0)), s[0], Sqrt(Square(s[1]).Div(b.Plus(1)).Add(a)))}
			}
		},
		"hidden Markov": func(x Expr) ([]Expr, func([]Expr) []Expr) {
			density := Exp(Square(x.AsColumn().Sub(small.At(0))).Neg())
			return []Expr{Sigmoid(small.At(1)).AsRow()}, func(s []Expr) []Expr {
				joint := s[0].Mul(density)
				return []Expr{joint.Div(RowSums(joint).AsColumn()).MatMul(Sigmoid(small))}
			}
		},
		"network": func(x Expr) ([]Expr, func([]Expr) []Expr) {
			return []Expr{bias.AsRow(), a}, func(s []Expr) []Expr {
				return []Expr{Tanh(s[0].MatMul(large).Add(bias).Add(x.Mul(s[1]).AsColumn())).Times(0.5), RowLogSumExp(s[0]).Sub(s[0].Col(2)).Times(0.3)}
			}
		},
		"table": func(x Expr) ([]Expr, func([]Expr) []Expr) {
			return []Expr{a}, func(s []Expr) []Expr {
				return []Expr{Sin(Interpolate(s[0].Add(x), vector(-3, -2, -1, 0, 1, 3), bias))}
			}
		},
	}
}

// unrolled takes the rows one by one, with no loop in the graph.
func unrolled(c recurrenceCase, x, labels []float64) Expr {
	rows, carried := make([]Expr, len(x)), map[float64][]Expr{}
	for i := range x {
		state, next := c(vector(x[i]))
		for k, like := range placeholders(vector(0), state) {
			if carried[labels[i]] != nil {
				state[k] = carried[labels[i]][k]
			}
			state[k] = Broadcast(state[k], like)
		}
		rows[i], carried[labels[i]] = Columns(state...), next(state)
	}
	return Concat(rows...)
}

func scanned(c recurrenceCase, x, labels Expr) Expr {
	initial, next := c(x)
	return Columns(Scan(x, initial, next, Series(labels))...)
}

func seriesData(rows, series int) (x, labels []float64) {
	r := rand.New(rand.NewPCG(uint64(rows), 4))
	for range rows {
		x, labels = append(x, 2*r.Float64()-1), append(labels, float64(r.IntN(series)))
	}
	return x, labels
}

func paramsOf(e Expr) (params []Expr) {
	for _, p := range Params(e) {
		params = append(params, p.Expr)
	}
	return params
}

// derivatives returns the states, the gradient of a loss of them, and the gradient of a loss of that.
func derivatives(states Expr, params []Expr) []Expr {
	gradients, bend := Gradient(Mean(Sin(states)), params...), Const(0)
	for _, gradient := range gradients {
		bend = bend.Add(Sum(Sin(gradient)))
	}
	return append(append(gradients, Gradient(bend, params...)...), states)
}

func TestScanMatchesUnrolling(t *testing.T) {
	for name, c := range recurrences() {
		for _, size := range [][2]int{{1, 1}, {3, 1}, {6, 2}, {11, 3}} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				x, labels := seriesData(size[0], size[1])
				states := scanned(c, Vector(x), Vector(labels))
				params := paramsOf(states)
				got := run(t, params, append(derivatives(states, params), Jacobian(states, params[0]))).outputs()
				plain := unrolled(c, x, labels)
				for i, want := range must(EvalAll(append(derivatives(plain, params), Jacobian(plain, params[0]))))(t) {
					near(t, fmt.Sprint("output ", i), got[i].Data, want.Data, 1e-11)
				}
			})
		}
	}
}

// Many series run across lanes and cores, a few do not, and the data of either may come later.
func TestScanGivesTheSameBitsHoweverItRuns(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, c := range recurrences() {
		t.Run(name, func(t *testing.T) {
			x, labels := seriesData(6000, 90)
			slices.Sort(labels[:4000]) // so that some series have adjacent rows
			fewX, fewLabels := vector(0.1, 0.2, 0.3, 0.4, 0.5), vector(0, 0, 1, 1, 0)
			few, built := scanned(c, fewX, fewLabels), scanned(c, Vector(x), Vector(labels))
			params, with := paramsOf(few), []Assignment{fewX.To(Vector(x)), fewLabels.To(Vector(labels))}
			outputs := func(states Expr) []Expr { return append(Gradient(Mean(Sin(states)), params...), states) }
			runtime.GOMAXPROCS(1)
			want := run(t, params, outputs(built)).outputs()
			runtime.GOMAXPROCS(5)
			for _, binding := range []*Binding{run(t, params, outputs(few), with...), run(t, params, outputs(Substitute(few, with...)))} {
				for i, got := range binding.outputs() {
					near(t, fmt.Sprint("output ", i), got.Data, want[i].Data, 0)
				}
			}
			var alone, together []float64
			for i, label := range labels {
				if label == 7 {
					alone, together = append(alone, x[i]), append(together, want[len(params)].Row(i)...)
				}
			}
			near(t, "one series", must(scanned(c, Vector(alone), zerosLike(Vector(alone))).Value())(t).Data, together, 0)
		})
	}
}

// A long series runs in pieces from guessed states, which must leave no trace whether or not they are forgotten.
func TestLongScanMatchesAPlainLoop(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	x, labels := seriesData(9001, 2)
	slices.Sort(labels[:6000])
	for _, memory := range []float64{0.5, 0.98, 1} {
		want, carried := make([]float64, len(x)), map[float64]float64{0: 2, 1: 2}
		for i, label := range labels {
			want[i], carried[label] = carried[label], math.Sqrt(float64(carried[label]*carried[label]*memory)+float64(x[i]*x[i]))
		}
		p := NewParam("p", memory)
		binding := run(t, []Expr{p}, Scan(Vector(x), []Expr{Const(2)}, func(s []Expr) []Expr {
			return []Expr{Sqrt(Square(s[0]).Mul(p).Add(Square(Vector(x))))}
		}, Series(Vector(labels))))
		for range 3 {
			near(t, fmt.Sprint("memory ", memory), binding.Output(0).Data, want, 0)
			if err := binding.Run(binding.Start()); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestLongLinearScanMatchesAPlainLoop(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	x, labels := seriesData(110_001, 1)
	clear(labels)
	labels[len(labels)-1], labels[40_000] = 1, 2 // two series of one row, which break the run of adjacent rows
	for _, memory := range []float64{0.5, 0.999, 1} {
		want, carried := make([]float64, len(x)), map[float64]float64{0: 2, 1: 2, 2: 2}
		for i, label := range labels {
			want[i], carried[label] = carried[label], x[i]+float64(memory*carried[label])
		}
		p := NewParam("p", 0.1)
		binding := run(t, []Expr{p}, Scan(Vector(x), []Expr{Const(2)}, func(s []Expr) []Expr {
			return []Expr{Vector(x).Add(p.Mul(s[0]))}
		}, Series(Vector(labels))))
		for range 2 {
			if err := binding.Run([]float64{memory}); err != nil {
				t.Fatal(err)
			}
			near(t, fmt.Sprint("memory ", memory), binding.Output(0).Data, want, 0)
		}
	}
}

func TestScanIgnoresWhatFollowsTheLastRow(t *testing.T) {
	p, x := NewParam("p", 2), vector(1, 4, math.NaN())
	states := Scan(x, []Expr{p}, func(s []Expr) []Expr { return []Expr{Sqrt(s[0].Mul(x).Mul(p))} })[0]
	near(t, "gradient", must(Gradient(Sum(states), p)[0].Value())(t).Data, []float64{1 + 1 + 2}, 1e-15)
	near(t, "no rows", must(Eval(Gradient(Sum(states), p)[0], x.To(Vector(nil))))(t).Data, []float64{0}, 0)
}

func TestFailuresAtOnePointAreUndefined(t *testing.T) {
	m := Rows([][]float64{{1, 2}, {2, 4}})
	blowUp := ODE(vector(0, 2), []Expr{Const(1)}, func(_ Expr, y []Expr) []Expr { return []Expr{Square(y[0])} })[0]
	for i, e := range []Expr{blowUp, LogDet(m.Neg()), SolveGeneral(m, m)} {
		if _, err := e.Value(); !errors.Is(err, ErrUndefined) {
			t.Errorf("expression %d: got %v", i, err)
		}
	}
}

func TestLoopMistakesAreErrors(t *testing.T) {
	x, one := vector(1, 2, 3), []Expr{Const(1)}
	with := func(f func(Expr) Expr, options ...LoopOption) Expr {
		return Scan(x, one, func(s []Expr) []Expr { return []Expr{f(s[0])} }, options...)[0]
	}
	growth := func(_ Expr, y []Expr) []Expr { return []Expr{Square(y[0])} }
	var state, time Expr
	with(func(s Expr) Expr { state = s; return s })
	ODE(x, one, func(t Expr, y []Expr) []Expr { time = t; return y })
	for want, e := range map[string]Expr{
		"has no value outside it":                       Sum(state.Mul(x)),
		"use what Scan or ODE returns":                  time,
		"graph: scan: sum mixes":                        with(Sum),
		"scan: sum mixes the states of different rows":  with(func(s Expr) Expr { return s.Sub(Mean(s)) }),
		"cumsum mixes":                                  with(CumSum),
		"gather mixes":                                  with(func(s Expr) Expr { return s.Gather(vector(2, 1, 0)) }),
		"shapes [3] and [2] do not fit":                 with(func(s Expr) Expr { return s.Add(vector(1, 2)) }),
		"index 3 is not a whole number":                 with(func(s Expr) Expr { return vector(0, 3, 0).Gather(s) }),
		"series: shapes [2] and [3]":                    with(Exp, Series(vector(1, 2))),
		"row 2 is NaN":                                  with(Exp, Series(vector(1, math.NaN(), 2))),
		"only an ODE":                                   with(Exp, From(Const(0))),
		"returns 0 expressions for a state of ":         Scan(x, one, func([]Expr) []Expr { return nil })[0],
		"use AsRow":                                     Scan(x, []Expr{vector(1, 2)}, func(s []Expr) []Expr { return s })[0],
		"and a function":                                Scan(x, one, nil)[0],
		"a column of data":                              ODE(Const(1), one, growth)[0],
		"ode: the solution is not finite beyond time 2": ODE(x, one, growth)[0],
		"time 1 of row 1 is before the start, 2":        ODE(x, one, growth, From(Const(2)))[0],
	} {
		if _, err := e.Value(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
