package minimum

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// mostEscapes is the number of directions of one kind that are tried. One is enough in exact arithmetic.
	mostEscapes = 4
	// A search for negative curvature takes a fifth of the evaluations that the fit has, within these limits.
	leastProducts, mostProducts, evaluationsPerProduct = 20, 200, 5
	// missOdds is about how many saddles that search finds for each that it misses by ending early.
	missOdds = 100
)

// LeaveSaddle tests the second-order conditions at a stationary point. It moves at
// and gives no verdict if it finds a lower point.
func LeaveSaddle(o *objective.Objective, at *objective.Point) (objective.Verdict, error) {
	here := &objective.Point{X: slices.Clone(at.X)}
	if err := o.Evaluate(here); err != nil || !here.Defined() {
		return Converged(0), err
	}
	m, err := newScaledModel(o, here)
	if err != nil {
		return objective.Verdict{}, err
	}
	// The method was content to leave the Newton step, so an escape must gain more than that.
	_, gain := m.Newton(here)
	if len(m.curvatures) > 0 && m.curvatures[0] <= Flat {
		gain = 0
	}
	margin := max(NoiseMargin*m.Noise, 2*gain, max(o.Tolerance, objective.Negligible)*math.Abs(here.Loss))
	if moved, err := escape(o, here, m, here.Loss-margin); err != nil || !moved {
		return m.describe(o, here, Converged(gain)), err
	}
	at.Set(here)
	return objective.Verdict{}, nil
}

// escape looks for a loss below goal along directions that do not curve upwards. That
// leaves a saddle, such as a start at zero, or a plateau where the gradient has vanished.
func escape(o *objective.Objective, at *objective.Point, m *Model, goal float64) (moved bool, err error) {
	try := func(direction []float64) (stop bool) {
		moved, err = m.escapeAlong(o, at, direction, goal)
		o.Linear = o.Linear && !moved // One saddle may lead to another, with a symmetry that does not show.
		return moved || err != nil
	}
	random := rand.New(rand.NewPCG(0, 0))
	if slices.ContainsFunc(m.escapes(o, at, random), try) {
		return moved, err
	}
	if direction := unfelt(o, at, random); direction != nil && try(direction) || m.Units != nil || o.Linear && asymmetric(o, at) {
		return moved, err
	}
	searchErr := searchWithoutHessian(o, at, try)
	return moved, cmp.Or(err, searchErr)
}

// asymmetric reports whether the free coordinates have all moved, each to a size of its own. A descent ends at a
// saddle only if a symmetry holds it there, and for a linear predictor that keeps some coefficients alike or at their starts.
func asymmetric(o *objective.Objective, at *objective.Point) bool {
	sizes := []float64{0}
	for i, x := range at.X {
		if x > o.Lower[i] && x < o.Upper[i] {
			sizes = append(sizes, math.Abs(x-o.Entries[i].Origin())/cmp.Or(o.Scale[i], 1))
		}
	}
	slices.Sort(sizes)
	for k := range sizes[1:] {
		if sizes[k+1]-sizes[k] <= objective.Negligible*sizes[len(sizes)-1] {
			return false
		}
	}
	return true
}

// escapes lists the directions in which the Hessian allows the loss to fall.
func (m *Model) escapes(o *objective.Objective, at *objective.Point, random *rand.Rand) (directions [][]float64) {
	level := 0
	for level < len(m.modes) && m.curvatures[level] <= Flat {
		level++
	}
	if level == 0 {
		return nil
	}
	// Scaling to a unit diagonal lets rounding in a parameter without effect tilt every mode. Plain magnitudes do not.
	if m.hessian != nil {
		m.plainModes, m.plainCurvatures = eigenmodes(m.hessian, m.axes)
		if len(m.axes) > 1 && (level > 1 || m.curvatures[0] < -Flat) {
			directions = m.plainModes[:2]
		}
	}
	directions = append(slices.Clone(m.modes[:min(level, mostEscapes)]), directions...)
	if level > 1 { // At a degenerate saddle the loss falls only if several move together.
		mixture := make([]float64, len(at.X))
		for _, mode := range m.modes[:level] {
			floats.AddScaled(mixture, random.NormFloat64()/relativeSize(o, at, mode), mode)
		}
		directions = append(directions, mixture)
	}
	return directions
}

// unfelt moves all the coordinates that have no slope at all, inwards from any bound. It is nil unless there are several.
func unfelt(o *objective.Objective, at *objective.Point, random *rand.Rand) (direction []float64) {
	count := 0
	for i, g := range at.Gradient {
		if g != 0 || o.Lower[i] == o.Upper[i] {
			continue
		}
		if count++; direction == nil {
			direction = make([]float64, len(at.X))
		}
		if direction[i] = random.NormFloat64() * o.Magnitude(at.X, i); o.Blocked(at.X, i, direction[i]) {
			direction[i] = -direction[i]
		}
	}
	if count < 2 {
		return nil
	}
	return direction
}

