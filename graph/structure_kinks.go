package graph

import "github.com/gradfit/gradfit/internal/ir"

// largestSmoothed leaves alone the kinks in a matrix so large that it is meant never to be stored.
const largestSmoothed = 1 << 22

// A Kink is an absolute value, a minimum, a maximum, a sign or a comparison that [Smooth] has rounded off.
type Kink struct {
	// Offset is zero where the kink is.
	Offset Expr
	// Width is a scalar input: how far from the kink the rounding reaches.
	Width Expr
	// Slope is an input of Offset's shape. It shifts the rounding, so that at the kink itself
	// the slope is the left one for -1, the right one for 1, and in between otherwise.
	Slope Expr
	// SlopeHere is, in the same terms, the slope that the rounded kink has at the current point.
	SlopeHere Expr
}

// Smooth returns loss with a continuous gradient, and the kinks that it rounded off for that.
// A minimum of the result is one of loss in the limit as each Width goes to zero, or as each
// Slope comes to equal its SlopeHere.
func Smooth(loss Expr) (Expr, []Kink) {
	var kinks []Kink
	newKink := func(offset Expr) *Kink {
		slope := Array{offset.Shape(), make([]float64, offset.shape().Size())}.Expr()
		kinks = append(kinks, Kink{offset, Array{Shape{}, []float64{1}}.Expr(), slope, slope})
		return &kinks[len(kinks)-1]
	}
	felt := feltNodes(loss)
	smooth := ir.Rewriter(func(old, rebuilt *ir.Node) *ir.Node {
		if !felt[old] || old.Shape.Rank == 2 && old.Shape.Size() > largestSmoothed {
			return rebuilt
		}
		was, in := exprs(old.Args), exprs(rebuilt.Args)
		switch old.Fn {
		case table["abs"]:
			return newKink(was[0]).greater(in[0].Times(0.5), in[0].Times(-0.5)).Times(2).node()
		case table["max"]:
			return newKink(was[0].Sub(was[1])).greater(in[0], in[1]).node()
		case table["min"]:
			return newKink(was[0].Sub(was[1])).greater(in[0].Neg(), in[1].Neg()).Neg().node()
		case table["sign"]:
			return newKink(was[0]).ramp(in[0]).Times(2).Plus(-1).node()
		case less, lessEqual:
			return newKink(was[1].Sub(was[0])).ramp(in[1].Sub(in[0])).node()
		case table["where"]:
			if !isComparison(was[0].node()) {
				return Where(was[0], in[1], in[2]).node()
			}
			return chain(in[0], in[1]).Add(chain(Const(1).Sub(in[0]), in[2])).node()
		}
		return rebuilt
	})(loss.node())
	return wrap(smooth), kinks
}

func isComparison(n *ir.Node) bool { return n.Fn == less || n.Fn == lessEqual }

// feltNodes lists the varying nodes whose slope reaches the loss.
func feltNodes(loss Expr) map[*ir.Node]bool {
	varies, felt := varyingIn(loss), map[*ir.Node]bool{}
	var visit func(*ir.Node)
	visit = func(n *ir.Node) {
		if felt[n] || !varies[n] || n.Kind == ir.Custom || n.Fn == equal {
			return
		}
		felt[n] = true
		for i, arg := range n.Args {
			if condition := n.Fn == table["where"] && i == 0; !isComparison(n) && (!condition || isComparison(arg)) {
				visit(arg)
			}
		}
	}
	visit(loss.node())
	return felt
}

// greater is the Moreau envelope of max(a, b), shifted by k.Slope. It is never above the maximum.
func (k *Kink) greater(a, b Expr) Expr {
	k.SlopeHere = clip(k.Slope.Add(a.Sub(b).Div(k.Width)))
	slope := Constant(k.SlopeHere) // it maximises the expression below, so its own change does not count
	share := slope.Plus(1).Times(0.5)
	return chain(share, a).Add(chain(Const(1).Sub(share), b)).Sub(Square(slope.Sub(k.Slope)).Mul(k.Width.Times(0.25)))
}

// ramp rises from 0 to 1 as x passes zero, along the cubic that is level at both ends.
func (k *Kink) ramp(x Expr) Expr {
	t := clip(x.Div(k.Width))
	return t.Mul(Const(3).Sub(Square(t))).Times(0.25).Plus(0.5)
}

func clip(x Expr) Expr { return Min(Max(x, Const(-1)), Const(1)) }
