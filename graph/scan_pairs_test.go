package graph_test

import (
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
)

func TestLinearSeriesOfUnequalLengthsAreEachTheirOwn(t *testing.T) {
	labels := []float64{0, 1, 1, 2, 1, 3, 2, 2, 4, 2, 3, 4, 4, 2}
	offsets, slopes := make([]float64, len(labels)), make([]float64, len(labels))
	for i := range labels {
		offsets[i], slopes[i] = math.Sin(float64(i)), math.Cos(float64(i))
	}
	for _, offset := range []float64{0.5, math.NaN()} {
		offsets[3] = offset
		step := func(s []graph.Expr) []graph.Expr {
			return []graph.Expr{graph.Vector(offsets).Add(graph.Vector(slopes).Mul(s[0]))}
		}
		by := graph.Vector(labels)
		got, err := graph.Scan(by, []graph.Expr{graph.Const(0)}, step, graph.Series(by))[0].Value()
		if err != nil {
			t.Fatal(err)
		}
		states := map[float64]float64{}
		for i, label := range labels {
			want := states[label]
			if got.Data[i] != want && !(math.IsNaN(want) && math.IsNaN(got.Data[i])) {
				t.Errorf("row %d has the state %v, want %v", i, got.Data[i], want)
			}
			states[label] = offsets[i] + float64(slopes[i]*want)
		}
	}
}
