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
func Largest(x Expr) Expr {
	if x.rank() == 2 { // by rows first, so that it need not be stored
		x = RowLargest(x)
	}
	return RowLargest(x.AsRow()).Reshape()
}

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
	*cumSum, *reverseCumSum = runningSum(ir.Downward, reverseCumSum), runningSum(ir.Upward, cumSum)
}

func runningSum(direction ir.Direction, adjoint *ir.Op) ir.Op {
	return ir.Op{
		Name: "cumsum", Shape: sameShape, Runs: direction, Adds: true,
		Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
			first, step := 0, int(direction)
			if direction == ir.Upward {
				first = out.Rows - 1
			}
			if out.Cols == 1 {
				prefixSums(out.Data, in[0].Data, first, step)
			} else if out.Rows > 0 {
				copy(out.Row(first), in[0].Row(first))
				for i := first + step; i >= 0 && i < out.Rows; i += step {
					simd.Add(out.Row(i), out.Row(i-step), in[0].Row(i))
				}
			}
		}),
		Rule: rule(func(_ []Expr, _, g Expr) []Expr { return []Expr{applyOp(adjoint, nil, g)} }),
	}
}

// prefixSums starts at element i. It adds four terms together before they join the total, so that only one addition in four waits.
func prefixSums(dst, x []float64, i, step int) {
	total := math.Copysign(0, -1) // which adds nothing, even to -0
	dst = dst[:len(x)]
	for range len(x) / 4 {
		one := x[i]
		two := one + x[i+step]
		three := two + x[i+2*step]
		four := three + x[i+3*step]
		dst[i], dst[i+step], dst[i+2*step], dst[i+3*step] = total+one, total+two, total+three, total+four
		total, i = total+four, i+4*step
	}
	for range len(x) % 4 {
		total += x[i]
		dst[i], i = total, i+step
	}
}
