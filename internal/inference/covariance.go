package inference

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/internal/vec"
)

// An Entry is one number of a free parameter, at a minimum.
type Entry struct {
	Value    float64
	Start    float64 // As it was declared, which hints at the entry's size.
	Slope    float64 // Of the negative log likelihood.
	OnBound  bool
	Positive bool
}

// A Minimum is where a covariance is wanted.
type Minimum struct {
	Entries     []Entry
	Constraints [][]float64 // The gradients of the active ones.
}

// The relative accuracies of exact second derivatives, and of differences of gradients.
const (
	Exact       = 1e-13
	Differenced = 1e-6
)

// FromJacobian gives (JᵀJ)⁻¹ from the columns of J, or of R in J = QR.
func (m Minimum) FromJacobian(columns [][]float64) (Normal, error) {
	curvatures := make([]float64, len(columns))
	for j, column := range columns {
		curvatures[j] = floats.Dot(column, column)
	}
	return m.withBounds(curvatures, func(v inversion) (Normal, error) {
		n, basis := Normal{Units: v.units}, v.basis(vec.Sequence(len(columns)))
		if len(basis) == 0 {
			return n, nil
		}
		images := mat.NewDense(len(basis), len(columns[0]), nil)
		for k, u := range basis {
			images.SetRow(k, combine(columns, floats.MulTo(make([]float64, len(u)), u, v.scales)))
		}
		var svd mat.SVD
		var directions mat.Dense
		if !vec.Finite(mat.Sum(images)) || !svd.Factorize(images.T(), mat.SVDThinV) {
			return n, errors.New("the Jacobian could not be factorised")
		}
		svd.VTo(&directions)
		for k, singular := range svd.Values(nil) {
			if direction := combine(basis, mat.Col(nil, k, &directions)); singular > 10*Exact {
				n.Factor = append(n.Factor, floats.ScaleTo(direction, 1/singular, direction))
			} else {
				n.Null = append(n.Null, direction)
			}
		}
		return n, nil
	})
}

// FromHessian inverts second derivatives of the given relative accuracy.
func (m Minimum) FromHessian(hessian *Arrow, accuracy float64) (Normal, error) {
	return m.withBounds(hessian.Diagonal(), func(v inversion) (Normal, error) {
		// Rounding adds up over the levels.
		v.least, v.negative = accuracy*max(1, math.Sqrt(float64(hessian.Levels))*10), math.Sqrt(Differenced)
		v.doubts = make([]float64, len(m.Entries))
		for i, e := range m.Entries {
			// What is left of the gradient lends a little curvature to a ridge that bends.
			const margin = 30
			if unit := v.scales[i]; unit > 0 && m.Constraints == nil {
				v.doubts[i] = min(margin*math.Abs(e.Slope)*unit*unit/max(unit, math.Abs(e.Value)), Differenced)
			}
		}
		return v.invert(hessian)
	})
}

// withBounds inverts with the entries on bounds held. But a bound that the loss does not press on
// may hide a redundancy, so such entries are first left free, and stay so if that shows one.
func (m Minimum) withBounds(curvatures []float64, invert func(inversion) (Normal, error)) (Normal, error) {
	const pressed = 1e-4 // In standard errors; a minimum is found far more closely.
	size := len(m.Entries)
	held := inversion{units: make([]float64, size), scales: make([]float64, size), constraints: m.Constraints}
	loose := inversion{units: make([]float64, size), scales: make([]float64, size), constraints: m.Constraints}
	for i, e := range m.Entries {
		// The unit is the standard error that the entry would have alone.
		unit, magnitude := 1/math.Sqrt(math.Abs(curvatures[i])), max(math.Abs(e.Value), math.Abs(e.Start))
		const unfelt = 1e-8 // Doubling the entry changes the loss by less than rounding.
		scale := unit
		if !(unit > 0 && vec.Finite(unit)) || e.Start != 0 && unit*unfelt > magnitude {
			unit, scale = cmp.Or(magnitude, 1), 0
		}
		switch vanished := e.Positive && e.Value < nullShare*min(unit, e.Start); {
		case vanished:
		case !e.OnBound:
			held.units[i], held.scales[i] = unit, scale
			fallthrough
		case scale > 0 && math.Abs(e.Slope)*unit < pressed:
			loose.units[i], loose.scales[i] = unit, scale
		}
	}
	n, err := invert(held)
	if m.Constraints != nil {
		holdPinned(&n)
	} else if err == nil && !slices.Equal(held.units, loose.units) {
		if wider, err := invert(loose); err == nil && Nullity(&wider) > Nullity(&n) {
			return wider, nil
		}
	}
	return n, err
}

// holdPinned treats an entry that constraints leave no way to move like one on a bound.
func holdPinned(n *Normal) {
	const rounding = 1e-8
	directions := slices.Concat(n.Factor, n.Null)
	moves := make([]bool, len(n.Units))
	for _, v := range directions {
		length := floats.Norm(v, 2)
		for i, part := range v {
			moves[i] = moves[i] || math.Abs(part) > rounding*length
		}
	}
	for i := range n.Units {
		if !moves[i] {
			n.Units[i] = 0
		}
	}
}
