package fixedpoint_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/models/gp/internal/fixedpoint"
)

func TestASlowLinearMapTakesAStepForEachRate(t *testing.T) {
	var wasHeld bool
	slow := func(x []float64, held bool) ([]float64, error) {
		wasHeld = held
		return []float64{0.99*x[0] + 1, 0.9*x[1] + 1, -0.5*x[2] + 3}, nil
	}
	it, x := fixedpoint.Iteration{Steps: 8, Tolerance: 1e-10, Near: math.Inf(1), Holds: true}, make([]float64, 3)
	if err := it.Run(slow, x); err != nil || wasHeld || !floats.EqualApprox(x, []float64{100, 10, 2}, 1e-8) {
		t.Errorf("it ended at %v with the error %v; the last call was held: %v", x, err, wasHeld)
	}
	it.Near = 0
	if err := it.Run(slow, make([]float64, 3)); !errors.Is(err, fixedpoint.ErrSteps) {
		t.Errorf("plain steps gave %v", err)
	}
}

func TestItLeavesAPointThatRepels(t *testing.T) {
	x := []float64{0.01}
	err := fixedpoint.Iteration{Steps: 100, Tolerance: 1e-12, Unit: 1, Near: 1}.Run(func(x []float64, _ bool) ([]float64, error) {
		return []float64{x[0] + 0.2*math.Sin(x[0])}, nil
	}, x)
	if err != nil || math.Abs(x[0]-math.Pi) > 1e-10 {
		t.Errorf("it ended at %v with the error %v", x, err)
	}
}
