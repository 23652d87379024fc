package recurrence

import (
	"github.com/gradfit/gradfit/graph/internal/ode"
	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/simd"
)

// lockstep solves several intervals as one system, with an interval in each lane. Its time runs
// from 0 to 1 across all of them, so they share their steps.
type lockstep struct {
	*ODE
	solver          *ode.Solver
	rates, jacobian *scalar.Machine
	starts, spans   [mostLanes]float64
}

// inLockstep reports whether that suits the system. A jump in one lane would hold up all the others.
func (e *ODE) inLockstep() bool {
	return e.Apart && len(e.Outputs) == e.Parts && e.Elementwise() && e.Jacobian.Elementwise() && e.Registers()*mostLanes <= laneRegisters
}

func (e *ODE) newLockstep() *lockstep {
	l := &lockstep{ODE: e, rates: e.NewMachine(mostLanes), jacobian: e.Jacobian.NewMachine(mostLanes)}
	l.solver = ode.New(l, e.Parts*mostLanes, e.Block*mostLanes)
	return l
}

// solve takes the rows from one up to another. It fails if any of them is stiff, or meets a NaN.
func (l *lockstep) solve(s *solution, from, to int) bool {
	y := l.solver.Y
	for lane := range mostLanes {
		row := min(from+lane, to-1)
		l.starts[lane], l.spans[lane] = s.starts.at(row), s.times[row]-s.starts.at(row)
		load(l.rates, s.inputs, lane, row)
		for c := range s.initial {
			y[c*mostLanes+lane] = s.initial[c].at(row)
		}
	}
	l.rates.Setup()
	l.shareInputs(l.jacobian, l.rates)
	if l.solver.Start(0); l.solver.Advance(1) != nil {
		return false
	}
	for row := from; row < to; row++ {
		for c := range s.out.Cols {
			s.out.Data[row*s.out.Cols+c] = y[c*mostLanes+row-from]
		}
	}
	return true
}

// run gives a machine its states and times, and runs it.
func (l *lockstep) run(m *scalar.Machine, share float64, y []float64) {
	simd.MulAdd(m.Registers[copy(m.Registers, y):][:mostLanes], l.spans[:], []float64{share}, l.starts[:])
	m.Run()
}

func (l *lockstep) Rates(dst []float64, share float64, y []float64) uint64 {
	l.run(l.rates, share, y)
	for i, r := range l.Outputs {
		simd.Mul(dst[i*mostLanes:][:mostLanes], l.spans[:], l.rates.Register(r))
	}
	return 0
}

func (l *lockstep) Decay(share float64, y []float64) (fastest float64) {
	l.run(l.jacobian, share, y[:l.Block*mostLanes])
	for lane, span := range l.spans {
		fastest = max(fastest, span*l.decay(l.jacobian, lane))
	}
	return fastest
}
