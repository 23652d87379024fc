package frame

import (
	"math"
	"slices"
)

// Indicators has a column for each level after the first. It is NaN on a row whose text is no level.
func Indicators(cells, levels []string) [][]float64 {
	columns := make([][]float64, max(len(levels)-1, 0))
	for k := range columns {
		columns[k] = make([]float64, len(cells))
	}
	for row, cell := range cells {
		if level := slices.Index(levels, cell); level > 0 {
			columns[level-1][row] = 1
		} else if level < 0 && len(columns) > 0 {
			columns[0][row] = math.NaN()
		}
	}
	return columns
}
