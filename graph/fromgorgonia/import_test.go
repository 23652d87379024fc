package fromgorgonia_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	g "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/fromgorgonia"
	"github.com/gradfit/gradfit/optim"
)

var must = g.Must

// builder makes inputs with values between 0.2 and 1.2, and remembers them.
type builder struct {
	*rand.Rand
	graph  *g.ExprGraph
	inputs g.Nodes
}

func newBuilder(seed uint64) *builder {
	return &builder{Rand: rand.New(rand.NewPCG(seed, 0)), graph: g.NewGraph()}
}

func (b *builder) input(shape ...int) *g.Node {
	data := make([]float64, graph.Shape(shape).Size())
	for i := range data {
		data[i] = 0.2 + b.Float64()
	}
	var value any = data[0]
	if len(shape) > 0 {
		value = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
	}
	b.inputs = append(b.inputs, g.NodeFromAny(b.graph, value, g.WithName(fmt.Sprint("input", len(b.inputs)))))
	return b.inputs[len(b.inputs)-1]
}

func (b *builder) indices(values ...int) *g.Node {
	return g.NodeFromAny(b.graph, tensor.New(tensor.WithBacking(values)), g.WithName("indices"))
}

func numbers(v g.Value) []float64 {
	if one, ok := v.Data().(float64); ok {
		return []float64{one}
	}
	return v.Data().([]float64)
}

// compare checks a cost of out against gorgonia's tape machine, and its gradient against differences.
// If gorgonia's own gradient is sound it must agree too.
func (b *builder) compare(t *testing.T, out *g.Node, sound bool) {
	t.Helper()
	cost := out
	if out.Shape().TotalSize() > 1 { // the weights tell the elements apart
		cost = must(g.Sum(must(g.HadamardProd(out, b.input(out.Shape()...)))))
	}
	model, err := fromgorgonia.Import(cost, b.inputs...)
	if err != nil {
		t.Fatal(err)
	}
	if err := graph.CheckGradient(model.Loss); err != nil {
		t.Error(err)
	}
	theirs, ours := g.Nodes{cost}, []graph.Expr{model.Loss}
	if sound {
		gradients, err := g.Grad(cost, b.inputs...)
		if err != nil {
			t.Fatal(err)
		}
		theirs = append(theirs, gradients...)
		for _, input := range b.inputs {
			ours = append(ours, graph.Gradient(model.Loss, model.Expr(input))...)
		}
	}
	want := make([]g.Value, len(theirs))
	for i, n := range theirs {
		g.Read(n, &want[i])
	}
	machine := g.NewTapeMachine(b.graph)
	defer machine.Close()
	if err := machine.RunAll(); err != nil {
		t.Fatal(err)
	}
	got, err := graph.EvalAll(ours)
	if err != nil {
		t.Fatal(err)
	}
	for i := range got {
		if !floats.EqualApprox(got[i].Data, numbers(want[i]), 1e-11) {
			t.Errorf("output %d: got %v, gorgonia has %v", i, got[i].Data, want[i])
		}
	}
}

type model = func(b *builder) (*g.Node, error)

