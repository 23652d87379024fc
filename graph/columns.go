package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// Col returns column j of e, counting from 0, as a vector.
func (e Expr) Col(j int) Expr { return e.SelectCols(j).Flatten() }

// SelectCols returns a matrix of the given columns of e.
func (e Expr) SelectCols(js ...int) Expr {
	if len(js) == e.shape().Cols && slices.Equal(js, vec.Sequence(e.shape().Cols)) {
		return e.AsColumn()
	}
	return applyOp(selectCols, fixedSizes(js), e.AsColumn())
}

// Columns sets vectors and matrices side by side. A scalar fills a column.
func Columns(parts ...Expr) Expr {
	if len(parts) == 0 {
		return Invalid(errors.New("graph: columns: there are none"))
	}
	tallest := slices.MaxFunc(parts, func(a, b Expr) int { return a.rank() - b.rank() })
	matrices := make([]Expr, len(parts))
	for i, part := range parts {
		if part.rank() == 0 {
			part = broadcastTo(part, ir.All, tallest.rows())
		}
		matrices[i] = part.AsColumn()
	}
	return applyOp(columns, nil, matrices...)
}

var selectCols, placeCols, columns = &ir.Op{}, &ir.Op{}, &ir.Op{}

func init() {
	*selectCols = ir.Op{
		Name: "select columns", Split: 1, Rearranges: true, Shape: selectedShape,
		Kernel: func(_ []ir.Shape, js []int) ir.Kernel {
			runs := runsOf(js)
			return func(out ir.Matrix, in []ir.Matrix) error {
				at := 0
				for _, r := range runs {
					copyColumns(out.Slice(0, out.Rows, at, at+r.length), in[0].Slice(0, out.Rows, r.first, r.first+r.length))
					at += r.length
				}
				return nil
			}
		},
		Rule: func(n, g *ir.Node) []*ir.Node {
			return []*ir.Node{applyOp(placeCols, append([]ir.Size{ir.ColsOf(n.Args[0])}, n.Sizes...), wrap(g)).node()}
		},
	}
	// The adjoint of selectCols: among sizes[0] columns, it adds those of its inputs at sizes[1:].
	*placeCols = ir.Op{
		Name: "select columns", Split: ir.Every, Rearranges: true, Superposes: true,
		Shape: func(in []ir.Shape, sizes []int) (ir.Shape, error) {
			out := ir.ShapeOf(in[0].Rows, sizes[0])
			_, err := selectedShape([]ir.Shape{out}, sizes[1:])
			return out, err
		},
		Kernel: placeColumns,
		Rule: func(n, g *ir.Node) []*ir.Node {
			return optionalNodes(splitColumns(exprs(n.Args), Expr{}, applyOp(selectCols, n.Sizes[1:], wrap(g))))
		},
	}
	*columns = ir.Op{
		Name: "columns", Split: ir.Every, Rearranges: true, Joins: true,
		Shape: joinedShape, Kernel: stateless(joinColumns), Rule: rule(splitColumns),
	}
}

func selectedShape(in []ir.Shape, js []int) (ir.Shape, error) {
	for _, j := range js {
		if j < 0 || j >= in[0].Cols {
			return ir.Scalar, fmt.Errorf("shape %v has no column %d", in[0], j)
		}
	}
	return ir.ShapeOf(in[0].Rows, len(js)), nil
}

func joinedShape(in []ir.Shape, _ []int) (ir.Shape, error) {
	out := ir.ShapeOf(in[0].Rows, 0)
	for _, part := range in {
		if part.Rows != out.Rows {
			return out, ir.Mismatch(in[0], part)
		}
		out.Cols += part.Cols
	}
	return out, nil
}

func joinColumns(out ir.Matrix, in []ir.Matrix) {
	at := 0
	for _, part := range in {
		copyColumns(out.Slice(0, out.Rows, at, at+part.Cols), part)
		at += part.Cols
	}
}

// columnRun is some columns side by side.
type columnRun struct{ first, length int }

func runsOf(js []int) (runs []columnRun) {
	for k, j := range js {
		if k == 0 || j != js[k-1]+1 {
			runs = append(runs, columnRun{first: j})
		}
		runs[len(runs)-1].length++
	}
	return runs
}

func placeColumns(shapes []ir.Shape, sizes []int) ir.Kernel {
	runs, js := make([][]columnRun, len(shapes)), sizes[1:]
	for i, shape := range shapes {
		runs[i], js = runsOf(js[:shape.Cols]), js[shape.Cols:]
	}
	return func(out ir.Matrix, in []ir.Matrix) error {
		clear(out.Data)
		for i, part := range in {
			at := 0
			for _, r := range runs[i] {
				addColumns(out.Slice(0, out.Rows, r.first, r.first+r.length), part.Slice(0, out.Rows, at, at+r.length))
				at += r.length
			}
		}
		return nil
	}
}

// fewColumns is how many are quicker to move one at a time than with a call for each row.
const fewColumns = 6

func copyColumns(dst, src ir.Matrix) {
	if src.Cols > fewColumns {
		for i := range src.Rows {
			copy(dst.Row(i), src.Row(i))
		}
		return
	}
	to, toStep, from, fromStep := dst.Data, dst.Stride, src.Data, src.Stride
	for j := range src.Cols {
		for i, k, end := j, j, src.Rows*fromStep; k < end; i, k = i+toStep, k+fromStep {
			to[i] = from[k]
		}
	}
}

func addColumns(dst, src ir.Matrix) {
	if src.Cols > fewColumns {
		for i := range src.Rows {
			simd.Add(dst.Row(i), dst.Row(i), src.Row(i))
		}
		return
	}
	to, toStep, from, fromStep := dst.Data, dst.Stride, src.Data, src.Stride
	for j := range src.Cols {
		for i, k, end := j, j, src.Rows*fromStep; k < end; i, k = i+toStep, k+fromStep {
			to[i] += from[k]
		}
	}
}

func splitColumns(in []Expr, _, g Expr) []Expr {
	parts, at := make([]Expr, len(in)), 0
	for i, part := range in {
		js := make([]int, part.shape().Cols)
		for k := range js {
			js[k], at = at, at+1
		}
		parts[i] = g.SelectCols(js...)
	}
	return parts
}
