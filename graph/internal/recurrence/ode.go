package recurrence

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/gradfit/gradfit/graph/internal/ode"
	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
)

// odeTasks is how many shares the series are dealt into. Their costs differ, so there are more than cores.
const odeTasks = 32

// ODE is a system of differential equations. The time follows the state in the body's registers.
// The body gives the rates, and after them the step functions that those use.
type ODE struct {
	Body
	// Jacobian has the same leaves as the system whose variational equations these are, or as
	// this one. Those states come first, and the rest in blocks of as many.
	Jacobian *scalar.Program
	Block    int
	Apart    bool // each row is a series of its own
}

// shareInputs gives the Jacobian's machine the inputs that the rates' has.
func (e *ODE) shareInputs(jacobian, rates *scalar.Machine) {
	copy(jacobian.Registers[(e.Block+1)*jacobian.Lanes:], rates.Registers[e.First*rates.Lanes:e.Leaves*rates.Lanes])
	jacobian.Setup()
}

// decay reads the fastest finite rate of decay from the Jacobian's diagonal.
func (e *ODE) decay(jacobian *scalar.Machine, lane int) (fastest float64) {
	for i := range e.Block {
		if rate := -jacobian.Register(e.Jacobian.Outputs[i*(e.Block+1)])[lane]; rate > fastest && vec.Finite(rate) {
			fastest = rate
		}
	}
	return fastest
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
		if e.inLockstep() {
			tasks = min(s.groups(), odeTasks)
		}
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

// groups is how many sets of lanes the rows fill.
func (s *solution) groups() int { return (s.out.Rows + mostLanes - 1) / mostLanes }

func (s *solution) task(worker, task int) {
	w := s.workers[worker]
	load(w.rates, s.inputs, 0, 0)
	if s.errs[task] = nil; w.lockstep == nil {
		from, to := s.share(task, s.tasks)
		s.errs[task] = s.inTurn(w, from, to)
		return
	}
	for group := task; group < s.groups() && s.errs[task] == nil; group += s.tasks {
		if from, to := group*mostLanes, min((group+1)*mostLanes, s.out.Rows); !w.lockstep.solve(s, from, to) {
			s.errs[task] = s.inTurn(w, from, to)
		}
	}
}

// inTurn solves the series between two positions one at a time.
func (s *solution) inTurn(w *integrator, from, to int) error {
	for ; from < to; from = s.end(from) {
		if err := s.series(w, from); err != nil {
			return err
		}
	}
	return nil
}

// series holds each row's inputs until the time of the next row.
func (s *solution) series(w *integrator, from int) error {
	held := s.row(from)
	if start := s.starts.at(held); !(start <= s.times[held]) {
		return ir.Undefined(fmt.Sprintf("the time %g of row %d is before the start, %g", s.times[held], held+1, start))
	}
	for c := range s.initial {
		w.solver.Y[c] = s.initial[c].at(held)
	}
	w.solver.Start(s.starts.at(held))
	for p := from; p < s.end(from); p++ {
		load(w.rates, s.perRow, 0, held)
		w.rates.Err = nil
		w.rates.Setup()
		w.shareInputs(w.jacobian, w.rates)
		held = s.row(p)
		if err := w.solver.Advance(s.times[held]); err != nil || w.rates.Err != nil {
			return cmp.Or(w.rates.Err, err)
		}
		copy(s.out.Row(held), w.solver.Y)
	}
	return nil
}

// integrator is one core's solver, and the system that it calls.
type integrator struct {
	*ODE
	solver          *ode.Solver
	rates, jacobian *scalar.Machine
	lockstep        *lockstep // nil unless it suits the system
}

func (e *ODE) newIntegrator() *integrator {
	w := &integrator{ODE: e, rates: e.NewMachine(1), jacobian: e.Jacobian.NewMachine(1)}
	if w.solver = ode.New(w, e.Parts, e.Block); e.inLockstep() {
		w.lockstep = e.newLockstep()
	}
	return w
}

func (w *integrator) Rates(dst []float64, t float64, y []float64) (branch uint64) {
	w.rates.Registers[copy(w.rates.Registers, y)] = t
	w.rates.Run()
	for i, r := range w.Outputs[:len(dst)] {
		dst[i] = w.rates.Registers[r]
	}
	const prime = 1099511628211 // of the FNV hash
	for _, r := range w.Outputs[len(dst):] {
		branch = (branch ^ bits.Reverse64(math.Float64bits(w.rates.Registers[r]))) * prime
	}
	return branch
}

func (w *integrator) linearise(t float64, y []float64) {
	w.jacobian.Registers[copy(w.jacobian.Registers, y[:w.Block])] = t
	w.jacobian.Run()
}

func (w *integrator) Decay(t float64, y []float64) float64 {
	w.linearise(t, y)
	return w.decay(w.jacobian, 0)
}

func (w *integrator) Slopes(dst []float64, t float64, y []float64) {
	w.linearise(t, y)
	for i, r := range w.Jacobian.Outputs {
		dst[i] = w.jacobian.Registers[r]
	}
}
