package graph

import (
	"fmt"
	"strings"
	"testing"
)

func TestScatterAtEveryLengthAndTableSize(t *testing.T) {
	for _, rows := range []int{1, 3, smallTable, smallTable + 1} {
		for n := 1; n < 14; n++ {
			indices, values, want := make([]float64, n), make([]float64, n), make([]float64, rows)
			for i := range n {
				row := (rows - 1) * (i * i % 3) // the first and the last, often twice running
				indices[i], values[i] = float64(row), float64(i+1)
				want[row] -= values[i]
			}
			scattered := func() Expr { return Scatter(Vector(values).Neg(), Vector(indices), Vector(want)) }
			near(t, fmt.Sprint(n, " among ", rows), must(Eval(scattered()))(t).Data, want, 0)
			for _, bad := range []float64{-1, float64(rows), 0.5} {
				indices[n/2] = bad
				if _, err := Eval(scattered()); err == nil || !strings.Contains(err.Error(), fmt.Sprint("index ", bad)) {
					t.Errorf("%d among %d, with index %g: got %v", n, rows, bad, err)
				}
			}
		}
	}
}
