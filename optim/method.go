package optim

import (
	"fmt"
	"math"

	"github.com/gradfit/gradfit/optim/internal/piecewise"
)

// A Method proposes the steps of a fit. It holds settings only, so that one
// value can serve many fits at once. A String method names it in results.
//
// All else in [Options] is done by Fit, and so works with any method: batches,
// held-out rows, schedules, clipping, decay, restarts and the tests for a minimum.
type Method interface {
	// Start begins a run from at.X. If it leaves at.Loss NaN, Fit evaluates the point.
	Start(o *Objective, at *Point) (Stepper, error)
}

// A Stepper is one run of a method.
type Stepper interface {
	// Step moves at to the next point within the bounds, loss included. Or it sets at.Loss to NaN,
	// and Fit brings the point within the bounds, evaluates it, and refuses it if it is undefined.
	// With no step left it returns false. Fit then checks whether at is a minimum,
	// unless the stepper has called [Objective.Conclude].
	Step(at *Point) (moved bool, err error)
}

// A Resumable stepper can go on from a [Checkpoint]. Others begin again.
type Resumable interface {
	Stepper
	// State points to all that steps have changed, in a form fit for encoding/gob.
	State() any
}

// An outcome is how a run ended. It is zero until then.
type outcome struct {
	Status Status
	Reason string
}

// startMethod starts the method that was asked for, or else the best one that can start.
func startMethod(o *Objective, at *Point) (Method, Stepper, error) {
	method := chooseMethod(o)
	stepper, err := method.Start(o, at)
	if err != nil && o.opts.Method == nil && method == (LevenbergMarquardt{}) {
		method, at.Loss = LBFGS{}, math.NaN() // a weight is negative, or an op has no Jacobian
		stepper, err = method.Start(o, at)
	}
	return method, stepper, err
}

func chooseMethod(o *Objective) Method {
	switch {
	case o.opts.Method != nil:
		return o.opts.Method
	case o.opts.Batch > 0 || o.opts.Schedule != nil || o.opts.Clip > 0:
		return Adam{}
	}
	if loss := piecewise.Read(o.inner); loss != nil {
		return ActiveSet{loss}
	}
	if (LevenbergMarquardt{}).suits(o) {
		return LevenbergMarquardt{}
	}
	if (blockNewton{}).suits(o) {
		return blockNewton{}
	}
	if (bfgs{}).suits(o) {
		return bfgs{}
	}
	return LBFGS{}
}

func methodName(m Method) string {
	if named, ok := m.(fmt.Stringer); ok {
		return named.String()
	}
	return fmt.Sprintf("%T", m)
}
