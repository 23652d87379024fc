package search

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/qr"
)

// A projector minimises the sum of squared residuals by variable projection (Golub and Pereyra): wherever
// the nonlinear entries are, the linear ones are solved for. That leaves fewer and far wider valleys.
type projector struct {
	*Model
	basis, jacobian system
	trial           []float64
	evaluations     int
}

func (m *Model) newProjector(with []graph.Assignment) (p *projector, err error) {
	p = &projector{Model: m, trial: make([]float64, len(m.owners))}
	if p.basis, err = m.newSystem(m.basis, with, m.linear.list()); err == nil {
		p.jacobian, err = m.newSystem(m.jacobian, with, slices.Concat(m.linear.list(), m.nonlinear().list()))
	}
	return p, err
}

// project sets the linear entries of x, and returns the sum of squares, or +Inf if that is undefined.
func (p *projector) project(x []float64) float64 {
	for _, i := range p.basis.entries {
		x[i] = 0
	}
	if p.evaluations++; !p.basis.factor(x) {
		return math.Inf(1)
	}
	squares := p.basis.step(x, x)
	if !vec.Finite(squares + 0*floats.Sum(x)) {
		return math.Inf(1)
	}
	return squares
}

// residuals are valid until p is next used. They are nil if undefined.
func (p *projector) residuals(x []float64) []float64 {
	if p.basis.binding.Run(x) != nil {
		return nil
	}
	return p.basis.binding.Output(len(p.basis.entries)).Data
}

// descend takes Levenberg-Marquardt steps in the nonlinear entries of a projected point. Leaving the linear
// entries undamped gives Kaufman's approximation to the Jacobian of the projected residuals. It gives up
// if it crawls far above the least sum of squares that is known.
func (p *projector) descend(ctx context.Context, x []float64, squares, least float64) float64 {
	const (
		mostSteps, mostTries = 50, 10
		mostFailures         = 2               // Each may cost as much as a whole descent.
		enough               = resolution / 30 // the least share of the loss that is worth a step
		lap, farAbove        = 5, 4            // The steps over which the pace is judged, and the ratio to the least.
	)
	lapStart := squares
	s, linear, damping := &p.jacobian, len(p.basis.entries), 1e-2
	p.basis.failures = 0
	lengths := make([]float64, len(s.entries))
	for step := 0; step < mostSteps && linear < len(lengths) && ctx.Err() == nil; step++ {
		if step%lap == 0 && step > 0 {
			if squares > farAbove*least && squares*math.Pow(squares/lapStart, mostSteps/lap) > least {
				break
			}
			lapStart = squares
		}
		if p.evaluations++; !s.factor(x) {
			break
		}
		// Marquardt's scaling, by what is left of each column after projection. Letting it fall only by
		// halves keeps a parameter whose effect fades from leaping away.
		for j := linear; j < len(lengths); j++ {
			lengths[j] = max(floats.Norm(s.triangle[j][linear:], 2)*s.scales[j], lengths[j]/2)
		}
		before := squares
		for try := 0; try < mostTries && squares == before; try++ {
			for j, length := range lengths {
				s.damping[j] = math.Sqrt(damping) * length / s.scales[j]
			}
			copy(p.trial, x)
			if promised := squares - s.step(p.trial, x); promised < enough*squares && try > 0 {
				break
			}
			if trial := p.project(p.trial); trial < squares {
				copy(x, p.trial)
				squares, damping = trial, damping/8
			} else if p.basis.failures == mostFailures {
				return squares
			} else {
				damping = max(damping*6, 1e-6)
			}
		}
		if before-squares <= enough*squares && (squares == before || damping < 1e-5) {
			break
		}
	}
	return squares
}

// A system is the residuals r and their Jacobian J in some entries, factorised for least-squares steps.
type system struct {
	model    *Model
	binding  *graph.Binding
	entries  []int
	ignored  []int // rows
	failures int   // of an op, as when a solver runs out of steps

	columns, triangle qr.Columns // [J -r], with each column over its scale, and its R factor
	scales, damping   []float64

	small, solved   qr.Columns
	change, solving []float64
	held            []bool
}

func (m *Model) newSystem(program func() (*graph.Program, error), with []graph.Assignment, entries []int) (system, error) {
	binding, err := bind(program, with)
	if err != nil {
		return system{}, err
	}
	n := len(entries)
	s := system{
		model: m, binding: binding, entries: entries, held: make([]bool, n),
		scales: make([]float64, n), damping: make([]float64, n), change: make([]float64, n), solving: make([]float64, n),
	}
	s.columns.Resize(binding.Output(n).Shape.Size(), n+1)
	return s, nil
}

// factor evaluates the system at x, and reports whether it is defined there.
func (s *system) factor(x []float64) bool {
	if s.binding.Run(x) != nil {
		s.failures++
		return false
	}
	n := len(s.entries)
	simd.Neg(s.columns[n], s.binding.Output(n).Data)
	if !vec.Finite(simd.Dot(s.columns[n], s.columns[n])) {
		return false
	}
	for j, column := range s.columns[:n] {
		copy(column, s.binding.Output(j).Data)
		s.scales[j] = 1
		// A column such as exp(0.2·year) has a square that overflows.
		if square := simd.Dot(column, column); !(1e-100 < square && square < 1e100) {
			largest := floats.Norm(column, math.Inf(1))
			if math.IsNaN(square) || !vec.Finite(largest) {
				return false
			}
			s.scales[j] = max(largest, 1e-300)
			floats.Scale(1/s.scales[j], column)
		}
	}
	for _, row := range s.ignored {
		for _, column := range s.columns {
			column[row] = 0
		}
	}
	s.triangle.Factor(s.columns)
	return true
}

// step sets the system's entries of dst to those of x after the damped least-squares step, and returns the sum
// of squares that J foretells. An entry that would pass a bound is held on it, and the others are solved for again.
func (s *system) step(dst, x []float64) (squares float64) {
	clear(s.held)
	for again := true; again; {
		s.solve()
		again = false
		for j, i := range s.entries {
			lower, upper := s.model.bounds(i)
			if s.model.owners[i].Positive { // stay clear of 0
				lower = max(lower, x[i]/10)
			}
			if value := x[i] + s.change[j]/s.scales[j]; !s.held[j] && (value < lower || value > upper) {
				s.change[j], s.held[j], again = (min(max(value, lower), upper)-x[i])*s.scales[j], true, true
				break
			}
		}
	}
	for row, left := range s.triangle[len(s.entries)] {
		for j := row; j < len(s.entries); j++ {
			left -= s.triangle[j][row] * s.change[j]
		}
		squares += left * left
	}
	for j, i := range s.entries {
		dst[i] = s.model.clamp(i, x[i]+s.change[j]/s.scales[j])
	}
	return squares
}

// solve finds the changes in the entries that are not held.
func (s *system) solve() {
	n := len(s.entries)
	if !slices.Contains(s.held, true) && floats.Sum(s.damping) == 0 {
		s.triangle.Solve(s.change)
		return
	}
	s.small.Resize(2*n+1, n+1)
	copy(s.small[n], s.triangle[n])
	for j, column := range s.triangle[:n] {
		if s.held[j] {
			floats.AddScaled(s.small[n][:n+1], -s.change[j], column)
		} else {
			copy(s.small[j], column)
			s.small[j][n+1+j] = s.damping[j]
		}
	}
	s.solved.Factor(s.small)
	s.solved.Solve(s.solving)
	for j, held := range s.held {
		if !held {
			s.change[j] = s.solving[j]
		}
	}
}
