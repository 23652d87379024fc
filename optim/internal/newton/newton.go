// Package newton is Newton's method with Marquardt's damping, on any structure that a Hessian may have.
package newton

import (
	"errors"
	"math"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A System is a loss with its gradient and Hessian at one point.
type System interface {
	// Solve finds Newton's step, after adding to the diagonal a multiple of its size, and gives the
	// gain that it promises. It reports whether that matrix is positive definite.
	Solve(damping float64) (gain float64, ok bool)
	// Try evaluates trial at a share of that step.
	Try(trial, from *objective.Point, length float64) error
}

// ErrStuck ends a descent short of a minimum.
var ErrStuck = errors.New("no step lowers the loss")

// Limits are what a descent needs to know of its loss.
type Limits struct {
	// Near is the gain below which the loss is too coarse to judge a step, if that is more than a negligible
	// share of the loss. Steps then go on for as long as the gain shrinks, and may raise the loss by Rise.
	Near, Rise float64
	Done       float64 // A gain that is near, and no more than this, is not worth a step.
	// Halvings is how often a step that fails is shortened before it is damped, which takes another factorisation.
	Halvings int
}

// State is one descent. Its exported fields are all that a checkpoint needs.
type State struct {
	Damping float64
	Gain    float64 // What the last undamped step promised.
	Steps   int

	trial objective.Point
}

const leastDamping, firstDamping, mostDamping = 1e-11, 1e-4, 1e12

// Step moves at downhill, or else reports that it is at the minimum, where the system was last solved with no damping.
// The error is [ErrStuck] if it is neither.
func (s *State) Step(system System, at *objective.Point, limits Limits) (converged bool, err error) {
	gain, solved := system.Solve(0)
	if !solved {
		gain = math.Inf(1)
	}
	last := s.Gain
	s.Gain, s.Steps = gain, s.Steps+1
	if gain <= max(limits.Near, objective.Negligible*math.Abs(at.Loss)) {
		if gain <= limits.Done || s.Steps > 1 && gain > last/2 {
			return true, nil
		}
		return false, s.take(system, at, limits.Halvings, at.Loss+limits.Rise, 0)
	}
	for damping := s.Damping; damping < mostDamping; damping = max(10*damping, firstDamping) {
		if damping > 0 {
			_, solved = system.Solve(damping)
		}
		if !solved {
			continue
		}
		if err := s.take(system, at, limits.Halvings, math.Nextafter(at.Loss, math.Inf(-1)), damping); !errors.Is(err, ErrStuck) {
			return false, err
		}
		limits.Halvings = 0 // From here on the damping shortens the step.
	}
	return false, ErrStuck
}

// take moves at along the step that was last solved for, if the loss there is at most a ceiling.
func (s *State) take(system System, at *objective.Point, halvings int, ceiling, damping float64) error {
	for k := range halvings + 1 {
		if err := system.Try(&s.trial, at, math.Ldexp(1, -k)); err != nil {
			return err
		}
		if s.trial.Defined() && s.trial.Loss <= ceiling {
			if s.Damping = damping / 10; s.Damping < leastDamping {
				s.Damping = 0
			}
			at.Set(&s.trial)
			return nil
		}
	}
	return ErrStuck
}
