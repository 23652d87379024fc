// Package metropolis samples a density of a few variables, by random steps along fixed directions.
package metropolis

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Energy is the negative logarithm of a density, and +Inf where that is 0.
type Energy func(x []float64) float64

// A Chain is a random walk that visits points in proportion to the density.
type Chain struct {
	energy Energy
	moves  [][]float64 // Each is a direction, times the deviation of a step along it.
	x      []float64
	level  float64 // The energy at x.
}

// New starts a chain at a point where the density is high. The directions must span the space, and in their units
// the density should be no wider than about 2.
func New(energy Energy, start []float64, directions [][]float64) *Chain {
	c := &Chain{energy: energy, x: start, level: energy(start)}
	for _, direction := range directions {
		c.moves = append(c.moves, floats.ScaleTo(make([]float64, len(start)), c.stepSize(direction), direction))
	}
	return c
}

// stepSize is 2.4 standard deviations, the best for a normal density. One is the step that raises the energy by a half.
func (c *Chain) stepSize(direction []float64) float64 {
	const best, widest, tries = 2.4, 2.0, 6
	step := widest
	for range tries {
		rise := min(c.energy(c.after(direction, step)), c.energy(c.after(direction, -step))) - c.level
		if rise < 1 {
			break
		}
		step /= min(math.Sqrt(2*rise), 100)
	}
	return best * step
}

func (c *Chain) after(direction []float64, step float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(c.x)), c.x, step, direction)
}

// Sweep tries a step in each direction, and returns the point that it reaches.
func (c *Chain) Sweep(random *rand.Rand) []float64 {
	for _, move := range c.moves {
		x, allowed := c.after(move, random.NormFloat64()), random.ExpFloat64()
		if level := c.energy(x); level < c.level+allowed {
			c.x, c.level = x, level
		}
	}
	return c.x
}
