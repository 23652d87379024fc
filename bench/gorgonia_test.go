package bench

import (
	"math/rand/v2"
	"testing"

	g "gorgonia.org/gorgonia"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/fromgorgonia"
	"github.com/gradfit/gradfit/optim"
)

// BenchmarkGorgonia trains one gorgonia graph by the same steps of Adam, with gorgonia's tape
// machine and solver, and imported. Both times include differentiating and compiling.
func BenchmarkGorgonia(b *testing.B) {
	const steps, rate = 200, 0.01
	for name, build := range map[string]func() (*g.Node, g.Nodes){"logistic": gorgoniaLogistic, "network": gorgoniaNetwork} {
		b.Run(name+"/tape_machine", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				cost, learnables := build()
				b.StartTimer()
				if _, err := g.Grad(cost, learnables...); err != nil {
					b.Fatal(err)
				}
				machine, solver := g.NewTapeMachine(cost.Graph(), g.BindDualValues(learnables...)), g.NewAdamSolver(g.WithLearnRate(rate))
				for range steps {
					machine.Reset()
					if err := machine.RunAll(); err != nil {
						b.Fatal(err)
					}
					if err := solver.Step(g.NodesToValueGrads(learnables)); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(cost.Value().Data().(float64), "loss")
				machine.Close()
			}
		})
		b.Run(name+"/imported", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				cost, learnables := build()
				b.StartTimer()
				model, err := fromgorgonia.Import(cost, learnables...)
				if err != nil {
					b.Fatal(err)
				}
				fit, err := optim.Fit(b.Context(), model.Loss, optim.Options{Method: optim.Adam{Rate: rate}, MaxIterations: steps})
				if err != nil || model.Store(fit) != nil || fit.Iterations != steps {
					b.Fatal(err, fit)
				}
				b.ReportMetric(fit.Loss, "loss")
			}
		})
	}
}

func gorgoniaInput(source *g.ExprGraph, name string, e graph.Expr) *g.Node {
	value, _ := e.Value() // the callers' shapes fit
	return g.NodeFromAny(source, value.Tensor(), g.WithName(name))
}

func gorgoniaLogistic() (*g.Node, g.Nodes) {
	const n, d = 20_000, 20
	source, random := g.NewGraph(), rand.New(rand.NewPCG(5, 0))
	rows := gaussian(random, 1, n, d).Expr()
	x := gorgoniaInput(source, "x", rows)
	y := gorgoniaInput(source, "y", graph.RowSums(rows).Add(gaussian(random, 3, n).Expr()).Greater(graph.Const(0)))
	w := gorgoniaInput(source, "w", gaussian(random, 0.1, d).Expr())
	return g.Must(g.Mean(g.Must(g.BinaryXent(g.Must(g.Sigmoid(g.Must(g.Mul(x, w)))), y)))), g.Nodes{w}
}

func gorgoniaNetwork() (*g.Node, g.Nodes) {
	const n, d, hidden = 1024, 16, 32
	source, random := g.NewGraph(), rand.New(rand.NewPCG(6, 0))
	var learnables g.Nodes
	weights := func(name string, shape ...int) *g.Node {
		learnables = append(learnables, gorgoniaInput(source, name, gaussian(random, 0.1, shape...).Expr()))
		return learnables[len(learnables)-1]
	}
	layer := func(name string, in *g.Node) *g.Node {
		product := g.Must(g.Mul(in, weights("w"+name, in.Shape()[1], hidden)))
		return g.Must(g.Tanh(g.Must(g.BroadcastAdd(product, weights("b"+name, 1, hidden), nil, []byte{0}))))
	}
	x, y := regressionData(n, d)
	predicted := g.Must(g.Mul(layer("2", layer("1", gorgoniaInput(source, "x", x))), weights("w3", hidden)))
	return g.Must(g.Mean(g.Must(g.Square(g.Must(g.Sub(predicted, gorgoniaInput(source, "y", y))))))), learnables
}
