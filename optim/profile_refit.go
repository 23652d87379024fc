package optim

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const nudgesInReach = 10

// findNudges gives a step off its lower bound for each number in which the loss is exactly level there, as
// it is in a spread of 0. A refit that started on the bound would never leave it.
func (w *profiling) findNudges() []float64 {
	nudges, i := make([]float64, len(w.fit.X)), 0
	if w.run(w.fit.X, &w.at) != nil {
		return nil
	}
	gradient := slices.Clone(w.at.LossGradient)
	for _, param := range w.fit.Params {
		for range param.Start.Data {
			if w.fit.X[i] <= param.Lower && gradient[i] == 0 {
				nudges[i] = min(w.reach(i), param.Upper-param.Lower) / nudgesInReach
			}
			i++
		}
	}
	return nudges
}

// nudged is the fit with those numbers as far off their bounds as an interval reaches.
func (w *profiling) nudged() []float64 {
	return floats.AddScaledTo(make([]float64, len(w.fit.X)), w.fit.X, nudgesInReach, w.nudges())
}

// refit is an inference.Refit.
func (w *profiling) refit(from inference.ProfilePoint, target, stiffness float64) (inference.ProfilePoint, error) {
	const mostSteps = 500 // From a start this near, more are needed only along a valley that has no end.
	unit := w.rise * w.u.Dispersion
	start := slices.Clone(from.Values)
	for i, nudge := range w.nudges() {
		if math.Abs(start[i]-w.fit.X[i]) < math.Abs(nudge) {
			start[i] = w.fit.X[i] + nudge
		}
	}
	with := slices.Concat(w.with, objective.Assign(w.fit.Params, start), []graph.Assignment{w.entry, w.target.To(graph.Const(target)), w.stiffness.To(graph.Const(stiffness * unit))})
	const worthwhile = 1e-7 // Of the rise.
	opts := Options{NoSearch: true, AllowInfinite: true, MaxIterations: mostSteps, Tolerance: worthwhile * unit / (math.Abs(w.floor) + unit)}
	fit, err := w.held().Fit(w.ctx, opts, with...)
	if err = cmp.Or(err, w.ctx.Err()); err == nil {
		err = w.run(fit.X, &w.at)
	}
	if err != nil {
		return from, err
	}
	point := inference.ProfilePoint{Quantity: w.at.Quantity, Rise: (w.at.Loss - w.floor) / unit, Values: fit.X}
	w.least = min(w.least, point.Rise)
	return point, nil
}

// firstStep guesses the distance to an end. It is NaN for an entry that the data do not determine.
func (w *profiling) firstStep(entry int, value float64) (float64, error) {
	stdErrors, err := w.stdErrors()
	if err != nil {
		return 0, err
	}
	step := stdErrors[entry] * math.Sqrt(2*w.rise)
	if step > objective.Negligible*math.Abs(value) && w.fit.Active == nil {
		return step, nil
	} else if level := w.levelStep(value); level > 0 && !math.IsNaN(step) {
		return max(level, step), nil
	} else if !math.IsNaN(step) && w.fit.Active == nil { // Rounding would swamp the profile.
		return 0, nil
	}
	// The entry is not determined, or else bounds or constraints hold it, wholly or in part.
	if err := w.run(w.fit.X, &w.at); err != nil {
		return 0, err
	}
	held := 0.0
	for i, slope := range slices.Clone(w.at.QuantityGradient) {
		if slope != 0 && w.u.Units[i] != 0 && math.IsNaN(step) {
			return step, nil
		} else if slope != 0 && w.u.Units[i] != 0 {
			held = math.Hypot(held, slope*w.u.Units[i])
		} else if slope != 0 {
			held = math.Hypot(held, slope*w.reach(i))
		}
	}
	if step > held {
		return step, nil
	}
	return held, nil
}

// levelStep is how far the entry moves when the numbers in which the loss is level leave their bounds. Its slope
// does not tell that, since the square of a spread of 0 has none.
func (w *profiling) levelStep(value float64) float64 {
	if w.nudges() == nil || w.run(w.nudged(), &w.at) != nil {
		return 0
	}
	return math.Abs(w.at.Quantity - value)
}

// reach finds, within a factor of ten, how far one number must move alone for the loss to change as at an interval's end.
func (w *profiling) reach(i int) float64 {
	const decades = 40
	x, distance := slices.Clone(w.fit.X), 1.0
	isTooFar := func() bool {
		for _, sign := range []float64{1, -1} { // One side may lie outside the domain.
			if x[i] = w.fit.X[i] + sign*distance; w.run(x, &w.at) == nil && vec.Finite(w.at.Loss) {
				return math.Abs(w.at.Loss-w.floor) > w.rise*w.u.Dispersion
			}
		}
		return true
	}
	wasTooFar := isTooFar()
	for range decades {
		if distance *= map[bool]float64{true: 0.1, false: 10}[wasTooFar]; isTooFar() != wasTooFar {
			return distance
		}
	}
	return cmp.Or(math.Abs(w.fit.X[i]), 1)
}
