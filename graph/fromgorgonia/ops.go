package fromgorgonia

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// call is one use of an op. Gorgonia exports neither its ops' types nor their settings, so they
// are told apart by name and read by reflection.
type call struct {
	*gorgonia.Node
	in       []graph.Expr
	settings reflect.Value
}

func (c call) number(field string) int { return int(c.settings.FieldByName(field).Int()) }
func (c call) flag(field string) bool  { return c.settings.FieldByName(field).Bool() }

func (c call) list(field string) []int {
	values := c.settings.FieldByName(field)
	list := make([]int, values.Len())
	for i := range list {
		list[i] = int(values.Index(i).Int())
	}
	return list
}

// ops translates each op, by the name of its type. The zero Expr refuses this use of it.
var ops = map[string]func(call) graph.Expr{
	"elemUnaryOp": unary,
	"elemBinOp":   binary,
	"linAlgBinOp": product,
	"minBetween":  func(c call) graph.Expr { return graph.Min(c.aligned()) },
	"maxBetween":  func(c call) graph.Expr { return graph.Max(c.aligned()) },
	"sumOp":       func(c call) graph.Expr { return reduce(c, graph.Sum, graph.RowSums, graph.ColSums) },
	"maxOp":       func(c call) graph.Expr { return reduce(c, graph.Largest, graph.RowLargest, colLargest) },
	"softmaxOp":   softmax,
	"sizeOp":      size,
	"repeatOp":    repeat,
	"sliceOp":     slice,
	"reshapeOp":   func(c call) graph.Expr { return c.in[0] },
	"dtConvOp":    conversion,
	"transposeOp": func(c call) graph.Expr { return c.in[0].T() },
	"diagFlatOp":  func(c call) graph.Expr { return graph.Diag(c.in[0]) },
	"concatOp":    concat,
	"atOp":        at,
	"byIndicesOp": func(c call) graph.Expr {
		return along(c.number("axis"), c.in[0], func(x graph.Expr) graph.Expr { return x.Gather(c.in[1]) })
	},
}

func (m *Model) translate(n *gorgonia.Node) graph.Expr {
	if n.Op() == nil {
		return value(n).Named(n.Name())
	}
	c := call{Node: n, settings: reflect.Indirect(reflect.ValueOf(n.Op()))}
	kind := strings.TrimPrefix(c.settings.Type().String(), "gorgonia.")
	switch {
	case kind == "constantTensor":
		return value(n)
	case kind == "constantScalar":
		number, err := value(n).Value()
		if err != nil {
			return graph.Invalid(err)
		}
		return graph.Const(number.Scalar())
	case ops[kind] == nil:
		return unsupported(n)
	}
	// The graph's From method answers for the wrong node once any has been removed, as Log(1 - x) does.
	for _, pointer := range reflect.ValueOf(n).Elem().FieldByName("children").Seq2() {
		child := m.Expr((*gorgonia.Node)(pointer.UnsafePointer()))
		if child.Err() != nil {
			return child
		}
		c.in = append(c.in, child)
	}
	if e := ops[kind](c); !e.IsZero() {
		return conform(e, n)
	}
	return unsupported(n)
}

func unsupported(n *gorgonia.Node) graph.Expr {
	return graph.Invalid(fmt.Errorf("fromgorgonia: the op %v (%T) cannot be imported", n.Op(), n.Op()))
}

// conform gives e the shape of n. Gorgonia passes freely between (), (1) and (1, 1), and between
// a vector and a matrix of one row or column. The row count is left to follow the data.
func conform(e graph.Expr, n *gorgonia.Node) graph.Expr {
	dims := []int(n.Shape())
	switch {
	case len(dims) > 2:
		return graph.Invalid(fmt.Errorf("fromgorgonia: %s has shape %v; an array may have at most two dimensions", n.Name(), n.Shape()))
	case slices.Equal(e.Shape(), dims):
		return e
	case e.Shape().Size() != graph.Shape(dims).Size():
		return e.Reshape(dims...) // which says that they do not fit
	case len(dims) == 2 && dims[0] == 1:
		return e.AsRow()
	case len(dims) > 0:
		dims[0] = -1
	}
	return e.Reshape(dims...)
}

// unaries has the functions that formulas lack, or know by another name.
var unaries = map[string]func(graph.Expr) graph.Expr{
	"ln":      logarithm,
	"neg":     graph.Expr.Neg,
	"inv":     graph.Const(1).Div,
	"invSqrt": func(x graph.Expr) graph.Expr { return x.Pow(graph.Const(-0.5)) },
	"cube":    func(x graph.Expr) graph.Expr { return x.Pow(graph.Const(3)) },
}

var functions = graph.Functions()

func unary(c call) graph.Expr {
	name := c.Op().String()
	if f, ok := unaries[name]; ok {
		return f(c.in[0])
	}
	if f, ok := functions[name]; ok {
		return f.Apply(c.in[0])
	}
	return graph.Expr{}
}

// logarithm undoes the exponential that a softmax ends with, which may underflow.
func logarithm(x graph.Expr) graph.Expr {
	if n := ir.Ref(x).Node(); n.Kind == ir.Map && n.Name() == "exp" {
		return graph.Expr(ir.RefTo(n.Args[0]))
	}
	return graph.Log(x)
}

