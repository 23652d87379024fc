package roles

import (
	"math"

	"github.com/gradfit/gradfit/internal/frame"
)

// Present is the label that stands for every value in the [Presence] of a column, other than a placeholder.
const Present = "(present)"

// isBroken reports whether an identifier or a date lacks values far more often in one table than in the other,
// as after a failed join. That is drift, so the presence of its values is compared.
func isBroken(parts []frame.Column, r role) bool {
	const standardErrors = 4
	var shares, rows [2]float64
	for i, c := range parts {
		counts, present := tally(c)
		lacking := c.Len() - present
		for _, count := range counts {
			if r == identifier && isPlaceholder(count, c) {
				lacking += count
			}
		}
		shares[i], rows[i] = float64(lacking)/float64(c.Len()), float64(c.Len())
	}
	pooled := (shares[0]*rows[0] + shares[1]*rows[1]) / (rows[0] + rows[1])
	return math.Abs(shares[0]-shares[1]) > standardErrors*math.Sqrt(pooled*(1-pooled)*(1/rows[0]+1/rows[1]))
}

// isPlaceholder reports whether most rows of an identifier have one value, such as "unknown".
func isPlaceholder(count int, c frame.Column) bool { return 2*count > c.Len() }

// Presence keeps a column's missing values and its placeholder, and makes all other values one.
func Presence(c frame.Column) frame.Column {
	counts, _ := tally(c)
	cells, dated := c.AsText().Cells(), isDate(c)
	for row, cell := range cells {
		if cell != "" && (dated || !isPlaceholder(counts[cell], c)) {
			cells[row] = Present
		}
	}
	return frame.Strings(c.Name, cells)
}
