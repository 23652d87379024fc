package ir

import (
	"errors"
	"fmt"
)

// Shape is that of a scalar (rank 0), a vector (one column) or a matrix.
type Shape struct{ Rank, Rows, Cols int }

// Scalar is the shape of one number.
var Scalar = Shape{Rows: 1, Cols: 1}

// ShapeOf is the shape with these lengths, of which there are at most two.
func ShapeOf(dims ...int) Shape {
	padded := [2]int{1, 1}
	copy(padded[:], dims)
	return Shape{Rank: len(dims), Rows: padded[0], Cols: padded[1]}
}

// Dims lists the lengths.
func (s Shape) Dims() []int { return []int{s.Rows, s.Cols}[:s.Rank] }

// Size counts the elements.
func (s Shape) Size() int { return s.Rows * s.Cols }

func (s Shape) String() string { return fmt.Sprint(s.Dims()) }

// View lays the shape over data.
func (s Shape) View(data []float64) Matrix {
	return Matrix{Rows: s.Rows, Cols: s.Cols, Stride: s.Cols, Data: data[:s.Size()]}
}

func (s Shape) along(axis Axis) int { return [...]int{1, s.Rows, s.Cols}[axis] }

// Mismatch is the error for two shapes that do not go together.
func Mismatch(a, b Shape) error { return fmt.Errorf("shapes %v and %v do not fit", a, b) }

// Operands gives the shapes of n's arguments and the values of its sizes.
func (n *Node) Operands(shapeOf func(*Node) Shape) (in []Shape, sizes []int) {
	in, sizes = make([]Shape, len(n.Args)), make([]int, len(n.Sizes))
	for i, arg := range n.Args {
		in[i] = shapeOf(arg)
	}
	for i, size := range n.Sizes {
		sizes[i] = size.Plus
		if size.Of != nil && size.Cols {
			sizes[i] += shapeOf(size.Of).Cols
		} else if size.Of != nil {
			sizes[i] += shapeOf(size.Of).Rows
		}
	}
	return in, sizes
}

// Infer gives n's shape for these operands, or an error that names the operation.
func (n *Node) Infer(in []Shape, sizes []int) (Shape, error) {
	shape, err := n.infer(in, sizes)
	if err != nil {
		return Scalar, fmt.Errorf("graph: %s: %w", n.Name(), err)
	}
	return shape, nil
}

func (n *Node) infer(in []Shape, sizes []int) (Shape, error) {
	switch n.Kind {
	case Extent:
		return Scalar, nil
	case Map:
		return commonShape(in)
	case Broadcast:
		out := ShapeOf(sizes...)
		return out, fit(in[0].Size() == out.along(n.Axis), in[0], out)
	case Sum:
		if n.Axis == All {
			return Scalar, nil
		}
		return ShapeOf(in[0].along(n.Axis)), nil
	case Reshape:
		return reshaped(in[0], sizes)
	case Slice:
		if from, to := sizes[0], sizes[1]; in[0].Rank == 0 || from < 0 || from > to || to > in[0].Rows {
			return Scalar, fmt.Errorf("rows %d up to %d are not within shape %v", from, to, in[0])
		}
		return Shape{in[0].Rank, sizes[1] - sizes[0], in[0].Cols}, nil
	case Pad:
		return Shape{in[0].Rank, sizes[1], in[0].Cols}, nil
	case Transpose:
		return ShapeOf(in[0].Cols, in[0].Rows), nil
	case Product:
		return Shape{in[1].Rank, in[0].Rows, in[1].Cols}, fit(in[0].Cols == in[1].Rows, in[0], in[1])
	case Cross:
		return Shape{in[1].Rank, in[0].Cols, in[1].Cols}, fit(in[0].Rows == in[1].Rows, ShapeOf(in[0].Cols, in[0].Rows), in[1])
	case Diag:
		return ShapeOf(in[0].Size(), in[0].Size()), nil
	case SquaredDistance, AbsoluteDistance:
		if len(in) == 3 && in[2].Size() != in[0].Cols {
			return Scalar, fmt.Errorf("%d lengthscales do not fit %d columns", in[2].Size(), in[0].Cols)
		}
		return ShapeOf(in[0].Rows, in[1].Rows), fit(in[0].Cols == in[1].Cols, in[0], in[1])
	case SquaredDifferenceSum:
		return ShapeOf(in[1].Cols), nil
	case DifferenceSum:
		return in[n.Axis], nil
	case Apply:
		return n.Op.Shape(in, sizes)
	case Custom:
		return in[0], nil
	}
	return n.Shape, nil
}

func fit(ok bool, a, b Shape) error {
	if ok {
		return nil
	}
	return Mismatch(a, b)
}

func commonShape(in []Shape) (Shape, error) {
	out := Scalar
	for _, shape := range in {
		if out.Rank > 0 && shape.Rank > 0 && shape != out {
			return out, Mismatch(out, shape)
		}
		if shape.Rank > 0 {
			out = shape
		}
	}
	return out, nil
}

func reshaped(in Shape, sizes []int) (Shape, error) {
	if len(sizes) > 2 {
		return Scalar, errors.New("an array has at most two dimensions")
	}
	out := ShapeOf(sizes...)
	if out.Rows == -1 && out.Cols > 0 {
		out.Rows = in.Size() / out.Cols
	} else if out.Cols == -1 && out.Rows > 0 {
		out.Cols = in.Size() / out.Rows
	}
	return out, fit(out.Rows >= 0 && out.Size() == in.Size(), in, out)
}
