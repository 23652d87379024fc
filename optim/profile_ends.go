package optim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A profiling is a Profile at work on one fit.
type profiling struct {
	*Profile
	profiled
	ctx        context.Context
	fit        *Result
	u          *Uncertainty
	with       []graph.Assignment
	binding    *graph.Binding
	at         inference.Evaluation
	level      float64
	inflations []float64 // Of each entry's error; may be empty.
	stdErrors  func() ([]float64, error)
	nudges     func() []float64
	columns    [][]float64 // Of the covariance factor; nil if the ends cannot be solved for directly.

	entry        graph.Assignment
	rises        [2]float64 // Of the negative log likelihood, at each end of this entry's interval.
	rise         float64    // At the end that is being sought.
	floor, least float64    // The loss at the fit; the least rise met for this entry, as a share of rise.
}

func (f *Profile) begin(ctx context.Context, fit *Result, u *Uncertainty, level float64) (*profiling, error) {
	if err := cmp.Or(confidence.Check("optim", level), f.all.Err()); err != nil {
		return nil, err
	}
	if fit.problem != f.problem || u == nil || len(u.Units) != len(fit.X) || u.Samples != nil && len(u.Samples) != len(fit.X) {
		return nil, errors.New("optim: a profile needs a fit of its own problem, and that fit's uncertainty")
	}
	w := &profiling{Profile: f, profiled: f.ofSquares, ctx: ctx, fit: fit, u: u, with: slices.Clip(fit.with), level: level}
	switch u.Theory {
	case LeastSquares, ChiSquared:
	case Likelihood:
		w.profiled = f.ofLoss
	default:
		return nil, fmt.Errorf("optim: a profile needs least squares or a likelihood, not the theory %q", u.Theory)
	}
	w.stdErrors = sync.OnceValues(func() ([]float64, error) { return f.errors.At(fit.Assignments()).StdErrors(&u.Normal) })
	w.nudges = sync.OnceValue(w.findNudges)
	const mostDirect = 500 // Each step of the direct method is quadratic in the number of entries.
	if len(fit.X) <= mostDirect && !slices.ContainsFunc(fit.Active, func(c ActiveConstraint) bool { return !c.Equality }) && inference.Nullity(&u.Normal) == 0 {
		w.columns = inference.Columns(&u.Normal)
	}
	program, err := w.gradients()
	if err == nil {
		w.binding, err = program.Bind(w.with...)
	}
	return w, err
}

// choose turns to an entry, and gives its profile's minimum.
func (w *profiling) choose(entry int) (inference.ProfilePoint, error) {
	if entry < 0 || entry >= len(w.ranges) {
		return inference.ProfilePoint{}, fmt.Errorf("optim: the profile has no entry %d", entry)
	}
	w.entry, w.least = w.which.To(graph.Const(float64(entry))), 0
	err := cmp.Or(w.ctx.Err(), w.binding.Set(w.entry))
	if err == nil {
		err = w.run(w.fit.X, &w.at)
	}
	minimum := inference.ProfilePoint{Quantity: w.at.Quantity, Values: w.fit.X}
	w.floor, w.rise = w.at.Loss, w.u.rise(w.level)
	if w.rises = [2]float64{w.rise, w.rise}; err == nil && w.u.Samples != nil {
		w.riseBySamples()
	}
	if len(w.inflations) > 0 {
		floats.Scale(w.inflations[entry]*w.inflations[entry], w.rises[:])
	}
	return minimum, err
}

// riseBySamples averages the rises of the numbers that the entry depends on, by their shares in its error.
func (w *profiling) riseBySamples() {
	// The square of a spread of 0 shows its slope only off the bound.
	if w.nudges() == nil || w.run(w.nudged(), &w.at) != nil {
		return
	}
	var sums [2]float64
	total := 0.0
	for i, slope := range w.at.QuantityGradient {
		share := math.Pow(slope*cmp.Or(nudgesInReach*w.nudges()[i], w.u.Units[i]), 2)
		if !(share > 0) {
			continue
		}
		rises := w.u.Samples[i].rises(w.level)
		if slope < 0 {
			slices.Reverse(rises[:])
		}
		sums[0], sums[1], total = sums[0]+share*rises[0], sums[1]+share*rises[1], total+share
	}
	if total > 0 && vec.Finite(total) {
		w.rises = [2]float64{sums[0] / total, sums[1] / total}
	}
}

func (w *profiling) run(x []float64, at *inference.Evaluation) error {
	if err := w.binding.Run(x); err != nil {
		return err
	}
	count := len(w.fit.Params)
	at.Loss, at.Quantity = w.binding.Output(0).Scalar(), w.binding.Output(1+count).Scalar()
	at.LossGradient, at.QuantityGradient = at.LossGradient[:0], at.QuantityGradient[:0]
	for k := range count {
		at.LossGradient = append(at.LossGradient, w.binding.Output(1+k).Data...)
		at.QuantityGradient = append(at.QuantityGradient, w.binding.Output(2+count+k).Data...)
	}
	return nil
}

