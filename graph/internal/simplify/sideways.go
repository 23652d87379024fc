package simplify

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// A slice of a transpose picks columns. A formula of such slices is sideways: its sums and its
// transpose can be had from the matrix as it lies, with no transposed copy.

// turned reports whether n is sideways, or the transpose of a matrix.
func (s *simplifier) turned(n *ir.Node) bool {
	return s.sideways[n] || n.Kind == ir.Transpose && n.Args[0].Shape.Rank == 2
}

func (s *simplifier) isSideways(n *ir.Node) bool {
	switch n.Kind {
	case ir.Slice, ir.Pad:
		return s.turned(n.Args[0])
	case ir.Map:
		return slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return s.sideways[arg] }) &&
			!slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return arg.Shape.Rank > 0 && !s.turned(arg) })
	}
	return false
}

// byColumns holds the ops that do to columns what a slice and a pad do to rows, with the same sizes.
var byColumns = map[ir.Kind]*ir.Op{ir.Slice: onColumns(ir.Slice, -1), ir.Pad: onColumns(ir.Pad, 1)}

// onColumns moves each row right, by the first size times the sign, and fills in zeros.
func onColumns(kind ir.Kind, sign int) *ir.Op {
	return &ir.Op{
		Name: "slice", Split: 1, Rearranges: true,
		Shape: func(in []ir.Shape, sizes []int) (ir.Shape, error) {
			turned, err := (&ir.Node{Kind: kind}).Infer([]ir.Shape{ir.ShapeOf(in[0].Cols, in[0].Rows)}, sizes)
			return ir.ShapeOf(turned.Cols, turned.Rows), errors.Unwrap(err)
		},
		Kernel: func(_ []ir.Shape, sizes []int) ir.Kernel {
			shift := sign * sizes[0]
			left, skipped := max(shift, 0), max(-shift, 0)
			return func(out ir.Matrix, in []ir.Matrix) error {
				for i := range out.Rows {
					row := out.Row(i)
					clear(row[:left])
					clear(row[left+copy(row[left:], in[0].Row(i)[skipped:]):])
				}
				return nil
			}
		},
	}
}
