package graph

import (
	"fmt"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// Gather returns the rows of e at the given indices, which count from 0.
func (e Expr) Gather(indices Expr) Expr { return applyOp(gather, nil, indices.Flatten(), e) }

// Scatter returns an array of like's shape, in which row indices[i] is the sum of the rows values[i].
func Scatter(values, indices, like Expr) Expr {
	indices = indices.Flatten()
	if values.rank() == 0 {
		values = Broadcast(values, indices)
	}
	return applyOp(scatter, []ir.Size{like.rows()}, indices, values)
}

var gather, scatter = &ir.Op{}, &ir.Op{}

func init() {
	*gather = ir.Op{
		Name: "gather", Split: 1,
		Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) {
			return ir.Shape{Rank: max(in[1].Rank, 1), Rows: in[0].Rows, Cols: in[1].Cols}, nil
		},
		Kernel: func([]ir.Shape, []int) ir.Kernel { return gatherRows },
		Rule:   rule(func(in []Expr, _, g Expr) []Expr { return []Expr{{}, Scatter(g, in[0], in[1])} }),
	}
	*scatter = ir.Op{
		Name: "scatter", Split: 2, Folds: true,
		Shape: func(in []ir.Shape, sizes []int) (ir.Shape, error) {
			if in[0].Rows != in[1].Rows {
				return ir.Scalar, ir.Mismatch(in[1], in[0])
			}
			return ir.Shape{Rank: in[1].Rank, Rows: sizes[0], Cols: in[1].Cols}, nil
		},
		Kernel: func([]ir.Shape, []int) ir.Kernel { return scatterRows },
		Rule:   rule(func(in []Expr, _, g Expr) []Expr { return []Expr{{}, g.Gather(in[0])} }),
	}
}

func gatherRows(out ir.Matrix, in []ir.Matrix) error {
	indices, from, cols := in[0].Data, in[1], out.Cols
	if cols == 1 {
		dst, table := out.Data[:len(indices)], from.Data
		for i, index := range indices {
			row := int(index)
			if float64(row) != index || uint(row) >= uint(len(table)) {
				return badIndex(index, from.Rows)
			}
			dst[i] = table[row]
		}
		return nil
	}
	for i, index := range indices {
		row := int(index)
		if float64(row) != index || uint(row) >= uint(from.Rows) {
			return badIndex(index, from.Rows)
		}
		copy(out.Data[i*cols:][:cols], from.Data[row*cols:])
	}
	return nil
}

func scatterRows(out ir.Matrix, in []ir.Matrix) error {
	indices, values, cols := in[0].Data, in[1].Data, out.Cols
	if cols == 1 {
		values, table := values[:len(indices)], out.Data
		for i, index := range indices {
			row := int(index)
			if float64(row) != index || uint(row) >= uint(len(table)) {
				return badIndex(index, out.Rows)
			}
			table[row] += values[i]
		}
		return nil
	}
	for i, index := range indices {
		row := int(index)
		if float64(row) != index || uint(row) >= uint(out.Rows) {
			return badIndex(index, out.Rows)
		}
		sums := out.Data[row*cols:][:cols]
		simd.Add(sums, sums, values[i*cols:][:cols])
	}
	return nil
}

func badIndex(index float64, rows int) error {
	return fmt.Errorf("index %g is not a whole number from 0 to %d", index, rows-1)
}
