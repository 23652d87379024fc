package simplify

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/vec"
)

// outerSum makes one product of the terms of a derivative that are outer products, as u·vᵀ + x·yᵀ = [u x]·[v y]ᵀ.
// A matrix has such a term for each vector that it multiplies.
func (s *simplifier) outerSum(n *ir.Node) *ir.Node {
	if n.Fn != ir.Accumulate {
		return nil
	}
	downA, acrossA := s.outerFactors(n.Args[0])
	downB, acrossB := s.outerFactors(n.Args[1])
	if downA == nil || downB == nil {
		return nil
	}
	joined := func(a, b []*ir.Node) *ir.Node {
		return s.node(ir.New(ir.Node{Kind: ir.Apply, Op: s.join, Args: slices.Concat(a, b)}))
	}
	across := s.node(ir.New(ir.Node{Kind: ir.Transpose, Args: []*ir.Node{joined(acrossA, acrossB)}}))
	return s.node(ir.New(ir.Node{Kind: ir.Product, Args: []*ir.Node{joined(downA, downB), across}}))
}

// outerFactors lists the vectors whose outer products add up to n, if it is written that way.
// A symmetric one is left out, since half of it is never computed.
func (s *simplifier) outerFactors(n *ir.Node) (down, across []*ir.Node) {
	scalar, n := s.factor(n)
	if n.Kind != ir.Product || n.Parity != 0 || n.Args[1].Kind != ir.Transpose {
		return nil, nil
	}
	switch a, b := n.Args[0], n.Args[1].Args[0]; {
	case scalar != nil && (scalar.Kind != ir.Const || scalar.Value == 0 || !vec.Finite(scalar.Value)):
		return nil, nil
	case a.Shape.Rank == 1 && b.Shape.Rank == 1:
		down, across = []*ir.Node{a}, []*ir.Node{b}
	case a.Op == s.join && b.Op == s.join && !slices.ContainsFunc(slices.Concat(a.Args, b.Args), isMatrix):
		down, across = slices.Clone(a.Args), b.Args
	}
	for i := range down {
		if scalar != nil {
			down[i] = s.call(ir.Chain, scalar, down[i])
		}
	}
	return down, across
}

func isMatrix(n *ir.Node) bool { return n.Shape.Rank == 2 }