func TestOpsAgreeWithGorgonia(t *testing.T) {
	sound := map[string]model{
		"matrix product": func(b *builder) (*g.Node, error) { return g.Mul(b.input(3, 4), b.input(4, 2)) },
		"matrix vector":  func(b *builder) (*g.Node, error) { return g.Mul(b.input(3, 4), b.input(4)) },
		"matrix column":  func(b *builder) (*g.Node, error) { return g.Mul(b.input(3, 4), b.input(4, 1)) },
		"vector matrix":  func(b *builder) (*g.Node, error) { return g.Mul(b.input(3), b.input(3, 4)) },
		"dot":            func(b *builder) (*g.Node, error) { return g.Mul(b.input(3), b.input(3)) },
		"transpose":      func(b *builder) (*g.Node, error) { return g.Transpose(b.input(3, 4)) },
		"bias":           func(b *builder) (*g.Node, error) { return g.BroadcastAdd(b.input(3, 4), b.input(1, 4), nil, []byte{0}) },
		"vector bias":    func(b *builder) (*g.Node, error) { return g.BroadcastAdd(b.input(3, 4), b.input(4), nil, []byte{0}) },
		"by row": func(b *builder) (*g.Node, error) {
			return g.BroadcastHadamardDiv(b.input(3), b.input(3, 4), []byte{1}, nil)
		},
		"outer broadcast": func(b *builder) (*g.Node, error) {
			return g.BroadcastSub(b.input(3, 1), b.input(1, 4), []byte{1}, []byte{0})
		},
		"sum down":       func(b *builder) (*g.Node, error) { return g.Sum(b.input(3, 4), 0) },
		"mean across":    func(b *builder) (*g.Node, error) { return g.Mean(b.input(3, 4), 1) },
		"mean":           func(b *builder) (*g.Node, error) { return g.Mean(b.input(3, 4)) },
		"max down":       func(b *builder) (*g.Node, error) { return g.Max(b.input(3, 4), 0) },
		"max across":     func(b *builder) (*g.Node, error) { return g.Max(b.input(3, 4), 1) },
		"norm":           func(b *builder) (*g.Node, error) { return g.Norm(b.input(3, 4), 1, 2) },
		"softmax":        func(b *builder) (*g.Node, error) { return g.SoftMax(b.input(3, 4)) },
		"softmax down":   func(b *builder) (*g.Node, error) { return g.SoftMax(b.input(3, 4), 0) },
		"vector softmax": func(b *builder) (*g.Node, error) { return g.SoftMax(b.input(4)) },
		"log of softmax": func(b *builder) (*g.Node, error) { return g.Log(must(g.SoftMax(b.input(3, 4)))) },
		"log of sigmoid": func(b *builder) (*g.Node, error) { return g.Log(must(g.Sigmoid(b.input(3, 4)))) },
		"rows":           func(b *builder) (*g.Node, error) { return g.Slice(b.input(4, 3), g.S(1, 3)) },
		"row":            func(b *builder) (*g.Node, error) { return g.Slice(b.input(4, 3), g.S(2)) },
		"column":         func(b *builder) (*g.Node, error) { return g.Slice(b.input(4, 3), nil, g.S(1)) },
		"block":          func(b *builder) (*g.Node, error) { return g.Slice(b.input(4, 5), g.S(1, 3), g.S(2, 5)) },
		"stack":          func(b *builder) (*g.Node, error) { return g.Concat(0, b.input(2, 3), b.input(4, 3)) },
		"side by side":   func(b *builder) (*g.Node, error) { return g.Concat(1, b.input(3, 2), b.input(3, 4)) },
		"reshape":        func(b *builder) (*g.Node, error) { return g.Reshape(b.input(3, 4), tensor.Shape{2, 6}) },
		"greater of":     func(b *builder) (*g.Node, error) { return g.MaxBetween(b.input(5), b.input(5)) },
		"lesser of":      func(b *builder) (*g.Node, error) { return g.MinBetween(b.input(5), b.input(5)) },
		"rectify":        func(b *builder) (*g.Node, error) { return g.Rectify(must(g.Sub(b.input(3, 4), b.input(3, 4)))) },
		"leaky rectify":  func(b *builder) (*g.Node, error) { return g.LeakyRelu(must(g.Sub(b.input(9), b.input(9))), 0.1) },
		"cross entropy":  func(b *builder) (*g.Node, error) { return g.BinaryXent(must(g.Sigmoid(b.input(5))), b.input(5)) },
	}
	// Gorgonia's own gradient of these is wrong or missing.
	unsound := map[string]model{
		"log2":           func(b *builder) (*g.Node, error) { return g.Log2(b.input(4)) },
		"inverse root":   func(b *builder) (*g.Node, error) { return g.InverseSqrt(b.input(4)) },
		"floor":          func(b *builder) (*g.Node, error) { return g.Floor(b.input(9)) },
		"ceil":           func(b *builder) (*g.Node, error) { return g.Ceil(b.input(9)) },
		"sign":           func(b *builder) (*g.Node, error) { return g.Sign(must(g.Log(b.input(9)))) },
		"by indices":     func(b *builder) (*g.Node, error) { return g.ByIndices(b.input(3), b.indices(2, 0), 0) },
		"picked columns": func(b *builder) (*g.Node, error) { return g.ByIndices(b.input(3, 4), b.indices(2, 0), 1) },
		"outer product":  func(b *builder) (*g.Node, error) { return g.OuterProd(b.input(2), b.input(3)) },
		"strided":        func(b *builder) (*g.Node, error) { return g.Slice(b.input(6), g.S(0, 6, 2)) },
		"element":        func(b *builder) (*g.Node, error) { return g.Slice(b.input(4, 3), g.S(2), g.S(1)) },
		"log softmax":    func(b *builder) (*g.Node, error) { return g.LogSoftMax(b.input(3, 4)) },
		"column less":    func(b *builder) (*g.Node, error) { return g.Sub(b.input(3, 1), b.input(3)) },
	}
	for i, f := range []func(*g.Node) (*g.Node, error){
		g.Abs, g.Sin, g.Cos, g.Exp, g.Log, g.Neg, g.Square, g.Sqrt, g.Inverse, g.Cube, g.Tanh, g.Sigmoid, g.Log1p, g.Expm1, g.Softplus, g.Mish,
	} {
		sound[fmt.Sprint("unary ", i)] = func(b *builder) (*g.Node, error) { return f(b.input(3, 2)) }
	}
	for i, f := range []func(a, b *g.Node) (*g.Node, error){g.Add, g.Sub, g.HadamardProd, g.HadamardDiv, g.Pow} {
		sound[fmt.Sprint("binary ", i)] = func(b *builder) (*g.Node, error) { return f(b.input(3, 2), b.input(3, 2)) }
		unsound[fmt.Sprint("scalar ", i)] = func(b *builder) (*g.Node, error) { return f(b.input(), b.input(4)) }
	}
	for i, f := range []func(a, b *g.Node, same bool) (*g.Node, error){g.Lt, g.Lte, g.Gt, g.Gte, g.Eq, g.Ne} {
		unsound[fmt.Sprint("comparison ", i)] = func(b *builder) (*g.Node, error) { return f(b.input(9), b.input(9), true) }
	}
	for i, models := range []map[string]model{sound, unsound} {
		for name, build := range models {
			t.Run(name, func(t *testing.T) {
				b := newBuilder(1)
				b.compare(t, must(build(b)), i == 0)
			})
		}
	}
}

