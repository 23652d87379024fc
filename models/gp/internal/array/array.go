// Package array has the small operations on matrices of rows that a Gaussian process and its solvers share.
package array

import (
	"cmp"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
)

// Plus adds a term that may be missing.
func Plus(e, term graph.Expr) graph.Expr {
	if term.IsZero() {
		return e
	}
	return e.Add(term)
}

// Times multiplies by a matrix that may be missing.
func Times(e, right graph.Expr) graph.Expr {
	if right.IsZero() {
		return e
	}
	return e.MatMul(right)
}

// FirstColumns is the first count columns of a matrix.
func FirstColumns(e graph.Expr, count int) graph.Expr {
	if count == e.Shape().Cols() {
		return e
	}
	return e.SelectCols(vec.Sequence(count)...)
}

// Indices makes an argument for Gather.
func Indices(rows []int) graph.Expr {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = float64(row)
	}
	return graph.Vector(values)
}

// Evenly picks at most count of n indices.
func Evenly(n, count int) []int {
	picked := make([]int, min(n, count))
	for i := range picked {
		picked[i] = i * n / len(picked)
	}
	return picked
}

// Ranking lists the indices of the values from the least up, ties in order.
func Ranking(values []float64) []int {
	type entry struct {
		value float64
		index int
	}
	entries, order := make([]entry, len(values)), make([]int, len(values))
	for i, v := range values {
		entries[i] = entry{v, i}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.value, b.value), a.index-b.index) })
	for i, e := range entries {
		order[i] = e.index
	}
	return order
}

// Zeros is a new matrix.
func Zeros(rows, cols int) graph.Array {
	return graph.Array{Shape: graph.Shape{rows, cols}, Data: make([]float64, rows*cols)}
}

// TakeRows copies some rows.
func TakeRows(a graph.Array, which []int) graph.Array {
	if a.Data == nil {
		return a
	}
	taken := Zeros(len(which), a.Shape.Cols())
	for i, at := range which {
		copy(taken.Row(i), a.Row(at))
	}
	return taken
}

// RowRange shares a matrix's memory.
func RowRange(a graph.Array, from, to int) graph.Array {
	width := a.Shape.Cols()
	return graph.Array{Shape: graph.Shape{to - from, width}, Data: a.Data[from*width : to*width]}
}

// Column copies one.
func Column(a graph.Array, j int) []float64 {
	values, width := make([]float64, a.Shape.Rows()), a.Shape.Cols()
	for i := range values {
		values[i] = a.Data[i*width+j]
	}
	return values
}

// InBlocks evaluates arrays that have a row for each row of x, so many rows at a time.
func InBlocks(x graph.Array, block int, build func(x graph.Expr) []graph.Expr) ([][]float64, error) {
	rows := x.Shape.Rows()
	input := RowRange(x, 0, min(block, rows)).Expr()
	outputs := build(input)
	program, err := graph.Compile(nil, outputs...)
	if err != nil {
		return nil, err
	}
	binding, err := program.Bind()
	values := make([][]float64, len(outputs))
	for from := 0; from < rows && err == nil; from += block {
		if err = binding.Set(input.To(RowRange(x, from, min(from+block, rows)).Expr())); err == nil {
			err = binding.Run(nil)
		}
		for i := range values {
			output := binding.Output(i)
			values[i] = append(slices.Grow(values[i], (rows-from)*output.Shape.Cols()), output.Data...)
		}
	}
	return values, err
}
