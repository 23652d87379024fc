package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// Add returns e + other.
func (e Expr) Add(other Expr) Expr { return apply(ir.Add, e, other) }

// Sub returns e - other.
func (e Expr) Sub(other Expr) Expr { return apply(ir.Sub, e, other) }

// Mul returns e × other, element by element.
func (e Expr) Mul(other Expr) Expr { return apply(ir.Mul, e, other) }

// Div returns e / other.
func (e Expr) Div(other Expr) Expr { return apply(ir.Div, e, other) }

// Neg returns -e.
func (e Expr) Neg() Expr { return apply(ir.Neg, e) }

// Times returns factor × e.
func (e Expr) Times(factor float64) Expr { return Const(factor).Mul(e) }

// Plus returns e + term.
func (e Expr) Plus(term float64) Expr { return e.Add(Const(term)) }

// Square returns x².
func Square(x Expr) Expr { return apply(ir.Square, x) }

// multipliedOut is the largest whole power taken by multiplying, which stays within 4 ulp.
const multipliedOut = 4

// Pow returns e to the given power.
func (e Expr) Pow(power Expr) Expr {
	n := power.node()
	if n.Fn == ir.Neg && n.Args[0].Kind == ir.Const {
		n = ir.Number(-n.Args[0].Value)
	}
	switch p := n.Value; {
	case n.Kind != ir.Const || p == 0:
	case p == 1:
		return e
	case p == 0.5:
		return Sqrt(e)
	case p == -0.5 || p < 0 && p >= -multipliedOut && p == math.Trunc(p):
		return Const(1).Div(e.Pow(Const(-p)))
	case p == 3:
		return Square(e).Mul(e)
	case p == 2 || p == multipliedOut:
		return Square(e.Pow(Const(p / 2)))
	}
	return call("pow", e, power)
}

// Less is 1 where e < other, and otherwise 0.
func (e Expr) Less(other Expr) Expr { return apply(less, e, other) }

// LessEqual is 1 where e ≤ other, and otherwise 0.
func (e Expr) LessEqual(other Expr) Expr { return apply(lessEqual, e, other) }

// Greater is 1 where e > other, and otherwise 0.
func (e Expr) Greater(other Expr) Expr { return other.Less(e) }

// GreaterEqual is 1 where e ≥ other, and otherwise 0.
func (e Expr) GreaterEqual(other Expr) Expr { return other.LessEqual(e) }

// Equal is 1 where e = other, and otherwise 0.
func (e Expr) Equal(other Expr) Expr { return apply(equal, e, other) }

// NotEqual is 1 where e ≠ other, and otherwise 0.
func (e Expr) NotEqual(other Expr) Expr { return Const(1).Sub(e.Equal(other)) }

// apply maps fn over arguments that it broadcasts as NumPy does.
func apply(fn *ir.Function, args ...Expr) Expr {
	if len(args) != fn.Arity() {
		return Invalid(fmt.Errorf("graph: %s takes %d arguments, not %d", fn.Name, fn.Arity(), len(args)))
	}
	if e := build(ir.Node{Kind: ir.Map, Fn: fn}, args...); e.Err() == nil {
		return e
	}
	args, err := broadcastAll(args)
	if err != nil {
		return refuse(fmt.Errorf("graph: %s: %w", fn.Name, err), args...)
	}
	return build(ir.Node{Kind: ir.Map, Fn: fn}, args...)
}

// Broadcast repeats x to the shape of like.
func Broadcast(x, like Expr) Expr {
	if x.rank() == 0 {
		return broadcastTo(x, ir.All, ir.SizesOf(like.node())...)
	}
	both, err := broadcastAll([]Expr{like, x})
	if err == nil && both[0].shape() != like.shape() {
		err = ir.Mismatch(x.shape(), like.shape())
	}
	if err != nil {
		return refuse(fmt.Errorf("graph: broadcast: %w", err), x, like)
	}
	return both[1]
}

// broadcastAll brings the arguments that are not scalars to one shape.
func broadcastAll(args []Expr) ([]Expr, error) {
	rank := 0
	var lengths [2]int // down and across; a vector lies across
	var sizes [2]ir.Size
	var owners [2]Expr
	for _, arg := range args {
		rank = max(rank, arg.rank())
		for d, size := range ir.SizesOf(arg.node()) {
			axis, length := d+2-arg.rank(), arg.Shape()[d]
			if owners[axis].IsZero() || lengths[axis] == 1 && length != 1 {
				owners[axis], lengths[axis], sizes[axis] = arg, length, size
			} else if length != 1 && length != lengths[axis] {
				return args, ir.Mismatch(owners[axis].shape(), arg.shape())
			}
		}
	}
	target, args := ir.ShapeOf(lengths[2-rank:]...), slices.Clone(args)
	for i, arg := range args {
		switch shape := arg.shape(); {
		case shape.Rank == 0 || shape == target:
		case shape.Rank == 1 && rank == 2 && shape.Rows == target.Cols, shape.Rank == 2 && shape.Cols == target.Cols:
			args[i] = broadcastTo(arg.Flatten(), ir.Col, sizes[:]...)
		case shape.Rank == 2 && shape.Rows == target.Rows:
			args[i] = broadcastTo(arg.Flatten(), ir.Row, sizes[:]...)
		default:
			args[i] = broadcastTo(arg.Reshape(), ir.All, sizes[2-rank:]...)
		}
	}
	return args, nil
}

// broadcastTo repeats x, which is a scalar or has a number for each row or column.
func broadcastTo(x Expr, axis ir.Axis, sizes ...ir.Size) Expr {
	if len(sizes) == 0 {
		return x
	}
	return build(ir.Node{Kind: ir.Broadcast, Axis: axis, Sizes: sizes}, x)
}

func zerosLike(e Expr) Expr { return Broadcast(Const(0), e) }
