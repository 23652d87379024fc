package analysis

import (
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// Squares is the term Factor × Σ Weight × Residual² of a loss. Factor is a scalar, and
// Weight is one or has Residual's shape. Only Residual depends on free parameters.
type Squares struct{ Factor, Weight, Residual graph.Expr }

// Weighted is the residual whose plain squares add up to the term.
func (s Squares) Weighted() graph.Expr {
	weight := product(s.Weight, s.Factor)
	if node(weight).Is(1) {
		return s.Residual
	}
	return s.Residual.Mul(graph.Sqrt(weight))
}

// SumOfSquares finds the terms of a least-squares loss, however it is spelled. The loss is their
// sum and a constant, or else the root or the logarithm of that. For any other loss it returns nil.
func SumOfSquares(loss graph.Expr) []Squares {
	f := squareFinder{varies: Varying(loss), budget: mostTerms}
	for fn := node(loss).Fn; fn == sqrt || fn == logarithm; fn = node(loss).Fn {
		loss = expr(node(loss).Args[0])
	}
	if !f.collect(loss, coefficient{1, graph.Const(1), graph.Const(1), loss}) {
		return nil
	}
	return f.found
}

type squareFinder struct {
	varies map[*ir.Node]bool
	found  []Squares
	budget int
}

// A coefficient stands for number × factor × Σ weight × (…), summed over the shape of like.
type coefficient struct {
	number               float64
	factor, weight, like graph.Expr
}

// times takes in something that no free parameter affects, or its reciprocal.
func (c coefficient) times(e graph.Expr, power int) coefficient {
	combine := product
	if power < 0 {
		combine = graph.Expr.Div
	}
	switch {
	case node(e).Kind == ir.Const:
		c.number *= math.Pow(node(e).Value, float64(power))
	case node(e).Shape.Rank == 0:
		c.factor = combine(c.factor, e)
	default:
		c.weight = combine(c.weight, e)
	}
	return c
}

// collect adds the squares that make up c's sum over e, and reports whether nothing else does.
func (f *squareFinder) collect(e graph.Expr, c coefficient) bool {
	if f.budget--; !f.varies[node(e)] || f.budget < 0 {
		return f.budget >= 0
	}
	if node(e).Shape.Rank == 0 && node(c.like).Shape.Rank > 0 { // a scalar counts once for each row it is added to
		c.factor, c.weight = c.factor.Mul(graph.Sum(graph.Broadcast(c.weight, c.like))), graph.Const(1)
	}
	c.like = e
	in, kind := args(node(e)), node(e).Kind
	switch {
	case node(e).Fn == ir.Add:
		return f.collect(in[0], c) && f.collect(in[1], c)
	case node(e).Fn == ir.Sub:
		return f.collect(in[0], c) && f.collect(in[1], c.times(graph.Const(-1), 1))
	case (kind == ir.Sum || kind == ir.Reshape || kind == ir.Transpose) && node(c.weight).Shape.Rank == 0:
		c.like = in[0]
		return f.collect(in[0], c)
	case kind == ir.Sum && node(e).Axis != ir.All:
		spread := ir.Node{Kind: ir.Broadcast, Axis: node(e).Axis, Sizes: ir.SizesOf(node(in[0])), Args: []*ir.Node{node(c.weight)}}
		c.weight, c.like = expr(ir.New(spread)), in[0]
		return f.collect(in[0], c)
	case kind == ir.Cross && node(e).Shape.Size() == 1: // aᵀb, of two columns
		dot := graph.Dot(in[0].AsColumn(), in[1].AsColumn())
		maps.Copy(f.varies, Varying(dot))
		return f.collect(dot, c)
	}
	powers := f.factorise(e, 1, &c)
	if len(powers) == 1 && powers[0].exponent == 1 && powers[0].base != e {
		return f.collect(powers[0].base, c)
	}
	residual := graph.Const(1)
	for _, p := range powers {
		if math.Mod(p.exponent, 2) != 0 {
			return false
		}
		if node(p.base).Fn == abs {
			p.base = expr(node(p.base).Args[0])
		}
		residual = product(residual, p.base.Pow(graph.Const(p.exponent/2)))
	}
	f.found = append(f.found, Squares{product(c.factor, graph.Const(c.number)), c.weight, graph.Broadcast(residual, e)})
	return c.number >= 0 && f.budget >= 0
}

type raised struct {
	base     graph.Expr
	exponent float64
}

// factorise writes e, or its reciprocal, as a product of powers of distinct bases, and moves what does not vary into c.
func (f *squareFinder) factorise(e graph.Expr, power int, c *coefficient) []raised {
	in := args(node(e))
	f.budget--
	switch fn := node(e).Fn; {
	case !f.varies[node(e)] || f.budget < 0:
		*c = c.times(e, power)
		return nil
	case fn == ir.Neg:
		c.number = -c.number
		return f.factorise(in[0], power, c)
	case fn == ir.Square:
		return []raised{{in[0], float64(2 * power)}}
	case fn == pow && node(in[1]).Kind == ir.Const:
		return []raised{{in[0], node(in[1]).Value * float64(power)}}
	case fn != ir.Mul && fn != ir.Div:
		return []raised{{e, float64(power)}}
	}
	powers := f.factorise(in[0], power, c)
	if node(e).Fn == ir.Div {
		power = -power
	}
	for _, p := range f.factorise(in[1], power, c) {
		if i := slices.IndexFunc(powers, func(q raised) bool { return f.alike(node(p.base), node(q.base)) }); i >= 0 {
			powers[i].exponent += p.exponent
		} else {
			powers = append(powers, p)
		}
	}
	return powers
}

// alike reports whether two nodes are the same formula written twice.
func (f *squareFinder) alike(a, b *ir.Node) bool {
	if f.budget--; a == b || f.budget < 0 {
		return a == b
	}
	sameSize := func(s, t ir.Size) bool {
		return s.Cols == t.Cols && s.Plus == t.Plus && (s.Of == t.Of || s.Of != nil && t.Of != nil && f.alike(s.Of, t.Of))
	}
	return a.Kind == b.Kind && a.Kind != ir.Leaf && a.Kind != ir.Custom && a.Axis == b.Axis && a.Value == b.Value &&
		a.Fn == b.Fn && a.Op == b.Op && slices.EqualFunc(a.Args, b.Args, f.alike) && slices.EqualFunc(a.Sizes, b.Sizes, sameSize)
}
