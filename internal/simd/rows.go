package simd

import "math"

// RepeatEach fills row i of dst, which has count columns, with x[i].
func RepeatEach(dst, x []float64, count int) {
	if count == 0 {
		return
	}
	dst = dst[:len(x)*count]
	safe := max(len(x)-(MaxLanes+count-2)/count, 0) // the assembly may write nearly a vector past its last row
	repeatEach(dst, x[:safe], count)
	repeatEachPlain(dst[safe*count:], x[safe:], count)
}

// RowMax sets dst to the largest number of each row of a, or to NaN where the row has one.
func RowMax(dst []float64, a Matrix) {
	checkBounds(&a)
	rowMax(dst[:a.Rows], a)
}

// GatherRows sets row i of dst to row rows[i] of the table. Neither has gaps between its rows.
// It reports false, and does nothing, if the table lacks one of them.
func GatherRows(dst []float64, table Matrix, rows []int) bool {
	ok := hasRows(table, rows)
	if ok {
		gatherRows(dst[:len(rows)*table.Cols], table.Data, rows, table.Cols)
	}
	return ok
}

// ScatterRows adds row i of src to row rows[i] of the table, in order. It is otherwise like [GatherRows].
func ScatterRows(src []float64, table Matrix, rows []int) bool {
	ok := hasRows(table, rows)
	if ok {
		scatterRows(table.Data, src[:len(rows)*table.Cols], rows, table.Cols)
	}
	return ok
}

func hasRows(table Matrix, rows []int) bool {
	_ = table.Data[:table.Rows*table.Cols]
	for _, row := range rows {
		if uint(row) >= uint(table.Rows) {
			return false
		}
	}
	return true
}

func gatherRowsPlain(dst, table []float64, rows []int, cols int) {
	for i, row := range rows {
		copy(dst[i*cols:][:cols], table[row*cols:])
	}
}

func scatterRowsPlain(table, src []float64, rows []int, cols int) {
	for i, row := range rows {
		addScaled(table[row*cols:], 1, src[i*cols:][:cols])
	}
}

// AllWhole reports whether x has only whole numbers.
func AllWhole(x []float64) bool { return fractions(x) == 0 }

func fractionsPlain(x []float64) (total float64) {
	for _, value := range x {
		total += math.Abs(value - math.Floor(value))
	}
	return total
}

// Prefetch asks for x to be brought into the level 2 cache, and does not wait for it.
func Prefetch(x []float64) { prefetch(x) }

func prefetchPlain([]float64) {}

func repeatEachPlain(dst, x []float64, count int) {
	for i, value := range x {
		if row := dst[i*count:][:count]; count < MaxLanes {
			fillPlain(row, value)
		} else {
			fill(row, value)
		}
	}
}

func rowMaxPlain(dst []float64, a Matrix) {
	for i := range dst {
		dst[i] = math.Inf(-1)
		for _, value := range a.Row(i) {
			dst[i] = max(dst[i], value)
		}
	}
}
