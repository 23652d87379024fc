package graph

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/internal/ir"
)

// Const returns a constant.
func Const(value float64) Expr { return wrap(ir.Number(value)) }

// Vector returns an input whose default value is values. They are not copied,
// and must not change while an expression uses them.
func Vector(values []float64) Expr { return Array{Shape{len(values)}, values}.Expr() }

// Rows returns a matrix input from rows of equal length.
func Rows(rows [][]float64) Expr {
	cols := 0
	for i, row := range rows {
		if cols = len(rows[0]); len(row) != cols {
			return Invalid(fmt.Errorf("graph: row %d has %d numbers, but the first has %d", i+1, len(row), cols))
		}
	}
	return Array{Shape{len(rows), cols}, slices.Concat(rows...)}.Expr()
}

// Matrix returns an input from a gonum matrix; a [mat.VecDense] gives a vector.
// Like [Vector] it shares the memory of a dense matrix where it can.
func Matrix(m mat.Matrix) (e Expr) {
	if isNil(m) {
		return Invalid(errors.New("graph: the matrix is nil"))
	}
	defer unreadable("matrix", &e)
	rows, cols := m.Dims()
	switch m := m.(type) {
	case Array:
		return m.Expr()
	case *mat.VecDense:
		if rows == 0 {
			return Vector(nil)
		}
		return Vector(mat.Col(nil, 0, m))
	case *mat.Dense:
		if raw := m.RawMatrix(); raw.Stride == cols {
			return Array{Shape{rows, cols}, raw.Data[:rows*cols]}.Expr()
		}
	}
	if rows == 0 || cols == 0 {
		return Array{Shape: Shape{rows, cols}}.Expr()
	}
	return Matrix(mat.DenseCopyOf(m))
}

// Tensor returns an input from a copy of a tensor of any real number type, with up to two dimensions.
func Tensor(t tensor.Tensor) (e Expr) {
	if isNil(t) {
		return Invalid(errors.New("graph: the tensor is nil"))
	}
	defer unreadable("tensor", &e)
	dims := t.Shape()
	if masked, ok := t.(tensor.MaskedTensor); ok && slices.Contains(masked.Mask(), true) {
		return Invalid(errors.New("graph: the tensor has masked elements"))
	}
	if len(dims) > 2 || Shape(dims).Size() == 0 {
		return Array{Shape: Shape(dims)}.Expr()
	}
	array := Array{Shape(dims), make([]float64, Shape(dims).Size())}
	if dense, ok := t.(*tensor.Dense); ok && t.Dtype() == tensor.Float64 && !t.RequiresIterator() && t.DataOrder().IsRowMajor() {
		copy(array.Data, dense.Float64s())
		return array.Expr()
	}
	cols := array.Shape.Cols()
	for i := range array.Data {
		element, err := t.At([]int{i / cols, i % cols}[:len(dims)]...)
		if err != nil {
			return Invalid(fmt.Errorf("graph: reading a tensor: %w", err))
		}
		number := reflect.ValueOf(element)
		if !number.CanConvert(reflect.TypeFor[float64]()) {
			return Invalid(fmt.Errorf("graph: a tensor of %v does not hold real numbers", t.Dtype()))
		}
		array.Data[i] = number.Convert(reflect.TypeFor[float64]()).Float()
	}
	return array.Expr()
}

// unreadable makes an error of the panic with which gonum and gorgonia answer for a value that was never filled in.
func unreadable(what string, e *Expr) {
	if cause := recover(); cause != nil {
		*e = Invalid(fmt.Errorf("graph: the %s is not initialised: %v", what, cause))
	}
}

func isNil[T comparable](source T) bool {
	value := reflect.ValueOf(source)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

// Named returns a new input with e's value, and a name for messages.
func (e Expr) Named(name string) Expr {
	data, err := e.data()
	if err != nil {
		return Invalid(err)
	}
	return leaf(e.shape(), ir.Source{Name: name, Data: data})
}

var leavesMade atomic.Uint64

func leaf(shape ir.Shape, source ir.Source) Expr {
	source.Order = leavesMade.Add(1)
	return wrap(&ir.Node{Kind: ir.Leaf, Shape: shape, Source: &source})
}

// Inputs lists the inputs that the expressions use, in the order they were made.
func Inputs(of ...Expr) []Expr {
	return slices.DeleteFunc(leaves(of), func(e Expr) bool { return e.node().Source.Param != nil })
}

func leaves(of []Expr) []Expr {
	found := slices.DeleteFunc(ir.Sorted(nodes(of)...), func(n *ir.Node) bool { return n.Kind != ir.Leaf })
	slices.SortFunc(found, func(a, b *ir.Node) int { return cmp.Compare(a.Source.Order, b.Source.Order) })
	return exprs(found)
}
