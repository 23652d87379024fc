package graph

import (
	"math"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// Sum adds all of x's elements.
func Sum(x Expr) Expr {
	if x.rank() == 0 {
		return wrap(x.node())
	}
	return sumOver(ir.All, x)
}

// RowSums returns a vector with the sum of each row of x.
func RowSums(x Expr) Expr { return sumOver(ir.Row, x.AsColumn()) }

// ColSums returns a vector with the sum of each column of x.
func ColSums(x Expr) Expr { return sumOver(ir.Col, x.AsColumn()) }

func sumOver(axis ir.Axis, x Expr) Expr { return build(ir.Node{Kind: ir.Sum, Axis: axis}, x) }

// Mean averages all of x's elements.
func Mean(x Expr) Expr { return Sum(x).Div(x.Count()) }

// Dot returns the sum of a × b.
func Dot(a, b Expr) Expr { return Sum(a.Mul(b)) }

// RowCount is the number of rows of e, whatever data it is bound to.
func (e Expr) RowCount() Expr { return extent(e.rows()) }

// Count is the number of elements of e, whatever data it is bound to.
func (e Expr) Count() Expr { return extent(e.rows()).Mul(extent(e.cols())) }

func extent(size ir.Size) Expr { return build(ir.Node{Kind: ir.Extent, Sizes: []ir.Size{size}}) }

// Largest returns the greatest element of x. Ties share the gradient evenly.
func Largest(x Expr) Expr { return RowLargest(RowLargest(x).AsRow()).Reshape() }

// RowLargest returns a vector with the greatest element of each row of x.
func RowLargest(x Expr) Expr { return applyOp(rowLargest, nil, x.AsColumn()) }

var rowLargest = &ir.Op{
	Name: "largest", Split: 1,
	Shape:  func(in []ir.Shape, _ []int) (ir.Shape, error) { return ir.ShapeOf(in[0].Rows), nil },
	Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) { simd.RowMax(out.Data, in[0]) }),
	Rule: rule(func(in []Expr, out, g Expr) []Expr {
		winners := in[0].Equal(alongRows(out, in[0]))
		return []Expr{chain(alongRows(g.Div(RowSums(winners)), in[0]), winners)}
	}),
}

// alongRows repeats v, which has a number for each row of like, across like's columns.
func alongRows(v, like Expr) Expr { return broadcastTo(v, ir.Row, like.rows(), like.cols()) }

// LogSumExp returns log Σ eˣ over all of x's elements, without overflow.
func LogSumExp(x Expr) Expr {
	shift := safeShift(Largest(x))
	return Log(Sum(Exp(x.Sub(shift)))).Add(shift)
}

// RowLogSumExp returns a vector with log Σ eˣ over each row of x, without overflow.
func RowLogSumExp(x Expr) Expr {
	x = x.AsColumn()
	shift := safeShift(RowLargest(x))
	return Log(RowSums(Exp(x.Sub(alongRows(shift, x))))).Add(shift)
}

// safeShift is finite, so that subtracting it from an infinity gives no NaN.
func safeShift(largest Expr) Expr {
	return Constant(Min(Max(largest, Const(-math.MaxFloat64)), Const(math.MaxFloat64)))
}

// CumSum returns the running sums down x's rows.
func CumSum(x Expr) Expr { return applyOp(cumSum, nil, x) }

var cumSum, reverseCumSum = &ir.Op{}, &ir.Op{}

func init() {
	*cumSum, *reverseCumSum = runningSum(false, reverseCumSum), runningSum(true, cumSum)
}

func runningSum(upward bool, adjoint *ir.Op) ir.Op {
	return ir.Op{
		Name: "cumsum", Shape: sameShape,
		Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
			if out.Cols == 1 {
				prefixSums(out.Data, in[0].Data, upward)
				return
			}
			copy(out.Data, in[0].Data)
			for i := out.Cols; i < len(out.Data); i++ {
				if back := len(out.Data) - 1 - i; upward {
					out.Data[back] += out.Data[back+out.Cols]
				} else {
					out.Data[i] += out.Data[i-out.Cols]
				}
			}
		}),
		Rule: rule(func(_ []Expr, _, g Expr) []Expr { return []Expr{applyOp(adjoint, nil, g)} }),
	}
}

// prefixSums keeps the total in a register, where the general loop would wait for it to come back from memory.
func prefixSums(dst, x []float64, upward bool) {
	total := math.Copysign(0, -1) // which adds nothing, even to -0
	dst = dst[:len(x)]
	if upward {
		for i := len(x) - 1; i >= 0; i-- {
			total += x[i]
			dst[i] = total
		}
		return
	}
	for i, value := range x {
		total += value
		dst[i] = total
	}
}
