package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/simd"
)

// Arithmetic costs less than the call, the loads and the stores around it. So a loop hands each run
// of arithmetic to the accumulator machine, and only the tiles that are read again reach memory.

// none is the slot of no tile.
const none = -1

// fused reports whether the machine does the instruction's work.
func (in *instruction) fused() bool { return in.step.Op != 0 }

// shortestFused is the length of a tile below which the machine's passes cost more than plain calls.
const shortestFused = 128

// gatherRuns moves the instructions that read no tile ahead of any run that they would break.
// Arithmetic that is left on its own is quicker by a plain call.
func (l *loopBuilder) gatherRuns() {
	code := l.code[:0]
	var run []instruction
	endRun := func() {
		if len(run) == 1 {
			run[0].unfuse()
		}
		code, run = append(code, run...), run[:0]
	}
	for _, in := range l.code {
		if in.fused() && l.rows*l.width < shortestFused {
			in.unfuse()
		}
		if in.fused() {
			run = append(run, in)
			continue
		}
		if len(in.operands) > 0 {
			endRun()
		}
		code = append(code, in)
	}
	endRun()
	l.code = code
}

func (in *instruction) unfuse() {
	if sum, x := in.step.Sum, in.operands[0]; in.step.Op == simd.AccSum {
		in.compute = func(w *worker, _ []float64) { w.sums[sum][0] += simd.Sum(w.slots[x]) }
	} else {
		in.compute = call(in.fn, in.operands)
	}
	in.step = simd.AccStep{}
}

// fuse has the last member of each run execute it. The others stay, to say where their tiles are.
func (l *loopBuilder) fuse() {
	inMemory, held := l.readFromMemory(), none
	var program []simd.AccStep
	for i := range l.code {
		in := &l.code[i]
		if !in.fused() {
			continue
		}
		program, held = in.encode(program, held), in.leaves()
		if inMemory[in.slot] || in.home.value != nil {
			program = append(program, simd.AccStep{Op: simd.AccStore, Tile: in.slot})
		} else {
			in.slot = none
		}
		if i+1 == len(l.code) || !l.code[i+1].fused() {
			run := withDots(program)
			in.compute = func(w *worker, dst []float64) { simd.Execute(run, w.slots, w.sums, len(dst)) }
			program, held = nil, none
		}
	}
}

// readFromMemory tells for each slot whether some reader will not find it in the accumulator.
func (l *loopBuilder) readFromMemory() []bool {
	read, held := make([]bool, len(l.slotOf)), none
	for _, in := range l.code {
		if !in.fused() {
			held = none
		}
		passed := in.heldOperand(held)
		for i, slot := range in.operands {
			read[slot] = read[slot] || i != passed
		}
		held = in.leaves()
	}
	return read
}

// heldOperand tells which operand the instruction can take from the accumulator, or -1.
func (in *instruction) heldOperand(held int) int {
	i := slices.Index(in.operands, held)
	if i == 1 && in.reversed() == 0 {
		return -1
	}
	return i
}

// reversed is the step for a second operand that is in the accumulator.
func (in *instruction) reversed() simd.AccOp {
	if in.fn.Commutes {
		return in.fn.Op
	}
	return in.fn.Reversed
}

// leaves tells whose tile the instruction leaves in the accumulator.
func (in *instruction) leaves() int {
	switch in.step.Op {
	case 0:
		return none
	case simd.AccSum:
		return in.operands[0]
	}
	return in.slot
}

// encode appends the instruction's work to a program, whose accumulator holds a slot's tile.
func (in *instruction) encode(program []simd.AccStep, held int) []simd.AccStep {
	step, passed := in.step, in.heldOperand(held)
	if passed < 0 {
		program = append(program, simd.AccStep{Op: simd.AccLoad, Tile: in.operands[0]})
	}
	if passed == 1 {
		step = simd.AccStep{Op: in.reversed(), Tile: in.operands[0]}
	}
	return append(program, step)
}

// withDots sums a product without forming it, if nothing else needs it. That also leaves the accumulator as it was.
func withDots(program []simd.AccStep) (shorter []simd.AccStep) {
	held := none
	for i := 0; i < len(program); i++ {
		step, rest := program[i], program[i+1:]
		switch {
		case step.Op == simd.AccLoad && step.Tile == held:
			continue
		case step.Op == simd.AccLoad, step.Op == simd.AccStore:
			held = step.Tile
		case step.Op == simd.AccChain && len(rest) > 0 && rest[0].Op == simd.AccSum && (len(rest) == 1 || rest[1].Op == simd.AccLoad):
			step.Op, step.Sum = simd.AccDot, rest[0].Sum
			i++
		case step.Op != simd.AccSum:
			held = none
		}
		shorter = append(shorter, step)
	}
	return shorter
}
