package holm

import (
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestAdjustStepsDown(t *testing.T) {
	if got, want := Adjust([]float64{0.04, 0.01, 0.03, 0.6}), []float64{0.09, 0.04, 0.09, 0.6}; !floats.EqualApprox(got, want, 1e-15) {
		t.Errorf("got %v, want %v", got, want)
	}
}
