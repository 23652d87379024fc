// Package simplify rewrites a graph into one that costs less and fuses better. No rule
// looks at a length, so the result holds for data of any size.
//
// No rule changes the value of an elementwise formula, down to the sign of a zero, since a floor,
// a comparison or a division may follow. Only sums and derivatives may be regrouped.
package simplify

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// All simplifies the roots together, so that they share what they have in common. Join is the op that sets arrays side by side.
func All(roots []*ir.Node, join *ir.Op) []*ir.Node {
	s := simplifier{
		known: make(map[fingerprint][]*ir.Node, ir.TypicalNodes), lazy: map[*ir.Node]bool{},
		sideways: map[*ir.Node]bool{}, transposes: map[*ir.Node]*ir.Node{}, join: join,
	}
	rewrite := ir.Rewriter(func(_, n *ir.Node) *ir.Node { return s.node(n) })
	simple := make([]*ir.Node, len(roots))
	for i, root := range roots {
		simple[i] = rewrite(root)
	}
	return simple
}

type simplifier struct {
	known      map[fingerprint][]*ir.Node
	lazy       map[*ir.Node]bool // a formula over pairs, which may be too large to store
	sideways   map[*ir.Node]bool // a formula of slices of transposes
	transposes map[*ir.Node]*ir.Node
	join       *ir.Op
}

// node simplifies n, whose arguments are simple already.
func (s *simplifier) node(n *ir.Node) *ir.Node {
	var simpler *ir.Node
	switch n.Kind {
	case ir.Leaf, ir.Invalid:
		return n
	case ir.Custom:
		return n.Args[0]
	case ir.Map:
		simpler = s.elementwise(n)
	case ir.Transpose:
		simpler = s.transposed(n.Args[0])
	case ir.Sum, ir.DifferenceSum, ir.SquaredDifferenceSum, ir.Product, ir.Cross, ir.Reshape, ir.Slice, ir.Pad:
		simpler = s.linear(n)
	case ir.Apply:
		if n.Op.Adds {
			simpler = s.linear(n)
		}
	}
	if simpler != nil {
		return simpler
	}
	return s.merge(n)
}

func (s *simplifier) call(fn *ir.Function, args ...*ir.Node) *ir.Node { return s.node(fn.Of(args...)) }

func (s *simplifier) number(value float64) *ir.Node { return s.merge(ir.Number(value)) }

// fingerprint tells most nodes apart; merge compares the rest.
type fingerprint struct {
	first, last *ir.Node
	number      uint64
}

func fingerprintOf(n *ir.Node) fingerprint {
	key := fingerprint{number: math.Float64bits(n.Value)}
	if len(n.Args) > 0 {
		key.first, key.last = n.Args[0], n.Args[len(n.Args)-1]
	}
	if len(n.Sizes) > 0 {
		key.last, key.number = cmp.Or(n.Sizes[0].Of, key.last), key.number+uint64(n.Sizes[0].Plus)
	}
	return key
}

// merge returns the one node that stands for all those equal to n.
func (s *simplifier) merge(n *ir.Node) *ir.Node {
	key := fingerprintOf(n)
	for _, other := range s.known[key] {
		sameOperation := other.Kind == n.Kind && other.Axis == n.Axis && other.Fn == n.Fn && other.Op == n.Op
		if sameOperation && slices.Equal(other.Args, n.Args) && slices.Equal(other.Sizes, n.Sizes) {
			return other
		}
	}
	merged := *n
	merged.Parity = parity(n)
	s.known[key] = append(s.known[key], &merged)
	if n.Shape.Rank == 2 {
		s.lazy[&merged] = s.overPairs(n)
		if s.isSideways(n) {
			s.sideways[&merged] = true
		}
	}
	return &merged
}
