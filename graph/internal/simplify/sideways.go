package simplify

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// A slice of a transpose picks columns, and its running sums go along rows. A formula of those is sideways: its sums and its
// transpose can be had from the matrix as it lies, with no transposed copy.

// turned reports whether n is sideways, or the transpose of a matrix.
func (s *simplifier) turned(n *ir.Node) bool {
	return s.sideways[n] || n.Kind == ir.Transpose && n.Args[0].Shape.Rank == 2
}

func (s *simplifier) isSideways(n *ir.Node) bool {
	switch n.Kind {
	case ir.Slice, ir.Pad:
		return s.turned(n.Args[0])
	case ir.Apply:
		return n.Op.Runs != 0 && s.turned(n.Args[0])
	case ir.Map:
		return slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return s.turned(arg) }) &&
			!slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return arg.Shape.Rank > 0 && !s.turned(arg) })
	}
	return false
}

var (
	slicedColumns, paddedColumns = onColumns(ir.Slice, -1), onColumns(ir.Pad, 1)
	sumsAlongRows                = map[ir.Direction]*ir.Op{ir.Downward: alongRows(ir.Downward), ir.Upward: alongRows(ir.Upward)}
)

// byColumns returns the op that does to columns what n does to rows, with the same sizes.
func byColumns(n *ir.Node) *ir.Op {
	switch n.Kind {
	case ir.Slice:
		return slicedColumns
	case ir.Pad:
		return paddedColumns
	}
	return sumsAlongRows[n.Op.Runs]
}

// alongRows goes down one column at a time, so that no sum waits for the last.
func alongRows(direction ir.Direction) *ir.Op {
	kernel := func(out ir.Matrix, in []ir.Matrix) error {
		sums, step, first := out.Data[:copy(out.Data, in[0].Data)], int(direction), 1
		if direction == ir.Upward {
			first = out.Cols - 2
		}
		for col := first; col >= 0 && col < out.Cols; col += step {
			for i := col; i < len(sums); i += out.Cols {
				sums[i] += sums[i-step]
			}
		}
		return nil
	}
	return &ir.Op{
		Name: "cumsum", Split: 1,
		Shape:  func(in []ir.Shape, _ []int) (ir.Shape, error) { return in[0], nil },
		Kernel: func([]ir.Shape, []int) ir.Kernel { return kernel },
	}
}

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
