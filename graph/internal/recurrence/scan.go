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
	worthLanes    = 3        // series that repay a vector, though its other lanes are idle
	mostLanes     = 32       // each reads its own stretch of memory, and prefetchers follow about this many
	laneRegisters = 64 << 10 // keeps a machine in L2
	taskWork      = 16 << 10 // instructions that repay waking a core
	shortestGuess = 300      // rows of a lane that starts from a guess; several times what most recurrences remember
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
	machines []*scalar.Machine // for each task
	errs     []error

	speculating bool // long series are cut into pieces; see speculate.go
	remembers   bool // that was tried, and did not pay
	corrector   *scalar.Machine
}

// prepare shares the series among cores and lanes.
func (s *scan) prepare() {
	parallelism := s.parallelism()
	pieces := s.out.Rows / shortestGuess
	s.speculating = parallelism < fewestLanes && pieces >= fewestLanes && !s.remembers && s.affine == nil && s.body.Elementwise()
	if s.speculating {
		parallelism = pieces
	}
	tasks := max(min(parallelism, parallel.Workers(), s.out.Rows*(s.body.Work()+1)/taskWork), 1)
	if s.speculating {
		tasks = min(tasks, pieces/fewestLanes)
	}
	if len(s.errs) != tasks {
		s.errs, s.machines = make([]error, tasks), make([]*scalar.Machine, tasks)
	}
	if s.affine != nil {
		s.affine.bind(s.inputs, s.body.First)
		return
	}
	lanes := parallelism / tasks
	if !s.speculating {
		lanes += fewestLanes - worthLanes
	}
	if lanes = min(lanes, mostLanes, laneRegisters/s.body.Registers()) / fewestLanes * fewestLanes; lanes == 0 || !s.body.Elementwise() {
		lanes, s.speculating = 1, false
	}
	for i, m := range s.machines {
		if m == nil || m.Lanes != lanes {
			s.machines[i] = s.body.NewMachine(lanes)
		}
	}
}

func (s *scan) task(_, task int) {
	from, to := s.share(task, len(s.errs))
	m := s.machines[task]
	if s.affine != nil {
		s.affine.run(&s.operands, s.out, from, to)
		return
	}
	if m.Err = nil; m.Lanes > 1 {
		s.acrossLanes(m, task)
	} else {
		s.inTurn(m, from, to)
	}
	s.errs[task] = m.Err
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

// lane is one lane's place in the order.
type lane struct{ position, restart, last int }

// acrossLanes gives each lane its own share of the series, and steps them together.
func (s *scan) acrossLanes(m *scalar.Machine, task int) {
	var places [mostLanes]lane
	var current [mostLanes]int
	lanes, rows, steps := places[:m.Lanes], current[:m.Lanes], 0
	for i := range lanes {
		share := task*len(lanes) + i
		from, to := s.share(share, len(s.errs)*len(lanes))
		if s.speculating {
			from, to = s.piece(share), s.piece(share+1)
		}
		lanes[i], steps = lane{from, from, to}, max(steps, to-from)
		load(m, s.inputs, i, 0)
	}
	for range steps {
		for i := range lanes {
			l := &lanes[i]
			if l.position == l.last {
				rows[i] = -1
				continue
			}
			if rows[i] = s.row(l.position); l.position == l.restart {
				l.restart = s.end(l.position)
				for c := range s.initial {
					m.Register(c)[i] = s.initial[c].at(rows[i])
				}
			}
			l.position++
		}
		s.exchange(m, rows)
		m.Setup()
		m.Run()
		for c, r := range s.body.Outputs {
			copy(m.Register(c), m.Register(r))
		}
	}
}

// exchange stores each lane's state at its row, and loads that row's inputs. A negative row is an idle lane.
func (s *scan) exchange(m *scalar.Machine, rows []int) {
	width := s.out.Cols
	for c := range width {
		storeLanes(s.out.Data[c:], width, rows, m.Register(c))
	}
	for i := range s.perRow {
		c := &s.perRow[i]
		loadLanes(m.Register(c.register), c.data, c.stride, rows)
	}
}

func storeLanes(dst []float64, stride int, rows []int, lanes []float64) {
	lanes = lanes[:len(rows)]
	for i, row := range rows {
		if at := row * stride; uint(at) < uint(len(dst)) {
			dst[at] = lanes[i]
		}
	}
}

func loadLanes(lanes, from []float64, stride int, rows []int) {
	lanes = lanes[:len(rows)]
	for i, row := range rows {
		if at := row * stride; uint(at) < uint(len(from)) {
			lanes[i] = from[at]
		}
	}
}
