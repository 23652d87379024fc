package laplace

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/hessian"
	"github.com/gradfit/gradfit/optim/internal/newton"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A ModeFinder descends on the joint loss in u, by its sparse Hessian. It ends with the factor at the mode.
type ModeFinder struct {
	binding *graph.Binding // The loss, its gradient in each parameter, and the terms of the Hessian.
	params  int
	matrix  *hessian.Matrix

	o              *objective.Objective
	descent        newton.State
	gradient, step []float64
}

const (
	// A gain of less than this cannot be told from rounding in the loss, and a full step is safe.
	nearGain = 5e-8
	// The mode is then known to 1e-11 of its standard error, and so is the log determinant.
	leastGain = 5e-23
	// halvings bring back a step that overshoots an exponential by any usual count.
	halvings = 20
)

// Start begins a descent, and evaluates its first point.
func (m *ModeFinder) Start(o *objective.Objective, at *objective.Point) error {
	m.o, m.descent.Steps, m.descent.Damping = o, 0, 0
	return m.evaluate(at)
}

func (m *ModeFinder) evaluate(at *objective.Point) (err error) {
	if at.Loss, err = m.o.Run(m.binding, at.X); err != nil {
		return err
	}
	at.Gradient = outputs(at.Gradient[:0], m.binding, 1, m.params)
	if !vec.Finite(floats.Sum(at.Gradient)) {
		at.Loss = math.Inf(1)
	}
	return nil
}

// Step moves at downhill, or else says how the descent has ended.
func (m *ModeFinder) Step(at *objective.Point) (end objective.Verdict, err error) {
	limits := newton.Limits{Near: nearGain, Rise: math.Inf(1), Done: leastGain, Halvings: halvings}
	if isNew := m.matrix.Set(m.binding, 1+m.params); !isNew && m.descent.Steps > 0 {
		limits.Done = math.Inf(1) // What a step leaves of a quadratic is rounding.
	}
	m.gradient = at.Gradient
	switch converged, err := m.descent.Step(m, at, limits); {
	case converged:
		return objective.Verdict{Converged: true, Certified: true, Reason: "Newton's decrement has vanished"}, nil
	case errors.Is(err, newton.ErrStuck):
		return objective.Verdict{Reason: err.Error()}, nil
	default:
		return end, err
	}
}

// Solve implements [newton.System].
func (m *ModeFinder) Solve(damping float64) (gain float64, ok bool) {
	if !m.matrix.Factor(damping) {
		return 0, false
	}
	m.step = append(m.step[:0], m.gradient...)
	m.matrix.Solve(m.step)
	return floats.Dot(m.step, m.gradient) / 2, true
}

// Try implements [newton.System].
func (m *ModeFinder) Try(trial, from *objective.Point, length float64) error {
	trial.X = append(trial.X[:0], from.X...)
	floats.AddScaled(trial.X, -length, m.step)
	return m.evaluate(trial)
}
