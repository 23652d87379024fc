package serial

import (
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
)

// sortedRuns finds the columns that a table is sorted by, and lists where each run of rows that
// agree in them starts, and then the table's end. Sorting makes neighbours alike without making them
// dependent, so only the order within a run says anything of dependence.
func sortedRuns(table graph.Array, e encode.Encoding) []int {
	rows := table.Shape.Rows()
	runs, isCategory := []int{0, rows}, make([]bool, e.Columns())
	for _, c := range e {
		isCategory[c.Column] = c.Category
	}
	for j := 0; j < len(isCategory); j++ {
		cell := func(row int) float64 { return table.Data[row*len(isCategory)+j] }
		isKey := isMonotone
		if isCategory[j] {
			isKey = isGrouped
		}
		if !isKey(cell, runs) {
			continue
		}
		if finer := splitRuns(cell, runs); len(finer) > len(runs) {
			runs, j = finer, -1 // An earlier column may be the next key.
		}
	}
	return runs
}

func splitRuns(cell func(row int) float64, runs []int) (finer []int) {
	for i, from := range runs[:len(runs)-1] {
		for row := from; row < runs[i+1]; row++ {
			if row == from || math.Float64bits(cell(row)) != math.Float64bits(cell(row-1)) {
				finer = append(finer, row)
			}
		}
	}
	return append(finer, runs[len(runs)-1])
}

// isMonotone reports whether numbers only rise, or only fall, within each run. Even steps do not
// count: they mark a clock, such as the hour, and rows in order of time may well be dependent.
func isMonotone(cell func(row int) float64, runs []int) bool {
	var rises, falls bool
	var steps []float64
	for i, from := range runs[:len(runs)-1] {
		for row := from + 1; row < runs[i+1]; row++ {
			step := cell(row) - cell(row-1)
			if rises, falls = rises || step > 0, falls || step < 0; rises && falls {
				return false
			}
			if len(steps) < 2 && !math.IsNaN(step) {
				vec.IndexOrAdd(&steps, step)
			}
		}
	}
	return len(steps) > 1
}

// isGrouped reports whether each category's rows stand together within each run, and are several.
func isGrouped(cell func(row int) float64, runs []int) bool {
	const leastRows = 4 // On average. Labels that hardly repeat stand together in any order.
	groups, seen := 0, map[float64]bool{}
	for i, from := range runs[:len(runs)-1] {
		clear(seen)
		for row := from; row < runs[i+1]; row++ {
			if seen[cell(row)] && cell(row) != cell(row-1) {
				return false
			}
			seen[cell(row)] = true
		}
		groups += len(seen)
	}
	return groups*leastRows <= runs[len(runs)-1]
}
