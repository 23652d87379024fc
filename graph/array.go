package graph

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/internal/ir"
)

// Shape lists an array's lengths: none for a scalar, one for a vector, two for a matrix.
type Shape []int

// Rows is the first length, or 1 for a scalar.
func (s Shape) Rows() int { return ir.ShapeOf(s...).Rows }

// Cols is the second length, or 1 for a scalar or a vector.
func (s Shape) Cols() int { return ir.ShapeOf(s...).Cols }

// Size counts the elements.
func (s Shape) Size() int { return ir.ShapeOf(s...).Size() }

// Array is a computed value, stored row by row. It is a [mat.Matrix], in which a vector is one column.
type Array struct {
	Shape Shape     `json:"shape"`
	Data  []float64 `json:"data"`
}

// Scalar returns the first element, which for a scalar is its value. An empty array gives NaN.
func (a Array) Scalar() float64 {
	if len(a.Data) == 0 {
		return math.NaN()
	}
	return a.Data[0]
}

// Row returns row i, without a copy.
func (a Array) Row(i int) []float64 { return a.Data[i*a.Shape.Cols():][:a.Shape.Cols()] }

// Dims returns the numbers of rows and columns.
func (a Array) Dims() (rows, cols int) { return a.Shape.Rows(), a.Shape.Cols() }

// At returns one element.
func (a Array) At(i, j int) float64 { return a.Row(i)[j] }

// T returns the transpose, without a copy.
func (a Array) T() mat.Matrix { return mat.Transpose{Matrix: a} }

// Dense returns a gonum matrix on the same memory.
func (a Array) Dense() *mat.Dense {
	if len(a.Data) == 0 {
		return &mat.Dense{}
	}
	return mat.NewDense(a.Shape.Rows(), a.Shape.Cols(), a.Data)
}

// Tensor returns a tensor of the same shape, on the same memory unless it is a scalar.
func (a Array) Tensor() *tensor.Dense {
	if len(a.Shape) == 0 {
		return tensor.New(tensor.FromScalar(a.Scalar()))
	}
	if len(a.Data) == 0 {
		return tensor.New(tensor.Of(tensor.Float64), tensor.WithShape(slices.Clone(a.Shape)...))
	}
	return tensor.New(tensor.WithShape(slices.Clone(a.Shape)...), tensor.WithBacking(a.Data))
}

// Expr returns a new input with a as its default value. Like [Vector] it does not copy the numbers.
func (a Array) Expr() Expr {
	shape := ir.ShapeOf(a.Shape...)
	if shape.Rank > 2 {
		return Invalid(fmt.Errorf("graph: shape %v has more than two dimensions", a.Shape))
	}
	if shape.Rows < 0 || shape.Cols < 0 || shape.Size() != len(a.Data) {
		return Invalid(fmt.Errorf("graph: %d numbers do not make an array of shape %v", len(a.Data), a.Shape))
	}
	return leaf(shape, ir.Source{Data: a.Data})
}
