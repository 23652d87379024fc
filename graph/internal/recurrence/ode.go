package recurrence

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gradfit/gradfit/graph/internal/ode"
	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

// odeTasks is how many shares the series are dealt into. Their costs differ, so there are more than cores.
const odeTasks = 32

// ODE is a system of differential equations. The time follows the state in the body's registers.
// The body gives the rates, then the step functions that those use, and then some that mark their kinks.
type ODE struct {
	Body
	// Jacobian has the same leaves as the system whose variational equations these are, or as
	// this one. Those states come first, and the rest in blocks of as many.
	Jacobian *scalar.Program
	Block    int
	Jumps    int  // how many of the outputs are step functions in the rates
	Apart    bool // each row is a series of its own
}

// Kernel gives the state at each row's time. It takes an order, the times, the times at
// which series start, the initial states and the inputs.
func (e *ODE) Kernel() ir.Kernel {
	s := &solution{ODE: e}
	run := s.task
	return func(out ir.Matrix, in []ir.Matrix) error {
		if len(out.Data) == 0 {
			return nil
		}
		s.read(&e.Body, in[0], in[3:])
		s.out, s.times, s.starts = out, in[1].Data, columnOf(in[2], 0)
		tasks := min(max(s.parallelism(), 1), odeTasks)
		workers := min(tasks, parallel.Workers())
		for len(s.workers) < workers {
			s.workers = append(s.workers, e.newIntegrator())
		}
		s.tasks = tasks
		parallel.Run(workers, tasks, run)
		return cmp.Or(s.errs[:tasks]...)
	}
}

type solution struct {
	*ODE
	operands
	out     ir.Matrix
	times   []float64
	starts  column
	workers []*integrator
	tasks   int
	errs    [odeTasks]error
}

func (s *solution) task(worker, task int) {
	w := s.workers[worker]
	w.load(s.inputs, 0)
	s.errs[task] = nil
	for from, to := s.share(task, s.tasks); from < to && s.errs[task] == nil; from = s.end(from) {
		s.errs[task] = s.series(w, from)
	}
}

// series holds each row's inputs until the time of the next row.
func (s *solution) series(w *integrator, from int) error {
	first, end := s.row(from), s.end(from)
	if start := s.starts.at(first); !(start <= s.times[first]) {
		return ir.Undefined(fmt.Sprintf("the time %g of row %d is before the start, %g", s.times[first], first+1, start))
	}
	for c := range s.initial {
		w.solver.Y[c] = s.initial[c].at(first)
	}
	w.solver.Start(s.starts.at(first))
	for p, held := from, first; p < end; held = s.row(p - 1) {
		last := p // the inputs stay as they are up to its time
		for last+1 < end && !slices.ContainsFunc(s.perRow, func(c column) bool { return c.at(s.row(last)) != c.at(held) }) {
			last++
		}
		w.rates.Err = nil
		w.load(s.perRow, held)
		w.rates.Setup()
		w.jacobian.Setup()
		for ; p <= last; p++ {
			row := s.row(p)
			if err := w.solver.Advance(s.out.Row(row), s.times[row], s.times[s.row(last)]); err != nil || w.rates.Err != nil {
				return cmp.Or(w.rates.Err, err)
			}
		}
	}
	return nil
}

// integrator is one core's solver, and the system that it calls.
type integrator struct {
	*ODE
	solver          *ode.Solver
	rates, jacobian *scalar.Machine
}

func (e *ODE) newIntegrator() *integrator {
	w := &integrator{ODE: e, rates: e.NewMachine(ode.Nodes, 0), jacobian: e.Jacobian.NewMachine(1, 0)}
	w.solver = ode.New(w, e.Block, e.Apart && e.Parts > e.Block)
	return w
}

// load gives both machines one row of some inputs.
func (w *integrator) load(columns []column, row int) {
	for i := range columns {
		c := &columns[i]
		simd.Fill(w.rates.Register(c.register), c.at(row))
		w.jacobian.Registers[c.register-w.Parts+w.Block] = c.at(row)
	}
}

func (w *integrator) Memory() (memory []float64, rates []int) {
	for _, r := range w.Outputs[:w.Parts] {
		rates = append(rates, r*ode.Nodes)
	}
	return w.rates.Registers, rates
}

func (w *integrator) Evaluate() { w.rates.Run() }

func (w *integrator) Branches() (branches [ode.Nodes]uint64) {
	const prime = 1099511628211 // of the FNV hash
	for _, r := range w.Outputs[w.Parts:][:w.Jumps] {
		for j, step := range w.rates.Register(r) {
			branches[j] = (branches[j] ^ bits.Reverse64(math.Float64bits(step))) * prime
		}
	}
	return branches
}

func (w *integrator) Kinked() bool {
	return slices.ContainsFunc(w.Outputs[w.Parts+w.Jumps:], func(r int) bool {
		sides := w.rates.Register(r)
		return !slices.Equal(sides[1:], sides[:ode.Nodes-1])
	})
}

func (w *integrator) Slopes(dst []float64, t float64, y []float64) {
	w.jacobian.Registers[copy(w.jacobian.Registers, y[:w.Block])] = t
	w.jacobian.Run()
	for i, r := range w.Jacobian.Outputs {
		dst[i] = w.jacobian.Registers[r]
	}
}
