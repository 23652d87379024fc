package ode

import (
	"math"

	"github.com/gradfit/gradfit/internal/vec"
)

const (
	// The error estimate has order stages + 1 and the method 2·stages - 1, so the estimate may be this
	// much above the tolerance.
	estimateExcess = 100

	mostIterations = 20
	easyIterations = 9    // a step that needed more does not grow
	newtonShare    = 0.03 // of the tolerance

	// Variational equations begin each interval with a transient that a stiff solver need not follow.
	// Their steps are therefore chosen for the system alone, which makes them the exact derivative of its
	// numerical solution. Each step leaves at most a few per cent of a transient, so there are at least this many.
	dampingSteps = 3
)

// collocation is the Radau IIA method. Its stages are found by a simplified Newton iteration,
// which the eigenvectors of the tableau split into small complex systems.
type collocation struct {
	*Solver
	*tableau
	increments, residuals   [][stages]float64 // for each state
	linearised              Linearisable
	point, slopes, jacobian []float64
	systems                 [modes]complexLU
	solved                  [modes][]complex128
}

func newCollocation(s *Solver, system Linearisable) *collocation {
	size := len(s.Y)
	c := &collocation{Solver: s, tableau: radau(), linearised: system, increments: make([][stages]float64, size, size+padding)}
	c.residuals = make([][stages]float64, size, size+padding)
	allocate(size, &c.point, &c.slopes)
	allocate(s.block*s.block, &c.jacobian)
	for k := range modes {
		c.systems[k], c.solved[k] = newComplexLU(s.block), make([]complex128, size, size+padding)
	}
	return c
}

func (c *collocation) attempt(h float64) (result []float64, factor float64, accurate bool) {
	iterations, converged := c.newton(h)
	result = c.stage(stages - 1)
	if !converged {
		return result, 0.3, false
	}
	// The embedded estimate is filtered by (γ/h - J)⁻¹, which keeps it bounded for stiff states.
	estimate, size := c.solved[0][:c.block], 0.0
	for i := range estimate {
		estimate[i] = complex(c.rates[i]-dot(&c.startSlope, &c.increments[i])/h, 0)
	}
	c.systems[0].solve(estimate)
	for i, err := range estimate {
		size = max(size, c.relative(i, real(err), result[i])/(estimateExcess*c.tolerance))
	}
	if factor = stepFactor(size, stages+1); iterations > easyIterations {
		factor = min(factor, 1)
	}
	return result, factor, size <= 1
}

// stage returns the state at a stage.
func (c *collocation) stage(j int) []float64 {
	for i, y := range c.Y {
		c.point[i] = y + c.increments[i][j]
	}
	return c.point
}

func (c *collocation) newton(h float64) (iterations int, converged bool) {
	clear(c.increments)
	previous := math.Inf(1)
	levels := min(len(c.Y)/c.block, 3) // each order of derivative settles an iteration after the one below
	for iterations = 1; iterations <= mostIterations; iterations++ {
		if iterations <= 2 { // by the second, there is a fair guess at the middle of the step
			c.factorise(h)
		}
		size := c.iterate(h) / c.tolerance
		rate := size / previous
		switch {
		case size <= newtonShare, iterations > levels+1 && rate < 0.5 && size*rate <= newtonShare:
			return iterations, true
		case iterations > levels+1 && rate >= 1 && size <= 1: // it has reached the rounding errors
			return iterations, true
		case iterations > levels+2 && rate >= 1, math.IsInf(size, 0):
			return iterations, false
		}
		previous = size
	}
	return mostIterations, false
}

// factorise uses the Jacobian at the middle stage.
func (c *collocation) factorise(h float64) {
	c.linearised.Slopes(c.jacobian, c.t+h*c.nodes[stages/2], c.stage(stages/2))
	for i, slope := range c.jacobian {
		if !vec.Finite(slope) { // it only steers the iteration
			c.jacobian[i] = 0
		}
	}
	for k := range modes {
		c.systems[k].factorise(c.eigenvalues[k]/complex(h, 0), c.jacobian)
	}
}

// iterate improves the increments, and returns the largest relative change.
func (c *collocation) iterate(h float64) (size float64) {
	for j, node := range c.nodes {
		c.evaluate(c.slopes, c.t+h*node, c.stage(j))
		for i, slope := range c.slopes {
			c.residuals[i][j] = slope - dot(&c.derivative[j], &c.increments[i])/h
		}
	}
	for k, solved := range c.solved {
		for i := range solved {
			solved[i] = complex(dot(&c.toModes[2*k], &c.residuals[i]), dot(&c.toModes[2*k+1], &c.residuals[i]))
		}
		for first := 0; first < len(solved); first += c.block {
			c.systems[k].solve(solved[first:][:c.block])
		}
	}
	for i := range c.increments {
		parts := [stages]float64{real(c.solved[0][i])}
		for k := 1; k < modes; k++ {
			parts[2*k-1], parts[2*k] = real(c.solved[k][i]), imag(c.solved[k][i])
		}
		var change float64 // in the end that of the last stage, which is the result
		for j := range stages {
			change = dot(&c.fromModes[j], &parts)
			c.increments[i][j] += change
		}
		size = max(size, c.relative(i, change, c.Y[i]+c.increments[i][stages-1]))
	}
	return size
}

func dot(a, b *[stages]float64) float64 {
	return (a[0]*b[0] + a[1]*b[1]) + (a[2]*b[2] + a[3]*b[3]) + (a[4]*b[4] + a[5]*b[5] + a[6]*b[6])
}
