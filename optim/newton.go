package optim

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/hessian"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// newton is Newton's method on a sparse Hessian, for unbounded parameters. It ends with the factor at the minimum.
type newton struct {
	binding *graph.Binding // The loss, its gradient in each parameter, and the terms of the Hessian.
	params  int
	matrix  *hessian.Matrix

	o         *Objective
	decrement float64 // Newton's, squared, before the last step.
	step      []float64
	trial     Point
}

const (
	// A gain of less than this cannot be told from rounding in the loss, and a full step is safe.
	nearDecrement = 1e-7
	// The mode is then known to 1e-11 of its standard error, and so is the log determinant.
	leastDecrement = 1e-22
	// Armijo's condition: a step must gain this share of what the gradient promises.
	sufficientGain = 1e-4
)

func (*newton) String() string { return "newton" }

func (n *newton) Start(o *Objective, at *Point) (Stepper, error) {
	n.o, n.decrement = o, math.Inf(1)
	return n, n.evaluate(at)
}

func (n *newton) evaluate(at *Point) (err error) {
	if at.Loss, err = n.o.inner.Run(n.binding, at.X); err != nil {
		return err
	}
	at.Gradient = outputs(at.Gradient[:0], n.binding, 1, n.params)
	if !vec.Finite(floats.Sum(at.Gradient)) {
		at.Loss = math.Inf(1)
	}
	return nil
}

// outputs appends some of a binding's, end to end.
func outputs(dst []float64, from *graph.Binding, first, count int) []float64 {
	for i := range count {
		dst = append(dst, from.Output(first+i).Data...)
	}
	return dst
}

func (n *newton) Step(at *Point) (moved bool, err error) {
	const leastDamping, mostDamping = 0.01, 1e12
	n.matrix.Set(n.binding, 1+n.params)
	damping := 0.0
	for !n.matrix.Factor(damping) {
		if damping = max(4*damping, leastDamping); damping > mostDamping {
			n.o.Conclude(Stalled, "the second derivatives are not finite")
			return false, nil
		}
	}
	n.step = append(n.step[:0], at.Gradient...)
	n.matrix.Solve(n.step)
	decrement, last := floats.Dot(n.step, at.Gradient), n.decrement
	n.decrement = decrement
	isNear := damping == 0 && decrement < max(nearDecrement, objective.Negligible*math.Abs(at.Loss))
	if isNear && (decrement < leastDecrement || decrement > last/4) { // Or it has stopped falling, at the round-off floor.
		n.o.conclude(objective.Verdict{Converged: true, Certified: true, Reason: "Newton's decrement has vanished"})
		return false, nil
	}
	n.trial.X = slices.Grow(n.trial.X[:0], len(at.X))[:len(at.X)]
	for length := 1.0; length > objective.Epsilon && decrement > 0; length /= 2 {
		floats.AddScaledTo(n.trial.X, at.X, -length, n.step)
		if err := n.evaluate(&n.trial); err != nil {
			return false, err
		}
		if n.trial.Loss < at.Loss-sufficientGain*length*decrement || isNear && vec.Finite(n.trial.Loss) {
			*at, n.trial = n.trial, *at
			return true, nil
		}
	}
	n.o.Conclude(Stalled, "no step lowers the loss")
	return false, nil
}