// evaluate is run for points that may lie outside the bounds, the constraints or the domain.
func (w *profiling) evaluate(x []float64, at *inference.Evaluation) bool {
	rest := x
	for _, param := range w.fit.Params {
		size := len(param.Start.Data)
		if slices.ContainsFunc(rest[:size], func(v float64) bool { return v < param.Lower || v > param.Upper || param.Positive && v <= 0 }) {
			return false
		}
		rest = rest[size:]
	}
	if w.ctx.Err() != nil || w.run(x, at) != nil {
		return false
	}
	const met = 1e-8 // As closely as a fit meets them. Steps keep to an equality only if it is linear.
	for k, c := range w.problem.Constraints {
		if slices.ContainsFunc(w.binding.Output(2+2*len(w.fit.Params)+k).Data, func(v float64) bool { return c.Equality && !(math.Abs(v) <= met) || !c.Equality && !(v >= 0) }) {
			return false
		}
	}
	return vec.Finite(at.Loss + at.Quantity)
}

// pressed reports whether a gradient keeps each entry that a bound holds on that bound.
func (w *profiling) pressed(gradient []float64) bool {
	i := 0
	for _, param := range w.fit.Params {
		for range param.Start.Data {
			if w.u.Units[i] == 0 && (gradient[i] > 0) == (w.fit.X[i] >= param.Upper) {
				return false
			}
			i++
		}
	}
	return true
}

// solve gives the values at which the profile has risen by a share of the interval's rise, or NaN for one that it cannot find directly.
func (w *profiling) solve(share float64) (ends [2]float64) {
	finder := inference.EndFinder{Evaluate: w.evaluate, Pressed: w.pressed, Minimum: w.fit.X, Columns: w.columns, Dispersion: w.u.Dispersion}
	finder.Rises = [2]float64{share * w.rises[0], share * w.rises[1]}
	ends, least := finder.Ends()
	w.least = min(w.least, least/w.rise)
	return ends
}

// curve solves for evenly spaced points on each side for as long as it can, and steps on from there.
func (w *profiling) curve(entry int) (points []inference.ProfilePoint, err error) {
	// A profile that has no end is followed until it shows itself to be level.
	const steps, beyond, endless = 10, 1.25, 4
	interval, err := w.interval(entry)
	if err != nil || !(interval.Lower < interval.Upper) {
		return nil, err
	}
	minimum, err := w.choose(entry)
	points = append(points, minimum)
	for k := 1; k <= steps && w.columns != nil && len(points) == 2*k-1; k++ {
		share := math.Pow(beyond*float64(k)/steps, 2)
		if ends := w.solve(share); !math.IsNaN(ends[0] + ends[1]) {
			points = append(points, inference.ProfilePoint{Quantity: ends[0], Rise: share}, inference.ProfilePoint{Quantity: ends[1], Rise: share})
		}
	}
	if err != nil || points[len(points)-1].Rise > 1 {
		return points, err
	}
	points = points[:1]
	for side, end := range []float64{interval.Lower, interval.Upper} {
		w.rise = w.rises[side]
		reach := beyond * (end - minimum.Quantity)
		if math.IsInf(end, 0) {
			reach, err = w.firstStep(entry, minimum.Quantity)
			reach = math.Copysign(endless*reach, end)
		}
		point, step := minimum, (objective.Clamp(minimum.Quantity+reach, w.ranges[entry].Lower, w.ranges[entry].Upper)-minimum.Quantity)/steps
		for k := 0; k < steps && err == nil && step != 0 && vec.Finite(step); k++ {
			point, err = inference.Refit(w.refit).Step(point, step)
			points = append(points, point)
		}
		if err != nil {
			return nil, err
		}
	}
	return points, nil
}

// interval solves for the ends directly if it can, and otherwise steps out to them.
func (w *profiling) interval(entry int) (Interval, error) {
	minimum, err := w.choose(entry)
	ends, u := [2]float64{math.NaN(), math.NaN()}, w.u
	switch {
	case err != nil || !vec.Finite(minimum.Quantity):
		return Interval{Lower: ends[0], Upper: ends[1]}, err
	case len(u.Factor) > 0 && u.Dispersion*w.rise <= objective.Epsilon*math.Abs(w.floor) || u.Dispersion == 0 && u.Null == nil: // The fit is perfect.
		return Interval{Lower: minimum.Quantity, Upper: minimum.Quantity}, nil
	case w.columns != nil:
		ends = w.solve(1)
	}
	for k, limit := range [2]float64{w.ranges[entry].Lower, w.ranges[entry].Upper} {
		if !math.IsNaN(ends[k]) {
			continue
		}
		w.rise = w.rises[k]
		switch step, err := w.firstStep(entry, minimum.Quantity); {
		case err != nil:
			return Interval{}, err
		case step > 0:
			if ends[k], err = inference.Refit(w.refit).End(minimum, float64(2*k-1)*step, limit); err != nil {
				return Interval{}, err
			}
		case step == 0:
			ends[k] = minimum.Quantity
		}
	}
	const clearly = 0.01
	return Interval{ends[0], ends[1], w.least < -clearly}, nil
}
