package linalg

import (
	"math"
	"slices"
	"testing"
)

func TestPivotedCholeskyStopsAtTheRank(t *testing.T) {
	// The inner products of (1, 0), (3, 4) and (0, 2).
	a := Matrix{Rows: 3, Cols: 3, Stride: 3, Data: []float64{1, 3, 0, 3, 25, 8, 0, 8, 4}}
	u, pivots := PivotedCholesky(a, 3, 1e-12)
	if !slices.Equal(pivots, []int{1, 2}) {
		t.Fatalf("the pivots are %v", pivots)
	}
	for k, want := range a.Data {
		if got := u.Row(0)[k/3]*u.Row(0)[k%3] + u.Row(1)[k/3]*u.Row(1)[k%3]; math.Abs(got-want) > 1e-12 {
			t.Errorf("entry %d is %g, want %g", k, got, want)
		}
	}
}