func (b *builder) random(rows, cols, depth int) *g.Node {
	if depth == 0 {
		return b.input(rows, cols)
	}
	of := func(rows, cols int) *g.Node { return b.random(rows, cols, b.IntN(depth)) }
	inner := 2 + b.IntN(3)
	switch b.IntN(8) {
	case 0:
		return must(g.HadamardProd(of(rows, cols), of(rows, cols)))
	case 1:
		return must(g.Sub(of(rows, cols), of(rows, cols)))
	case 2:
		return must(g.Tanh(must(g.Mul(of(rows, inner), of(inner, cols)))))
	case 3:
		return must(g.BroadcastAdd(of(rows, cols), must(g.Mean(of(inner, cols), 0)), nil, []byte{0}))
	case 4:
		return must(g.SoftMax(of(rows, cols)))
	case 5:
		return must(g.Sigmoid(of(rows, cols)))
	case 6:
		return must(g.Slice(of(rows+inner, cols), g.S(inner, rows+inner)))
	}
	x := of(rows, cols)
	return must(g.HadamardProd(must(g.Sin(x)), must(g.Cos(x))))
}

func TestRandomGraphsAgreeWithGorgonia(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			b := newBuilder(seed)
			b.compare(t, b.random(2+b.IntN(3), 2+b.IntN(3), 5), true)
		})
	}
}

