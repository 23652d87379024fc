package graph

import (
	"fmt"

	"github.com/gradfit/gradfit/internal/ir"
)

// T returns the transpose of a matrix, and a vector or a scalar as it is.
func (e Expr) T() Expr {
	if e.rank() < 2 {
		return e
	}
	return transpose(e)
}

// MatMul returns the matrix product. As with NumPy's @, a vector is a row on the left and a column on the right.
func (e Expr) MatMul(other Expr) Expr {
	inner := e.shape().Cols
	if e.rank() == 1 {
		inner = e.shape().Rows
	}
	switch {
	case e.rank() == 0 || other.rank() == 0 || inner != other.shape().Rows:
		return refuse(fmt.Errorf("graph: matmul: %w", ir.Mismatch(e.shape(), other.shape())), e, other)
	case e.rank() == 1 && other.rank() == 1:
		return Dot(e, other)
	case e.rank() == 1:
		return cross(other, e)
	case e.node().Kind == ir.Transpose:
		return cross(wrap(e.node().Args[0]), other)
	}
	return product(e, other)
}

// These three take any vector as a column.
func transpose(x Expr) Expr  { return build(ir.Node{Kind: ir.Transpose}, x) }
func product(a, b Expr) Expr { return build(ir.Node{Kind: ir.Product}, a, b) }
func cross(a, b Expr) Expr   { return build(ir.Node{Kind: ir.Cross}, a, b) }

// Diag returns the matrix with v on its diagonal.
func Diag(v Expr) Expr { return build(ir.Node{Kind: ir.Diag}, v.Flatten()) }

// AddDiagonal adds a scalar or a vector to the diagonal of m.
func AddDiagonal(m, extra Expr) Expr {
	if extra.rank() == 0 {
		extra = broadcastTo(extra, ir.All, m.rows())
	}
	return m.Add(Diag(extra))
}

// Trace returns the sum of m's diagonal.
func Trace(m Expr) Expr { return Sum(Diagonal(m)) }

// Diagonal returns the diagonal of a square matrix. Of a formula over pairs, or a product, it computes nothing else.
func Diagonal(m Expr) Expr {
	if checked := applyOp(diagonal, nil, m); checked.Err() != nil {
		return checked
	}
	return diagonals{}.of(m)
}

// diagonals remembers the diagonal of each part of a formula.
type diagonals map[Expr]Expr

func (d diagonals) of(m Expr) Expr {
	if _, ok := d[m]; !ok {
		d[m] = d.derive(m)
	}
	return d[m]
}

func (d diagonals) derive(m Expr) Expr {
	in := exprs(m.node().Args)
	switch m.node().Kind {
	case ir.Map:
		for i, arg := range in {
			if arg.rank() > 0 {
				in[i] = d.of(arg)
			}
		}
		if m.node().Fn == ir.Symmetric {
			return in[0]
		}
		return apply(m.node().Fn, in...)
	case ir.Transpose:
		return d.of(in[0])
	case ir.Diag, ir.Broadcast:
		if in[0].rank() == 0 {
			return broadcastTo(in[0], ir.All, m.rows())
		}
		return in[0]
	case ir.Product:
		return RowSums(in[0].AsColumn().Mul(transpose(in[1])))
	case ir.Cross:
		return ColSums(in[0].AsColumn().Mul(in[1].AsColumn()))
	case ir.AbsoluteDistance:
		return RowSums(Abs(in[0].Sub(in[1])))
	case ir.SquaredDistance:
		return RowSums(weighted(Square(in[0].Sub(in[1])), in[2:]))
	}
	return applyOp(diagonal, nil, m)
}

var diagonal = &ir.Op{
	Name: "diagonal", ReadsLower: true,
	Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) { return ir.ShapeOf(in[0].Rows), checkSquare(in[0]) },
	Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
		for i := range out.Data {
			out.Data[i] = in[0].Data[i*in[0].Stride+i]
		}
	}),
	Rule: rule(func(_ []Expr, _, g Expr) []Expr { return []Expr{Diag(g)} }),
}

func checkSquare(shape ir.Shape) error {
	if shape.Rank != 2 || shape.Rows != shape.Cols {
		return fmt.Errorf("shape %v is not that of a square matrix", shape)
	}
	return nil
}
