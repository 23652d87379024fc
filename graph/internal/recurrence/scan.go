package recurrence

import (
	"cmp"

	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

const (
	fewestLanes   = simd.MaxLanes
	pair          = 2        // series of a first-order recurrence that one core takes together
	worthLanes    = 3        // series that repay a vector, though its other lanes are idle
	mostLanes     = 32       // each reads its own stretch of memory, and prefetchers follow about this many
	laneRegisters = 64 << 10 // keeps a machine in L2
	taskWork      = 16 << 10 // instructions that repay waking a core
	shortestGuess = 300      // rows of a lane that starts from a guess; several times what most recurrences remember
	cheapGuess    = 16 << 10 // the same for a first-order recurrence, whose rows cost far less than their correction
)

// Scan returns the kernel that gives the state on each row, where the body gives that on the next.
// It takes an order, the parts of the initial state, and the inputs.
func (b *Body) Scan() ir.Kernel {
	s := &scan{body: b, affine: newAffine(b)}
	run := s.task
	return func(out ir.Matrix, in []ir.Matrix) error {
		if len(out.Data) == 0 {
			return nil
		}
		s.read(b, in[0], in[1:])
		s.out = out
		s.prepare()
		parallel.Run(len(s.errs), len(s.errs), run)
		if s.speculating {
			s.correct()
		}
		return cmp.Or(s.errs...)
	}
}

type scan struct {
	operands
	body     *Body
	affine   *affine // nil unless the body is
	out      ir.Matrix
	steppers []*stepper // for each task
	errs     []error

	speculating bool // long series are cut into pieces; see speculate.go
	remembers   bool // that was tried, and did not pay
	warmUp      int  // rows before its piece at which a lane starts
	corrector   *scalar.Machine
}

// prepare shares the series among cores and lanes.
func (s *scan) prepare() {
	parallelism, firstOrder := s.parallelism(), s.affine.isFirstOrder()
	pieces, abreast := s.out.Rows/shortestGuess, fewestLanes
	if firstOrder {
		pieces, abreast = s.out.Rows/cheapGuess, pair
	}
	s.speculating = parallelism < abreast && pieces >= abreast && !s.remembers && (s.affine == nil || firstOrder) && s.body.Elementwise()
	if s.speculating {
		parallelism = pieces
	}
	tasks := max(min(parallelism, parallel.Workers(), s.out.Rows*(s.body.Work()+1)/taskWork), 1)
	if s.speculating {
		tasks = min(tasks, pieces/abreast)
	}
	if len(s.errs) != tasks {
		s.errs, s.steppers = make([]error, tasks), make([]*stepper, tasks)
	}
	lanes := parallelism / tasks
	if !s.speculating {
		lanes += fewestLanes - worthLanes
	}
	lanes = min(lanes, mostLanes, laneRegisters/s.body.Registers()) / fewestLanes * fewestLanes
	if s.affine != nil {
		s.affine.bind(s.inputs, s.body.First)
	}
	if lanes == 0 || !s.body.Elementwise() || firstOrder {
		lanes, s.speculating = 1, s.speculating && firstOrder
	}
	for i, w := range s.steppers {
		if w == nil || w.Lanes != lanes {
			s.steppers[i] = s.newStepper(lanes)
		}
	}
}

func (s *scan) task(_, task int) {
	from, to := s.share(task, len(s.errs))
	w := s.steppers[task]
	switch w.Err = nil; {
	case w.Lanes > 1:
		s.acrossLanes(w, task)
	case s.speculating:
		s.affine.run(&s.operands, s.out, s.piece(pair*task), s.piece(pair*task+1), s.piece(pair*task+pair))
	case s.affine != nil:
		s.affine.run(&s.operands, s.out, from, to, to)
	default:
		s.inTurn(w.Machine, from, to)
	}
	s.errs[task] = w.Err
}

// inTurn takes the series between two positions one at a time.
func (s *scan) inTurn(m *scalar.Machine, from, to int) {
	state := m.Registers[:s.out.Cols]
	load(m, s.inputs, 0, 0)
	for from < to {
		row, end := s.row(from), s.end(from)
		for c := range state {
			state[c] = s.initial[c].at(row)
		}
		copy(s.out.Row(row), state)
		for from++; from < end; from++ {
			s.step(m, row)
			row = s.row(from)
			copy(s.out.Row(row), state)
		}
	}
}

// step replaces the state in a machine of one lane with that after the given row.
func (s *scan) step(m *scalar.Machine, row int) {
	load(m, s.perRow, 0, row)
	m.Setup()
	m.Run()
	for c, r := range s.body.Outputs {
		m.Registers[c] = m.Registers[r]
	}
}
