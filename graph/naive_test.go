package graph

import (
	"math"

	"github.com/gradfit/gradfit/internal/ir"
)

// naive is the plain meaning of each node, one element at a time, for gorgonia's tape machine.
func naive(n *ir.Node, data [][]float64) []float64 {
	shapes, sizes := n.Operands(func(arg *ir.Node) ir.Shape { return arg.Shape })
	in, out := make([]ir.Matrix, len(data)), n.Shape.View(make([]float64, n.Shape.Size()))
	for i := range in {
		in[i] = shapes[i].View(data[i])
	}
	switch n.Kind {
	case ir.Leaf:
		return n.Source.Data
	case ir.Reshape, ir.Custom:
		return data[0]
	case ir.Apply:
		if err := n.Op.Kernel(shapes, sizes)(out, in); err != nil {
			panic(err)
		}
		for i := 0; i < out.Rows && n.Op.Symmetric; i++ {
			for j := range i {
				out.Row(j)[i] = out.Row(i)[j]
			}
		}
		return out.Data
	}
	for i := range out.Rows {
		for j := range out.Cols {
			out.Row(i)[j] = naiveElement(n, in, sizes, i, j)
		}
	}
	return out.Data
}

func naiveElement(n *ir.Node, in []ir.Matrix, sizes []int, i, j int) float64 {
	at := func(arg, i, j int) float64 { return in[arg].Data[i*in[arg].Cols+j] }
	sum := func(count int, term func(k int) float64) (total float64) {
		for k := range count {
			total += term(k)
		}
		return total
	}
	switch n.Kind {
	case ir.Const:
		return n.Value
	case ir.Extent:
		return float64(sizes[0])
	case ir.Map:
		var cell [4][1]float64
		for k, arg := range in {
			cell[k+1][0] = arg.Data[min(i*arg.Cols+j, len(arg.Data)-1)]
		}
		n.Fn.Eval(cell[0][:], cell[1][:], cell[2][:], cell[3][:])
		return cell[0][0]
	case ir.Broadcast:
		return in[0].Data[[]int{0, i, j}[n.Axis]]
	case ir.Sum:
		return []func() float64{
			func() float64 { return sum(len(in[0].Data), func(k int) float64 { return in[0].Data[k] }) },
			func() float64 { return sum(in[0].Cols, func(k int) float64 { return at(0, i, k) }) },
			func() float64 { return sum(in[0].Rows, func(k int) float64 { return at(0, k, i) }) },
		}[n.Axis]()
	case ir.Slice:
		return at(0, sizes[0]+i, j)
	case ir.Pad:
		if i -= sizes[0]; i < 0 || i >= in[0].Rows {
			return 0
		}
		return at(0, i, j)
	case ir.Transpose:
		return at(0, j, i)
	case ir.Product:
		return sum(in[0].Cols, func(k int) float64 { return at(0, i, k) * at(1, k, j) })
	case ir.Cross:
		return sum(in[0].Rows, func(k int) float64 { return at(0, k, i) * at(1, k, j) })
	case ir.Diag:
		if i != j {
			return 0
		}
		return in[0].Data[i]
	case ir.AbsoluteDistance:
		return sum(in[0].Cols, func(c int) float64 { return math.Abs(at(0, i, c) - at(1, j, c)) })
	case ir.SquaredDistance:
		return sum(in[0].Cols, func(c int) float64 {
			difference, weight := at(0, i, c)-at(1, j, c), 1.0
			if len(in) == 3 {
				weight = in[2].Data[c]
			}
			return weight * difference * difference
		})
	case ir.SquaredDifferenceSum:
		return sum(len(in[0].Data), func(k int) float64 {
			difference := at(1, k/in[0].Cols, i) - at(2, k%in[0].Cols, i)
			return in[0].Data[k] * difference * difference
		})
	}
	if n.Axis == ir.Row {
		return sum(in[0].Cols, func(k int) float64 { return at(0, i, k) * (at(1, i, j) - at(2, k, j)) })
	}
	return sum(in[0].Rows, func(k int) float64 { return at(0, k, i) * (at(2, i, j) - at(1, k, j)) })
}
