package analysis

import (
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// largestSmoothed leaves alone the kinks in a matrix so large that it is meant never to be stored.
const largestSmoothed = 1 << 22

// A Kink is an absolute value, a minimum, a maximum, a sign or a comparison that [Smooth] has rounded off.
type Kink struct {
	// Offset is zero where the kink is.
	Offset graph.Expr
	// Width is a scalar input: how far from the kink the rounding reaches.
	Width graph.Expr
	// Slope is an input of Offset's shape. It shifts the rounding, so that at the kink itself
	// the slope is the left one for -1, the right one for 1, and in between otherwise.
	Slope graph.Expr
	// SlopeHere is, in the same terms, the slope that the rounded kink has at the current point.
	SlopeHere graph.Expr
}

// Smooth returns loss with a continuous gradient, and the kinks that it rounded off for that.
// A minimum of the result is one of loss in the limit as each Width goes to zero, or as each
// Slope comes to equal its SlopeHere.
func Smooth(loss graph.Expr) (graph.Expr, []Kink) {
	var kinks []Kink
	newKink := func(offset graph.Expr) *Kink {
		slope := graph.Array{Shape: offset.Shape(), Data: make([]float64, offset.Shape().Size())}.Expr()
		kinks = append(kinks, Kink{offset, graph.Array{Shape: graph.Shape{}, Data: []float64{1}}.Expr(), slope, slope})
		return &kinks[len(kinks)-1]
	}
	reached := differentiated(loss)
	smooth := ir.Rewriter(func(old, rebuilt *ir.Node) *ir.Node {
		if !reached[old] || old.Shape.Rank == 2 && old.Shape.Size() > largestSmoothed {
			return rebuilt
		}
		was, in := args(old), args(rebuilt)
		switch old.Fn {
		case abs:
			return node(newKink(was[0]).greater(in[0].Times(0.5), in[0].Times(-0.5)).Times(2))
		case greatest:
			return node(newKink(was[0].Sub(was[1])).greater(in[0], in[1]))
		case least:
			return node(newKink(was[0].Sub(was[1])).greater(in[0].Neg(), in[1].Neg()).Neg())
		case sign:
			return node(newKink(was[0]).ramp(in[0]).Times(2).Plus(-1))
		case less, lessEqual:
			return node(newKink(was[1].Sub(was[0])).ramp(in[1].Sub(in[0])))
		case where:
			if !isComparison(node(was[0])) {
				return node(graph.Where(was[0], in[1], in[2]))
			}
			return node(chain(in[0], in[1]).Add(chain(graph.Const(1).Sub(in[0]), in[2])))
		}
		return rebuilt
	})(node(loss))
	return expr(smooth), kinks
}

func isComparison(n *ir.Node) bool { return n.Fn == less || n.Fn == lessEqual }

// differentiated lists the varying nodes whose slope reaches the loss.
func differentiated(loss graph.Expr) map[*ir.Node]bool {
	varies, reached := Varying(loss), map[*ir.Node]bool{}
	var visit func(*ir.Node)
	visit = func(n *ir.Node) {
		if reached[n] || !varies[n] || n.Kind == ir.Custom || n.Fn == equal {
			return
		}
		reached[n] = true
		for i, arg := range n.Args {
			if condition := n.Fn == where && i == 0; !isComparison(n) && (!condition || isComparison(arg)) {
				visit(arg)
			}
		}
	}
	visit(node(loss))
	return reached
}

// greater is the Moreau envelope of max(a, b), shifted by k.Slope. It is never above the maximum.
func (k *Kink) greater(a, b graph.Expr) graph.Expr {
	k.SlopeHere = clip(k.Slope.Add(a.Sub(b).Div(k.Width)))
	slope := graph.Constant(k.SlopeHere) // it maximises the expression below, so its own change does not count
	share := slope.Plus(1).Times(0.5)
	return chain(share, a).Add(chain(graph.Const(1).Sub(share), b)).Sub(graph.Square(slope.Sub(k.Slope)).Mul(k.Width.Times(0.25)))
}

// ramp rises from 0 to 1 as x passes zero, along the cubic that is level at both ends.
func (k *Kink) ramp(x graph.Expr) graph.Expr {
	t := clip(x.Div(k.Width))
	return t.Mul(graph.Const(3).Sub(graph.Square(t))).Times(0.25).Plus(0.5)
}

func clip(x graph.Expr) graph.Expr { return graph.Min(graph.Max(x, graph.Const(-1)), graph.Const(1)) }

// chain is a product in which zero times anything is zero.
func chain(a, b graph.Expr) graph.Expr { return expr(ir.Chain.Of(node(a), node(b))) }
