package optim

import (
	"fmt"
	"math"
)

// A Method proposes the steps of a fit. It holds settings only, so that one
// value can serve many fits at once. A String method names it in results.
type Method interface {
	// Start begins a run from at.X. If it leaves at.Loss NaN, Fit evaluates the point.
	Start(o *Objective, at *Point) (Stepper, error)
}

// A Stepper is one run of a method.
type Stepper interface {
	// Step moves at to the next point within the bounds, loss included. When it
	// has no step left it returns false, and Fit checks whether at is a minimum.
	Step(at *Point) (moved bool, err error)
}

// A Resumable stepper can go on from a [Checkpoint]. Others begin again.
type Resumable interface {
	Stepper
	// State points to all that steps have changed, in a form fit for encoding/gob.
	State() any
}

// A judge is a stepper that has itself checked the point where it stopped.
type judge interface {
	verdict(at *Point) (Status, string)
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
	case o.opts.Batch > 0:
		return Adam{}
	case ActiveSet{}.suits(o):
		return ActiveSet{}
	case LevenbergMarquardt{}.suits(o):
		return LevenbergMarquardt{}
	}
	return LBFGS{}
}

func methodName(m Method) string {
	if named, ok := m.(fmt.Stringer); ok {
		return named.String()
	}
	return fmt.Sprintf("%T", m)
}
