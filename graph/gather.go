package graph

import (
	"fmt"
	"math"
	"slices"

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
		Name: "scatter", Split: 2, Folds: true, Adds: true,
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
	indices, table := in[0].Data, in[1].Data
	if out.Cols != 1 || !simd.AllWhole(indices) {
		return moveRows(out, in[1], indices, true)
	}
	dst := out.Data[:len(indices)]
	for i, index := range indices {
		row := int(index)
		if uint(row) >= uint(len(table)) {
			return badIndex(index, len(table))
		}
		dst[i] = table[row]
	}
	return nil
}

func scatterRows(out ir.Matrix, in []ir.Matrix) error {
	indices, values, table := in[0].Data, in[1].Data, out.Data
	if out.Cols != 1 || !simd.AllWhole(indices) {
		return moveRows(in[1], out, indices, false)
	}
	done := 0
	if len(table) > smallTable {
		done = scatterByFours(table, uint(len(table)), 0, indices, values)
	} else {
		var copies [4 * smallTable]float64
		done = scatterByFours(copies[:], uint(len(table)), smallTable, indices, values)
		for row := range table {
			table[row] += copies[row] + copies[smallTable+row] + copies[2*smallTable+row] + copies[3*smallTable+row]
		}
	}
	for i, index := range indices[done:] {
		row := int(index)
		if uint(row) >= uint(len(table)) {
			return badIndex(index, len(table))
		}
		table[row] += values[done+i]
	}
	return nil
}

// In a table up to this size neighbours often share a row, and each would wait for the last. So they take turns among copies of it.
const smallTable = 32

// scatterByFours adds to copies of a table that lie some distance apart, and returns how many values it took before the
// end or a bad index. It finds four rows before it stores any, since some processors hold each load until they know the earlier stores' addresses.
func scatterByFours(table []float64, rows, apart uint, indices, values []float64) (done int) {
	for values = values[:len(indices)]; done+4 <= len(indices); done += 4 {
		index, value := indices[done:done+4:done+4], values[done:done+4:done+4]
		a, b, c, d := uint(int(index[0])), uint(int(index[1])), uint(int(index[2])), uint(int(index[3]))
		if a >= rows || b >= rows || c >= rows || d >= rows {
			break
		}
		table[a] += value[0]
		table[b+apart] += value[1]
		table[c+2*apart] += value[2]
		table[d+3*apart] += value[3]
	}
	return done
}

// moveRows gathers the indexed rows of a table into own, or adds those of own to them.
func moveRows(own, table ir.Matrix, indices []float64, gathering bool) error {
	var batch [256]int
	ok := simd.AllWhole(indices)
	for from := 0; ok && from < len(indices); from += len(batch) {
		rows := batch[:min(len(batch), len(indices)-from)]
		for i, index := range indices[from:][:len(rows)] {
			rows[i] = int(index)
		}
		if part := own.Data[from*own.Cols:]; gathering {
			ok = simd.GatherRows(part, table, rows)
		} else {
			ok = simd.ScatterRows(part, table, rows)
		}
	}
	if ok {
		return nil
	}
	isBad := func(index float64) bool {
		return index != math.Floor(index) || index < 0 || index >= float64(table.Rows)
	}
	return badIndex(indices[slices.IndexFunc(indices, isBad)], table.Rows)
}

func badIndex(index float64, rows int) error {
	return fmt.Errorf("index %g is not a whole number from 0 to %d", index, rows-1)
}
