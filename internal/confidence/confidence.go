// Package confidence has what every interval at some level needs.
package confidence

import (
	"fmt"
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/stat/distuv"
)

// ManyDegrees is where Student's distribution becomes the normal one, to five digits.
const ManyDegrees = 1e6

// Validate refuses a level that is no probability.
func Validate(level float64) error {
	if !(0 < level && level < 1) {
		return fmt.Errorf("the level is %g; it must be between 0 and 1", level)
	}
	return nil
}

// Check is like Validate, with a message that starts with the name of the package that asks.
func Check(pkg string, level float64) error {
	if err := Validate(level); err != nil {
		return fmt.Errorf("%s: %w", pkg, err)
	}
	return nil
}

// Normal is the number of standard deviations that a central interval reaches to each side.
func Normal(level float64) float64 { return distuv.UnitNormal.Quantile((1 + level) / 2) }

// Student is like Normal for an estimated deviation, and NaN with no degrees of freedom.
func Student(level, freedom float64) float64 {
	switch {
	case freedom > ManyDegrees:
		return Normal(level)
	case !(freedom > 0):
		return math.NaN()
	}
	last := lastStudent.Load()
	if last == nil || last[0] != level || last[1] != freedom {
		last = &[3]float64{level, freedom, distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + level) / 2)}
		lastStudent.Store(last)
	}
	return last[2]
}

// lastStudent is kept because the next group's fit mostly asks for the same.
var lastStudent atomic.Pointer[[3]float64]
