// Package minimum tests whether a point is a local minimum, and finds a way down where it is not.
package minimum

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// MostDense is the most parameters whose Hessian is formed, since decomposing it has a cubic cost.
	MostDense = 300
	// Flat is the relative curvature that differences of gradients cannot tell from zero.
	Flat = 1e-6
)

// A Model is a quadratic model of the loss about a point, from a finite-difference
// Hessian. It tells how much is left to gain, whatever the units, which the
// size of the gradient does not.
type Model struct {
	modes      [][]float64   // conjugate directions, flattest first
	curvatures []float64     // along each; about 1 for a mode that no other coordinate mimics
	precise    bool          // the inverse Hessian is good to about six digits
	valleys    [][]float64   // the modes whose curvature is lost in the error of the differences
	Units      []float64     // the distance of unit curvature in each coordinate; nil if not measured
	axes       [][]float64   // the free coordinates, each as long as its magnitude; nil with Units
	hessian    *mat.SymDense // along axes
	// The eigenvectors and eigenvalues of hessian, once an escape needs them.
	plainModes      [][]float64
	plainCurvatures []float64
	Noise           float64 // changes in the loss up to this size mean nothing
}

// newModel looks along every free coordinate, or only along the gradient when
// that would cost more than the fit has so far.
func newModel(o *objective.Objective, at *objective.Point) (*Model, error) {
	full := len(at.X) <= objective.Clamp(o.Evaluations, objective.FewEntries, MostDense) && !quickAndLinear(o)
	directions := freeDirections(o, at, full)
	m := &Model{Noise: objective.Epsilon * math.Abs(at.Loss)}
	if full {
		m.Units = make([]float64, len(at.X))
	}
	if len(directions) == 0 {
		return m, nil
	}
	changes, roughness, roundOff, steepest := make([][]float64, len(directions)), 0.0, 0.0, 0.0
	units := make([][]float64, len(directions))
	scaledChanges := make([][]float64, len(directions))
	for k, direction := range directions {
		b, err := curvature.Along(o, at, direction)
		if err != nil {
			return nil, err
		}
		if !vec.Finite(b.Curvature) { // it overflows, so only the slope is known
			b = curvature.Directional{Change: make([]float64, len(at.X))}
		}
		roughness, steepest = max(roughness, b.Noise), max(steepest, b.Curvature)
		roundOff += math.Abs(b.Curvature) * objective.Epsilon * objective.Epsilon // from rounding the point itself
		const leastCurvature = 1e-300                                             // keeps the unit finite
		unit := 1 / math.Sqrt(max(math.Abs(b.Curvature)+m.Noise, leastCurvature))
		changes[k] = b.Change
		units[k] = floats.ScaleTo(make([]float64, len(at.X)), unit, direction)
		scaledChanges[k] = floats.ScaleTo(make([]float64, len(at.X)), unit, b.Change)
		if full {
			floats.Add(m.Units, units[k])
		}
	}
	const jump = 1e-5 // Roughness in the fifth digit is a jump in the loss, not rounding.
	m.Noise = max(m.Noise, roundOff, min(roughness, jump*math.Abs(at.Loss)))
	hessian, asymmetry := symmetrised(units, scaledChanges)
	if m.diagonalise(hessian, asymmetry, units); full {
		// A probe that is long beside the scale of the loss leaves an error on the diagonal, where no asymmetry shows it.
		const share, leastError, mostCurvature = 1e-6, 1e-8, 100
		m.precise = steepest <= mostCurvature*math.Abs(at.Loss) && shiftedFactor(hessian, max(mat.Max(asymmetry), leastError)/share).Data != nil
		m.axes = directions
		m.hessian, _ = symmetrised(directions, changes)
	}
	return m, nil
}

// newScaledModel first measures the parameters' scales, if the method has not.
func newScaledModel(o *objective.Objective, at *objective.Point) (*Model, error) {
	if slices.Contains(o.Scale, 0) {
		if _, err := curvature.MeasureScales(o, at); err != nil {
			return nil, err
		}
	}
	return newModel(o, at)
}

func quickAndLinear(o *objective.Objective) bool {
	const wellConditioned = 40 // L-BFGS needs about this many evaluations at a condition number of 10.
	return o.Linear && o.Evaluations <= wellConditioned+len(o.Entries)
}

// NoiseMargin allows for the few samples behind an estimate of noise.
const NoiseMargin = 30

// freeDirections lists the coordinates that no bound holds, or else just the
// steepest way down among them. Each is as long as the point is large.
func freeDirections(o *objective.Objective, at *objective.Point, each bool) (directions [][]float64) {
	steepest, largest := make([]float64, len(at.X)), 0.0
	for i, g := range at.Gradient {
		if g != 0 && o.Blocked(at.X, i, -g) || o.Lower[i] == o.Upper[i] {
			continue
		}
		size := o.Magnitude(at.X, i)
		steepest[i], largest = -g*size*size, max(largest, math.Abs(g*size))
		if each {
			directions = append(directions, make([]float64, len(at.X)))
			directions[len(directions)-1][i] = size
		}
	}
	if !each && largest > 0 {
		return [][]float64{floats.ScaleTo(steepest, 1/largest, steepest)}
	}
	return directions
}

