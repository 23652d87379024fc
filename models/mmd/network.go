package mmd

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// A network moves each point z to z + tanh(z·In + Bias)·Out.
type network struct {
	In   [][]float64 `json:"in"`
	Bias []float64   `json:"bias"`
	Out  [][]float64 `json:"out"`
}

// before is k applied to what the network makes of the points. A nil network leaves k as it is.
func (n *network) before(k kernel.Kernel) kernel.Kernel {
	if n == nil {
		return k
	}
	return layers{graph.Rows(n.In), graph.Vector(n.Bias), graph.Rows(n.Out)}.before(k)
}

// layers are a network's weights as expressions.
type layers struct{ in, bias, out graph.Expr }

// newLayers starts with no output, so that learning starts from the plain kernel.
func newLayers(width, hidden int, seed uint64) layers {
	random := rand.New(rand.NewPCG(seed, networkStream))
	param := func(name string, sd float64, shape ...int) graph.Expr {
		start := graph.Array{Shape: shape, Data: make([]float64, graph.Shape(shape).Size())}
		for i := range start.Data {
			start.Data[i] = sd * random.NormFloat64()
		}
		return graph.NewArrayParam(name, start.Expr(), graph.Scale(1))
	}
	return layers{
		in:   param("network.in", 1/math.Sqrt(float64(width)), width, hidden),
		bias: param("network.bias", 1, hidden),
		out:  param("network.out", 0, hidden, width),
	}
}

func (l layers) before(k kernel.Kernel) kernel.Kernel {
	warp := func(z graph.Expr) graph.Expr { return z.Add(graph.Tanh(z.MatMul(l.in).Add(l.bias)).MatMul(l.out)) }
	return kernel.Func(func(a, b graph.Expr) graph.Expr { return k.Matrix(warp(a), warp(b)) })
}

func (l layers) fitted(fit *optim.Result) (*network, error) {
	values, err := graph.EvalAll([]graph.Expr{l.in, l.bias, l.out}, fit.Assignments()...)
	if err != nil {
		return nil, err
	}
	rows := func(a graph.Array) [][]float64 { return slices.Collect(slices.Chunk(a.Data, a.Shape.Cols())) }
	return &network{In: rows(values[0]), Bias: values[1].Data, Out: rows(values[2])}, nil
}
