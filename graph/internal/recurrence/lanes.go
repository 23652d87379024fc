package recurrence

import (
	"math/bits"

	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// blockSteps is how many rows of each lane move at once. They are copied as they lie and then
// transposed, which costs far less than fetching a number for each lane in each step.
const blockSteps = 16

// stepper is one task's machine. With several lanes, it has room for a block of their rows.
type stepper struct {
	*scalar.Machine
	byLane         []float64             // one array's block, with a row for each lane
	inputs, states []float64             // with a column for each lane; these are spare registers
	exchanges      [blockSteps]simd.Code // record the states in a slot, and fetch its inputs
	carry          simd.Code             // makes the outputs the states
	lanes          [mostLanes]lane
}

// lane is one lane's place in the order.
type lane struct {
	position, count int // of its block
	restart, last   int
	lowest          int // of the block's rows if they are adjacent, or else -1
}

func (s *scan) newStepper(lanes int) *stepper {
	if lanes == 1 {
		return &stepper{Machine: s.body.NewMachine(1, 0)}
	}
	one := s.body.Registers()
	states := one + 1
	inputs := states + blockSteps*s.out.Cols
	w := &stepper{Machine: s.body.NewMachine(lanes, 1+blockSteps*(s.out.Cols+len(s.perRow)))}
	w.states, w.inputs = w.Registers[states*lanes:], w.Registers[inputs*lanes:]
	simd.Fill(w.Register(one), 1)
	assign := func(code *simd.Code, dst, src int) {
		code.Append(simd.Instruction{Op: simd.OpMul, Dst: dst * lanes, A: src * lanes, B: one * lanes})
	}
	for c, r := range s.body.Outputs {
		assign(&w.carry, c, r)
		for slot := range blockSteps {
			assign(&w.exchanges[slot], states+slot*s.out.Cols+c, c)
		}
	}
	widest := s.out.Cols
	for _, in := range s.streams {
		for k := range blockSteps * in.Cols {
			assign(&w.exchanges[k/in.Cols], in.register+k%in.Cols, inputs+k)
		}
		inputs, widest = inputs+blockSteps*in.Cols, max(widest, in.Cols)
	}
	w.byLane = make([]float64, lanes*blockSteps*widest)
	return w
}

// acrossLanes gives each lane its own share of the series, and steps them together.
func (s *scan) acrossLanes(w *stepper, task int) {
	lanes, steps, warmUp := w.lanes[:w.Lanes], 0, 0
	if s.speculating {
		warmUp = s.warmUp
	}
	for i := range lanes {
		share := task*len(lanes) + i
		from, to := s.share(share, len(s.errs)*len(lanes))
		if s.speculating {
			from, to = s.piece(share), s.piece(share+1)
		}
		start := max(from-warmUp, 0)
		lanes[i], steps = lane{position: start, restart: start, last: to}, max(steps, to-from)
		load(w.Machine, s.inputs, i, 0)
	}
	for done := -warmUp; done < steps; done += blockSteps {
		if done == 0 && task == 0 { // the first piece has no rows before it
			lanes[0] = lane{last: lanes[0].last}
		}
		restarts := s.nextBlock(lanes)
		inputs := w.inputs
		for _, in := range s.streams {
			s.move(w, in.Matrix, false)
			width := blockSteps * in.Cols
			simd.Transpose(ir.ShapeOf(width, w.Lanes).View(inputs), ir.ShapeOf(w.Lanes, width).View(w.byLane))
			inputs = inputs[width*w.Lanes:]
		}
		for k := range min(blockSteps, steps-done) {
			s.stepLanes(w, k, restarts[k])
		}
		if width := blockSteps * s.out.Cols; done >= 0 {
			simd.Transpose(ir.ShapeOf(w.Lanes, width).View(w.byLane), ir.ShapeOf(width, w.Lanes).View(w.states))
			s.move(w, s.out, true)
		}
	}
}

// nextBlock moves the lanes on. It returns, for each step, a bit for each lane that begins a series there.
func (s *scan) nextBlock(lanes []lane) (restarts [blockSteps]uint32) {
	for i := range lanes {
		l := &lanes[i]
		l.position += l.count
		l.count, l.lowest = min(blockSteps, l.last-l.position), -1
		for ; l.restart < l.position+l.count; l.restart = s.end(l.restart) {
			restarts[l.restart-l.position] |= 1 << i
		}
		if l.count == blockSteps && s.adjacent(l.position) >= blockSteps {
			l.lowest = min(s.row(l.position), s.row(l.position+blockSteps-1))
		}
	}
	return restarts
}

// slot is where a block keeps its k-th step: in the order of the rows, if they are adjacent.
func (s *scan) slot(k int) int {
	if s.direction() < 0 {
		return blockSteps - 1 - k
	}
	return k
}

// move copies each lane's block of rows from an array, or to it.
func (s *scan) move(w *stepper, array ir.Matrix, toArray bool) {
	width := blockSteps * array.Cols
	ahead := width * s.direction()
	for i := range w.Lanes {
		l, block := &w.lanes[i], w.byLane[i*width:][:width]
		if next := l.lowest*array.Cols + ahead; l.lowest >= 0 && next >= 0 && next+width <= len(array.Data) {
			simd.Prefetch(array.Data[next:][:width]) // there are too many lanes for the hardware to follow
		}
		switch {
		case l.lowest >= 0 && toArray:
			copy(array.Data[l.lowest*array.Cols:], block)
		case l.lowest >= 0:
			copy(block, array.Data[l.lowest*array.Cols:])
		default:
			for k, row := range s.rows[l.position:][:l.count] {
				dst, src := block[s.slot(k)*array.Cols:][:array.Cols], array.Data[int(row)*array.Cols:][:array.Cols]
				if toArray {
					dst, src = src, dst
				}
				for c := range dst {
					dst[c] = src[c]
				}
			}
		}
	}
}

// stepLanes records the states at the k-th step of the block, and replaces them with the next.
func (s *scan) stepLanes(w *stepper, k int, restarts uint32) {
	for ; restarts != 0; restarts &= restarts - 1 {
		i := bits.TrailingZeros32(restarts)
		for c := range s.initial {
			w.Register(c)[i] = s.initial[c].at(s.row(w.lanes[i].position + k))
		}
	}
	w.exchanges[s.slot(k)].Run(w.Registers, w.Lanes)
	w.Setup()
	w.Run()
	w.carry.Run(w.Registers, w.Lanes)
}
