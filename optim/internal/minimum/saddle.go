package minimum

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

// escape looks along the modes that do not curve upwards for a loss below goal.
// That leaves a saddle, such as a start at zero, or a plateau where the gradient has vanished.
func escape(o *objective.Objective, at *objective.Point, m *Model, goal float64) (moved bool, err error) {
	const mostModes = 4
	trial, best := &o.Scratch[0], &o.Scratch[1]
	best.Loss = goal
	for k, mode := range m.modes[:min(len(m.modes), mostModes)] {
		if m.curvatures[k] > Flat || best.Loss < goal {
			break
		}
		size := 0.0
		for i, d := range mode {
			size = max(size, math.Abs(d)/o.Magnitude(at.X, i))
		}
		// Either way may lead off a saddle. Rates and sizes are mostly positive, so that way goes first.
		forwards := math.Copysign(1, floats.Sum(mode))
		for _, sign := range []float64{forwards, -forwards} {
			if best.Loss < goal {
				break
			}
			// Lengths just short of 1 take a parameter most of the way to zero.
			for _, length := range []float64{1e-3, 0.1, 0.5, 0.9, 0.99, 4} {
				if _, err := o.Try(trial, at, sign*length/size, mode); err != nil {
					return false, err
				}
				if trial.Loss < best.Loss-m.Noise {
					trial, best = best, trial
				}
			}
		}
	}
	if moved = best.Loss < goal; moved {
		at.Set(best)
	}
	return moved, nil
}
