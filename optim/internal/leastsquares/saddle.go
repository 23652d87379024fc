package leastsquares

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// curvesDown looks for negative curvature at a point that Gauss-Newton takes for a minimum. With JᵀJ as the
// preconditioner the Hessian is near the identity, so that takes one or two more Jacobians.
func (s *Stepper) curvesDown(at *objective.Point) (found bool, err error) {
	o, here := s.o, &s.State.Here
	var free []int
	unmoved := false
	for j, x := range at.X {
		if x > o.Lower[j] && x < o.Upper[j] {
			free = append(free, j)
			unmoved = unmoved || math.Abs(x-o.Entries[j].Origin()) <= minimum.Flat*o.Magnitude(at.X, j)
		}
	}
	// Only a symmetry of the data holds a descent to such a saddle, and it holds some parameter at its start.
	// With many rows, or equations to solve, that is worth knowing first.
	if len(free) == 0 || (!s.stored || s.accuracy > 0) && !unmoved {
		return false, nil
	}
	s.system.Resize(len(here.Triangle), len(free)+1)
	for k, j := range free {
		copy(s.system[k], here.Triangle[j])
	}
	s.solved.Factor(s.system)
	triangle, solution := s.solved, make([]float64, len(free))
	product := func(dst, v []float64) error {
		copy(triangle[len(free)], v)
		triangle.Solve(solution)
		clear(s.step)
		size := 0.0
		for k, j := range free {
			s.step[j], size = solution[k], max(size, math.Abs(solution[k])/o.Magnitude(at.X, j))
		}
		// The step is short beside both the parameters and their standard errors.
		const share = 1e-4
		length := share * min(1/size, math.Sqrt(here.Squares)/floats.Norm(v, 2))
		floats.Scale(length, s.step)
		if err := s.tryStep(at); err != nil || !vec.Finite(s.trial.Loss) {
			clear(dst)
			return err
		}
		for k, j := range free {
			dst[k] = (floats.Dot(s.trial.Triangle[j], s.trial.target()) - at.Gradient[j]/2) / length
		}
		triangle.SolveTransposed(dst)
		return nil
	}
	here.gradient(at)
	err = minimum.NegativeCurvature(product, minimum.RandomVector(len(free)), len(free), func([]float64) bool {
		found = true
		return true
	})
	return found, err
}
