package graph

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gradfit/gradfit/internal/ir"
)

// Op is an operation on whole arrays with a derivative of its own.
// To return several results, pack them in one vector and slice it.
type Op struct {
	Name string

	// Shape gives the shape of the result, or says why the inputs do not fit.
	Shape func(in []Shape) (Shape, error)

	// Kernel prepares to compute the result for inputs of these shapes. It is called once for each
	// binding, so scratch memory allocated here is not shared and costs nothing per step.
	Kernel func(in []Shape) Kernel

	// Gradient is the derivative. If it is nil, asking for one is an error.
	Gradient GradientFunc

	once  sync.Once
	inner *ir.Op
}

// Kernel fills out from in, which it must not change. An error ends a fit, unless it wraps [ErrUndefined].
type Kernel func(out Array, in []Array) error

// ErrUndefined is matched by the error of an expression that has no value at one point but may have at
// others, such as a failed factorisation or an [ODE] that blows up. An optimiser refuses a step to such a point.
var ErrUndefined = ir.ErrUndefined

// GradientFunc gives the gradient of a loss in each input, from its gradient in the result, the adjoint.
// It must use only the expressions it is given and constants. A zero Expr stands for no gradient.
type GradientFunc func(in []Expr, out, adjoint Expr) []Expr

// Apply returns the result of op. Applications to the same inputs are computed once.
func (op *Op) Apply(inputs ...Expr) Expr {
	if op.Shape == nil || op.Kernel == nil {
		return Invalid(fmt.Errorf("graph: op %q needs a Shape and a Kernel", op.Name))
	}
	op.once.Do(func() {
		op.inner = &ir.Op{Name: op.Name, Shape: op.shape, Kernel: op.kernel}
		if op.Gradient != nil {
			op.inner.Rule = rule(op.Gradient)
		}
	})
	return applyOp(op.inner, nil, inputs...)
}

func (op *Op) shape(in []ir.Shape, _ []int) (ir.Shape, error) {
	shape, err := op.Shape(shapes(in))
	if err == nil && (len(shape) > 2 || shape.Rows() < 0 || shape.Cols() < 0) {
		err = fmt.Errorf("%v is not the shape of a scalar, a vector or a matrix", shape)
	}
	return ir.ShapeOf(shape...), err
}

func (op *Op) kernel(in []ir.Shape, _ []int) ir.Kernel {
	inShapes := shapes(in)
	outShape, _ := op.Shape(inShapes) // the plan has checked it
	kernel, arrays := op.Kernel(inShapes), make([]Array, len(in))
	return func(out ir.Matrix, in []ir.Matrix) error {
		for i, m := range in {
			arrays[i] = Array{inShapes[i], m.Data}
		}
		return kernel(Array{outShape, out.Data}, arrays)
	}
}

func shapes(in []ir.Shape) []Shape {
	result := make([]Shape, len(in))
	for i, shape := range in {
		result[i] = shape.Dims()
	}
	return result
}

// WithGradient returns value with a derivative of the caller's, in the given inputs and nothing else.
func WithGradient(value Expr, inputs []Expr, gradient GradientFunc) Expr {
	if gradient == nil {
		return Invalid(errors.New("graph: WithGradient needs a gradient"))
	}
	return build(ir.Node{Kind: ir.Custom, Rule: rule(func(in []Expr, out, g Expr) []Expr {
		return append([]Expr{{}}, gradient(in[1:], out, g)...)
	})}, append([]Expr{value}, inputs...)...)
}

// Constant returns x with no gradient.
func Constant(x Expr) Expr { return build(ir.Node{Kind: ir.Custom}, x) }

func applyOp(op *ir.Op, sizes []ir.Size, inputs ...Expr) Expr {
	return build(ir.Node{Kind: ir.Apply, Op: op, Sizes: sizes}, inputs...)
}

// stateless makes a kernel of a function that needs no memory of its own and cannot fail.
func stateless(f func(out ir.Matrix, in []ir.Matrix)) func([]ir.Shape, []int) ir.Kernel {
	return func([]ir.Shape, []int) ir.Kernel {
		return func(out ir.Matrix, in []ir.Matrix) error {
			f(out, in)
			return nil
		}
	}
}

func sameShape(in []ir.Shape, _ []int) (ir.Shape, error) { return in[0], nil }
