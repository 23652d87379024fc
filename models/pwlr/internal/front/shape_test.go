package front

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
)

func TestShapesHaveTheDerivativesThatTheyGive(t *testing.T) {
	for _, s := range append(shapesFor(true), shape{step, 1}, shape{cappedRamp, 1}, shape{pulse, 1}) {
		for _, bend := range []float64{-1.5, 0, 2} {
			for x := 0.03; x < 1; x += 0.1 {
				want := fd.Gradient(nil, func(p []float64) float64 {
					height, _, _, _ := s.at(x, p[0], p[1], p[2])
					return height
				}, []float64{0.5, 0.2, bend}, &fd.Settings{Formula: fd.Central})
				_, byFront, byBlur, byBend := s.at(x, 0.5, 0.2, bend)
				for k, got := range []float64{byFront, byBlur, byBend} {
					if math.Abs(got-want[k]) > 1e-6 {
						t.Errorf("%v at %.2f with bend %g: derivative %d is %g, want %g", s, x, bend, k, got, want[k])
					}
				}
			}
		}
	}
}
