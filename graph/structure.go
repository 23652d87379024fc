package graph

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// mostTerms stops the search in an expression that shares its parts so often that spelling it out would not end.
const mostTerms = 10000

// varying is the set of nodes that depend on a parameter that is not fixed.
type varying map[*ir.Node]bool

func varyingIn(e Expr) varying {
	v := varying{}
	for _, n := range ir.Sorted(e.node()) {
		free := n.Source != nil && n.Source.Param != nil && !n.Source.Param.Fixed
		if free || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return v[arg] }) {
			v[n] = true
		}
	}
	return v
}

// Terms splits a scalar into the scalars that add up to it, such as the misfit and the penalties of a loss.
func Terms(loss Expr) []Expr {
	varies, budget := varyingIn(loss), mostTerms
	var split func(e Expr) []Expr
	each := func(e Expr, change func(Expr) Expr) []Expr {
		terms := split(e)
		for i, term := range terms {
			terms[i] = change(term)
		}
		return terms
	}
	split = func(e Expr) []Expr {
		in := exprs(e.node().Args)
		budget--
		switch fn := e.node().Fn; {
		case budget < 0:
		case fn == ir.Add:
			return append(split(in[0]), split(in[1])...)
		case fn == ir.Sub:
			return append(split(in[0]), each(in[1], Expr.Neg)...)
		case fn == ir.Neg:
			return each(in[0], Expr.Neg)
		case fn == ir.Mul && !varies[in[0].node()]:
			return each(in[1], in[0].Mul)
		case (fn == ir.Mul || fn == ir.Div) && !varies[in[1].node()]:
			return each(in[0], func(term Expr) Expr { return apply(fn, term, in[1]) })
		}
		return []Expr{e}
	}
	return split(loss)
}

// Squares is the term Factor × Σ Weight × Residual² of a loss. Factor is a scalar, and
// Weight is one or has Residual's shape. Only Residual depends on free parameters.
type Squares struct{ Factor, Weight, Residual Expr }

// SumOfSquares finds the terms of a least-squares loss, however it is spelled. The loss is their
// sum and a constant, or else the root or the logarithm of that. For any other loss it returns nil.
func SumOfSquares(loss Expr) []Squares {
	f := squareFinder{varies: varyingIn(loss), budget: mostTerms}
	for fn := loss.node().Fn; fn == table["sqrt"] || fn == table["log"]; fn = loss.node().Fn {
		loss = wrap(loss.node().Args[0])
	}
	if !f.collect(loss, coefficient{1, Const(1), Const(1), loss}) {
		return nil
	}
	return f.found
}

type squareFinder struct {
	varies varying
	found  []Squares
	budget int
}

// A coefficient stands for number × factor × Σ weight × (…), summed over the shape of like.
type coefficient struct {
	number               float64
	factor, weight, like Expr
}

// times takes in something that no free parameter affects, or its reciprocal.
func (c coefficient) times(e Expr, power int) coefficient {
	combine := Expr.Mul
	if power < 0 {
		combine = Expr.Div
	}
	switch {
	case e.node().Kind == ir.Const:
		c.number *= math.Pow(e.node().Value, float64(power))
	case e.rank() == 0:
		c.factor = combine(c.factor, e)
	default:
		c.weight = combine(c.weight, e)
	}
	return c
}

// collect adds the squares that make up c's sum over e, and reports whether nothing else does.
func (f *squareFinder) collect(e Expr, c coefficient) bool {
	if f.budget--; !f.varies[e.node()] || f.budget < 0 {
		return f.budget >= 0
	}
	if e.rank() == 0 && c.like.rank() > 0 { // a scalar counts once for each row it is added to
		c.factor, c.weight = c.factor.Mul(Sum(Broadcast(c.weight, c.like))), Const(1)
	}
	c.like = e
	in, kind := exprs(e.node().Args), e.node().Kind
	switch {
	case e.node().Fn == ir.Add:
		return f.collect(in[0], c) && f.collect(in[1], c)
	case e.node().Fn == ir.Sub:
		return f.collect(in[0], c) && f.collect(in[1], c.times(Const(-1), 1))
	case (kind == ir.Sum || kind == ir.Reshape || kind == ir.Transpose) && c.weight.rank() == 0:
		c.like = in[0]
		return f.collect(in[0], c)
	case kind == ir.Sum && e.node().Axis != ir.All:
		c.weight, c.like = spread(c.weight, e.node().Axis, ir.SizesOf(in[0].node())...), in[0]
		return f.collect(in[0], c)
	}
	powers := f.factorise(e, 1, &c)
	if len(powers) == 1 && powers[0].exponent == 1 && powers[0].base != e {
		return f.collect(powers[0].base, c)
	}
	residual := Const(1)
	for _, p := range powers {
		if math.Mod(p.exponent, 2) != 0 {
			return false
		}
		if p.base.node().Fn == table["abs"] {
			p.base = wrap(p.base.node().Args[0])
		}
		residual = residual.Mul(p.base.Pow(Const(p.exponent / 2)))
	}
	f.found = append(f.found, Squares{c.factor.Times(c.number), c.weight, Broadcast(residual, e)})
	return c.number >= 0 && f.budget >= 0
}

type raised struct {
	base     Expr
	exponent float64
}

// factorise writes e, or its reciprocal, as a product of powers of distinct bases, and moves what does not vary into c.
func (f *squareFinder) factorise(e Expr, power int, c *coefficient) []raised {
	in := exprs(e.node().Args)
	f.budget--
	switch fn := e.node().Fn; {
	case !f.varies[e.node()] || f.budget < 0:
		*c = c.times(e, power)
		return nil
	case fn == ir.Neg:
		c.number = -c.number
		return f.factorise(in[0], power, c)
	case fn == ir.Square:
		return []raised{{in[0], float64(2 * power)}}
	case fn == table["pow"] && in[1].node().Kind == ir.Const:
		return []raised{{in[0], in[1].node().Value * float64(power)}}
	case fn != ir.Mul && fn != ir.Div:
		return []raised{{e, float64(power)}}
	}
	powers := f.factorise(in[0], power, c)
	if e.node().Fn == ir.Div {
		power = -power
	}
	for _, p := range f.factorise(in[1], power, c) {
		if i := slices.IndexFunc(powers, func(q raised) bool { return f.alike(p.base.node(), q.base.node()) }); i >= 0 {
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
