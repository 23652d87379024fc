package leastsquares

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/objective"
)

// propose sets s.step to the damped Gauss-Newton step from x, and returns the
// gain that it promises. A coordinate that would pass a bound is held on it.
func (s *Stepper) propose(x []float64, l *Linearisation, damping float64) (gain float64) {
	o := s.o
	clear(s.step)
	var free []int
	for j, column := range l.Triangle[:len(x)] {
		if o.Scale[j] > 0 && !o.Blocked(x, j, -floats.Dot(column, l.target())) {
			free = append(free, j)
		}
	}
	for len(free) > 0 {
		solution := s.solve(l, free, damping)
		// Go as far as the first limit on the way to the solution, then solve for the rest.
		share, first, stop := 1.0, -1, 0.0
		for k, j := range free {
			limited := objective.Clamp(solution[k], o.Lower[j]-x[j], o.Upper[j]-x[j])
			if o.Entries[j].Param.Positive && damping > 0 {
				limited = objective.Clamp(limited, -objective.LongestLogStep, objective.LongestLogStep)
			}
			if reached := (limited - s.step[j]) / (solution[k] - s.step[j]); limited != solution[k] && reached < share {
				share, first, stop = reached, k, limited
			}
		}
		for k, j := range free {
			s.step[j] += share * (solution[k] - s.step[j])
		}
		if first < 0 {
			break
		}
		s.step[free[first]] = stop * (1 + 4*objective.Epsilon) // past rounding, so that move lands on the bound
		free = slices.Delete(free, first, first+1)
	}
	for i, target := range l.target() {
		change := 0.0
		for j := i; j < len(x); j++ {
			change += l.Triangle[j][i] * s.step[j]
		}
		gain -= change * (2*target + change)
	}
	return gain
}

// solve minimises |r + J·step|² + damping·|step/scale|² in the free coordinates, given s.step in the others.
func (s *Stepper) solve(l *Linearisation, free []int, damping float64) []float64 {
	rows := len(l.Triangle)
	s.system.Resize(rows+len(free), len(free)+1)
	rest := s.system[len(free)][:rows]
	floats.ScaleTo(rest, -1, l.target())
	for j, column := range l.Triangle[:rows-1] {
		if k, isFree := slices.BinarySearch(free, j); isFree {
			copy(s.system[k], column)
			s.system[k][rows+k] = math.Sqrt(damping) / s.o.Scale[j]
		} else {
			floats.AddScaled(rest, -s.step[j], column)
		}
	}
	s.solved.Factor(s.system)
	solution := rest[:len(free)]
	s.solved.Solve(solution)
	return solution
}