// symmetrised is the Hessian along directions, from the change in the gradient along each. Each
// entry off the diagonal is measured twice, and the asymmetry of the two shows its error.
func symmetrised(directions, changes [][]float64) (hessian, asymmetry *mat.SymDense) {
	hessian, asymmetry = mat.NewSymDense(len(directions), nil), mat.NewSymDense(len(directions), nil)
	for i := range directions {
		for j := i; j < len(directions); j++ {
			one, other := simd.Dot(directions[i], changes[j]), simd.Dot(directions[j], changes[i])
			hessian.SetSym(i, j, (one+other)/2)
			asymmetry.SetSym(i, j, math.Abs(one-other))
		}
	}
	return hessian, asymmetry
}

// diagonalise finds the modes of a Hessian along directions, and those of them that may be valleys.
func (m *Model) diagonalise(hessian, asymmetry *mat.SymDense, directions [][]float64) {
	const errorMargin = 4 // The two measurements of an entry may share some of their error.
	if m.modes = conjugateModes(hessian, directions, max(Flat, errorMargin*mat.Max(asymmetry))); m.modes != nil {
		m.curvatures = slices.Repeat([]float64{1}, len(m.modes))
		return
	}
	m.modes, m.curvatures = eigenmodes(hessian, directions)
	shares := mat.NewVecDense(len(directions), nil)
	for k := 0; k < len(m.modes) && len(m.valleys) < mostEscapes; k++ {
		for i, direction := range directions { // They are orthogonal.
			shares.SetVec(i, math.Abs(floats.Dot(m.modes[k], direction))/floats.Dot(direction, direction))
		}
		if m.curvatures[k] <= max(Flat, errorMargin*mat.Inner(shares, asymmetry, shares)) {
			m.valleys = append(m.valleys, m.modes[k])
		}
	}
}

// conjugateModes gives directions of unit curvature, or nil if some curvature is below least. They are
// those of a Cholesky factor, which cost a small part of the eigenvectors.
func conjugateModes(hessian *mat.SymDense, directions [][]float64, least float64) [][]float64 {
	if shiftedFactor(hessian, least).Data == nil {
		return nil
	}
	n, size := len(directions), len(directions[0])
	solved := linalg.Matrix{Rows: n, Cols: size, Stride: size, Data: slices.Concat(directions...)}
	linalg.SolveLower(false, shiftedFactor(hessian, 0), solved)
	return slices.Collect(slices.Chunk(solved.Data, size))
}

// shiftedFactor is the Cholesky factor of the Hessian less shift on its diagonal, or zero if some curvature is below that.
func shiftedFactor(hessian *mat.SymDense, shift float64) linalg.Matrix {
	n := hessian.SymmetricDim()
	factor := linalg.Matrix{Rows: n, Cols: n, Stride: n, Data: make([]float64, n*n)}
	for i := range n {
		for j := range i + 1 {
			factor.Row(i)[j] = hessian.At(j, i)
		}
		factor.Row(i)[i] -= shift
	}
	if !linalg.Cholesky(factor) {
		return linalg.Matrix{}
	}
	return factor
}

// eigenmodes decomposes a Hessian along directions, least curvature first. One that is not finite counts as zero.
func eigenmodes(hessian *mat.SymDense, directions [][]float64) (modes [][]float64, curvatures []float64) {
	var eigen mat.EigenSym
	if !vec.Finite(floats.Sum(hessian.RawSymmetric().Data)) || !eigen.Factorize(hessian, true) {
		return directions, make([]float64, len(directions))
	}
	for k := range directions {
		mode := make([]float64, len(directions[0]))
		for i, direction := range directions {
			floats.AddScaled(mode, eigen.RawQ().At(i, k), direction)
		}
		modes = append(modes, mode)
	}
	return modes, eigen.Values(nil)
}

// Hessian gives the second derivatives in the coordinates, or nil unless all were measured.
func (m *Model) Hessian() (rows [][]float64) {
	for i := 0; i < len(m.axes) && len(m.axes) == len(m.Units); i++ {
		rows = append(rows, make([]float64, len(m.axes)))
		for j := range m.axes {
			rows[i][j] = m.hessian.At(i, j) / m.axes[i][i] / m.axes[j][j]
		}
	}
	return rows
}

// Newton gives the step to the model's minimum, and the gain that it promises.
// Negative curvature counts as positive, so that the step leads downhill.
func (m *Model) Newton(at *objective.Point) (step []float64, gain float64) {
	step = make([]float64, len(at.X))
	for k, mode := range m.modes {
		slope := floats.Dot(mode, at.Gradient)
		length := slope / max(math.Abs(m.curvatures[k]), Flat*Flat)
		floats.AddScaled(step, -length, mode)
		gain += slope * length / 2
	}
	return step, gain
}
