package simplify

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/vec"
)

// elementwise returns a simpler form of the Map n, or nil.
func (s *simplifier) elementwise(n *ir.Node) *ir.Node {
	for _, rule := range []func(*ir.Node) *ir.Node{s.folded, s.identity, s.beforeBroadcast, s.factored, s.rescaled, s.superposed, s.outerSum, s.inParts} {
		if simpler := rule(n); simpler != nil {
			return simpler
		}
	}
	if n.Fn == ir.Accumulate {
		return s.call(ir.Add, n.Args...)
	}
	return nil
}

func (s *simplifier) folded(n *ir.Node) *ir.Node {
	if slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return arg.Kind != ir.Const }) {
		return nil
	}
	values := make([]float64, 4)
	for i, arg := range n.Args {
		values[i+1] = arg.Value
	}
	n.Fn.Eval(values[:1], values[1:2], values[2:3], values[3:])
	return s.number(values[0])
}

func (s *simplifier) identity(n *ir.Node) *ir.Node {
	a, b, fn := n.Args[0], n.Args[len(n.Args)-1], n.Fn
	product := fn == ir.Mul || fn == ir.Chain
	switch {
	case addsNothing(fn, b), (product || fn == ir.Div) && b.Is(1):
		return a
	case fn.Commutes && addsNothing(fn, a), product && a.Is(1):
		return b
	case fn == ir.Chain && (a.Is(0) || b.Is(0)):
		return s.broadcastTo(s.number(0), ir.All, ir.SizesOf(larger(a, b)))
	case fn == ir.Neg && a.Fn == ir.Neg:
		return a.Args[0]
	case fn == ir.Add && b.Fn == ir.Neg:
		return s.call(ir.Sub, a, b.Args[0])
	case fn == ir.Symmetric && a.Parity == ir.Even:
		return a
	case product && a.Shape.Rank > 0 && b.Shape.Rank == 0:
		return s.call(fn, b, a) // the other rules look for a scalar factor on the left
	}
	return nil
}

// addsNothing reports whether x is the zero that fn leaves every number alone with. -0 + 0 is not -0.
func addsNothing(fn *ir.Function, x *ir.Node) bool {
	negative := math.Signbit(x.Value)
	return x.Is(0) && (fn == ir.Accumulate || fn == ir.Add && negative || fn == ir.Sub && !negative)
}

func larger(a, b *ir.Node) *ir.Node {
	if a.Shape.Rank < b.Shape.Rank {
		return b
	}
	return a
}

func (s *simplifier) broadcastTo(x *ir.Node, axis ir.Axis, sizes []ir.Size) *ir.Node {
	if len(sizes) == 0 {
		return x
	}
	return s.node(ir.New(ir.Node{Kind: ir.Broadcast, Axis: axis, Args: []*ir.Node{x}, Sizes: sizes}))
}

// beforeBroadcast works on numbers before they are repeated, instead of after.
func (s *simplifier) beforeBroadcast(n *ir.Node) *ir.Node {
	if !slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return arg.Kind == ir.Broadcast }) {
		return nil
	}
	for _, axis := range []ir.Axis{ir.All, ir.Row, ir.Col} {
		args, sizes, others := slices.Clone(n.Args), []ir.Size(nil), false
		for i, arg := range args {
			if arg.Kind == ir.Broadcast && arg.Axis == axis {
				args[i], sizes = arg.Args[0], arg.Sizes
			} else if arg.Shape.Rank > 0 {
				others = true
			}
		}
		if sizes != nil && !others && n.Fn != ir.Symmetric {
			return s.broadcastTo(s.call(n.Fn, args...), axis, sizes)
		}
		if sizes != nil && others && axis == ir.All {
			return s.call(n.Fn, args...)
		}
	}
	return nil
}

// factor splits a term of a gradient into a scalar and an array. The scalar is nil if there is none.
func (s *simplifier) factor(n *ir.Node) (scalar, rest *ir.Node) {
	switch {
	case n.Shape.Rank > 0 && n.Fn == ir.Chain && n.Args[0].Shape.Rank == 0:
		return n.Args[0], n.Args[1]
	case n.Shape.Rank > 0 && n.Fn == ir.Neg:
		return s.number(-1), n.Args[0]
	}
	return nil, n
}

