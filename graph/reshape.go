package graph

import (
	"math"

	"github.com/gradfit/gradfit/internal/ir"
)

// Reshape gives e's elements, row by row, another shape. One length may be -1, to be worked out.
func (e Expr) Reshape(dims ...int) Expr { return e.resize(fixedSizes(dims)...) }

// Flatten returns e's elements, row by row, as a vector.
func (e Expr) Flatten() Expr {
	if e.rank() == 1 {
		return e
	}
	return e.Reshape(-1)
}

// AsColumn returns a vector or a scalar as a matrix of one column, and a matrix as it is.
func (e Expr) AsColumn() Expr {
	if e.rank() == 2 {
		return e
	}
	return e.Reshape(-1, 1)
}

// AsRow returns e's elements as a matrix of one row.
func (e Expr) AsRow() Expr { return e.Reshape(1, -1) }

func (e Expr) resize(sizes ...ir.Size) Expr { return build(ir.Node{Kind: ir.Reshape, Sizes: sizes}, e) }

// shapedLike gives e, which has as many elements as like, its shape too.
func (e Expr) shapedLike(like Expr) Expr {
	if e.rank() == like.rank() {
		return e
	}
	return e.resize(ir.SizesOf(like.node())...)
}

func fixedSizes(lengths []int) []ir.Size {
	sizes := make([]ir.Size, len(lengths))
	for i, length := range lengths {
		sizes[i].Plus = length
	}
	return sizes
}

// End is the end of a slice that runs to the last row.
const End = math.MaxInt

// Slice returns the rows from one index up to, but without, another. A negative index counts from the end.
func (e Expr) Slice(from, to int) Expr { return e.between(e.position(from), e.position(to)) }

// At returns element i of a vector, or row i of a matrix. A negative i counts from the end.
func (e Expr) At(i int) Expr {
	from := e.position(i)
	to := from
	to.Plus++
	if e.rank() == 2 {
		return e.between(from, to).Flatten()
	}
	return e.between(from, to).Reshape()
}

func (e Expr) position(index int) ir.Size {
	switch {
	case index == End:
		return e.rows()
	case index < 0:
		return ir.Size{Of: e.node(), Plus: index}
	}
	return ir.Size{Plus: index}
}

func (e Expr) between(from, to ir.Size) Expr {
	return build(ir.Node{Kind: ir.Slice, Sizes: []ir.Size{from, to}}, e)
}

// Concat stacks vectors and scalars into a vector, or the rows of matrices into a matrix.
func Concat(parts ...Expr) Expr {
	vectors := make([]Expr, len(parts))
	for i, part := range parts {
		if vectors[i] = part; part.rank() == 0 {
			vectors[i] = part.Flatten()
		}
	}
	return applyOp(concat, nil, vectors...)
}

var concat = &ir.Op{
	Name: "concat", Rearranges: true, Stacks: true,
	Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) {
		if len(in) == 0 {
			return ir.ShapeOf(0), nil
		}
		out := in[0]
		for _, part := range in[1:] {
			if part.Rank != out.Rank || part.Cols != out.Cols {
				return out, ir.Mismatch(in[0], part)
			}
			out.Rows += part.Rows
		}
		return out, nil
	},
	Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
		for _, part := range in {
			out.Data = out.Data[copy(out.Data, part.Data):]
		}
	}),
	Rule: rule(func(in []Expr, _, g Expr) []Expr {
		parts := make([]Expr, len(in))
		for i, part := range in {
			parts[i], g = g.between(ir.Size{}, part.rows()), g.between(part.rows(), g.rows())
		}
		return parts
	}),
}
