package minimum

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

// unfeltShare is the share of the loss below which a move of a coordinate's whole size counts as having no effect.
const unfeltShare = 1e-8

// shortStep is a share of the magnitudes, below the 1/745 that a step moves an exponent about to underflow.
const shortStep = 1e-4

// describe adds to a verdict where the loss is flat, which is where a parameter may be on its way to infinity.
func (m *Model) describe(o *objective.Objective, at *objective.Point, v objective.Verdict) objective.Verdict {
	if v.Noise = m.Noise; m.Units == nil {
		return v
	}
	// A loss that has all but reached zero is judged against where it came from.
	const underflowing = 1e-100
	level := max(math.Abs(at.Loss), Flat*(o.FirstLoss-at.Loss), underflowing)
	var basis [][]float64 // orthonormal, in units of the coordinates' magnitudes
	relative := func(direction []float64) []float64 {
		scaled := make([]float64, len(direction))
		for i, d := range direction {
			scaled[i] = d / o.Magnitude(at.X, i)
		}
		return scaled
	}
	for k, axis := range m.axes {
		if math.Abs(m.hessian.At(k, k)) <= unfeltShare*level {
			v.Idle, basis = append(v.Idle, floats.MaxIdx(axis)), extend(basis, relative(axis))
		}
	}
	for k, mode := range m.modes {
		if m.curvatures[k] <= Flat {
			basis = extend(basis, relative(mode))
		}
	}
	if v.Valleys = m.valleys; basis == nil {
		// In an exponential tail the Newton step stays long, however little it gains.
		step, _ := m.Newton(at)
		v.Isolated = v.Valleys == nil && o.Within(at.X, step, shortStep)
		return v
	}
	position := slices.Clone(at.X)
	for i, e := range o.Entries {
		if e.Param.Positive { // adding the position then doubles this parameter too
			position[i] = math.Copysign(math.Ln2, at.X[i])
		}
	}
	position = relative(position)
	v.Flat = make([]float64, len(at.X))
	for _, b := range basis {
		floats.AddScaled(v.Flat, floats.Dot(b, position), b)
	}
	for i := range v.Flat {
		v.Flat[i] *= o.Magnitude(at.X, i)
	}
	return v
}

// extend is a step of Gram-Schmidt. It overwrites v.
func extend(basis [][]float64, v []float64) [][]float64 {
	floats.Scale(1/floats.Norm(v, 2), v)
	for _, b := range basis {
		floats.AddScaled(v, -floats.Dot(b, v), b)
	}
	if length := floats.Norm(v, 2); length > math.Sqrt(Flat) {
		return append(basis, floats.ScaleTo(v, 1/length, v))
	}
	return basis
}