var binaries = map[string]func(a, b graph.Expr) graph.Expr{
	"+": graph.Expr.Add, "-": graph.Expr.Sub, "⊙": graph.Expr.Mul, "÷": graph.Expr.Div, "^": graph.Expr.Pow,
	"<": graph.Expr.Less, "<=": graph.Expr.LessEqual, ">": graph.Expr.Greater, ">=": graph.Expr.GreaterEqual,
	"==": graph.Expr.Equal, "!=": graph.Expr.NotEqual,
}

func binary(c call) graph.Expr {
	symbol, _, _ := strings.Cut(c.Op().String(), " ")
	return binaries[symbol](c.aligned())
}

// aligned gives two operands the result's shape, where NumPy's rules would make a matrix of a column and a vector.
func (c call) aligned() (a, b graph.Expr) {
	align := func(x graph.Expr) graph.Expr {
		if x.Shape().Size() == 1 && (len(x.Shape()) == 0 || c.Shape().TotalSize() > 1) {
			return scalar(x)
		}
		return conform(x, c.Node)
	}
	return align(c.in[0]), align(c.in[1])
}

func scalar(x graph.Expr) graph.Expr {
	if len(x.Shape()) == 0 {
		return x
	}
	return x.Reshape()
}

func product(c call) graph.Expr {
	a, b, symbol := c.in[0], c.in[1], c.Op().String()
	if c.flag("transA") {
		a = a.T()
	}
	if c.flag("transB") {
		b = b.T()
	}
	switch {
	case strings.Contains(symbol, "⋅"):
		return graph.Dot(a.Flatten(), b.Flatten())
	case strings.Contains(symbol, "⊗"):
		return graph.DotProducts(a.Flatten(), b.Flatten())
	case strings.Contains(symbol, " b"):
		return a.MatMul(b.Flatten())
	}
	return a.MatMul(b)
}

func reduce(c call, all, byRow, byCol func(graph.Expr) graph.Expr) graph.Expr {
	switch axes := c.list("along"); {
	case len(axes) != 1 || len(c.in[0].Shape()) < 2:
		return all(c.in[0])
	case axes[0] == 1:
		return byRow(c.in[0])
	}
	return byCol(c.in[0])
}

func colLargest(x graph.Expr) graph.Expr { return graph.RowLargest(x.T()) }

func softmax(c call) graph.Expr {
	x := c.in[0]
	switch axis := c.number("axis"); {
	case len(x.Shape()) < 2:
		x = x.Sub(graph.LogSumExp(x))
	case axis == 0 || axis == -2:
		x = x.Sub(graph.RowLogSumExp(x.T()))
	default:
		x = x.Sub(graph.RowLogSumExp(x).AsColumn())
	}
	if c.flag("isLog") {
		return x
	}
	return graph.Exp(x)
}

func size(c call) graph.Expr {
	return graph.Expr(ir.RefTo(ir.New(ir.Node{Kind: ir.Extent, Sizes: []ir.Size{{Of: ir.Ref(c.in[0]).Node(), Cols: c.number("axis") == 1}}})))
}

// repeat is one axis of a broadcast. Its second input is the size of the other operand.
func repeat(c call) graph.Expr {
	x, count, axis := ir.Ref(c.in[0].AsColumn()).Node(), ir.Ref(c.in[1]).Node(), c.number("along")
	if count.Kind != ir.Extent || x.Shape.Dims()[axis] != 1 {
		return graph.Expr{}
	}
	sizes := ir.SizesOf(x)
	sizes[axis] = count.Sizes[0]
	values := ir.Ref(c.in[0].Flatten()).Node()
	return graph.Expr(ir.RefTo(ir.New(ir.Node{Kind: ir.Broadcast, Axis: []ir.Axis{ir.Col, ir.Row}[axis], Args: []*ir.Node{values}, Sizes: sizes})))
}

// along applies a function of rows to the given axis.
func along(axis int, x graph.Expr, f func(graph.Expr) graph.Expr) graph.Expr {
	if axis == 1 {
		return f(x.T()).T()
	}
	return f(x)
}

func slice(c call) graph.Expr {
	x, axis := c.in[0], c.number("along")
	if c.settings.FieldByName("Slice").IsNil() || axis >= len(x.Shape()) {
		return x
	}
	bounds := c.Op().(tensor.Slice)
	from, to, step := bounds.Start(), min(bounds.End(), x.Shape()[axis]), max(bounds.Step(), 1)
	if axis == 0 && step == 1 {
		return x.Slice(from, to)
	}
	// Gorgonia leaves out the last element of some strided slices, so its shape gives the count.
	count := graph.Shape(c.Shape()).Size() / (x.Shape().Size() / x.Shape()[axis])
	indices, numbers := make([]int, count), make([]float64, count)
	for i := range indices {
		indices[i], numbers[i] = from+i*step, float64(from+i*step)
	}
	if axis == 1 {
		return x.SelectCols(indices...)
	}
	return x.Gather(graph.Vector(numbers))
}

func concat(c call) graph.Expr {
	if c.number("axis") == 1 {
		return graph.Columns(c.in...)
	}
	return graph.Concat(c.in...)
}

func at(c call) graph.Expr {
	x := c.in[0]
	for _, i := range c.list("coordinates") {
		x = x.At(i)
	}
	return x
}

func conversion(c call) graph.Expr {
	if c.Dtype() != tensor.Float64 && c.Dtype() != tensor.Float32 {
		return graph.Expr{}
	}
	return c.in[0]
}
