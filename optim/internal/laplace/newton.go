package laplace

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/hessian"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Newton is Newton's method on a sparse Hessian, for unbounded parameters. It ends with the factor at the minimum.
type Newton struct {
	binding *graph.Binding // The loss, its gradient in each parameter, and the terms of the Hessian.
	params  int
	matrix  *hessian.Matrix

	decrement float64 // Newton's, squared, before the last step.
	step      []float64
	trial     objective.Point
}

const (
	// A gain of less than this cannot be told from rounding in the loss, and a full step is safe.
	nearDecrement = 1e-7
	// The mode is then known to 1e-11 of its standard error, and so is the log determinant.
	leastDecrement = 1e-22
	// Armijo's condition: a step must gain this share of what the gradient promises.
	sufficientGain = 1e-4
)

// Start begins a descent, and evaluates its first point.
func (n *Newton) Start(o *objective.Objective, at *objective.Point) error {
	n.decrement = math.Inf(1)
	return n.evaluate(o, at)
}

func (n *Newton) evaluate(o *objective.Objective, at *objective.Point) (err error) {
	if at.Loss, err = o.Run(n.binding, at.X); err != nil {
		return err
	}
	at.Gradient = outputs(at.Gradient[:0], n.binding, 1, n.params)
	if !vec.Finite(floats.Sum(at.Gradient)) {
		at.Loss = math.Inf(1)
	}
	return nil
}

// Step moves at downhill, or else says how the descent has ended.
func (n *Newton) Step(o *objective.Objective, at *objective.Point) (end objective.Verdict, err error) {
	const leastDamping, mostDamping = 0.01, 1e12
	last, damping := n.decrement, 0.0
	isQuadratic := !n.matrix.Set(n.binding, 1+n.params) && vec.Finite(last)
	for !n.matrix.Factor(damping) {
		if damping = max(4*damping, leastDamping); damping > mostDamping {
			return objective.Verdict{Reason: "the second derivatives are not finite"}, nil
		}
	}
	n.step = append(n.step[:0], at.Gradient...)
	n.matrix.Solve(n.step)
	n.decrement = floats.Dot(n.step, at.Gradient)
	isNear := damping == 0 && n.decrement < max(nearDecrement, objective.Negligible*math.Abs(at.Loss))
	// What a step leaves of a quadratic is rounding, as is a decrement that has stopped falling.
	if isNear && (n.decrement < leastDecrement || isQuadratic || n.decrement > last/4) {
		return objective.Verdict{Converged: true, Certified: true, Reason: "Newton's decrement has vanished"}, nil
	}
	n.trial.X = slices.Grow(n.trial.X[:0], len(at.X))[:len(at.X)]
	for length := 1.0; length > objective.Epsilon && n.decrement > 0; length /= 2 {
		floats.AddScaledTo(n.trial.X, at.X, -length, n.step)
		if err := n.evaluate(o, &n.trial); err != nil {
			return end, err
		}
		if n.trial.Loss < at.Loss-sufficientGain*length*n.decrement || isNear && n.trial.Defined() {
			*at, n.trial = n.trial, *at
			return end, nil
		}
	}
	return objective.Verdict{Reason: "no step lowers the loss"}, nil
}
