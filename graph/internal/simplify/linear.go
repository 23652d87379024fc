package simplify

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// linear returns a simpler form of a sum, product, slice or reshape, or nil.
func (s *simplifier) linear(n *ir.Node) *ir.Node {
	first, last := 0, 0 // of the arguments in which n is linear
	switch n.Kind {
	case ir.Product, ir.Cross:
		last = 1
	case ir.Apply:
		first, last = len(n.Args)-1, len(n.Args)-1
	}
	for i := first; i <= last; i++ {
		arg := n.Args[i]
		if scalar, rest := s.factor(arg); scalar != nil {
			args := slices.Clone(n.Args)
			args[i] = rest
			if (n.Kind == ir.Reshape || n.Kind == ir.Slice) && arg.Fn == ir.Neg { // it keeps -0, which a sum never gives
				return s.call(ir.Neg, s.node(n.With(args...)))
			}
			return s.call(ir.Chain, scalar, s.node(n.With(args...)))
		}
	}
	x := n.Args[0]
	if n.Kind == ir.Sum && n.Axis != ir.All && x.Fn == ir.Chain {
		for i, arg := range x.Args {
			if arg.Kind == ir.Broadcast && arg.Axis == n.Axis && x.Args[1-i].Shape.Rank == 2 { // a factor common to each sum
				return s.call(ir.Chain, arg.Args[0], s.node(n.With(x.Args[1-i])))
			}
		}
	}
	switch {
	case n.Kind == ir.Sum && s.turned(x):
		return s.node(ir.New(ir.Node{Kind: ir.Sum, Axis: n.Axis.Other(), Args: []*ir.Node{s.transposed(x)}}))
	case n.Kind == ir.Reshape && x.Kind == ir.Reshape:
		return s.node(n.With(x.Args[0]))
	case n.Kind == ir.Product && x.Kind == ir.Transpose:
		return s.node(ir.New(ir.Node{Kind: ir.Cross, Args: []*ir.Node{x.Args[0], n.Args[1]}}))
	case n.Axis == ir.Col && (n.Kind == ir.Sum && x.Parity != 0 || n.Kind == ir.DifferenceSum && x.Parity == ir.Even && n.Args[1] == n.Args[2]):
		byRow := *n
		byRow.Axis = ir.Row
		return s.call(ir.Chain, s.number(float64(x.Parity)), s.node(&byRow))
	}
	return nil
}

// transposed returns xᵀ in a form that needs no stored copy of a matrix over pairs, or nil.
func (s *simplifier) transposed(x *ir.Node) *ir.Node {
	if known, ok := s.transposes[x]; ok {
		return known
	}
	flip := func(arg *ir.Node) *ir.Node {
		if arg.Shape.Rank == 0 {
			return arg
		}
		return s.node(ir.New(ir.Node{Kind: ir.Transpose, Args: []*ir.Node{arg}}))
	}
	var result *ir.Node
	switch scalar, _ := s.factor(x); {
	case x.Parity == ir.Even:
		result = x
	case x.Kind == ir.Transpose && x.Args[0].Shape.Rank == 2:
		result = x.Args[0]
	case x.Kind == ir.Map && (s.lazy[x] || s.sideways[x] || scalar != nil):
		args := make([]*ir.Node, len(x.Args))
		for i, arg := range x.Args {
			args[i] = flip(arg)
		}
		result = s.call(x.Fn, args...)
	case s.sideways[x]:
		result = s.node(ir.New(ir.Node{Kind: ir.Apply, Op: byColumns(x), Sizes: x.Sizes, Args: []*ir.Node{flip(x.Args[0])}}))
	case !s.lazy[x]:
	case x.Kind == ir.Broadcast:
		result = s.broadcastTo(x.Args[0], x.Axis.Other(), []ir.Size{x.Sizes[1], x.Sizes[0]})
	case x.Kind == ir.Product:
		result = s.node(x.With(x.Args[1].Args[0], flip(x.Args[0])))
	default: // distances
		result = s.node(x.With(append([]*ir.Node{x.Args[1], x.Args[0]}, x.Args[2:]...)...))
	}
	s.transposes[x] = result
	return result
}

func (s *simplifier) overPairs(n *ir.Node) bool {
	switch n.Kind {
	case ir.SquaredDistance, ir.AbsoluteDistance, ir.Broadcast:
		return true
	case ir.Product:
		return n.Args[1].Kind == ir.Transpose
	}
	return n.Kind == ir.Map && slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return s.lazy[arg] })
}