// relativeSize is the most that direction changes any coordinate, as a share of its magnitude.
func relativeSize(o *objective.Objective, at *objective.Point, direction []float64) (size float64) {
	for i, d := range direction {
		size = max(size, math.Abs(d)/o.Magnitude(at.X, i))
	}
	return size
}

// escapeLengths are shares of the point's magnitude. Those just short of 1 take a parameter most of the way to zero.
var escapeLengths = []float64{1e-3, 0.01, valleyLength, 0.5, 0.9, 0.99, 4}

const valleyLength = 0.1

// escapeAlong moves at to the lowest of some points along direction, or else against it, if that is below goal.
func (m *Model) escapeAlong(o *objective.Objective, at *objective.Point, direction []float64, goal float64) (moved bool, err error) {
	trial, best := &o.Scratch[0], &o.Scratch[1]
	best.Loss = goal
	// Either way may lead off a saddle. Rates and sizes are mostly positive, so that way goes first.
	forwards := math.Copysign(1/relativeSize(o, at, direction), floats.Sum(direction))
	for _, unit := range []float64{forwards, -forwards} {
		for _, length := range escapeLengths {
			if _, err := o.Try(trial, at, unit*length, direction); err != nil {
				return false, err
			}
			if length == valleyLength && best.Loss == goal {
				if err := m.returnToValley(o, trial, at.Loss); err != nil {
					return false, err
				}
			}
			if trial.Loss < best.Loss-m.Noise {
				trial, best = best, trial
			}
		}
		if best.Loss < goal {
			at.Set(best)
			return true, nil
		}
	}
	return false, nil
}

// returnToValley takes Newton steps in the modes that curve upwards, while the loss is above level. The way
// down from a degenerate saddle may bend: as two means of a mixture part, their spreads must shrink.
func (m *Model) returnToValley(o *objective.Objective, trial *objective.Point, level float64) error {
	const corrections = 3
	for range corrections {
		if m.plainModes == nil || !trial.Defined() || trial.Loss <= level+NoiseMargin*m.Noise {
			break
		}
		for k, mode := range m.plainModes {
			if along := m.plainCurvatures[k]; along > math.Sqrt(Flat)*math.Abs(slices.Max(m.plainCurvatures)) {
				o.Move(trial.X, trial.X, -floats.Dot(mode, trial.Gradient)/along, mode)
			}
		}
		if err := o.Evaluate(trial); err != nil {
			return err
		}
	}
	return nil
}

// searchWithoutHessian offers try directions of negative curvature, from one gradient for each Hessian-vector product.
func searchWithoutHessian(o *objective.Objective, at *objective.Point, try func([]float64) bool) error {
	scale := make([]float64, len(at.X))
	for i, x := range at.X {
		if x > o.Lower[i] && x < o.Upper[i] {
			scale[i] = o.Magnitude(at.X, i)
		}
	}
	direction, tries := make([]float64, len(at.X)), 0
	product := func(dst, v []float64) error {
		size := floats.Norm(v, math.Inf(1))
		floats.Scale(1/size, floats.MulTo(direction, v, scale))
		change, err := curvature.Product(o, at, direction)
		floats.Scale(size, floats.MulTo(dst, change, scale))
		return err
	}
	start := RandomVector(len(scale))
	for i, s := range scale {
		if s == 0 {
			start[i] = 0
		}
	}
	budget := objective.Clamp(o.Evaluations/evaluationsPerProduct, leastProducts, mostProducts)
	return NegativeCurvature(product, start, budget, func(v []float64) bool {
		tries++
		return try(floats.MulTo(direction, v, scale)) || tries == mostEscapes
	})
}

// RandomVector is the same for every call, so that fits repeat.
func RandomVector(n int) []float64 {
	random, v := rand.New(rand.NewPCG(1, 0)), make([]float64, n)
	for i := range v {
		v[i] = random.NormFloat64()
	}
	return v
}

// NegativeCurvature runs conjugate gradients on Hx = start, which is random and is overwritten, as the
// minimum-eigenvalue oracle of Royer, O'Neill and Wright (2020). It passes each direction of negative curvature to
// found, until that returns true. The part of start along such an eigenvector never
// shrinks, so a residual well below its usual size shows that there is none.
func NegativeCurvature(product func(dst, v []float64) error, start []float64, budget int, found func([]float64) bool) error {
	residual, direction, change := start, slices.Clone(start), make([]float64, len(start))
	square := floats.Dot(residual, residual)
	enough := square / (missOdds * missOdds * float64(len(start)))
	for step := 0; step < budget && square > enough; step++ {
		if err := product(change, direction); err != nil {
			return err
		}
		along := floats.Dot(direction, change)
		if along < 0 && found(direction) || along == 0 || !vec.Finite(along) {
			return nil
		}
		floats.AddScaled(residual, -square/along, change)
		before := square
		square = floats.Dot(residual, residual)
		floats.AddScaledTo(direction, residual, square/before, direction)
	}
	return nil
}