// factored moves scalar factors outward, where they end up multiplying a sum and not its terms.
// That also lets a gradient share the pass of the value whose total it is scaled by.
func (s *simplifier) factored(n *ir.Node) *ir.Node {
	a, b := n.Args[0], n.Args[len(n.Args)-1]
	if fn := n.Fn; fn != ir.Chain && fn != ir.Symmetric && fn != ir.Sub && fn != ir.Add {
		return nil
	}
	left, restA := s.factor(a)
	right, restB := s.factor(b)
	switch {
	case n.Fn == ir.Chain && right != nil && a.Shape.Rank == 0:
		return s.call(ir.Chain, s.call(ir.Chain, a, right), restB)
	case n.Fn == ir.Chain && left != nil:
		return s.call(ir.Chain, left, s.call(ir.Chain, restA, b))
	case n.Fn == ir.Chain && right != nil:
		return s.call(ir.Chain, right, s.call(ir.Chain, a, restB))
	case n.Fn == ir.Symmetric && left != nil:
		return s.call(ir.Chain, left, s.call(ir.Symmetric, restA))
	case n.Fn == ir.Sub && b.Fn == ir.Chain && right != nil && right.Kind == ir.Const: // a sum can take in the product
		return s.call(ir.Add, a, s.call(ir.Chain, s.number(-right.Value), restB))
	case n.Fn == ir.Add && left != nil && left == right:
		return s.call(ir.Chain, left, s.call(ir.Add, restA, restB))
	case n.Fn == ir.Add && a.Fn == ir.Chain && b.Fn == ir.Chain && left != nil && right != nil && left.Kind == ir.Const && right.Is(-left.Value):
		return s.call(ir.Chain, left, s.call(ir.Sub, restA, restB))
	}
	return nil
}

// rescaled saves passes over an array that is scaled. A quotient becomes a product only where
// that is exact: 49 × (1/49) is less than 1.
func (s *simplifier) rescaled(n *ir.Node) *ir.Node {
	a, b := n.Args[0], n.Args[len(n.Args)-1]
	scaled := b.Fn == ir.Mul && b.Shape.Rank > 0 && b.Args[0].Shape.Rank == 0
	switch {
	case n.Fn == ir.Div && isPowerOfTwo(b) && vec.Finite(1/b.Value):
		return s.call(ir.Mul, s.number(1/b.Value), a)
	case n.Fn == ir.Neg && scaled:
		return s.call(ir.Mul, s.call(ir.Neg, b.Args[0]), b.Args[1])
	case n.Fn == ir.Mul && scaled && b.Args[1].Kind == ir.SquaredDistance && isPowerOfTwo(a) && math.Abs(a.Value) <= 1:
		// The -1/2 of a Gaussian kernel joins its lengthscale. Other factors could leave the range of numbers.
		return s.call(ir.Mul, s.call(ir.Mul, a, b.Args[0]), b.Args[1])
	}
	return nil
}

// superposed fills one array with the terms of a derivative that each fill part of one.
func (s *simplifier) superposed(n *ir.Node) *ir.Node {
	a, b := n.Args[0], n.Args[len(n.Args)-1]
	switch {
	case n.Fn != ir.Accumulate || b.Op == nil || !b.Op.Superposes:
	case a.Op == b.Op:
		return s.node(ir.New(ir.Node{Kind: ir.Apply, Op: a.Op, Args: slices.Concat(a.Args, b.Args), Sizes: slices.Concat(a.Sizes, b.Sizes[1:])}))
	case a.Fn == ir.Add:
		if i := slices.IndexFunc(a.Args, func(term *ir.Node) bool { return term.Op == b.Op }); i >= 0 {
			return s.call(ir.Add, a.Args[1-i], s.call(ir.Accumulate, a.Args[i], b))
		}
	}
	return nil
}

// inParts takes a function apart, so that its derivative need not repeat the costly part.
func (s *simplifier) inParts(n *ir.Node) *ir.Node {
	if n.Fn.Finish == nil || n.Shape.Rank == 0 {
		return nil
	}
	args := []*ir.Node{n.Args[0]}
	for _, part := range n.Fn.Parts {
		args = append(args, s.call(part, s.unsigned(n.Args[0])))
	}
	return s.call(n.Fn.Finish, args...)
}

// unsigned returns the same node for x and -x: one of the two.
func (s *simplifier) unsigned(x *ir.Node) *ir.Node {
	isNegated := func(n *ir.Node) bool { return n.Fn == ir.Neg || n.Kind == ir.Const && n.Value < 0 }
	if isNegated(x) || x.Fn == ir.Mul && x.Args[0].Shape.Rank == 0 && isNegated(x.Args[0]) {
		return s.call(ir.Neg, x)
	}
	return x
}

// isPowerOfTwo picks the factors that do not round.
func isPowerOfTwo(n *ir.Node) bool {
	fraction, _ := math.Frexp(n.Value)
	return n.Kind == ir.Const && math.Abs(fraction) == 0.5
}
