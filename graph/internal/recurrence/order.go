// Package recurrence has the kernels that carry a state down the rows of each series: by a
// recurrence, or by solving differential equations from one row's time to the next.
package recurrence

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// An order is a matrix with a column for each row of the data, and these rows.
const (
	visited   = iota // by position: the row, series by series
	ending           // by position: the position at which its series ends
	adjoining        // by position: how many rows from there on are adjacent, going the way that the order does
	Previous         // by row: the row before it in its series, or itself
	First            // by row: 1 if it begins a series
	Head             // by row: the row that begins its series
	orderRows
)

// Sort gives the order of the rows, by their series and then by their times. Ties keep their order.
var Sort = &ir.Op{
	Name: "series",
	Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) {
		if in[0] != in[1] {
			return ir.Scalar, ir.Mismatch(in[0], in[1])
		}
		return ir.ShapeOf(orderRows, in[0].Rows), nil
	},
	Kernel: func(in []ir.Shape, _ []int) ir.Kernel {
		rows := make([]int, in[0].Rows)
		return func(out ir.Matrix, in []ir.Matrix) error {
			series, times := in[0].Data, in[1].Data
			for i := range rows {
				if rows[i] = i; math.IsNaN(series[i]) || math.IsNaN(times[i]) {
					return fmt.Errorf("the series or the time of row %d is NaN", i+1)
				}
			}
			slices.SortFunc(rows, func(i, j int) int {
				return cmp.Or(cmp.Compare(series[i], series[j]), cmp.Compare(times[i], times[j]), i-j)
			})
			fillOrder(out, func(p int) int { return rows[p] }, func(p int) bool { return series[rows[p]] != series[rows[p-1]] })
			return nil
		}
	},
}

// Reverse gives the order that visits each series from its end.
var Reverse = derivedOrder(func(out ir.Matrix, o order) {
	last := len(o.rows) - 1
	fillOrder(out, func(p int) int { return o.row(last - p) }, func(p int) bool { return o.begins(last - p + 1) })
})

// Apart gives the order in which each row is a series of its own.
var Apart = derivedOrder(func(out ir.Matrix, _ order) {
	fillOrder(out, func(p int) int { return p }, func(int) bool { return true })
})

func derivedOrder(fill func(out ir.Matrix, o order)) *ir.Op {
	return &ir.Op{
		Name:  "series",
		Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) { return in[0], nil },
		Kernel: func([]ir.Shape, []int) ir.Kernel {
			return func(out ir.Matrix, in []ir.Matrix) error {
				fill(out, orderOf(in[0]))
				return nil
			}
		},
	}
}

// fillOrder writes the order that has the given row at each position. It asks begins of all but the first.
func fillOrder(out ir.Matrix, row func(p int) int, begins func(p int) bool) {
	end := out.Cols
	for p := out.Cols - 1; p >= 0; p-- {
		r := row(p)
		out.Row(visited)[p], out.Row(ending)[p] = float64(r), float64(end)
		if p == 0 || begins(p) {
			out.Row(Previous)[r], out.Row(First)[r], end = float64(r), 1, p
		} else {
			out.Row(Previous)[r], out.Row(First)[r] = float64(row(p-1)), 0
		}
	}
	o := orderOf(out)
	for p := out.Cols - 1; p >= 0; p-- {
		if o.runs[p] = 1; p+1 < out.Cols && o.row(p+1) == o.row(p)+o.direction() {
			o.runs[p] += o.runs[p+1]
		}
	}
	for p := 0; p < out.Cols; p = o.end(p) {
		for _, r := range o.rows[p:o.end(p)] {
			out.Row(Head)[int(r)] = o.rows[p]
		}
	}
}

type order struct{ rows, ends, runs []float64 }

func orderOf(m ir.Matrix) order { return order{m.Row(visited), m.Row(ending), m.Row(adjoining)} }

func (o order) row(p int) int     { return int(o.rows[p]) }
func (o order) end(p int) int     { return int(o.ends[p]) }
func (o order) begins(p int) bool { return p == 0 || o.end(p-1) == p }

func (o order) adjacent(p int) int { return int(o.runs[p]) }

// direction is -1 if the order goes up the rows, as that of an adjoint does, and otherwise 1.
func (o order) direction() int {
	if len(o.rows) > 1 && o.rows[1] < o.rows[0] {
		return -1
	}
	return 1
}

// share returns the positions of the i-th of several nearly equal shares of whole series.
func (o order) share(i, shares int) (from, to int) {
	boundary := func(i int) int {
		if p := i * len(o.rows) / shares; p > 0 {
			return o.end(p - 1)
		}
		return 0
	}
	return boundary(i), boundary(i + 1)
}

// parallelism is how many series' worth of work there is, counted in the longest.
func (o order) parallelism() int {
	longest := 1
	for p := 0; p < len(o.rows); p = o.end(p) {
		longest = max(longest, o.end(p)-p)
	}
	return len(o.rows) / longest
}
