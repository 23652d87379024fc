package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// mostDotted is how many vectors have their Gram matrix formed by dot products. With more,
// the matrix product repays the cost of interleaving them.
const mostDotted = 16

// dottedGram returns a node for aᵀa that never forms a, if n is that and a is a few vectors side by side. Otherwise it is nil.
func (s *sizer) dottedGram(n *ir.Node) *ir.Node {
	if n.Kind != ir.Cross || n.Args[0] != n.Args[1] {
		return nil
	}
	a := n.Args[0]
	isWide := func(part *ir.Node) bool { return s.shapeOf(part).Cols != 1 }
	if a.Op == nil || !a.Op.Joins || len(a.Args) > mostDotted || slices.ContainsFunc(a.Args, isWide) {
		return nil
	}
	return &ir.Node{Kind: ir.Apply, Op: dots, Args: a.Args, Shape: n.Shape}
}

var dots = &ir.Op{
	Name: "matmul", Split: ir.Every, Folds: true,
	Shape:  func(in []ir.Shape, _ []int) (ir.Shape, error) { return ir.ShapeOf(len(in), len(in)), nil },
	Kernel: func([]ir.Shape, []int) ir.Kernel { return addDots },
}

func addDots(out ir.Matrix, in []ir.Matrix) error {
	for i := range in {
		for j := range i + 1 {
			out.Row(i)[j] += simd.Dot(in[i].Data, in[j].Data)
			out.Row(j)[i] = out.Row(i)[j]
		}
	}
	return nil
}