func TestNodesReceiveTheFittedValues(t *testing.T) {
	for _, kind := range []tensor.Dtype{tensor.Float64, tensor.Float32} {
		array := func(shape tensor.Shape, values ...float64) tensor.Tensor {
			if kind == tensor.Float64 {
				return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
			}
			var narrow []float32
			for _, value := range values {
				narrow = append(narrow, float32(value))
			}
			return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(narrow))
		}
		source := g.NewGraph()
		x := g.NodeFromAny(source, array(tensor.Shape{4, 2}, 0, 0, 1, 0, 0, 1, 2, 3), g.WithName("x"))
		y := g.NodeFromAny(source, array(tensor.Shape{4}, 1, 3, 0, 2), g.WithName("y"))
		w := g.NewVector(source, kind, g.WithShape(2), g.WithName("w"), g.WithInit(g.Zeroes()))
		b := g.NewScalar(source, kind, g.WithName("b"), g.WithValue(array(tensor.Shape{2}, 0, 0).(*tensor.Dense).Get(0)))
		predicted := must(g.Add(must(g.Mul(x, w)), b))
		cost := must(g.Mean(must(g.Square(must(g.Sub(predicted, y))))))

		model, err := fromgorgonia.Import(cost, w, b)
		if err != nil {
			t.Fatal(err)
		}
		fit, err := optim.Fit(t.Context(), model.Loss, optim.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if model.Store(nil) == nil {
			t.Error("a nil fit was stored")
		}
		machine := g.NewTapeMachine(source)
		if err := model.Store(fit); err != nil || machine.RunAll() != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%.3f %.3f %.6f", w.Value().Data(), b.Value().Data(), cost.Value().Data()); got != "[2.000 -1.000] 1.000 0.000000" {
			t.Errorf("%v: w, b and gorgonia's cost are %s", kind, got)
		}
		got, err := fit.Value(model.Expr(predicted), model.Expr(x).To(graph.Rows([][]float64{{5, 1}})))
		if err != nil || math.Abs(got.Scalar()-10) > 1e-6 {
			t.Errorf("%v: a new row gives %v, %v", kind, got, err)
		}
	}
}

func TestNetworkTakesAnyNumberOfRows(t *testing.T) {
	b := newBuilder(2)
	x, w, bias := b.input(6, 3), b.input(3, 4), b.input(1, 4)
	cost := must(g.Mean(must(g.Log(must(g.SoftMax(must(g.BroadcastAdd(must(g.Mul(x, w)), bias, nil, []byte{0}))))))))
	model, err := fromgorgonia.Import(cost, w, bias)
	if err != nil {
		t.Fatal(err)
	}
	rows := model.Expr(x)
	halves := make([]float64, 2)
	for i := range halves {
		value, err := graph.Eval(model.Loss, rows.To(rows.Slice(3*i, 3*i+3)))
		if err != nil {
			t.Fatal(err)
		}
		halves[i] = value.Scalar()
	}
	if whole, _ := model.Loss.Value(); math.Abs(whole.Scalar()-floats.Sum(halves)/2) > 1e-14 {
		t.Errorf("the halves cost %v, and the whole %v", halves, whole)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	b := newBuilder(3)
	w, cube := b.input(3), b.input(2, 2)
	unset := g.NewVector(b.graph, tensor.Float64, g.WithShape(3), g.WithName("unset"))
	total := must(g.Sum(w))
	for want, nodes := range map[string]g.Nodes{
		"the cost is nil":              {nil},
		"it must be a scalar":          {w, w},
		"Dropout":                      {must(g.Sum(must(g.Dropout(w, 0.5)))), w},
		"unset has no value":           {must(g.Mul(w, unset)), w},
		"not an input node":            {total, total},
		"listed twice":                 {total, w, w},
		"not depend on the learnable":  {total, w, cube},
		"at most two dimensions":       {must(g.Sum(must(g.Reshape(cube, tensor.Shape{2, 1, 2})))), cube},
		"holds int, not real numbers":  {total, b.indices(1, 2)},
		"(gorgonia.randomOp) cannot b": {must(g.Mul(w, g.GaussianRandomNode(b.graph, tensor.Float64, 0, 1, 3))), w},
	} {
		if _, err := fromgorgonia.Import(nodes[0], nodes[1:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
