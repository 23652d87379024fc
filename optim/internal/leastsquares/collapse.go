package leastsquares

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Collapsed lists parameters whose effect has faded from all but a few rows, if those are fewer than the parameters,
// as when a steep exponential fits the first row alone. Each has a slope, yet together they are on a plateau.
func Collapsed(o *objective.Objective, x []float64) (entries []int) {
	const faded = 1e-7 // of a column's largest slope: its square is lost in rounding
	r, err := New(o)
	if err != nil || len(x) > objective.FewEntries || r.bind(true) != nil || r.binding.Run(o.ValuesAt(x)) != nil {
		return nil
	}
	r.stack()
	rows := map[int]bool{}
	for j, column := range r.scratch[:len(x)] {
		least, fades := faded*floats.Norm(column, math.Inf(1)), false
		var felt []int
		for i := 0; i < len(column) && len(felt) < len(x); i++ {
			if size := math.Abs(column[i]); size > least {
				felt = append(felt, i)
			} else if size > 0 {
				fades = true
			}
		}
		if fades && len(felt) < len(x) {
			entries = append(entries, j)
			for _, i := range felt {
				rows[i] = true
			}
		}
	}
	if len(rows) >= len(entries) {
		return nil
	}
	return entries
}
