package polyline

import (
	"math"
	"testing"
)

// A fitted height is linear in y, so its variance is the sum of the squares of its responses to each point.
func TestInformationGivesTheVarianceOfTheFittedLines(t *testing.T) {
	x, knots := []float64{0, 0.3, 0.9, 1.4, 1.7, 2.2, 2.5, 3.1, 3.8, 4}, []float64{0, 1, 2, 3, 4}
	for _, detached := range [][]bool{nil, {false, true, false}, {true, true, true}} {
		var want [4]float64
		var segments []Summary
		for i := range x {
			y := make([]float64, len(x))
			y[i] = 1
			segments = Points{X: x, Y: y}.BySegment(knots)
			lines, _ := Lines(segments, make([]Price, len(segments)), detached)
			for j, line := range lines {
				want[j] += square(line.At(0.3))
			}
		}
		for j, s := range Information(segments, detached) {
			if got := s.Variance(0.3); math.Abs(got-want[j]) > 1e-9 {
				t.Errorf("detached at %v: segment %d has variance %g, want %g", detached, j, got, want[j])
			}
		}
	}
}
