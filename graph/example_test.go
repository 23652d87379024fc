package graph_test

import (
	"fmt"
	"log"
	"math"

	"github.com/gradfit/gradfit/graph"
)

func ExampleGradient() {
	slope := graph.NewParam("slope", 1)
	x, y := graph.Vector([]float64{1, 2, 3}), graph.Vector([]float64{2, 4, 6})
	loss := graph.Sum(graph.Square(slope.Mul(x).Sub(y)))

	values, err := graph.EvalAll([]graph.Expr{loss, graph.Gradient(loss, slope)[0]})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values[0].Scalar(), values[1].Scalar())
	// Output: 14 -28
}

func ExampleCompile() {
	centre, x := graph.NewParam("centre", 0), graph.Vector([]float64{1, 2})
	program, err := graph.Compile([]graph.Expr{centre}, graph.Mean(graph.Abs(x.Sub(centre))))
	if err != nil {
		log.Fatal(err)
	}
	binding, err := program.Bind(x.To(graph.Vector([]float64{1, 2, 3, 10})))
	if err != nil {
		log.Fatal(err)
	}
	for _, at := range []float64{0, 2.5} {
		if err := binding.Run([]float64{at}); err != nil {
			log.Fatal(err)
		}
		fmt.Println(binding.Output(0).Scalar())
	}
	// Output:
	// 4
	// 2.5
}

func ExampleExpr_Err() {
	residuals := graph.Vector(make([]float64, 200)).Sub(graph.Vector(make([]float64, 199)))
	fmt.Println(graph.Mean(graph.Square(residuals)).Err())
	// Output: graph: sub: shapes [200] and [199] do not fit
}

func ExampleNewFunction() {
	cbrt := graph.NewFunction("cbrt", math.Cbrt, func(x, y graph.Expr) graph.Expr {
		return y.Div(x.Times(3))
	})
	fmt.Println(graph.CheckGradient(cbrt(graph.NewParam("volume", 8))))
	// Output: <nil>
}

func ExampleOp() {
	reverse := &graph.Op{
		Name:  "reverse",
		Shape: func(in []graph.Shape) (graph.Shape, error) { return in[0], nil },
		Kernel: func([]graph.Shape) graph.Kernel {
			return func(out graph.Array, in []graph.Array) error {
				for i, value := range in[0].Data {
					out.Data[len(out.Data)-1-i] = value
				}
				return nil
			}
		},
	}
	reverse.Gradient = func(_ []graph.Expr, _, adjoint graph.Expr) []graph.Expr {
		return []graph.Expr{reverse.Apply(adjoint)}
	}

	x := graph.Vector([]float64{1, 2, 3})
	fmt.Println(graph.Gradient(graph.Dot(x, reverse.Apply(x)), x)[0].Value())
	// Output: {[3] [6 4 2]} <nil>
}

func ExampleScan() {
	returns := graph.Vector([]float64{0.5, -2, 1, 0.1})
	omega, alpha, beta := graph.NewParam("omega", 0.1), graph.NewParam("alpha", 0.1), graph.NewParam("beta", 0.8)

	variance := graph.Scan(returns, []graph.Expr{graph.Const(1)}, func(v []graph.Expr) []graph.Expr {
		return []graph.Expr{omega.Add(alpha.Mul(graph.Square(returns))).Add(beta.Mul(v[0]))}
	})[0]
	loss := graph.Sum(graph.Log(variance).Add(graph.Square(returns).Div(variance))).Times(0.5) // the negative log likelihood

	values, err := graph.EvalAll([]graph.Expr{variance, graph.Gradient(loss, beta)[0]})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f %.3f\n", values[0].Data, values[1].Scalar())
	// Output: [1.000 0.925 1.240 1.192] -0.573
}

func ExampleODE() {
	hours, subject := graph.Vector([]float64{1, 4, 1, 4}), graph.Vector([]float64{1, 1, 2, 2})
	dose := graph.Vector([]float64{100, 100, 200, 200})
	ka, ke := graph.NewParam("ka", 1.5, graph.Positive), graph.NewParam("ke", 0.2, graph.Positive)

	amounts := graph.ODE(hours, []graph.Expr{dose, graph.Const(0)}, func(_ graph.Expr, y []graph.Expr) []graph.Expr {
		gut, blood := y[0], y[1]
		return []graph.Expr{ka.Mul(gut).Neg(), ka.Mul(gut).Sub(ke.Mul(blood))}
	}, graph.From(graph.Const(0)), graph.Series(subject))

	blood, err := amounts[1].Value()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", blood.Data)
	// Output: [68.72 51.56 137.45 103.12]
}

func ExampleNotFiniteError() {
	b := graph.NewParam("b", 1)
	shifted := func(x ...float64) graph.Expr { return graph.Vector(x).Named("x").Sub(b) }
	for _, e := range []graph.Expr{graph.Sum(graph.Log(shifted(2, 0))), graph.Gradient(graph.Sum(graph.Sqrt(shifted(1, 2))), b)[0]} {
		program, _ := graph.Compile(nil, e)
		binding, _ := program.Bind()
		fmt.Println(binding.Explain(nil))
	}
	// Output:
	// log(x - b) is NaN at row 2, where it is log(-1)
	// sqrt(x - b) has an infinite slope at row 1, where it is sqrt(0)
}
